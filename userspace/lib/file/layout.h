/* SPDX-License-Identifier: LGPL-2.1 */
/* Which of a trace's instructions lie where, as far as headers and summaries tell. */
#ifndef LIB_FILE_LAYOUT_H
#define LIB_FILE_LAYOUT_H

#include "lib/file/slice.h"

/* Slices that are read one after the other */
struct track {
	const struct slice *first;
	const struct slice *end;
	void *feed;		/* if someone else reads them: see struct merge */
};

/* A slice from which its CPU can be decoded */
struct cut {
	const struct slice *slice;
	uint64_t at_most;	/* the position there, but for other CPUs' slices that go on */
};

/*
 * If all chunks have stamps, and no CPU's overlap or go backwards, a track is all
 * of one CPU. If not, each extent is a track of one slice, with only a first stamp.
 */
struct layout {
	bool irregular;
	struct vector slices;
	struct vector tracks;
	struct vector cuts;	/* in order; none if it is irregular */
	uint64_t instructions;
	uint64_t bytes;		/* unpacked */
};

/* Once the slices of all @extents are in */
int layout_complete(struct layout *layout, const struct vector *extents);
void layout_destroy(struct layout *layout);

static inline const struct cut *layout_cut(const struct layout *layout, size_t number)
{
	return number < layout->cuts.count ? (const struct cut *)layout->cuts.items + number : NULL;
}

/* The number of the last cut that is sure to come before the instruction before @position */
size_t layout_cut_before(const struct layout *layout, uint64_t position);
/* The last slice of @track from which it can be decoded up to @order, or else its first */
const struct slice *track_start_for(const struct track *track, const struct order *order);

#endif
