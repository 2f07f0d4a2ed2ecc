// SPDX-License-Identifier: GPL-2.0
/*
 * Threads for a debugger. Two pass a baton to and fro, and spin meanwhile so that their
 * instructions interleave. Then one spoils a pointer, and the other dies of it. A third only sleeps.
 * With an argument it first fills a table and waits for SIGUSR1, for an attach.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LAPS	12

struct track {
	long touched;
	long untouched;
	char name[16];
	long *finish;
};

static struct track *track;
static long crossed;
static int turn;
static __thread int laps_run;
static pthread_barrier_t ready;

static void lap(int runner, int number)
{
	laps_run += runner + 1;
	track->touched++;
}

static void wait_for_turn(int wanted)
{
	while (__atomic_fetch_add(&turn, 0, __ATOMIC_ACQUIRE) != wanted) /* a load has no stamp */
		sched_yield();
}

static void pass_turn(void)
{
	__atomic_fetch_add(&turn, 1, __ATOMIC_RELEASE);
}

static void *run(void *argument)
{
	int runner = (long)argument;

	/* It would end gdb's XML, and colour a terminal. */
	prctl(PR_SET_NAME, runner ? "'/><\033[31m&\xff" : "first");
	pthread_barrier_wait(&ready);
	for (int number = runner; number < LAPS; number += 2) {
		wait_for_turn(number);
		lap(runner, number);
		pass_turn();
	}
	wait_for_turn(LAPS + runner);
	close(-1);
	if (runner) {
		/* For the core's sake: the other thread is asleep, and this store is the last. */
		usleep(100000);
		track->touched = 100 + LAPS;
		*track->finish = 1;	/* dies */
	}
	track->finish = NULL;	/* spoils */
	pass_turn();
	for (;;)
		pause();
}

static void *doze(void *argument)
{
	volatile long dream = 0x5eed;

	for (;;)
		pause();
	return (void *)dream;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	sigset_t start;
	int number;

	track = malloc(sizeof(*track));
	*track = (struct track){ 100, 4242, "oval", &crossed };
	sigemptyset(&start);
	sigaddset(&start, SIGUSR1);
	sigprocmask(SIG_BLOCK, &start, NULL);
	pthread_barrier_init(&ready, NULL, 2);
	pthread_create(&thread, NULL, doze, NULL);
	if (argc > 1) {
		usleep(100000);
		fclose(fopen(argv[1], "w"));
		sigwait(&start, &number);
	}
	pthread_create(&thread, NULL, run, (void *)1);
	run(0);
}
