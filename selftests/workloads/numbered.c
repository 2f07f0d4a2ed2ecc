// SPDX-License-Identifier: GPL-2.0
/*
 * Stores the numbers 0, 1, 2... in the function store_number, so that a trace shows
 * exactly what it lacks.
 *
 * numbered COUNT [BURSTS stop|sleep]: each burst has COUNT numbers, and after it the
 * program stops itself or sleeps for 20 ms.
 */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static volatile uint64_t number, noise;

static __attribute__((noipa)) void store_number(uint64_t value)
{
	number = value;
}

int main(int argc, char **argv)
{
	uint64_t next = 0, count, bursts;

	check(argc == 2 || argc == 4);
	count = atol(argv[1]);
	bursts = argc == 4 ? atol(argv[2]) : 1;
	while (bursts--) {
		for (uint64_t i = 0; i < count; i++) {
			store_number(next++);
			/* An irregular value takes room in a buffer. */
			noise = next * next * 0x9e3779b97f4a7c15;
		}
		if (argc == 4 && !strcmp(argv[3], "stop"))
			raise(SIGSTOP);
		else if (argc == 4)
			usleep(20000);
	}
	return 0;
}
