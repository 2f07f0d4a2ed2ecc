/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts what a thread does within a window: all of it for the thread and, of
 * what a filter leaves out, only the instructions for the group. Interrupts are off.
 */
#ifndef ITRACE_COUNT_H
#define ITRACE_COUNT_H

#include "record.h"

static __always_inline void itrace_count(struct itrace_output *out, enum itrace_counter counter,
					 u64 amount, bool recorded)
{
	out->writer->counters->own[counter] += amount;
	if (recorded || counter == ITRACE_COUNT_INSTRUCTIONS)
		out->stats[counter] += amount;
}

/* The first @done instructions of @block. */
static __always_inline void itrace_count_block(struct itrace_output *out,
					       const struct itrace_block *block, unsigned int done,
					       u64 next_ip, bool recorded)
{
	unsigned int i, sites = 0, stores = 0;
	bool taken = false;

	if (likely(done == block->nr_insns)) {
		taken = itrace_branch_taken(block->last_kind, block->ip + block->code_size, next_ip);
		sites = block->nr_sites;
		stores = block->nr_stores;
	} else {
		for (i = 0; i < done; i++)
			sites += block->insns[i].nr_sites;
		for (i = 0; i < sites; i++)
			stores += block->sites[i].store;
	}
	itrace_count(out, ITRACE_COUNT_INSTRUCTIONS, done, recorded);
	itrace_count(out, ITRACE_COUNT_BRANCHES, taken, recorded);
	itrace_count(out, ITRACE_COUNT_LOADS, sites - stores, recorded);
	itrace_count(out, ITRACE_COUNT_STORES, stores, recorded);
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
