/* SPDX-License-Identifier: LGPL-2.1 */
/* When each gap began, and how long it lasted. A thread is in at most one. */
#ifndef LIB_DECODE_GAP_H
#define LIB_DECODE_GAP_H

#include "lib/decode/thread.h"

struct gaps {
	struct vector list;	/* of struct itrace_gap */
	size_t ended;		/* 1 + the index of the one that the event ends, or 0 */
	uint64_t latest_time;	/* in the whole trace so far */
};

/*
 * Notes a loss of @strand, or of a CPU if that is NULL, that was found at @time.
 * It began at @since, or at an unknown time if that is 0.
 */
int gap_begin(struct gaps *gaps, struct strand *strand, uint32_t reason, uint64_t since,
	      uint64_t time);
/* The thread is recorded again at @time, or has ended. */
void gap_end(struct gaps *gaps, struct strand *strand, uint64_t time);
/* The trace has ended before the gap did. */
void gap_cut(struct gaps *gaps, struct strand *strand);

#endif
