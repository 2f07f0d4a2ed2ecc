// SPDX-License-Identifier: GPL-2.0
/*
 * Goes through the event of a process's life that is named on the command line.
 * Each stage calls tick(), which is one instruction, a number of times of its own.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define THREADS 3

static __attribute__((noipa)) void tick(void)
{
}

static void *ticks(void *count)
{
	for (long i = 0; i < (long)count; i++)
		tick();
	return NULL;
}

static void threads(void)
{
	pthread_t started[THREADS];

	for (long i = 0; i < THREADS; i++)
		check(!pthread_create(&started[i], NULL, ticks, (void *)(1000 * (i + 1))));
	for (int i = 0; i < THREADS; i++)
		check(!pthread_join(started[i], NULL));
}

static void child(void)
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		ticks((void *)200);
		_exit(7);
	}
	check(waitpid(pid, &status, 0) == pid && status == W_EXITCODE(7, 0));
}

static void handler(int signal)
{
	ticks((void *)30);
}

int main(int argc, char **argv)
{
	check(argc == 2);
	ticks((void *)10);
	if (!strcmp(argv[1], "threads"))
		threads();
	else if (!strcmp(argv[1], "child"))
		child();
	else if (!strcmp(argv[1], "exec"))
		check(!execl(argv[0], argv[0], "exit", NULL));
	else if (!strcmp(argv[1], "signal"))
		check(signal(SIGUSR1, handler) != SIG_ERR && !raise(SIGUSR1));
	else if (!strcmp(argv[1], "killed"))
		raise(SIGTERM);
	ticks((void *)5);
	return !strcmp(argv[1], "exit") ? 42 : 0;
}
