/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each thread has itself seen of its stack. While any thread of a process runs unrecorded,
 * as a server's do between their windows, a follower knows none of its memory. But the locals
 * of a thread that is recorded are taken to be that thread's alone.
 */
#ifndef ANALYSIS_PROFILE_OWN_STACKS_H
#define ANALYSIS_PROFILE_OWN_STACKS_H

#include "support/need.h"

/* All zeroes is one that has seen nothing. It keeps nothing until some code has gone unrecorded. */
struct own_stacks {
	bool is_needed;
	bool is_announced;	/* the latest event told what the next block may store unlisted */
	struct itrace_array threads;
};

/* Takes in any event that is no block. */
void own_stacks_follow(struct own_stacks *stacks, const struct itrace_event *event);
/* Takes in some accesses of the current block of @reader. */
void own_stacks_access(struct own_stacks *stacks, struct itrace_reader *reader,
		       const struct itrace_event *block, const struct itrace_access *accesses,
		       size_t count);
/* After the last of them */
void own_stacks_end_block(struct own_stacks *stacks, const struct itrace_event *block);
/* Fills in those of the bytes that are not @known, as far as it can. Returns whether all now are. */
bool own_stacks_read(struct own_stacks *stacks, const struct itrace_thread *thread, uint64_t sp,
		     uint64_t address, size_t size, uint8_t *bytes, bool *known);
void own_stacks_clear(struct own_stacks *stacks);

#endif
