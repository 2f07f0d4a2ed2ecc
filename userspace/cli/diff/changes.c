// SPDX-License-Identifier: GPL-2.0
/* How a change of counts is shown and judged, whether traces or stat have given them. */
#include "cli/diff/diff.h"

bool is_over_threshold(const struct diff *diff, const struct change *change, uint64_t total)
{
	return diff->gated && 100.0 * growth(change) > diff->threshold * total;
}

void print_count_titles(void)
{
	printf("  %13s %13s %13s %10s", "A", "B", "change", "of A");
}

void print_counts(const struct change *change, bool is_over)
{
	printf("%c %13" PRIu64 " %13" PRIu64 " %+13" PRId64, is_over ? '!' : ' ', change->counts[0],
	       change->counts[1], growth(change));
	if (change->counts[0])
		printf(" %+9.2f%%", 100.0 * growth(change) / change->counts[0]);
	else
		printf(" %10s", "new");
}

void close_with_counts(struct json *json, const struct change *change, bool is_over)
{
	json_unsigned(json, "a", change->counts[0]);
	json_unsigned(json, "b", change->counts[1]);
	json_signed(json, "change", growth(change));
	json_bool(json, "over_threshold", is_over);
	json_close(json, "}");
}

int judge_counts(const struct diff *diff, uint64_t total, bool has_changed, bool is_over)
{
	if (!has_changed && !diff->json)
		say("the counts are the same: %" PRIu64 " instructions", total);
	if (is_over)
		say("the growth is over the threshold, %g%% of A's total", diff->threshold);
	return (diff->gated ? is_over : has_changed) ? DIFF_DIFFERENT : DIFF_SAME;
}
