/* SPDX-License-Identifier: GPL-2.0 */
/* A history in the making, for the files that extend it. */
#ifndef ANALYSIS_ORIGIN_TRAIL_H
#define ANALYSIS_ORIGIN_TRAIL_H

#include "analysis/origin/flow.h"
#include "analysis/origin/origin.h"
#include "analysis/origin/search.h"
#include "analysis/origin/tape.h"

/* In instructions that are decoded. It takes some seconds. */
#define EFFORT_MAX	(1 << 27)

struct trail {
	struct origin *origin;
	struct itrace_history *history;
	struct atlas atlas;
	struct heap_roles roles;
	struct tape tape;	/* for a register, its head is where the trail is */

	/* Where the value is, before all the steps so far */
	struct instant at;
	struct slot slot;
	struct slot loaded;	/* all of the load that it was a part of */
	struct held held;
	enum role role;
	bool has_ended;

	/* The latest step is kept or left out once the next one is known. */
	struct step pending;
	struct operation *pending_operation;
	bool has_pending;

	/* The exec or start that began the memory of the process, as of when it was asked */
	struct itrace_hit birth;
	uint32_t birth_pid;
};

static inline bool has_time(const struct trail *trail)
{
	return trail->tape.effort < EFFORT_MAX;
}

/* trail.c */
void trail_end(struct trail *trail, enum origin_end end);
/* Goes on from @step's source, or ends if it has none. @operation may be NULL. */
void trail_add(struct trail *trail, const struct step *step, struct operation *operation);
/* Returns false if the instruction did not change the slot after all. @write may be NULL. */
bool trail_add_deed(struct trail *trail, const struct deed *deed, const struct itrace_hit *write);
/* Goes on in the thread that made @start's, or ends. */
void trail_go_to_parent(struct trail *trail, const struct itrace_hit *start);
/* That of the thread's system call at @position, or if it is not in the trace that position */
uint64_t trail_call_position(struct trail *trail, uint32_t tid, uint64_t position);
void trail_finish(struct trail *trail);

/* in_register.c and in_memory.c: each adds a step, or ends the trail, or at least moves it back. */
void follow_register(struct trail *trail);
void follow_memory(struct trail *trail);

#endif
