/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Inclusive cost: an instruction counts once in its own row, and once in each
 * other row that holds a call on its stack. So recursion adds nothing twice.
 * Inlined calls are taken from the sites, which is much faster than their events.
 */
#ifndef ANALYSIS_PROFILE_CALLERS_H
#define ANALYSIS_PROFILE_CALLERS_H

#include "analysis/profile/timing.h"

/* The calls on the current stack. A row gains what the total gains while it holds one. */
struct callers {
	struct rows *rows;
	struct sites *sites;
	const struct costs *total;
	struct timing *timing;	/* NULL unless times are wanted */
	bool only_counts;	/* the total has no cost after COST_CALLED */

	bool are_known;
	const struct values *context;	/* of their rows */
	struct itrace_array open;	/* outermost first; free() its items */
	size_t count;
	struct site *inside;	/* the last of those, if it is an inlined one of the top frame */
	uint32_t frames;
	bool entered;		/* a function has been called, and has run nothing yet */
};

/* Opens the calls of the current event's stack. They must not be known. */
void callers_find(struct callers *callers, const struct values *context);
/* Takes in an ENTER or LEAVE of that stack. */
void callers_follow(struct callers *callers, const struct itrace_event *event);
/* Makes @call, and those that hold it, the open inlined calls of the top frame. */
void callers_move_inside(struct callers *callers, struct site *call);
/* Brings the inclusive costs up to date, and leaves the calls unknown. */
void callers_forget(struct callers *callers);

static inline struct site *outermost_site(struct site *site)
{
	while (site->outer)
		site = site->outer;
	return site;
}

#endif
