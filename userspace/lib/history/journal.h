/* SPDX-License-Identifier: LGPL-2.1 */
/* One segment, decoded into arrays that can be searched either way. */
#ifndef LIB_HISTORY_JOURNAL_H
#define LIB_HISTORY_JOURNAL_H

#include "lib/history/scan.h"

#define NO_SEGMENT	SIZE_MAX
#define NO_PAGE		UINT64_MAX

/* A block's instructions */
struct listing {
	uint64_t ip;
	size_t bytes;		/* their offset in the journal's contents */
	uint16_t starts[ITRACE_BLOCK_INSNS + 1];	/* each one's, from @ip, and the last's end */
};

/* Instructions that ran one after the other */
struct passage {
	uint32_t offset;	/* of the first's position */
	uint32_t listing;
	uint32_t actor;
	uint8_t first;
	uint8_t count;
};

/* An event that changed the tracker. Its effects come before @at. */
struct note {
	struct moment at;
	struct itrace_event event;
	const struct itrace_object *object;
	char name[16];		/* a COMM's */
};

/* An event, or instructions, in one stretch of a thread. position.h explains the bounds. */
struct stint {
	struct moment from;
	uint64_t stamp;		/* 0 if the trace has none */
	uint64_t lead;
	uint64_t end;		/* of the stretch; 0 until it has been looked for */
	uint32_t tid;
	bool begins_atomic;
};

/* Each vector is in order. */
struct journal {
	size_t segment;
	uint64_t start;		/* its first position */
	uint64_t favoured;	/* the page of which no contents were dropped, or NO_PAGE */
	struct vector touches;
	struct vector passages;
	struct vector notes;
	struct vector stints;
	struct vector actors;
	struct vector listings;
	struct vector contents;	/* bytes */
};

/* Replaces it by what @scan, which has been started at its start, gives until @end. */
int journal_fill(struct journal *journal, struct scan *scan, uint64_t end);
void journal_destroy(struct journal *journal);

/* How many touches come before @moment */
size_t touches_before(const struct vector *touches, uint64_t start, struct moment moment);
/* How many passages end at or before @position */
size_t passages_before(const struct journal *journal, uint64_t position);

/* @start is that of its segment. */
static inline struct moment moment_of(const struct touch *touch, uint64_t start)
{
	return (struct moment){ start + touch->offset, touch->rank };
}

static inline const struct actor *journal_actor(const struct journal *journal, uint32_t index)
{
	return (const struct actor *)journal->actors.items + index;
}

static inline const struct listing *listing_of(const struct journal *journal,
					       const struct passage *passage)
{
	return (const struct listing *)journal->listings.items + passage->listing;
}

/* The byte at @address of a touch whose bytes are kept in @contents, or -1 if it does not tell */
static inline int byte_of(const struct touch *touch, const struct vector *contents,
			  uint64_t address)
{
	switch (touch->content) {
	case CONTENT_VALUE:
		return touch->value >> 8 * (address - touch->address) & 0xff;
	case CONTENT_BYTES:
		return ((const uint8_t *)contents->items)[touch->value + address - touch->address];
	case CONTENT_PATTERN:
		return touch->value >> 8 * (address % sizeof(touch->value)) & 0xff;
	default:
		return -1;
	}
}

#endif
