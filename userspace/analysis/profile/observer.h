/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the program's state beside a reader of blocks: the values that keys probe, and the
 * heap. State needs every event, so beside a reader with a selection it has a reader of its own.
 */
#ifndef ANALYSIS_PROFILE_OBSERVER_H
#define ANALYSIS_PROFILE_OBSERVER_H

#include "analysis/heap/heap.h"
#include "analysis/profile/keys.h"
#include "analysis/profile/probe.h"

struct observer {
	struct values values;	/* by key, as of observer_reach() */
	struct heap *heap;	/* NULL unless a key needs it */
	struct probe *probes[KEYS_MAX];		/* by key; NULL for the others */
	struct state state;

	/* The rest is the observer's own. */
	struct itrace_reader *observed;
	size_t key_count;
	bool has_probes;
	bool leaves_allocator;	/* so the heap has a new block already, while it is still being made */
	const struct itrace_thread *thread;
	uint64_t position;	/* of the latest block, if the reader is its own */
	size_t size;		/* of that block */
	struct vector changes;	/* that it made to the values */
	size_t next_change;
	struct itrace_table allocations;	/* their names, by call */
};

/*
 * NULL if none of the @keys needs one. Only before @reader's first event, since it may add to
 * its flags. It gives out @names.
 */
struct observer *observer_create(struct itrace_reader *reader, const struct key *keys, size_t count,
				 struct names *names);
void observer_destroy(struct observer *observer);

/* Takes in every event of the reader. */
void observer_follow(struct observer *observer, const struct itrace_event *event);
/*
 * Goes on to instruction @index of that @event, a block. Returns whether the values have changed,
 * and sets *@end to the index before which they, and the heap, stay as they are.
 */
bool observer_reach(struct observer *observer, const struct itrace_event *event, size_t index,
		    size_t *end);
/* FILE:LINE of the call that allocated @block. Equal names have one address. */
const char *observer_name_allocation(struct observer *observer, const struct heap_block *block);

/* The live block that an access of the current instruction is to, or NULL */
static inline const struct heap_block *observer_block_at(const struct observer *observer,
							 uint32_t pid, uint64_t address)
{
	return observer->leaves_allocator ? NULL : heap_live_block(observer->heap, pid, address);
}

#endif
