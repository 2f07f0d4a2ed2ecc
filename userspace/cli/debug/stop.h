/* SPDX-License-Identifier: GPL-2.0 */
/* The nearest thing in the trace at which gdb would have stopped. */
#ifndef CLI_DEBUG_STOP_H
#define CLI_DEBUG_STOP_H

#include "cli/debug/libraries.h"
#include "cli/debug/points.h"

enum stop_cause {
	STOP_STEPPED,
	STOP_BREAKPOINT,
	STOP_WATCHPOINT,
	STOP_SIGNAL,
	STOP_SYSCALL,
	STOP_GAP,		/* or backwards an exec, which is crossed at the next try */
	STOP_BEGINNING,
	STOP_END,
	STOP_INTERRUPTED,
	/* After these gdb goes on by itself. */
	STOP_PROGRAM,
	STOP_LIBRARY,
};

struct stop {
	enum stop_cause cause;
	struct spot spot;
	struct itrace_hit hit;	/* what it was, if anything */
	struct point point;	/* a breakpoint's or watchpoint's */
};

struct motion {
	bool backwards;
	uint32_t stepping;	/* a tid, or 0 to continue */
	uint32_t alone;		/* a tid if no other thread may stop */
};

struct lookout {
	struct debuggee *debuggee;
	struct libraries *libraries;
	struct points points;
	uint64_t told_gap;	/* the position of one that has been stopped at, or NOWHERE */
	struct vector told_early;	/* positions of breakpoints that gdb has seen out of turn */
	/* Asked now and then. True ends a search with -EINTR. */
	bool (*interrupted)(void *context);
	void *context;
};

struct stop_search {
	struct motion motion;
	struct spot from;
	/* It ends before this instruction, or backwards after it. NOWHERE for no bound. */
	uint64_t bound;
	uint32_t except;	/* a thread whose stops do not count, or 0 */
	uint64_t stepped;	/* the instruction that a step forwards runs, or NOWHERE */
};

/* Returns 1 with the @stop, or 0 if there is none. */
int find_stop(struct lookout *lookout, const struct stop_search *search, struct stop *stop);
/* Likewise, if what a watchpoint watches is not the same on the two sides of the gap at @gap */
int find_change_in_gap(struct lookout *lookout, const struct spot *gap, bool backwards,
		       struct stop *stop);
void forget_told_from(struct lookout *lookout, uint64_t position);

#endif
