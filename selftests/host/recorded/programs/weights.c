// SPDX-License-Identifier: GPL-2.0
/* Branches whose odds are known, and a function that only the C library calls. */
#include <stdio.h>
#include <stdlib.h>

#define APART	__attribute__((noinline))

static volatile int total;

APART void rare(int number)
{
	total += number;
}

APART void common(int number)
{
	total ^= number;
}

APART void choose(int number)
{
	if (number % 10 == 0)
		rare(number);
	else
		common(number);
	total++;
}

APART void finish(void)
{
	printf("%d\n", total);
}

int main(int argc, char **argv)
{
	int count = atoi(argv[1]);

	for (int i = 0; i < 7; i++)
		atexit(finish);
	for (int i = 0; i < count; i++)
		choose(i);
	return 0;
}
