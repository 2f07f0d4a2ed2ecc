/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * What has been found out about single pages. A debugger asks for many small pieces at nearby
 * positions, and should not have a segment decoded for each. All lasts until pages_trim().
 */
#ifndef LIB_HISTORY_PAGES_H
#define LIB_HISTORY_PAGES_H

#include "lib/history/history.h"

/* Of a page: a bit for each */
struct byte_set {
	uint64_t words[PAGE / 64];
};

static inline bool set_has(const struct byte_set *set, unsigned int byte)
{
	return set->words[byte / 64] >> byte % 64 & 1;
}

void set_add(struct byte_set *set, unsigned int from, unsigned int to);
void set_remove(struct byte_set *set, unsigned int from, unsigned int to);
/* Whether it has any from @from to @to */
bool set_meets(const struct byte_set *set, unsigned int from, unsigned int to);

/* Some bytes of a page */
struct sight {
	struct byte_set known;
	uint8_t bytes[PAGE];
};

/* A writer is a tid, 0 for none, or this. */
#define SEVERAL_WRITERS	UINT32_MAX

static inline bool has_other_writer(uint32_t writer, uint32_t tid)
{
	return writer && writer != tid;
}

/* The first address of a page, in a space */
struct page_place {
	uint64_t address;
	uint32_t space;
};

/* From a segment's summary */
struct page_sketch {
	bool has_barrier;
	uint32_t writer;	/* anywhere in the space */
	const struct byte_set *touched;	/* NULL if none is */
};

/* The touches of a segment that tell of a page, with its code that ran as loads */
struct page_log {
	uint64_t start;		/* the segment's */
	uint32_t writer;
	struct vector touches;	/* whose actors are tids */
	struct vector contents;
	struct vector *writes;	/* for each LINE, the uint32_t indexes of its writes; or NULL */
};

/* At one moment */
struct page_traits {
	struct area area;	/* has no length if none is known */
	uint64_t born;		/* its space */
	struct byte_set unsteady;	/* what may be written unseen */
	bool is_unsteady;	/* any of it */
	/* Beyond these positions, unrecorded code may have come between. */
	uint64_t floor;
	uint64_t ceiling;
};

int page_sketch(struct itrace_history *history, struct page_place place, size_t segment,
		struct page_sketch *sketch);
/* With @only_ends it may lack touches that are no byte's first or last. */
int page_log(struct itrace_history *history, struct page_place place, size_t segment,
	     bool only_ends, struct page_log **log);
/* Sees to it that @log has its @writes. */
int page_index_writes(struct itrace_history *history, struct page_log *log, uint64_t address);
int page_traits(struct itrace_history *history, struct page_place place, struct moment moment,
		const struct page_traits **traits);
/* Kept with the pages, for the same reason */
int segment_stints(struct itrace_history *history, size_t segment, struct vector **stints);

/* Forgets all, if it has grown too large. */
void pages_trim(struct itrace_history *history);
void pages_forget(struct itrace_history *history);

/* Where @touch lies in the page at @address, which it overlaps */
static inline void clip_to_page(const struct touch *touch, uint64_t address, unsigned int *from,
				unsigned int *to)
{
	*from = MAX(touch->address, address) - address;
	*to = MIN(touch->address + touch->length - address, PAGE);
}

#endif
