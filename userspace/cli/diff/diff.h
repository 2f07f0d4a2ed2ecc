/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of "itrace diff" share. */
#ifndef CLI_DIFF_DIFF_H
#define CLI_DIFF_DIFF_H

#include "analysis/compare/lockstep.h"
#include "analysis/compare/renames.h"
#include "cli/diff/stat_file.h"
#include "cli/report/report.h"

enum { DIFF_SAME, DIFF_DIFFERENT, DIFF_TROUBLE };

struct diff {
	char *names[2];
	char *paths[2];		/* that can be opened again and again */
	struct itrace_reader *lenders[2];	/* never read; each has symbols for the other side */
	struct step_rules rules;
	uint32_t tids[2];	/* of the only threads to compare, or 0 */
	struct window_extent windows[2];	/* likewise, if they have numbers */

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
bool side_has_gaps(const struct diff *diff, int side, struct itrace_reader *reader);
_Noreturn void side_is_empty(const struct diff *diff, int side);

/* These return the exit status. */
int diff_steps(struct diff *diff);
int diff_counts(struct diff *diff);
int diff_sums(const struct diff *diff, const struct stat_file files[2]);

/* changes.c */
bool is_over_threshold(const struct diff *diff, const struct change *change, uint64_t total);
void print_count_titles(void);
void print_counts(const struct change *change, bool is_over);
/* Ends a row's object. */
void close_with_counts(struct json *json, const struct change *change, bool is_over);
/* Says the verdict, and returns the exit status. */
int judge_counts(const struct diff *diff, uint64_t total, bool has_changed, bool is_over);

static inline int64_t growth(const struct change *change)
{
	return change->counts[1] - change->counts[0];
}

#endif
