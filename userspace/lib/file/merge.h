/* SPDX-License-Identifier: LGPL-2.1 */
/* Tracks' chunks in order, each once. One that comes to a later stamp can wait for its turn. */
#ifndef LIB_FILE_MERGE_H
#define LIB_FILE_MERGE_H

#include "lib/file/input.h"

/* The chunk that a track has come to */
struct turn {
	struct order order;	/* with the stamp that it waits for */
	struct chunk chunk;
	struct cursor records;
	uint64_t stamp_max;	/* that its records can come to */
	bool unreadable;	/* it stands for a slice, and has only an order and a count */
	bool begun;
	void *bookmark;		/* room for the user's own state while it waits */
};

struct merge {
	struct input *input;
	size_t bookmark_size;
	/* For a track with a feed: sets all but the order. Returns 1, 0 at its end, or an error. */
	int (*take)(void *feed, struct turn *turn);

	struct vector tracks;
	size_t next_track;	/* the first that is not yet open */
	struct vector heap;	/* of struct source *, earliest first */
	size_t memory;		/* in their buffers */
	struct turn *current;	/* the top of the heap, unless it has been put off */
	uint64_t horizon;	/* with stamps below this, it is still the first */
	bool started;
	struct order last;	/* of the chunk that was begun last */

	const struct order *pause;	/* or NULL */
	bool paused;
	uint64_t done;		/* bytes, for telling progress */
	uint64_t told;
};

/* Forgets what it was reading, and starts on a copy of @count tracks. */
int merge_start(struct merge *merge, const struct track *tracks, size_t count);
void merge_destroy(struct merge *merge);

/* Ends the current chunk. Returns 1 with the next turn as @current, 0 at the end, or an error. */
int merge_next(struct merge *merge);
/* In place of ending the current chunk, makes it go on when the merge comes to @stamp. */
void merge_put_off(struct merge *merge, uint64_t stamp);
/* Makes merge_next() give 0 in place of what is at @order or later, unless that is NULL. */
void merge_pause_at(struct merge *merge, const struct order *order);
/* Tells that the pass is over, or that output is due, if progress has been told. */
void merge_end_progress(struct merge *merge);

#endif
