/* SPDX-License-Identifier: LGPL-2.1 */
/* A search, with what only the library asks for. */
#ifndef LIB_HISTORY_SEARCH_H
#define LIB_HISTORY_SEARCH_H

#include "lib/history/history.h"

struct quest {
	uint32_t kinds;		/* of touch, with ITRACE_FIND_INSN */
	bool backwards;
	/* What it finds is at or after the first, and before the second. */
	struct moment low;
	struct moment high;
	/* A field that is 0 tests nothing. */
	struct actor actor;
	uint32_t other_than;	/* a tid */
	const struct itrace_range *ranges;
	size_t range_count;
	struct vector addresses;	/* of uint64_t, in order */
};

static inline struct moment moment_after(struct moment moment)
{
	return (struct moment){ moment.position, moment.rank + 1 };
}

static inline struct moment hit_moment(const struct itrace_hit *hit)
{
	return (struct moment){ hit->cursor[0], hit->cursor[1] };
}

static inline uint32_t hit_space(const struct itrace_hit *hit)
{
	return hit->cursor[1] >> 32;
}

/* As itrace_search(), once the index is open. @hit is left alone if there is none. */
int pursue(struct itrace_history *history, const struct quest *quest, struct itrace_hit *hit);

/* Gives a structure that begins with its size to a caller older or newer than we are. */
static inline void give_sized(void *theirs, const void *ours, size_t our_size)
{
	size_t size = *(size_t *)theirs;

	memset(theirs, 0, size);
	memcpy(theirs, ours, MIN(size, our_size));
	*(size_t *)theirs = size;
}

#endif
