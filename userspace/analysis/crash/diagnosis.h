/* SPDX-License-Identifier: GPL-2.0 */
/* What went wrong in a crash, and what is likely to have caused that. */
#ifndef ANALYSIS_CRASH_DIAGNOSIS_H
#define ANALYSIS_CRASH_DIAGNOSIS_H

#include "analysis/crash/find.h"
#include "analysis/heap/heap.h"
#include "analysis/origin/origin.h"

enum mishap {
	MISHAP_UNKNOWN,
	/* Of an access or a branch */
	MISHAP_NULL_POINTER,
	MISHAP_WILD_POINTER,
	MISHAP_UNMAPPED,	/* the address had been mapped */
	MISHAP_OVERRUN,		/* it is just past a mapping's end */
	MISHAP_PROTECTED,
	MISHAP_MISALIGNED,
	MISHAP_PAST_FILE,
	MISHAP_SMASHED_RETURN,
	MISHAP_STACK_OVERFLOW,
	MISHAP_DIVISION_BY_ZERO,
	MISHAP_DIVISION_OVERFLOW,
	MISHAP_TRAP,
	MISHAP_ILLEGAL,
	/* Without a fault */
	MISHAP_SMASHED_CANARY,
	MISHAP_ASSERTION,
	MISHAP_HEAP,
	MISHAP_ABORT,
	MISHAP_SENT,
};

enum attempt { ATTEMPT_NONE, ATTEMPT_READ, ATTEMPT_WRITE, ATTEMPT_CALL, ATTEMPT_JUMP };

enum cause_kind {
	CAUSE_NONE,
	CAUSE_STEP,		/* one of the history's */
	CAUSE_UNMAPPING,
	CAUSE_RECURSION,
	CAUSE_HEAP_ERROR,
};

struct cause {
	enum cause_kind kind;
	const struct step *step;
	struct scene scene;	/* UNMAPPING and HEAP_ERROR */
	int64_t syscall;
	size_t frame;		/* RECURSION: the innermost that repeats */
	size_t period;
	size_t rounds;
};

struct diagnosis {
	struct stage *stage;
	const struct crash *crash;
	enum mishap mishap;
	enum attempt attempt;
	struct held address;	/* that it tried to use */
	/* With its whole stack. After a smashed return address, that of the return. */
	struct scene scene;
	struct atlas atlas;
	char *last_words;	/* NULL if there are none */

	struct origin origin;	/* of the bad value; its slot has no kind if there is none */
	char *obstacle;		/* why the trace has no histories, or NULL */
	struct cause cause;

	struct heap *heap;	/* NULL unless it may be involved */
	const struct heap_error *heap_error;
};

void diagnose(struct diagnosis *diagnosis, struct stage *stage, const struct crash *crash);
void diagnosis_clear(struct diagnosis *diagnosis);

/* For the files that make it up: follows the bad value, which is @where at @at. */
void diagnosis_follow(struct diagnosis *diagnosis, struct instant at, struct slot where,
		      struct held held, enum role role);
/* Follows what the last conditional jump before @at tested, if that was just before it. */
void diagnosis_follow_test(struct diagnosis *diagnosis, struct instant at);

static inline bool is_in_allocator(const struct scene *scene)
{
	return scene_allocator(scene) != SIZE_MAX;
}

/* fault.c, for x86-64 with registers; abort.c; and heap.c */
void diagnose_fault(struct diagnosis *diagnosis);
void diagnose_abort(struct diagnosis *diagnosis);
void diagnose_heap_abort(struct diagnosis *diagnosis);
void relate_to_heap(struct diagnosis *diagnosis);
/* cause.c: unless there is a cause already */
void find_cause(struct diagnosis *diagnosis);

#endif
