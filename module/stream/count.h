/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts what a thread does within a window: all of it for the thread and, of
 * what a filter leaves out, only the instructions for the group. Interrupts are off.
 */
#ifndef ITRACE_COUNT_H
#define ITRACE_COUNT_H

#include "stream/record.h"

static __always_inline void itrace_count(struct itrace_output *out, enum itrace_counter counter,
					 u64 amount, bool recorded)
{
	out->writer->counters->own[counter] += amount;
	if (recorded || counter == ITRACE_COUNT_INSTRUCTIONS)
		out->stats[counter] += amount;
}

static inline void itrace_count_tally(struct itrace_output *out, u64 tally, bool recorded)
{
	itrace_count(out, ITRACE_COUNT_INSTRUCTIONS, itrace_tallied(tally, ITRACE_TALLY_INSN),
		     recorded);
	itrace_count(out, ITRACE_COUNT_BRANCHES, itrace_tallied(tally, ITRACE_TALLY_BRANCH),
		     recorded);
	itrace_count(out, ITRACE_COUNT_LOADS, itrace_tallied(tally, ITRACE_TALLY_LOAD), recorded);
	itrace_count(out, ITRACE_COUNT_STORES, itrace_tallied(tally, ITRACE_TALLY_STORE), recorded);
}

static inline void itrace_count_step(struct itrace_output *out, const struct itrace_executed *insn,
				     bool recorded)
{
	unsigned int i;

	itrace_count(out, insn->flags & ITRACE_BLOCK_KERNEL ? ITRACE_COUNT_KERNEL_INSTRUCTIONS :
							      ITRACE_COUNT_INSTRUCTIONS, 1, recorded);
	itrace_count(out, ITRACE_COUNT_BRANCHES,
		     itrace_branch_taken(insn->kind, insn->ip + insn->size, insn->next_ip), recorded);
	for (i = 0; i < insn->accesses.count; i++)
		itrace_count(out, insn->accesses.list[i].flags & ITRACE_ACCESS_STORE ?
				  ITRACE_COUNT_STORES : ITRACE_COUNT_LOADS, 1, recorded);
}

#endif /* ITRACE_COUNT_H */
