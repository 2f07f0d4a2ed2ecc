// SPDX-License-Identifier: GPL-2.0
/* step LIMIT COMMAND...: prints how many instructions ptrace stepped, and in how many seconds. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "stepper.h"

int main(int argc, char **argv)
{
	struct steps steps;

	if (argc < 3)
		errx(2, "usage: step LIMIT COMMAND...");
	steps = stepper_run(argv + 2, atol(argv[1]));
	printf("%zu %f\n", steps.count, steps.seconds);
	return 0;
}
