// SPDX-License-Identifier: GPL-2.0
/* Prints the nanoseconds that a system call takes, and a context switch through a pipe. */
#include <err.h>
#include <sched.h>
#include <stdio.h>

#include "process.h"
#include "util.h"

#define BATCHES 15

static int there[2], back[2];

static void system_call(void)
{
	getppid();
}

static void two_switches(void)
{
	char byte = 0;

	if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		err(1, "pipe");
}

/* The best batch, since whatever disturbs one only makes it slower. */
static double nanoseconds(void (*operation)(void), int count)
{
	double best = 0;

	for (int batch = 0; batch < BATCHES; batch++) {
		double start = seconds_now(), took;

		for (int i = 0; i < count; i++)
			operation();
		took = seconds_now() - start;
		if (!batch || took < best)
			best = took;
	}
	return best * 1e9 / count;
}

int main(void)
{
	cpu_set_t one = {};
	double call;
	char byte;

	CPU_SET(0, &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pipe(there) || pipe(back))
		err(1, "setting up");
	if (!fork_child()) {
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		return 0;
	}
	call = nanoseconds(system_call, 5000);
	printf("%f %f\n", call, nanoseconds(two_switches, 100) / 2);
	return 0;
}
