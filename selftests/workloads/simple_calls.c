// SPDX-License-Identifier: GPL-2.0
/* simple_calls FOLDER: makes a few calls that never sleep, while the host keeps a log. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "check.h"

/* The host answers a line by making a file of that name. */
static void ask_host(const char *request)
{
	check(puts(request) >= 0 && !fflush(stdout));
	while (access(request, F_OK))
		usleep(100000);
}

int main(int argc, char **argv)
{
	char sent[] = "a few bytes", received[sizeof(sent)] = "";
	struct iovec out = { sent, sizeof(sent) }, in = { received, sizeof(received) };
	struct sched_param priority = { 50 };
	int ends[2];

	check(argc == 2 && !chdir(argv[1]) && !pipe(ends));
	/* No other task and no page fault is to come into a call. */
	check(!sched_setscheduler(0, SCHED_FIFO, &priority) && !mlockall(MCL_CURRENT));
	ask_host("log-on");
	check(syscall(SYS_getppid) > 0);
	check(syscall(SYS_lseek, ends[0], 0, SEEK_SET) < 0 && errno == ESPIPE);
	check_equal(writev(ends[1], &out, 1), sizeof(sent));
	check_equal(readv(ends[0], &in, 1), sizeof(sent));
	ask_host("log-off");
	check(!strcmp(received, sent));
	return 0;
}
