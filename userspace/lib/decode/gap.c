// SPDX-License-Identifier: LGPL-2.1
#include "lib/decode/gap.h"

int gap_begin(struct gaps *gaps, struct strand *strand, uint32_t reason, uint64_t since,
	      uint64_t time)
{
	/* A child that got away is no gap in its parent's time. */
	bool lasts = strand && reason != ITRACE_LOST_CHILD;
	struct itrace_gap gap = {
		.size = sizeof(gap),
		.thread = strand ? &strand->thread->public : NULL,
		.reason = reason,
		.time = since ?: time,
	};

	if (lasts && strand->open_gap)
		return 0;
	if (vector_append(&gaps->list, &gap, 1, sizeof(gap)))
		return out_of_memory();
	if (lasts) {
		strand->open_gap = gaps->list.count;
		strand->gap_has_start = since;
	}
	return 0;
}

static void close_gap(struct gaps *gaps, struct strand *strand, uint64_t time, bool has_end)
{
	struct itrace_gap *gap = (struct itrace_gap *)gaps->list.items + strand->open_gap - 1;

	gap->ns = time - MIN(time, gap->time);
	gap->whole = strand->gap_has_start && has_end;
	strand->thread->counts.lost_ns += gap->ns;
	strand->open_gap = 0;
}

void gap_end(struct gaps *gaps, struct strand *strand, uint64_t time)
{
	if (!strand->open_gap)
		return;
	gaps->ended = strand->gap_has_start ? strand->open_gap : 0;
	close_gap(gaps, strand, time, true);
}

void gap_cut(struct gaps *gaps, struct strand *strand)
{
	if (strand->open_gap)
		close_gap(gaps, strand, gaps->latest_time, false);
}
