// SPDX-License-Identifier: GPL-2.0
/*
 * token mutex|spin [no-clock]: threads on two CPUs count a token up under a lock. The spin lock
 * is let go by a plain store. With "no-clock" they may not read the time stamp counter.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "check.h"

#define THREADS	3
#define ROUNDS	10
#define TURNS	40
#define SPINS	50

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static atomic_int spin_lock;
static volatile long token;
static bool spins;

static void take_turn(void)
{
	if (!spins) {
		pthread_mutex_lock(&mutex);
		token++;
		pthread_mutex_unlock(&mutex);
		return;
	}
	for (int i = 1; atomic_exchange_explicit(&spin_lock, 1, memory_order_acquire); i++)
		if (!(i % SPINS))
			sched_yield();
	token++;
	atomic_store_explicit(&spin_lock, 0, memory_order_release);
}

static void *work(void *number)
{
	cpu_set_t one = {};

	/* The first two stay apart, and the last changes sides. */
	for (long round = 0; round < ROUNDS; round++) {
		CPU_ZERO(&one);
		CPU_SET(((long)number < 2 ? (long)number : round) % 2, &one);
		sched_setaffinity(0, sizeof(one), &one);
		pthread_barrier_wait(&barrier);
		for (int i = 0; i < TURNS; i++)
			take_turn();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	check(argc > 1);
	spins = !strcmp(argv[1], "spin");
	check(argc == 2 || !prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	check(!pthread_barrier_init(&barrier, NULL, THREADS));
	for (long i = 0; i < THREADS; i++)
		check(!pthread_create(&threads[i], NULL, work, (void *)i));
	for (int i = 0; i < THREADS; i++)
		check(!pthread_join(threads[i], NULL));
	check_equal(token, THREADS * ROUNDS * TURNS);
	printf("%p %ld\n", (void *)&token, token);
	return 0;
}
