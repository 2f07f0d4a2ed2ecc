/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A value's history: the instructions that carried it to where it is, back to what made it.
 * It needs a step trace with values of 64-bit x86 code.
 */
#ifndef ANALYSIS_ORIGIN_ORIGIN_H
#define ANALYSIS_ORIGIN_ORIGIN_H

#include "analysis/origin/atlas.h"
#include "analysis/origin/scene.h"

enum step_kind {
	STEP_MOVE,		/* between registers */
	STEP_LOAD,
	STEP_STORE,
	STEP_COPY,		/* from memory to memory */
	STEP_ARITHMETIC,
	STEP_COMPARISON,
	STEP_SIGNAL_SAVE,	/* a signal's delivery put a register in its frame */
	STEP_SIGNAL_RESTORE,
	STEP_FORK,		/* a new thread or process inherited it */
	STEP_REMAP,
	/* Only the last step is one of these. */
	STEP_CONSTANT,
	STEP_ADDRESS,
	STEP_RETURN_ADDRESS,
	STEP_COMPUTED,
	STEP_ALLOCATED,		/* malloc() or the like returned it */
	STEP_SYSCALL,		/* its result, or memory that it wrote */
	STEP_MAPPING,		/* memory as a system call mapped or discarded it */
	STEP_KERNEL,		/* written otherwise, as for a signal's handler or at an exec */
};

struct step {
	enum step_kind kind;
	struct instant at;
	struct scene scene;
	struct slot to;
	struct slot from;
	struct held held;	/* in @to */
	int64_t number;		/* of its system call or signal, or -1 */
	bool is_save;		/* it only saves or restores a register for a callee or a handler */
	bool is_piecemeal;	/* it wrote memory, but not the very word that was loaded next */
	uint64_t omitted;	/* how many steps before this one are not listed */

	/* If it wrote memory: that write, when the bytes were next needed, and what may be hidden */
	struct itrace_hit write;
	uint64_t needed_at;
	bool is_doubted;
	struct itrace_doubts doubts;
};

enum origin_end {
	END_MADE,		/* by the last step */
	END_INITIAL,		/* the program started with it */
	END_BEFORE_TRACE,
	END_UNRECORDED,		/* it was there after a gap, or code that was left out */
	END_UNSEEN_WRITER,	/* memory held another value than its last recorded write left */
	END_UNKNOWN,		/* the trace does not tell what an instruction did */
	END_TOO_LONG,
};

struct origin {
	/* The question */
	struct instant at;
	struct slot slot;
	struct held held;
	enum role role;

	struct vector steps;	/* the newest first. Of a loop's, only some rounds. */
	enum origin_end end;
	enum role last_role;
	/* Unless END_MADE: where the value was when its trail ended */
	struct instant last_seen;
	struct slot last_slot;
	uint32_t unrecorded;	/* END_UNRECORDED: an ITRACE_FIND_* */
};

/* Answers the question in @origin, whose other fields are 0. */
void origin_trace(struct origin *origin, struct stage *stage);
void origin_clear(struct origin *origin);

static inline struct step *origin_step(const struct origin *origin, size_t index)
{
	return (struct step *)origin->steps.items + index;
}

static inline bool step_writes_memory(const struct step *step)
{
	return step->write.what;
}

#endif
