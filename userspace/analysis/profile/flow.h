/* SPDX-License-Identifier: GPL-2.0 */
/* Where each jump went, and how each instruction's accesses moved through memory. */
#ifndef ANALYSIS_PROFILE_FLOW_H
#define ANALYSIS_PROFILE_FLOW_H

#include "analysis/query/sites.h"

/* The distance from one access of an instruction to its next that has the majority, if any does */
struct stride {
	int64_t bytes;
	uint64_t hits;		/* a lower bound on how often it was that */
	uint64_t accesses;
	uint64_t lead;
	uint64_t last_address;
};

struct jump {
	struct jump_key {
		const struct site *from;
		const struct site *to;
	} key;
	uint64_t count;
};

struct site_flow {
	uint64_t taken;
	struct jump *last_jump;
	struct stride strides[2];	/* of its first load and its first store */
};

/* All zeroes is one that has seen nothing. */
struct flow {
	struct itrace_array sites;
	struct itrace_table jumps;
	struct itrace_array threads;
};

/* Takes in any event, with what tally_add() gave for it. */
void flow_add(struct flow *flow, const struct itrace_event *event, struct site *const *sites);
void flow_clear(struct flow *flow);

static inline struct site_flow *flow_of(struct flow *flow, const struct site *site)
{
	return item_at(&flow->sites, site->index, struct site_flow);
}

static inline bool stride_is_regular(const struct stride *stride)
{
	return stride->accesses > 1 && 2 * stride->hits >= stride->accesses - 1;
}

#endif
