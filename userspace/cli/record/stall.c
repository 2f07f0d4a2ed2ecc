// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/record/rules.h"
#include "cli/record/stall.h"

/* Ticks are counted, and not the time, in which this process may have been stopped. */
#define TICKS_PER_SECOND	4

static bool polls(int fd, short events, int milliseconds)
{
	struct pollfd request = { .fd = fd, .events = events };

	return poll(&request, 1, milliseconds) > 0 && request.revents & events;
}

/* A thread that computes for long may hold a lock for which the others wait. */
static bool is_blocked(struct stall_guard *guard)
{
	unsigned int found = activity_observe(guard->supervisor);

	for (unsigned int i = 0; i < guard->drain->count; i++)
		found |= activity_observe(&guard->drain->threads[i].activity);
	return found == ACTIVITY_BLOCKED;
}

static bool targets_wait(const struct stall_guard *guard)
{
	char *held = read_group_list(guard->session, "held");
	bool waiting = *held;

	free(held);
	for (unsigned int i = 0; guard->waits_for_room && i < guard->drain->count; i++)
		waiting |= polls(guard->drain->threads[i].fd, POLLPRI, 0);
	return waiting;
}

/* The mode of a link in /proc/PID/fd is that in which the file is open. */
static bool is_reading_end(int folder, const char *name, const struct stat *pipe)
{
	struct statx file;
	struct stat link;

	/* Without the flag, this would ask the server of every other file. */
	return !statx(folder, name, AT_STATX_DONT_SYNC, STATX_INO, &file) &&
	       file.stx_ino == pipe->st_ino &&
	       makedev(file.stx_dev_major, file.stx_dev_minor) == pipe->st_dev &&
	       !fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) && !(link.st_mode & 0200);
}

static bool process_reads(const char *pid, const struct stat *pipe)
{
	char *path = text_of("/proc/%s/fd", pid);
	DIR *folder = opendir(path);
	const struct dirent *entry;
	bool reads = false;

	free(path);
	if (!folder)
		return false;
	while (!reads && (entry = readdir(folder)))
		reads = is_reading_end(dirfd(folder), entry->d_name, pipe);
	closedir(folder);
	return reads;
}

/* Whoever reads the trace from a pipe may take their time, unless they are a target. */
static bool reader_is_just_slow(const struct stall_guard *guard)
{
	const struct stat *output = &guard->output_status;
	char *pids, *rest;
	bool traced = false;

	if ((!S_ISFIFO(output->st_mode) && !S_ISSOCK(output->st_mode)) ||
	    polls(guard->output, POLLOUT, 0))
		return false;
	pids = read_group_list(guard->session, "enable");
	for (char *pid = strtok_r(pids, "\n", &rest); pid; pid = strtok_r(NULL, "\n", &rest))
		traced = traced || process_reads(pid, output);
	free(pids);
	return !traced;
}

static void *watch(void *argument)
{
	struct stall_guard *guard = argument;
	unsigned int ticks = 0;

	while (!polls(guard->quit, POLLIN, 1000 / TICKS_PER_SECOND)) {
		ticks = is_blocked(guard) && targets_wait(guard) ? ticks + 1 : 0;
		if (ticks < STALL_SECONDS * TICKS_PER_SECOND)
			continue;
		ticks = 0;
		if (reader_is_just_slow(guard))
			continue;
		guard->tripped = true;
		check(itrace_session_disable(guard->session, "all"));
		say("tracing has stopped: for %d s the targets waited for the recorder, and that for a file; if a target serves or reads the output, give -o another place",
		    STALL_SECONDS);
		break;
	}
	return NULL;
}

void stall_guard_start(struct stall_guard *guard)
{
	/* Now, while its file system still answers */
	if (guard->output >= 0 && fstat(guard->output, &guard->output_status))
		die("cannot examine the output: %m");
	guard->quit = eventfd(0, EFD_CLOEXEC);
	if (guard->quit < 0)
		die("cannot make an eventfd: %m");
	errno = pthread_create(&guard->thread, NULL, watch, guard);
	if (errno)
		die("cannot start a thread: %m");
}

void stall_guard_stop(struct stall_guard *guard)
{
	eventfd_write(guard->quit, 1);
	pthread_join(guard->thread, NULL);
	close(guard->quit);
}
