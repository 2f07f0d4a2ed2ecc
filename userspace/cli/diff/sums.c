// SPDX-License-Identifier: GPL-2.0
/* Compares two results of "itrace stat --json". Instructions decide; the other sums explain. */
#include "cli/diff/diff.h"

static void check_file(const struct diff *diff, int side, const struct stat_file *file)
{
	const char *name = diff->names[side];

	if (!file->has[SUM_INSTRUCTIONS])
		die("%s has no count of instructions; it must be from 'itrace stat --json'", name);
	/* A gate must not pass on the strength of instructions that went missing. */
	if (file->is_short)
		die("%s says that something went uncounted, so its counts cannot be compared", name);
	if (!file->sums[SUM_INSTRUCTIONS])
		side_is_empty(diff, side);
	if (diff->rules.kernel && file->sums[SUM_SYSCALLS] && !file->sums[SUM_KERNEL])
		die("%s has none of the kernel's instructions; count with --kernel", name);
}

static struct change change_of(const struct diff *diff, const struct stat_file files[2], int sum)
{
	struct change change = {};

	for (int side = 0; side < 2; side++) {
		change.counts[side] = files[side].sums[sum];
		if (sum == SUM_INSTRUCTIONS && diff->rules.kernel)
			change.counts[side] += files[side].sums[SUM_KERNEL];
	}
	return change;
}

/* Where the kernel's instructions were counted, the other sums include what they did. */
static bool is_comparable(const struct diff *diff, const struct stat_file files[2], int sum)
{
	if (sum == SUM_INSTRUCTIONS)
		return true;
	if (sum == SUM_KERNEL && !diff->rules.kernel)
		return false;
	return files[0].has[sum] && files[1].has[sum] &&
	       !files[0].sums[SUM_KERNEL] == !files[1].sums[SUM_KERNEL];
}

int diff_sums(const struct diff *diff, const struct stat_file files[2])
{
	struct change total = change_of(diff, files, SUM_INSTRUCTIONS);
	bool is_over = is_over_threshold(diff, &total, total.counts[0]);
	struct json json = { .out = stdout };

	check_file(diff, 0, &files[0]);
	check_file(diff, 1, &files[1]);
	if (diff->json) {
		json_open(&json, NULL, '[');
	} else if (growth(&total)) {
		print_count_titles();
		printf("  counter\n");
	}
	for (int sum = 0; sum < SUMS && growth(&total); sum++) {
		struct change change = change_of(diff, files, sum);

		if (!growth(&change) || !is_comparable(diff, files, sum))
			continue;
		if (diff->json) {
			json_break(&json, "\n");
			json_open(&json, NULL, '{');
			json_string(&json, "counter", sum_names[sum]);
			close_with_counts(&json, &change, is_over && sum == SUM_INSTRUCTIONS);
		} else {
			print_counts(&change, is_over && sum == SUM_INSTRUCTIONS);
			printf("  %s\n", sum_names[sum]);
		}
	}
	if (diff->json)
		json_close(&json, "\n]\n");
	return judge_counts(diff, total.counts[0], growth(&total), is_over);
}
