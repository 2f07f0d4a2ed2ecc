/* SPDX-License-Identifier: GPL-2.0 */
/* The call that a heap block goes by. All containers would share one in the standard library. */
#ifndef ANALYSIS_PROFILE_ALLOCATION_H
#define ANALYSIS_PROFILE_ALLOCATION_H

#include "analysis/heap/block.h"

const struct heap_call *find_allocation_site(struct itrace_reader *reader,
					     const struct heap_stack *stack);

/*
 * The innermost that is outside C++'s and Rust's standard libraries, if there is one.
 * @reader is the one that the heap follows.
 */
static inline const struct heap_call *allocation_site(struct itrace_reader *reader,
						      const struct heap_block *block)
{
	struct heap_stack *stack = block->allocated.stack;

	if (!stack->site)
		stack->site = find_allocation_site(reader, stack);
	return stack->site;
}

/* FILE:LINE if it has one. To be freed. */
char *allocation_site_name(struct itrace_reader *reader, const struct heap_call *site);

#endif
