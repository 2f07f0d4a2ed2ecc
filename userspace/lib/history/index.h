/* SPDX-License-Identifier: LGPL-2.1 */
/* The part of the index that tells of accesses, mappings and threads. build.c makes it. */
#ifndef LIB_HISTORY_INDEX_H
#define LIB_HISTORY_INDEX_H

#include "lib/history/tracker.h"

struct segment {
	struct blob checkpoint;
	struct blob summary;
	uint64_t open_from;	/* where the earliest stretch began that goes on into it */
};

/* Code ran unrecorded from one position to another, and the trace says so only afterwards. */
struct blind_spot {
	uint64_t from;
	uint64_t to;
	uint32_t space;		/* 0 for all */
	uint32_t kind;		/* ITRACE_FIND_GAP or _WINDOW */
};

/* All that is held in memory */
struct index {
	struct store store;
	bool open;
	uint64_t length;	/* of the trace */
	uint64_t step;		/* positions in a segment */
	bool has_accesses;
	struct vector segments;
	struct vector spots;
	struct vector objects;	/* of const struct itrace_object *, by number */
	struct blob loads;
};

struct scan;

/* Fills in the index and its store. The objects get the numbers that they have in @scan's. */
int index_build(struct index *index, struct scan *scan, bool (*interrupted)(void *context),
		void *context);
/* When saving, @objects gives the objects, and when loading it is where they are put. */
struct objects;
int index_code(struct index *index, struct codec *codec, struct objects *objects);
void code_loads(struct codec *codec, struct vector *loads, const struct vector *objects);
void index_destroy(struct index *index);

static inline const struct segment *index_segment(const struct index *index, size_t number)
{
	return (const struct segment *)index->segments.items + number;
}

static inline uint64_t segment_end(const struct index *index, size_t number)
{
	return number < index->length / index->step ? (number + 1) * index->step : ITRACE_NOWHERE;
}

static inline int interruption(void)
{
	return fail(EINTR, "interrupted");
}

#endif
