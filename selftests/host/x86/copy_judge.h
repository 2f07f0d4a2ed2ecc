/* SPDX-License-Identifier: GPL-2.0 */
/* The untouched code on the real processor as the judge of its copies. */
#ifndef COPY_JUDGE_H
#define COPY_JUDGE_H

#include "stepper.h"

struct verdict {
	unsigned int completed;		/* instructions of the original */
	int signal;			/* that ended it, or 0 */
	unsigned int interruptions;	/* of the copies */
	/* How often each was checked in the log. */
	unsigned int results, registers, times;
};

/* Whether the first instruction can be compiled. */
bool compiles(const u8 *code, unsigned int size);

/*
 * Runs the @size bytes at CODE until they are left or fault, and then their copies, with
 * @options. Those are put back at each of their instructions, and must then be in a state
 * that the original was in, having logged just what it did until then.
 */
struct verdict judge_copies(const struct whole_state *start, unsigned int size,
			    unsigned int options);

#endif /* COPY_JUDGE_H */
