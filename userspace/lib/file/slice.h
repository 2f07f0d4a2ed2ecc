/* SPDX-License-Identifier: LGPL-2.1 */
/* What a seek must know of chunks without reading them, and a section's summary of that. */
#ifndef LIB_FILE_SLICE_H
#define LIB_FILE_SLICE_H

#include "lib/file/stream.h"

/* Consecutive chunks of one span that lie in one extent */
struct slice {
	struct order first;
	uint64_t last_stamp;	/* in the last chunk's header */
	uint64_t last_time;
	uint64_t instructions;
	uint64_t offset;	/* in the extent's unpacked data */
	uint64_t size;
	size_t extent;		/* its index */

	/* These are set with the layout. */
	uint64_t before;	/* the instructions of its CPU's earlier slices */
	uint64_t next_stamp;	/* of its CPU's next one */
};

/* Whether a chunk at @order can come later on the slice's CPU */
static inline bool slice_precedes(const struct slice *slice, const struct order *order)
{
	return order->group == slice->first.group && order->cpu == slice->first.cpu &&
	       order->stamp >= slice->last_stamp && order->time > slice->last_time;
}

/*
 * These two add to @slices, whose last are those of @extent so far. They return
 * 1, or 0 if the chunks lack stamps or are not one CPU's in order, or an error.
 */
int slices_add(struct vector *slices, size_t extent, const struct chunk *chunk);
/* All of a section's. With @may_be_cut, the bytes may end inside a chunk. */
int slices_add_all(struct vector *slices, size_t extent, struct bytes chunks, bool may_be_cut);
bool slices_equal(const struct slice *a, const struct slice *b);

#define SUMMARY_MAX	2048

/* Fills the empty @summary. @before counts the instructions of the file's earlier summaries. */
int summary_encode(struct vector *summary, const struct vector *slices, uint64_t before);
/* Adds to @slices those of a section of @size bytes. Returns 1, 0 if it is damaged, or an error. */
int summary_parse(struct bytes summary, size_t extent, uint64_t size, struct vector *slices,
		  uint64_t *before);
/* Of the slices from the one at index @first on */
uint64_t slices_instructions(const struct vector *slices, size_t first);

#endif
