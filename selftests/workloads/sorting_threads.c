// SPDX-License-Identifier: GPL-2.0
/* sorting_threads THREADS ROUNDS: each thread sorts numbers of its own, on a CPU of its own. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#define THREADS_MAX	64
#define SIZE		200

static int rounds;

static int compare(const void *a, const void *b)
{
	return *(const short *)a - *(const short *)b;
}

static void *work(void *cpu)
{
	unsigned int seed = 1;
	short numbers[SIZE];
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET((long)cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		exit(1);
	for (int round = 0; round < rounds; round++) {
		for (int i = 0; i < SIZE; i++)
			numbers[i] = rand_r(&seed);
		qsort(numbers, SIZE, sizeof(*numbers), compare);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? atoi(argv[1]) : 0;
	pthread_t threads[THREADS_MAX];

	if (count < 1 || count > THREADS_MAX)
		return 2;
	rounds = atoi(argv[2]);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, (void *)i))
			return 1;
	while (count--)
		pthread_join(threads[count], NULL);
	return 0;
}
