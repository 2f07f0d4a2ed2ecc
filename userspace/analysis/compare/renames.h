/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of two tallies side by side, and the functions that have only changed their name. */
#ifndef ANALYSIS_COMPARE_RENAMES_H
#define ANALYSIS_COMPARE_RENAMES_H

#include "analysis/profile/tally.h"

struct change {
	struct values values;		/* B's, if it has the row */
	uint64_t counts[2];
	const struct values *group;	/* of its row, in the one tally that has it */
	const char *old_name;		/* if it was renamed */
	const char *new_name;
};

/*
 * Joins a change that only A has with one that only B has, if they differ in
 * nothing but the function's name and consist of the same instructions.
 * Leaves A's with no counts.
 */
void join_renamed(struct vector *changes, struct tally *const tallies[2]);

#endif
