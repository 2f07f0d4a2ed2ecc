/* SPDX-License-Identifier: GPL-2.0 */
/* What is counted for an instruction, and for a row of a report. */
#ifndef ANALYSIS_QUERY_COSTS_H
#define ANALYSIS_QUERY_COSTS_H

#include <stdint.h>

enum cost {
	COST_INSTRUCTIONS,	/* in user and kernel mode */
	COST_KERNEL_INSTRUCTIONS,
	COST_LOADS,
	COST_STORES,
	COST_SYSCALLS,
	COST_CALLED,		/* entries of a function */
	COST_D1_MISSES,
	COST_D1_STORE_MISSES,
	COST_LL_MISSES,		/* of data */
	COST_I1_MISSES,
	COST_LL_CODE_MISSES,
	COST_PREDICTIONS,
	COST_MISPREDICTIONS,
	COST_CYCLES,		/* that trace hardware measured */
	COST_MEASURED,		/* the instructions that it measured them for */
	COST_TIME,		/* in ns, like the next */
	COST_OFF_CPU,
	COST_TSC,
	COST_WEIGHT,		/* a claim on the time up to the thread's next stamp */
	COSTS
};

struct costs {
	uint64_t of[COSTS];
};

static inline void costs_add(struct costs *sum, const struct costs *more)
{
	for (int i = 0; i < COSTS; i++)
		sum->of[i] += more->of[i];
}

static inline void costs_subtract(struct costs *sum, const struct costs *less)
{
	for (int i = 0; i < COSTS; i++)
		sum->of[i] -= less->of[i];
}

#endif
