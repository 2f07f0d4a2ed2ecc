// SPDX-License-Identifier: GPL-2.0
/* How many more or fewer instructions each function ran. */
#include "cli/diff/diff.h"

/* How much of an object's code that ran has what the keys need */
struct naming {
	uint64_t ran;
	uint64_t named;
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
	if (tally->by_data && !tally->with_accesses && tally->total.of[COST_INSTRUCTIONS])
		die("%s is a branch trace, which has no data addresses; record with --mode step",
		    diff->names[side]);
	/* A gate must not pass on the strength of instructions that went missing. */
	if (side_has_gaps(diff, side, reader) || diff->windows[side].is_cut)
		die("%s has gaps or is cut short, so its counts cannot be compared", diff->names[side]);
	check_names(tally);
	check_side(diff, side, reader);
	return tally;
}

static struct naming naming_of(const struct tally *tally, const struct itrace_object *object,
			       bool by_lines)
{
	struct naming naming = {};

	for (size_t i = 0; i < tally->sites.all.count; i++) {
		const struct site *site = tally->sites.all.entries[i];

		if (site->key.object != object || !site->costs.of[COST_INSTRUCTIONS])
			continue;
		naming.ran++;
		/* Even a stripped file names its PLT entries. */
		naming.named += by_lines ? !!itrace_line_of(tally->sites.reader, site->insn) :
					   site->key.symbol && !strchr(site->key.symbol->name, '@');
	}
	return naming;
}

/* Rows that only one side can name would all seem to have changed. */
static void check_naming(const struct diff *diff, struct tally *const tallies[2], bool by_lines)
{
	const struct itrace_object *objects[2];

	for (size_t i = 0; (objects[0] = itrace_object_at(tallies[0]->sites.reader, i)); i++) {
		for (size_t k = 0; (objects[1] = itrace_object_at(tallies[1]->sites.reader, k)); k++) {
			struct naming a, b;

			if (!objects_match(objects[0], objects[1]))
				continue;
			a = naming_of(tallies[0], objects[0], by_lines);
			b = naming_of(tallies[1], objects[1], by_lines);
			if (a.ran && b.ran && !a.named != !b.named)
				die("%s has no %s for %s, and the other trace has; --by object needs none",
				    diff->names[!b.named], by_lines ? "source lines" : "symbols",
				    objects[!b.named]->path);
		}
	}
}

static uint64_t instructions_of(const struct diff *diff, const struct costs *costs)
{
	return costs->of[COST_INSTRUCTIONS] -
	       (diff->rules.kernel ? 0 : costs->of[COST_KERNEL_INSTRUCTIONS]);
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

/* One for each row of either side */
static struct vector join_rows(const struct diff *diff, struct tally *const tallies[2])
{
	struct vector changes = {};
	struct change *all;
	size_t kept = 0;

	for (int side = 0; side < 2; side++) {
		const struct rows *rows = &tallies[side]->rows;

		for (size_t i = 0; i < rows->count; i++) {
			struct change *change = append(&changes, struct change);

			change->values = row_values(rows, row_at(rows, i));
			change->group = row_at(rows, i)->key.group;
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
		kept++;
	}
	changes.count = kept;
	return changes;
}

/* Of the rows that changed, the most first */
static struct vector find_changes(const struct diff *diff, struct tally *const tallies[2])
{
	struct itrace_reader *reader = tallies[0]->sites.reader;
	struct vector changes = join_rows(diff, tallies);
	struct change *all = changes.items;
	size_t kept = 0;

	join_renamed(&changes, tallies);
	for (size_t i = 0; i < changes.count; i++) {
		if (all[i].old_name)
			say("%s has the code of %s, and counts as renamed",
			    itrace_demangle(tallies[1]->sites.reader, all[i].new_name),
			    itrace_demangle(reader, all[i].old_name));
		if (growth(&all[i]))
			all[kept++] = all[i];
	}
	changes.count = kept;
	vector_sort(&changes, sizeof(*all), compare_growth);
	return changes;
}

static void print_text(const struct diff *diff, struct itrace_reader *reader,
		       const struct vector *changes, const struct change *total)
{
	const struct change *all = changes->items;
	struct labels labels = labels_create(&diff->plan, changes->count);

	for (size_t i = 0; i < changes->count; i++)
		labels_set(&labels, i, reader, &all[i].values);
	print_count_titles();
	labels_print_titles(&labels);
	print_counts(total, is_over_threshold(diff, total, total->counts[0]));
	printf("  [total]\n");
	for (size_t i = 0; i < changes->count; i++) {
		print_counts(&all[i], is_over_threshold(diff, &all[i], total->counts[0]));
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
		if (all[i].old_name)
			json_string(&json, "renamed_from", all[i].old_name);
		close_with_counts(&json, &all[i], is_over_threshold(diff, &all[i], total));
	}
	json_close(&json, "\n]\n");
}

int diff_counts(struct diff *diff)
{
	struct change total = {};
	struct tally *tallies[2];
	struct vector changes;
	bool is_over;
	int status;

	if (!diff->plan.key_count)
		add_key(&diff->plan, "sym");
	diff->plan.scope = diff->rules.scope;
	for (int side = 0; side < 2; side++) {
		tallies[side] = count_side(diff, side);
		total.counts[side] = instructions_of(diff, &tallies[side]->total);
		if (!total.counts[side])
			side_is_empty(diff, side);
	}
	if (tally_plan_traits(&diff->plan) & (KEY_NEEDS_SYMBOLS | KEY_NEEDS_STACKS))
		check_naming(diff, tallies, false);
	if (tally_plan_traits(&diff->plan) & KEY_NEEDS_LINES)
		check_naming(diff, tallies, true);
	changes = find_changes(diff, tallies);

	is_over = is_over_threshold(diff, &total, total.counts[0]);
	for (size_t i = 0; i < changes.count; i++)
		is_over |= is_over_threshold(diff, (struct change *)changes.items + i, total.counts[0]);
	if (diff->json)
		print_changes_json(diff, &changes, total.counts[0]);
	else if (changes.count)
		print_text(diff, tallies[0]->sites.reader, &changes, &total);
	status = judge_counts(diff, total.counts[0], changes.count, is_over);

	free(changes.items);
	for (int side = 0; side < 2; side++) {
		struct itrace_reader *reader = tallies[side]->sites.reader;

		tally_destroy(tallies[side]);
		itrace_close(reader);
	}
	return status;
}
