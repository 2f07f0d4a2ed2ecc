/* SPDX-License-Identifier: GPL-2.0 */
/* Lets one thread see whether another is stuck in a piece of work. */
#ifndef CLI_RECORD_ACTIVITY_H
#define CLI_RECORD_ACTIVITY_H

#include <stdatomic.h>
#include <time.h>

/* All zeros is a valid start. */
struct activity {
	atomic_uint changes;	/* odd within a piece of work */
	atomic_int clock;	/* of the thread's CPU time */

	/* The observer's */
	unsigned int seen_changes;
	struct timespec seen_time;
};

/* For a thread that has been in one piece of work since the last look */
enum { ACTIVITY_BLOCKED = 1 << 0, ACTIVITY_COMPUTING = 1 << 1 };

/* These do not nest. */
void activity_begin(struct activity *activity);
void activity_end(struct activity *activity);
/* Returns one of the above, or 0. */
unsigned int activity_observe(struct activity *activity);

#endif
