/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What bounds a batch, and so the time with interrupts off. The unit is one
 * interpreted instruction.
 */
#ifndef ITRACE_BUDGET_H
#define ITRACE_BUDGET_H

#define ITRACE_BATCH_BUDGET		8192

#define ITRACE_CHAIN_COST		8
#define ITRACE_TRANSLATION_COST		16	/* for each instruction */
#define ITRACE_COMPILATION_COST		32	/* likewise */
#define ITRACE_DEFINITION_COST		2	/* likewise */
#define ITRACE_WALK_COST		24	/* with the cache misses that a new page brings */
#define ITRACE_ATOMIC_COST		32	/* for its two stamps */
#define ITRACE_STAND_IN_COST		64

#endif /* ITRACE_BUDGET_H */
