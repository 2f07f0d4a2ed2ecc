// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/output.h"
#include "lib/file/section.h"

#define OLD_SUFFIX	".old"

static struct destination final;
/* In its folder */
static char *volatile draft_name;
static char *old_name;

static void (*discard)(void);

static void discard_draft(void)
{
	if (draft_name)
		unlinkat(final.folder, draft_name, 0);
}

static void discard_on_signal(int number)
{
	discard();
	raise(number);
}

void output_discard_with(void (*function)(void))
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ };
	struct sigaction action = { .sa_handler = discard_on_signal, .sa_flags = SA_RESETHAND };

	discard = function;
	atexit(discard);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction old;

		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

static int open_new(const struct destination *destination, const char *name)
{
	int fd = openat(destination->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		die("cannot create %s: %m", destination->path);
	return fd;
}

static int open_draft(void)
{
	unsigned long long number;
	char *name;
	int fd;

	if ((final.exists && faccessat(final.folder, final.name, W_OK, 0)) ||
	    getrandom(&number, sizeof(number), 0) < 0)
		die("cannot write to %s: %m", final.path);
	name = text_of(".itrace-%016llx", number);
	output_discard_with(discard_draft);
	fd = open_new(&final, name);
	draft_name = name;
	return fd;
}

/* Returns a copy of standard output if that is what @path names, and else -1. */
static int open_stdout(const char *path)
{
	struct stat file, out;
	int fd;

	if (strcmp(path, "-") &&
	    (stat(path, &file) || fstat(STDOUT_FILENO, &out) || !is_same_file(&file, &out)))
		return -1;
	fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		die("cannot write to %s: %m", path);
	return fd;
}

int output_open(const char *path)
{
	int fd = open_stdout(path);

	if (fd >= 0)
		return fd;
	destination_find(&final, path);
	if (final.exists && !S_ISREG(final.status.st_mode))
		return destination_open(&final);
	return open_draft();
}

bool output_refuse_program(const struct destination *destination, const char *name)
{
	const char *suffix = name + strlen(destination->name);
	uint8_t head[SECTION_HEADER_SIZE] = {};
	struct section section;
	struct stat file;
	ssize_t size;
	int fd;

	if (fstatat(destination->folder, name, &file, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(file.st_mode) || !file.st_size)
		return false;
	fd = openat(destination->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	size = fd < 0 ? 0 : read(fd, head, sizeof(head));
	if (fd >= 0)
		close(fd);
	if (size > 0 && section_parse((struct bytes){ head, size }, &section) == HEADER_VALID)
		return false;

	/* By its contents, as the command may get to it through a shell or the dynamic linker. */
	if (!memcmp(head, ELFMAG, SELFMAG) || !memcmp(head, "#!", 2))
		die("%s%s is a program; choose another output", destination->path, suffix);
	return true;
}

static _Noreturn void cannot_keep(void)
{
	die("cannot keep the earlier %s as %s: %m", final.path, old_name);
}

int output_open_trace(const char *path, struct output_guard guard)
{
	int fd = output_open(path);
	struct stat old;

	if (!draft_name || !final.exists)
		return fd;
	old_name = text_of("%s" OLD_SUFFIX, final.name);
	guard.check(&final, final.name, guard.context);
	guard.check(&final, old_name, guard.context);

	/* By the time of the rename, the command is running. */
	if (!fstatat(final.folder, old_name, &old, AT_SYMLINK_NOFOLLOW))
		errno = S_ISDIR(old.st_mode) ? EISDIR : ENOENT;
	if (errno != ENOENT)
		cannot_keep();
	return fd;
}

void output_commit(void)
{
	char *draft = draft_name;

	if (!draft)
		return;
	if (old_name && renameat(final.folder, final.name, final.folder, old_name) && errno != ENOENT)
		cannot_keep();
	if (renameat(final.folder, draft, final.folder, final.name))
		die("cannot create %s: %m", final.path);
	draft_name = NULL;
	free(draft);
}

int output_open_in_place(const char *path, struct output_guard guard)
{
	struct destination destination;
	int fd = open_stdout(path);

	if (fd >= 0)
		return fd;
	destination_find(&destination, path);
	guard.check(&destination, destination.name, guard.context);
	fd = destination.exists ? destination_open(&destination) :
				  open_new(&destination, destination.name);
	close(destination.folder);
	free(destination.name);
	return fd;
}
