// SPDX-License-Identifier: GPL-2.0
/* Two threads count, each in a field of its own unless the mode is "same". */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS		30000
#define LINE		64
#define OWN_LINE	__attribute__((aligned(LINE)))

struct counters {
	volatile long first;
#ifdef PADDED
	char padding[LINE];
#endif
	volatile long second;
};

static struct counters counters OWN_LINE;
static struct {
	volatile long count;
} common OWN_LINE;
static pthread_barrier_t start OWN_LINE;
static struct counters *chosen OWN_LINE = &counters;
static const char *mode;

static void count(volatile long *field)
{
	int is_atomic = !strcmp(mode, "atomic");

	if (!strcmp(mode, "same"))
		field = &common.count;
	pthread_barrier_wait(&start);
	for (int i = 0; i < ROUNDS; i++) {
		if (!is_atomic)
			++*field;	/* plain */
		else if (i % 100 == 0)
			__atomic_fetch_add(field, 1, __ATOMIC_RELAXED);
	}
}

static void *work(void *number)
{
	count(number ? &chosen->second : &chosen->first);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	mode = argv[1];
	if (!strcmp(mode, "heap"))
		chosen = aligned_alloc(LINE, 2 * LINE);	/* block */
	chosen->first = 0;
	chosen->second = 0;
	pthread_barrier_init(&start, NULL, 2);
	for (long i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, (void *)i);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return chosen->first != chosen->second;
}
