// SPDX-License-Identifier: GPL-2.0
/* Calls through pointers and into the vdso, deep recursion, a signal and a longjmp. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define COUNT	40
#define DEPTH	100

static jmp_buf back;
static volatile int sum;

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void handle(int number)
{
	sum += number;
}

static __attribute__((noinline)) void descend(int depth, int jumps)
{
	if (depth)
		descend(depth - 1, jumps);
	else if (jumps)
		longjmp(back, 1);
	sum++;
}

int main(void)
{
	struct timespec now;
	int numbers[COUNT];

	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * 17 % COUNT;
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	signal(SIGUSR1, handle);
	raise(SIGUSR1);
	clock_gettime(CLOCK_MONOTONIC, &now);
	descend(DEPTH, 0);
	if (!setjmp(back))
		descend(3, 1);
	return numbers[0];
}
