// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/flow.h"

/* A thread's jump whose target has not been seen yet */
struct takeoff {
	const struct site *site;
	uint64_t target;
};

/* Boyer and Moore's vote, which finds a majority in constant memory */
static void add_access(struct stride *stride, uint64_t address)
{
	int64_t bytes = address - stride->last_address;

	stride->last_address = address;
	if (!stride->accesses++)
		return;
	if (bytes != stride->bytes && stride->lead) {
		stride->lead--;
		return;
	}
	if (bytes != stride->bytes)
		stride->hits = 0;
	stride->bytes = bytes;
	stride->hits++;
	/* A second vote lets the stride of a loop of two trips outlast the way back. */
	stride->lead += stride->hits == 1 ? 2 : 1;
}

static void add_accesses(struct flow *flow, const struct itrace_event *event,
			 struct site *const *sites)
{
	size_t next = 0;

	for (size_t i = 0; next < event->block.access_count; i++) {
		bool seen[2] = {};

		for (; next < event->block.access_ends[i]; next++) {
			const struct itrace_access *access = &event->block.accesses[next];

			if (!seen[access->store])
				add_access(&flow_of(flow, sites[i])->strides[access->store],
					   access->address);
			seen[access->store] = true;
		}
	}
}

static void add_jump(struct flow *flow, const struct site *from, const struct site *to)
{
	struct site_flow *known = flow_of(flow, from);
	struct jump_key key = { from, to };

	if (!known->last_jump || known->last_jump->key.to != to)
		known->last_jump = entry_for(&flow->jumps, &key, struct jump);
	known->last_jump->count++;
}

void flow_add(struct flow *flow, const struct itrace_event *event, struct site *const *sites)
{
	const struct itrace_block *block = event->block.code;
	struct takeoff *takeoff;
	const struct site *last;

	if (!sites)
		return;
	takeoff = item_at(&flow->threads, event->thread->index, struct takeoff);
	/* A signal's handler may come between a jump and its target. */
	if (takeoff->site && takeoff->target == block->insns[0]->ip)
		add_jump(flow, takeoff->site, sites[0]);
	takeoff->site = NULL;
	add_accesses(flow, event, sites);
	if (!event->block.taken)
		return;
	last = sites[block->insn_count - 1];
	flow_of(flow, last)->taken++;
	if (itrace_taken_kind(last->insn) <= ITRACE_INSN_JUMP_INDIRECT)
		*takeoff = (struct takeoff){ last, event->block.target };
}

void flow_clear(struct flow *flow)
{
	free(flow->sites.items);
	free(flow->threads.items);
	itrace_table_clear(&flow->jumps);
}
