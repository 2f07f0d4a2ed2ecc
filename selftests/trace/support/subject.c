// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "subject.h"
#include "util.h"

static int line, memory;
static pid_t pid;

/* Its thread is asleep, and so has recorded all that it did. */
static void await_pause(void)
{
	pid_t tid;

	if (read(line, &tid, sizeof(tid)) != sizeof(tid))
		errx(1, "the subject has ended");
	if (!eventually(atoi(read_file(format("/proc/%d/syscall", tid), NULL)) == SYS_recvfrom))
		errx(1, "the subject does not pause");
}

pid_t subject_start(void (*run)(void))
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		err(1, "socketpair");
	pid = fork_child();
	line = ends[!pid];
	close(ends[!!pid]);
	if (!pid) {
		run();
		_exit(0);
	}
	await_pause();
	memory = open(format("/proc/%d/mem", pid), O_RDONLY);
	if (memory < 0)
		err(1, "the subject's memory");
	return pid;
}

void subject_pause(void)
{
	pid_t tid = syscall(SYS_gettid);

	if (syscall(SYS_write, line, &tid, sizeof(tid)) < 0 ||
	    syscall(SYS_recvfrom, line, &tid, 1, 0, NULL, NULL) != 1)
		_exit(1);
}

void subject_continue(void)
{
	if (write(line, "", 1) != 1)
		err(1, "continuing the subject");
	await_pause();
}

char *subject_record(struct group *group)
{
	group_set(group, "enable", format("%d", pid));
	group_drain_start(group);
	subject_continue();
	group_set(group, "disable", format("%d", pid));
	return group_drain_finish(group);
}

bool subject_read(uint64_t address, void *to, size_t size)
{
	return pread(memory, to, size, address) == (ssize_t)size;
}
