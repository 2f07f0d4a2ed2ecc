// SPDX-License-Identifier: GPL-2.0
/*
 * deep [wait|busy]: calls dwell() under frames of many kinds, and visit() on the way back.
 * deep.cpp adds those of templates.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
#define APART	extern "C" __attribute__((noipa))
#else
#define APART	__attribute__((noipa))
#define SORT(pair)	qsort(pair, 2, sizeof(int), compare)
#endif

static const char *mode = "";
static volatile unsigned long sink;
static int compared;

APART void visit(void)
{
	sink++;
}

APART void dwell(void)
{
	char byte;

	if (!strcmp(mode, "wait") && (write(1, "\n", 1) != 1 || read(0, &byte, 1) != 1))
		abort();
	for (int i = strcmp(mode, "busy") ? 0 : 40000; i; i--)
		sink = sink * 6364136223846793005 + 1;
}

static inline void folded(void)
{
	dwell();
	visit();
}

/* Its frame's address is kept in memory. */
APART void realigned(int size)
{
	char aligned[64] __attribute__((aligned(64)));
	char sized[size];

	sink = (unsigned long)aligned + (unsigned long)sized;
	folded();
	sink++;
}

APART void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		realigned(100);
	visit();
	sink++;
}

APART void handle(int number)
{
	recurse(2);
	sink++;
}

APART void interrupt(int number)
{
	sink++;
}

APART int compare(const void *left, const void *right)
{
	if (!compared++) {
#ifdef NO_TABLES
		handle(0);
#else
		raise(SIGUSR1);
#endif
		visit();
	}
	return *(const int *)left - *(const int *)right;
}

APART void sort(void)
{
	int numbers[] = { 2, 1 };

	SORT(numbers);
	visit();
	sink += numbers[0];
}

APART void *work(void *unused)
{
	sort();
	visit();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread __attribute__((unused));

	if (argc > 1)
		mode = argv[1];
	signal(SIGUSR1, handle);
	signal(SIGUSR2, interrupt);
#ifdef THREADED
	if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
		abort();
#else
	sort();
	visit();
#endif
	_exit(0);
}
