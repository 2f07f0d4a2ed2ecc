// SPDX-License-Identifier: LGPL-2.1
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "lib/record/jit_process.h"
#include "lib/symbols/elf_file.h"

/* Of /proc/PID/stat, counted as proc(5) does */
enum { FIELD_STATE = 3, FIELD_PARENT, FIELD_FLAGS = 9, FIELD_START = 22, FIELD_STACK = 28, FIELDS };
#define PF_FORKNOEXEC	0x40

struct jit_process *jit_process_get(struct itrace_table *processes, uint32_t pid)
{
	struct jit_process *process = itrace_table_get(processes, &pid, sizeof(pid),
						       sizeof(*process));

	if (process && !process->owner.pid)
		process->owner = (struct jit_owner){ .pid = pid, .user = ANY_USER, .root = OWN_ROOT };
	return process;
}

static FILE *open_proc(uint32_t pid, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	return fopen(path, "re");
}

static void read_lines(struct jit_process *process, const char *name,
		       void (*take)(struct jit_owner *owner, char *line))
{
	FILE *file = open_proc(process->pid, name);
	size_t capacity = 0;
	char *line = NULL;

	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
		take(&process->owner, line);
	}
	free(line);
	fclose(file);
}

static void take_status(struct jit_owner *owner, char *line)
{
	/* The last of the ids: that for files, and that in the innermost namespace */
	const char *last = strrchr(line, '\t');

	if (last && !strncmp(line, "Uid:", strlen("Uid:")))
		owner->user = strtoul(last, NULL, 10);
	if (last && !strncmp(line, "NStgid:", strlen("NStgid:")))
		owner->pid = strtoul(last, NULL, 10);
}

static bool has_own_dump(const struct jit_owner *owner)
{
	return owner->dump && jitdump_pid(owner->dump) == owner->pid;
}

/* A JIT compiler maps its jitdump file only to show where it is. */
static void take_mapping(struct jit_owner *owner, char *line)
{
	const char *path = strchr(line, '/');

	if (path && jitdump_pid(path) && !has_own_dump(owner)) {
		free(owner->dump);
		owner->dump = strdup(path);
	}
}

static void read_folder(struct jit_process *process)
{
	char link[32], path[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/%u/cwd", process->pid);
	length = readlink(link, path, sizeof(path));
	if (length > 0) {
		free(process->owner.folder);
		process->owner.folder = strndup(path, length);
	}
}

/* Leaves @fields alone if the process has gone. */
static void read_stat(uint32_t pid, uint64_t fields[FIELDS])
{
	FILE *file = open_proc(pid, "stat");
	char text[1024] = {}, *at;

	if (!file)
		return;
	/* The command's name comes first, and can hold anything. */
	at = fread(text, 1, sizeof(text) - 1, file) ? strrchr(text, ')') : NULL;
	for (int i = FIELD_STATE; i < FIELDS && at && (at = strchr(at, ' ')); i++)
		fields[i] = strtoull(++at, NULL, 10);
	fclose(file);
}

static void read_origin(struct jit_process *process)
{
	uint64_t own[FIELDS] = {}, parents[FIELDS] = {};
	struct timespec uptime;

	read_stat(process->pid, own);
	if (!own[FIELD_STACK])
		return;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	process->owner.started = time(NULL) - uptime.tv_sec + own[FIELD_START] / sysconf(_SC_CLK_TCK);
	if (own[FIELD_FLAGS] & PF_FORKNOEXEC)
		read_stat(own[FIELD_PARENT], parents);
	/* An orphan's new parent has another stack. */
	if (parents[FIELD_STACK] == own[FIELD_STACK])
		process->parent = own[FIELD_PARENT];
}

void jit_process_glance(struct jit_process *process)
{
	process->glances++;
	/* Ever more rarely, since most processes have no dump. */
	if (!has_own_dump(&process->owner) && powerof2(process->glances)) {
		read_folder(process);
		read_lines(process, "maps", take_mapping);
	}
}

/* Returns the parent if it is new. If it has gone, it is taken to have lived where its child does. */
static struct jit_process *add_parent(struct itrace_table *processes,
				      const struct jit_process *child, uint32_t pid)
{
	struct jit_process *parent = pid ? jit_process_get(processes, pid) : NULL;

	if (!parent || parent->sightings)
		return NULL;
	parent->owner.root = child->owner.root;
	parent->owner.user = child->owner.user;
	if (!parent->owner.dump && child->owner.dump)
		parent->owner.dump = strdup(child->owner.dump);
	if (!parent->owner.folder && child->owner.folder)
		parent->owner.folder = strdup(child->owner.folder);
	jit_process_seen(processes, parent);
	return parent;
}

void jit_process_seen(struct itrace_table *processes, struct jit_process *process)
{
	if (process->sightings++) {
		jit_process_glance(process);
		return;
	}
	read_lines(process, "status", take_status);
	read_origin(process);
	process->glances = 0;
	jit_process_glance(process);
	add_parent(processes, process, process->parent);
}

void jit_processes_add_ancestors(struct itrace_table *processes, const struct itrace_table *births)
{
	for (size_t i = 0; i < processes->count; i++) {
		const struct jit_process *child = processes->entries[i];
		const struct birth *birth;

		while (child && child->sightings &&
		       (birth = itrace_table_find(births, &child->pid, sizeof(child->pid))))
			child = add_parent(processes, child, birth->parent);
	}
}

void jit_process_encode(struct jit_process *process, struct vector *out)
{
	size_t bare;

	if (!process->sightings || put_number(out, process->parent))
		return;
	bare = out->count;
	if (!has_own_dump(&process->owner))
		read_lines(process, "maps", take_mapping);
	if (jit_encode_files(out, &process->owner) || (out->count == bare && !process->parent))
		out->count = 0;
}

void jit_processes_clear(struct itrace_table *processes)
{
	for (size_t i = 0; i < processes->count; i++) {
		struct jit_process *process = processes->entries[i];

		free(process->owner.dump);
		free(process->owner.folder);
	}
	itrace_table_clear(processes);
}
