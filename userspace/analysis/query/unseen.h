/* SPDX-License-Identifier: GPL-2.0 */
/* What may have accessed memory without the trace showing it. */
#ifndef ANALYSIS_QUERY_UNSEEN_H
#define ANALYSIS_QUERY_UNSEEN_H

#include "support/need.h"

/* All zeroes is one that has seen nothing. */
struct unseen {
	bool of_data;		/* the question is about accesses, not only instructions */
	bool of_stores;		/* and about no loads */
	bool of_variables;	/* and about none on a stack */

	/* The answer so far: its process, or 0, and what it accessed */
	uint32_t pid;
	uint64_t address;

	/* What came after it */
	struct unseen_since {
		bool gaps;
		uint64_t skipped;	/* instructions */
		bool outside_windows;
		uint64_t syscalls;
		const char *syscall;	/* the one whose arguments point nearest */
		uint64_t distance;
		bool signal_frame;
		uint64_t unlisted;	/* instructions whose accesses are unknown */
		char *unlisted_place;	/* of the last */
	} since;
	struct itrace_array threads;
};

/* Takes in any event. */
void unseen_add(struct unseen *unseen, struct itrace_reader *reader,
		const struct itrace_event *event);
/* Makes the event that it has just taken in the answer, so only what follows matters. */
void unseen_restart(struct unseen *unseen, const struct itrace_event *event);
/* After the last event: a warning for each kind of thing that the trace does not show */
void unseen_warn(const struct unseen *unseen, struct itrace_reader *reader);
void unseen_clear(struct unseen *unseen);

#endif
