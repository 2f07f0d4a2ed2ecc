/* SPDX-License-Identifier: LGPL-2.1 */
/* All the input's chunks in order of time, each once. */
#ifndef LIB_FILE_MERGE_H
#define LIB_FILE_MERGE_H

#include "lib/file/input.h"
#include "lib/file/stream.h"

struct merge {
	struct input *input;
	size_t next_extent;	/* the first that is not yet open */
	struct vector heap;	/* of struct source *, earliest first */
	size_t memory;		/* in their buffers */
	bool started;		/* the top of the heap is the chunk last given out */
	struct chunk last;
};

void merge_init(struct merge *merge, struct input *input);
void merge_destroy(struct merge *merge);
/* Returns 1, 0 at the end, or an error. The records last until the next call. */
int merge_next(struct merge *merge, struct chunk *chunk, struct cursor *records);

#endif
