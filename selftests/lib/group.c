// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "group.h"
#include "util.h"

#define AT_ONCE "/sys/module/itrace/parameters/compile_at_once"

struct group *group_at(const char *name)
{
	struct group *group = calloc(1, sizeof(*group));

	if (!group)
		err(1, "group");
	group->name = format("%s", name ?: "");
	group->sysfs = name ? format(SYSFS_ROOT "/groups/%s", name) : SYSFS_ROOT;
	group->debugfs = name ? format(DEBUGFS_ROOT "/%s", name) : DEBUGFS_ROOT;
	group->session = -1;
	return group;
}

struct group *group_open(const char *engine)
{
	int session = open(DEBUGFS_ROOT "/session", O_RDONLY | O_CLOEXEC);
	char name[256] = "";
	struct group *group;

	if (session < 0 || read(session, name, sizeof(name) - 1) <= 0)
		err(1, DEBUGFS_ROOT "/session");
	name[strcspn(name, "\n")] = '\0';
	group = group_at(name);
	group->session = session;
	group_set(group, "engine", engine);
	group_set(group, "on_full", "wait");
	return group;
}

void group_close(struct group *group)
{
	close(group->session);
	group->session = -1;
}

int group_write(const struct group *group, const char *file, const char *text)
{
	char *path = format("%s/%s", group->sysfs, file);
	int error = write_file(path, text);

	free(path);
	return error;
}

void group_set(const struct group *group, const char *file, const char *text)
{
	errno = group_write(group, file, text);
	if (errno)
		err(1, "writing '%s' to %s/%s", text, group->sysfs, file);
}

char *group_get(const struct group *group, const char *file)
{
	size_t size;
	char *text = read_file(format("%s/%s", group->sysfs, file), &size);

	if (size && text[size - 1] == '\n')
		text[size - 1] = '\0';
	return text;
}

uint64_t group_stat(const struct group *group, const char *name)
{
	char *text = group_get(group, format("stats/%s", name)), *end;
	uint64_t value = strtoull(text, &end, 10);

	if (end == text || *end)
		errx(1, "stats/%s is '%s', which is no number", name, text);
	return value;
}

uint64_t group_untrapped(const struct group *group)
{
	return group_stat(group, "interpreted") + group_stat(group, "compiled");
}

bool compile_at_once(bool on)
{
	bool was_on = *read_file(AT_ONCE, NULL) == 'Y';

	errno = write_file(AT_ONCE, on ? "Y" : "N");
	if (errno)
		err(1, AT_ONCE);
	return was_on;
}

static void copy_buffer(const char *from, const char *to)
{
	int in = open(from, O_RDONLY), out = creat(to, 0600);
	static char block[1 << 18];
	ssize_t got;

	if (in < 0 || out < 0)
		err(1, "copying %s to %s", from, to);
	while ((got = read(in, block, sizeof(block))) > 0)
		if (write(out, block, got) != got)
			err(1, "%s", to);
	if (got < 0)
		err(1, "%s", from);
	close(in);
	close(out);
}

static glob_t find_buffers(const struct group *group)
{
	glob_t buffers;

	if (glob(format("%s/cpu[0-9]*", group->debugfs), 0, NULL, &buffers))
		errx(1, "%s has no buffers", group->debugfs);
	return buffers;
}

/* Each buffer needs a reader of its own, since a read waits. */
static void copy_buffers(const struct group *group, const char *prefix)
{
	glob_t buffers = find_buffers(group);
	pid_t *readers = NULL;

	for (size_t i = 0; i < buffers.gl_pathc; i++) {
		readers = grow(readers, i, sizeof(*readers));
		readers[i] = fork_child();
		if (!readers[i]) {
			copy_buffer(buffers.gl_pathv[i], format("%s%zu", prefix, i));
			_exit(0);
		}
	}
	for (size_t i = 0; i < buffers.gl_pathc; i++)
		if (wait_child(readers[i]))
			_exit(1);
	_exit(0);
}

void group_drain_start(struct group *group)
{
	char *prefix = scratch("cpu");

	group->drained = format("%s*", prefix);
	group->drainer = fork_child();
	if (!group->drainer) {
		closefrom(3);
		copy_buffers(group, prefix);
	}
}

char *group_drain_finish(struct group *group)
{
	if (wait_child(group->drainer))
		errx(1, "draining %s failed", group->debugfs);
	return group->drained;
}

char *group_drain(struct group *group)
{
	group_drain_start(group);
	return group_drain_finish(group);
}

char *group_drain_ended(struct group *group)
{
	glob_t buffers = find_buffers(group);
	char *prefix = scratch("cpu");

	for (size_t i = 0; i < buffers.gl_pathc; i++)
		copy_buffer(buffers.gl_pathv[i], format("%s%zu", prefix, i));
	group->drained = format("%s*", prefix);
	return group->drained;
}

struct process *group_run(struct group *group, char *const argv[])
{
	struct process *process = process_spawn(argv);

	group_set(group, "enable", format("exec:%d", process->pid));
	group_drain_start(group);
	process_release(process);
	process_wait(process);
	group_drain_finish(group);
	return process;
}
