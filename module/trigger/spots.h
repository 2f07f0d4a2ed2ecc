/* SPDX-License-Identifier: GPL-2.0 */
/* Spots: where in one address space the triggers are, and how a thread is seen at each. */
#ifndef ITRACE_SPOTS_H
#define ITRACE_SPOTS_H

#include <linux/mm_types.h>

#include "trigger/trigger.h"

enum itrace_spot_kind {
	ITRACE_SPOT_VACANT,	/* the trigger may come to be there */
	ITRACE_SPOT_UPROBE,	/* the breakpoint there is uprobes' */
	ITRACE_SPOT_PLANTED,	/* it is our own */
	ITRACE_SPOT_SOUGHT,	/* there can be none, so threads are always stepped */
	ITRACE_SPOT_PASSIVE,	/* it only matters to threads that are stepped anyway */
	ITRACE_SPOT_SEMAPHORE,	/* where the trigger's semaphore may come to be */
	ITRACE_SPOT_RAISED,	/* where it is, and has been raised */
};

struct itrace_spot {
	u64 addr;
	struct itrace_trigger *trigger;
	enum itrace_spot_kind kind;
};

/* Constant, and shared with forked children. Read with interrupts off. */
struct itrace_spots {
	refcount_t refs;
	struct rcu_head rcu;
	u64 key;		/* for blocks, which are cut at spots; 0 if none needs that */
	bool any_sought;
	bool any_missed;	/* the file's code is mapped too many times */
	/* The triggers after the armed ones may have left copies of their breakpoints. */
	unsigned int nr_armed, nr_triggers;
	struct itrace_trigger **triggers;
	unsigned int count, room;
	struct itrace_spot *list;	/* by address */
};

/* Whether the trigger acts when a stepped thread passes, and not when uprobes says so. */
static inline bool itrace_spot_by_address(const struct itrace_spot *spot)
{
	return spot->kind >= ITRACE_SPOT_PLANTED && spot->kind <= ITRACE_SPOT_PASSIVE;
}

/* These three take NULL as no spots, in any context. The first spot from @addr on, or NULL. */
const struct itrace_spot *itrace_spots_from(const struct itrace_spots *spots, u64 addr);
const struct itrace_spot *itrace_spots_find(const struct itrace_spots *spots, u64 addr,
					    enum itrace_spot_kind kind);
/* The distance from @addr to the next spot that is known by address, but @limit at most. */
u64 itrace_spots_distance(const struct itrace_spots *spots, u64 addr, u64 limit);

#define itrace_for_each_spot(spot, spots, first, last)					\
	for (spot = itrace_spots_from(spots, first);					\
	     spot && spot < (spots)->list + (spots)->count && spot->addr <= (last); spot++)

/*
 * The steps from @old, which may be NULL, to new spots. They sleep, and all but
 * the first need one unbroken hold of the mmap lock for writing, as uprobes
 * replaces pages under that for reading.
 *
 * Gathers the triggers that are armed in @mm and, with @keep, the others of @old.
 */
struct itrace_spots *itrace_spots_begin(struct mm_struct *mm, const struct itrace_spots *old,
					bool keep);
/* Finds them, also at @copy if that is given. Changes nothing that the process could see. */
int itrace_spots_survey(struct itrace_spots *spots, struct mm_struct *mm,
			const struct itrace_spots *old, const struct itrace_spot *copy);
/* Takes out the breakpoints that are no longer wanted and, if that works, sets the semaphores. */
bool itrace_spots_undo(struct itrace_spots *spots, struct mm_struct *mm,
		       const struct itrace_spots *old);
/* Once hooks see @spots: puts in the breakpoints. Returns whether all are there. */
bool itrace_spots_plant(const struct itrace_spots *spots, struct mm_struct *mm);

/* Frees them after a grace period. Any context. */
void itrace_spots_put(struct itrace_spots *spots);

#endif /* ITRACE_SPOTS_H */
