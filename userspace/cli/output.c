// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"

static char *final_path;
static char *volatile draft_path;

static void discard(void)
{
	if (draft_path)
		unlink(draft_path);
}

static void discard_on_signal(int number)
{
	discard();
	raise(number);
}

static void discard_at_any_end(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ };
	struct sigaction action = { .sa_handler = discard_on_signal, .sa_flags = SA_RESETHAND };

	atexit(discard);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction old;

		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

static int open_draft(const char *path, bool exists)
{
	char *draft;
	int fd;

	/* Through a symbolic link, it is the file that is replaced and not the link. */
	final_path = exists ? realpath(path, NULL) : strdup(path);
	if (!final_path || (exists && access(path, W_OK)))
		return -1;
	if (asprintf(&draft, "%.*s.itrace-XXXXXX", (int)(basename(final_path) - final_path),
		     final_path) < 0)
		return -1;
	discard_at_any_end();
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		die("cannot create %s: %m", path);
	draft_path = draft;
	return fd;
}

static bool is_stdout(const struct stat *status)
{
	struct stat out;

	return !fstat(STDOUT_FILENO, &out) && out.st_dev == status->st_dev &&
	       out.st_ino == status->st_ino;
}

int output_open(const char *path)
{
	struct stat status;
	bool exists = !stat(path, &status);
	int fd = -1;

	if (!strcmp(path, "-") || (exists && is_stdout(&status)))
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (exists && !S_ISREG(status.st_mode))
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	else if (exists || (errno == ENOENT && *path))
		fd = open_draft(path, exists);
	if (fd < 0)
		die("cannot write to %s: %m", path);
	return fd;
}

void output_commit(void)
{
	char *draft = draft_path;

	if (draft && rename(draft, final_path))
		die("cannot create %s: %m", final_path);
	draft_path = NULL;
	free(draft);
}
