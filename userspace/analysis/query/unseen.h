/* SPDX-License-Identifier: GPL-2.0 */
/* What may have accessed memory without the trace showing it. */
#ifndef ANALYSIS_QUERY_UNSEEN_H
#define ANALYSIS_QUERY_UNSEEN_H

#include "analysis/query/sought.h"

/* When a thread made its latest match */
struct match_time {
	const struct itrace_thread *thread;
	uint32_t cpu;
	uint64_t after;
	uint64_t before;	/* its next time stamp, or 0 */
};

/* All zeroes is one that has seen nothing, for a question about instructions. */
struct unseen {
	bool of_data;		/* the question is about accesses, not only instructions */
	bool of_stores;		/* and about no loads */
	bool of_variables;	/* and about none on a stack */

	/* The answer so far: its process, or 0, and what it accessed */
	uint32_t pid;
	uint64_t address;
	struct match_time latest;
	struct match_time rival;	/* of another thread */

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
	bool has_kernel_writes;	/* the trace tells them */
};

void unseen_init(struct unseen *unseen, const struct sought *sought);
/* Takes in any event. */
void unseen_add(struct unseen *unseen, struct itrace_reader *reader,
		const struct itrace_event *event);
/* Makes the event that it has just taken in the answer, so only what follows matters. */
void unseen_restart(struct unseen *unseen, const struct itrace_event *event);
/* For a question about instructions: takes in what @earlier has seen, before all that it has. */
void unseen_precede(struct unseen *unseen, const struct unseen *earlier);
/* After the last event: a warning for each kind of thing that the trace does not show */
void unseen_warn(const struct unseen *unseen, struct itrace_reader *reader);
/* Likewise if only chunks order the answer and another thread's match */
void unseen_warn_of_rival(const struct unseen *unseen, struct itrace_reader *reader);
void unseen_clear(struct unseen *unseen);

#endif
