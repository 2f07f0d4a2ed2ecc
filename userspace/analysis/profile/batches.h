/* SPDX-License-Identifier: GPL-2.0 */
/* Runs of a block that add the same counts to the same rows are added up together. */
#ifndef ANALYSIS_PROFILE_BATCHES_H
#define ANALYSIS_PROFILE_BATCHES_H

#include "analysis/profile/rows.h"

#define BATCH_INSNS_MAX		32
#define BATCH_ACCESSES_MAX	64

struct batches {
	struct rows *rows;
	/*
	 * With keys BY_ACCESS, their values for an instruction without an access. The others'
	 * rows are then left to the caller.
	 */
	const struct values *no_target;
	struct itrace_array by_block;
};

static inline void add_counts(struct costs *costs, uint64_t instructions, uint64_t loads,
			      uint64_t stores)
{
	costs->of[COST_INSTRUCTIONS] += instructions;
	costs->of[COST_LOADS] += loads;
	costs->of[COST_STORES] += stores;
}

static inline bool fits_batch(const struct itrace_event *event)
{
	return event->block.code->insn_count <= BATCH_INSNS_MAX &&
	       event->block.access_count <= BATCH_ACCESSES_MAX;
}

/* Counts the instructions, loads and stores of a block that fits, now or later. */
void batches_add(struct batches *batches, const struct itrace_event *event,
		 struct site *const *sites, const struct values *context);
/* Counts all that is left, and frees them. */
void batches_finish(struct batches *batches);

#endif
