/* SPDX-License-Identifier: GPL-2.0 */
/* One side of a comparison: a trace as the steps that each of its threads took. */
#ifndef ANALYSIS_COMPARE_STEPS_H
#define ANALYSIS_COMPARE_STEPS_H

#include "analysis/compare/family.h"
#include "analysis/compare/match.h"
#include "analysis/compare/window.h"
#include "analysis/query/scope.h"

enum step_kind {
	STEP_INSN,
	STEP_ACCESS,	/* of the instruction before */
	STEP_EXIT,	/* after which its id may come to life again, as by another thread's exec */
	STEP_STOP,	/* of its tracing */
	STEP_END,
	STEP_GAP,	/* what came next is not known */
};

/* What has happened to the thread's memory since its last step */
#define STEP_NEW_PAGES	(1 << 0)
#define STEP_NEW_STACK	(1 << 1)
/* The instruction may have accesses that are not listed. */
#define STEP_UNLISTED	(1 << 2)

struct step {
	uint8_t kind;
	uint8_t news;
	uint64_t time;
	union {
		struct {
			const struct site *site;
			uint64_t ip;
			/* If code that is not compared came before: its last return address */
			uint64_t resumed_at;
		};
		struct touch touch;
	};
};

struct step_rules {
	bool data;
	bool kernel;
	bool loader;	/* whose string routines branch on where ASLR has put the stack */
	struct scope scope;
};

struct stepper {
	struct itrace_reader *reader;
	const struct step_rules *rules;
	const struct family *family;
	/* Unless NULL, all that is selected. Its steps are one sequence, whatever threads it is in. */
	const struct window_extent *window;
	struct scope scope;
	struct sites sites;
	struct spaces spaces;
	struct itrace_array threads;
	const struct itrace_map *last_map;
	bool in_loader;
	/* What was to be compared and is not in the trace */
	const struct site *skipped_call;	/* the first whose callee a filter left out */
	bool syscall_cut;			/* one was not followed to its end */
	/* Those of the latest event */
	size_t count;
	struct step steps[ITRACE_BLOCK_INSNS + ITRACE_BLOCK_SITES];
};

/* The reader needs ITRACE_READ_BLOCKS, the scope's flags, and for data _MEMORY. It is closed too. */
void stepper_init(struct stepper *stepper, struct itrace_reader *reader,
		  const struct step_rules *rules, const struct family *family);
/* Takes in any event of a thread, and makes its steps only if they are @wanted. */
void stepper_add(struct stepper *stepper, const struct itrace_event *event, bool wanted);
void stepper_close(struct stepper *stepper);

#endif
