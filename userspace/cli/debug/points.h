/* SPDX-License-Identifier: GPL-2.0 */
/* What gdb wants to stop at: breakpoints, watchpoints, signals and system calls. */
#ifndef CLI_DEBUG_POINTS_H
#define CLI_DEBUG_POINTS_H

#include "cli/debug/signals.h"
#include "support/list.h"

#define FIND_CHANGES	(ITRACE_FIND_STORE | ITRACE_FIND_WRITE | ITRACE_FIND_PERHAPS | \
			 ITRACE_FIND_MAPPING)

/* As in the Z and z packets */
enum point_type { BREAKPOINT, HARDWARE_BREAKPOINT, WATCH_WRITES, WATCH_READS, WATCH_ACCESSES };

struct point {
	uint64_t address;
	uint64_t length;	/* 1 for a breakpoint */
	enum point_type type;
};

/* All zeroes stops at every signal, and at nothing else. */
struct points {
	struct vector list;	/* of struct point */
	bool passes[GDB_SIGNALS];
	bool catches_calls;
	struct vector calls;	/* of uint64_t; empty for all */
	/* For searches, as of points_aim() */
	struct vector addresses;
	struct vector ranges;
};

/* Both may be repeated without effect, as the protocol asks. */
int points_add(struct points *points, struct point point);
void points_remove(struct points *points, struct point point);
void points_clear(struct points *points);
bool points_have(const struct points *points, struct point point);

/* NULL if there is none */
const struct point *breakpoint_at(const struct points *points, uint64_t address);
/* The first watchpoint beyond @after, which may be NULL, that the access or write concerns */
const struct point *watchpoint_for(const struct points *points, const struct itrace_hit *hit,
				   const struct point *after);
bool points_catch(const struct points *points, int64_t call);

/* Adds to @search the instructions and accesses that may stop it. */
void points_aim(struct points *points, struct itrace_search *search);

#endif
