/* SPDX-License-Identifier: GPL-2.0 */
/* How often each block ran: all that the coverage formats keep while they read. */
#ifndef FORMATS_BLOCK_COUNTS_H
#define FORMATS_BLOCK_COUNTS_H

#include <errno.h>

#include <itrace/plugin.h>

struct block_count {
	uint64_t runs;
	uint64_t taken;
};

/* For a format whose state begins with a struct itrace_array of those */
static inline int count_block(struct itrace_conversion *conversion,
			      const struct itrace_event *event)
{
	struct block_count *count;

	if (event->type != ITRACE_EVENT_BLOCK && event->type != ITRACE_EVENT_REPEATS)
		return 0;
	count = itrace_array_at(conversion->state, event->block.code->index, sizeof(*count));
	if (!count)
		return -ENOMEM;
	count->runs += event->block.repeats;
	count->taken += event->block.taken ? event->block.repeats : 0;
	return 0;
}

#endif
