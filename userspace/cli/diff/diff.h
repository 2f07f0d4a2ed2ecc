/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of "itrace diff" share. */
#ifndef CLI_DIFF_DIFF_H
#define CLI_DIFF_DIFF_H

#include "analysis/compare/lockstep.h"
#include "cli/report/report.h"

enum { DIFF_SAME, DIFF_DIFFERENT, DIFF_TROUBLE };

struct diff {
	const char *names[2];
	char *paths[2];		/* that can be opened again and again */
	struct itrace_reader *lenders[2];	/* never read; each has symbols for the other side */
	struct step_rules rules;
	uint32_t tids[2];	/* of the only threads to compare, or 0 */

	/* --counts */
	struct tally_plan plan;
	bool json;
	bool gated;
	double threshold;	/* in percent */
};

/* @side is 0 for A and 1 for B. Only the pass that is @told gives warnings. */
struct itrace_reader *open_side(const struct diff *diff, int side, uint64_t flags, bool told);
/* After a side's last event: dies or warns if it was not recorded with what is to be compared. */
void check_side(const struct diff *diff, int side, struct itrace_reader *reader);
_Noreturn void side_is_empty(const struct diff *diff, int side);

/* Both return the exit status. */
int diff_steps(struct diff *diff);
int diff_counts(struct diff *diff);

#endif
