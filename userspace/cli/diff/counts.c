// SPDX-License-Identifier: GPL-2.0
/* How many more or fewer instructions each function ran. */
#include "cli/diff/diff.h"

struct change {
	struct values values;
	uint64_t counts[2];
};

static struct tally *count_side(struct diff *diff, int side)
{
	struct itrace_reader *reader = open_side(diff, side, tally_plan_flags(&diff->plan), true);
	struct tally *tally = tally_create(reader, &diff->plan);
	const struct itrace_event *event;

	while (check(itrace_next(reader, &event)))
		tally_add(tally, event);
	check(itrace_check_selection(reader));
	tally_finish(tally);
	check_names(tally);
	/* A gate must not pass on the strength of instructions that went missing. */
	if (itrace_totals(reader)->lost || !itrace_complete(reader))
		die("%s has gaps or is cut short, so its counts cannot be compared", diff->names[side]);
	return tally;
}

static uint64_t instructions_of(const struct diff *diff, const struct costs *costs)
{
	return costs->of[COST_INSTRUCTIONS] -
	       (diff->rules.kernel ? 0 : costs->of[COST_KERNEL_INSTRUCTIONS]);
}

static int64_t growth(const struct change *change)
{
	return change->counts[1] - change->counts[0];
}

static int compare_names(const void *left, const void *right)
{
	return values_compare(left, right);
}

static int compare_growth(const void *left, const void *right)
{
	return compare_numbers(llabs(growth(right)), llabs(growth(left))) ?:
	       compare_names(left, right);
}

/* Of the rows that changed, the most first */
static struct vector find_changes(const struct diff *diff, struct tally *const tallies[2])
{
	struct vector changes = {};
	struct change *all;
	size_t kept = 0;

	for (int side = 0; side < 2; side++) {
		const struct rows *rows = &tallies[side]->rows;

		for (size_t i = 0; i < rows->count; i++) {
			struct change *change = append(&changes, struct change);

			change->values = row_values(rows, row_at(rows, i));
			change->counts[side] = instructions_of(diff, &row_at(rows, i)->self);
		}
	}
	vector_sort(&changes, sizeof(*all), compare_names);
	all = changes.items;
	for (size_t i = 0; i < changes.count; i++) {
		all[kept] = all[i];
		if (i + 1 < changes.count && !compare_names(&all[i], &all[i + 1])) {
			i++;
			all[kept].counts[0] += all[i].counts[0];
			all[kept].counts[1] += all[i].counts[1];
		}
		kept += !!growth(&all[kept]);
	}
	changes.count = kept;
	vector_sort(&changes, sizeof(*all), compare_growth);
	return changes;
}

static bool is_over(const struct diff *diff, const struct change *change, uint64_t total)
{
	return diff->gated && 100.0 * growth(change) > diff->threshold * total;
}

static void print_counts(const struct diff *diff, const struct change *change, uint64_t total)
{
	printf("%c %13" PRIu64 " %13" PRIu64 " %+13" PRId64,
	       is_over(diff, change, total) ? '!' : ' ', change->counts[0], change->counts[1],
	       growth(change));
	if (change->counts[0])
		printf(" %+9.2f%%", 100.0 * growth(change) / change->counts[0]);
	else
		printf(" %10s", "new");
}

static void print_text(const struct diff *diff, struct itrace_reader *reader,
		       const struct vector *changes, const struct change *total)
{
	const struct change *all = changes->items;
	struct labels labels = labels_create(&diff->plan, changes->count);

	for (size_t i = 0; i < changes->count; i++)
		labels_set(&labels, i, reader, &all[i].values);
	printf("  %13s %13s %13s %10s", "A", "B", "change", "of A");
	labels_print_titles(&labels);
	print_counts(diff, total, total->counts[0]);
	printf("  [total]\n");
	for (size_t i = 0; i < changes->count; i++) {
		print_counts(diff, &all[i], total->counts[0]);
		labels_print(&labels, i);
	}
	labels_clear(&labels);
}

static void print_changes_json(const struct diff *diff, const struct vector *changes,
			       uint64_t total)
{
	const struct change *all = changes->items;
	struct json json = { .out = stdout };

	json_open(&json, NULL, '[');
	for (size_t i = 0; i < changes->count; i++) {
		json_break(&json, "\n");
		json_open(&json, NULL, '{');
		print_values_json(&json, &diff->plan, &all[i].values);
		json_unsigned(&json, "a", all[i].counts[0]);
		json_unsigned(&json, "b", all[i].counts[1]);
		json_signed(&json, "change", growth(&all[i]));
		json_bool(&json, "over_threshold", is_over(diff, &all[i], total));
		json_close(&json, "}");
	}
	json_close(&json, "\n]\n");
}

int diff_counts(struct diff *diff)
{
	struct change total = {};
	struct tally *tallies[2];
	struct vector changes;
	bool differs;

	if (!diff->plan.key_count)
		add_key(&diff->plan, "sym");
	diff->plan.scope = diff->rules.scope;
	for (int side = 0; side < 2; side++) {
		tallies[side] = count_side(diff, side);
		total.counts[side] = instructions_of(diff, &tallies[side]->total);
	}
	changes = find_changes(diff, tallies);

	differs = diff->gated ? is_over(diff, &total, total.counts[0]) : changes.count;
	for (size_t i = 0; i < changes.count; i++)
		differs |= is_over(diff, (struct change *)changes.items + i, total.counts[0]);
	if (diff->json)
		print_changes_json(diff, &changes, total.counts[0]);
	else if (changes.count)
		print_text(diff, tallies[0]->sites.reader, &changes, &total);
	else
		say("the counts are the same: %" PRIu64 " instructions", total.counts[0]);
	if (differs && diff->gated)
		say("the growth is over the threshold, %g%% of A's total", diff->threshold);

	free(changes.items);
	for (int side = 0; side < 2; side++) {
		struct itrace_reader *reader = tallies[side]->sites.reader;

		tally_destroy(tallies[side]);
		itrace_close(reader);
	}
	return differs ? DIFF_DIFFERENT : DIFF_SAME;
}
