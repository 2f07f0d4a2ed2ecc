/* SPDX-License-Identifier: LGPL-2.1 */
/* Notes from when to when each process has each file's code, as the index is built. */
#ifndef LIB_HISTORY_LOADS_H
#define LIB_HISTORY_LOADS_H

#include "lib/history/tracker.h"

/* All zeroes is an empty one. */
struct loads {
	struct vector all;	/* of struct itrace_load */
	struct table by_pid;
};

/* After an event that has changed the tracker */
int loads_follow(struct loads *loads, const struct tracker *tracker);
void loads_destroy(struct loads *loads);

#endif
