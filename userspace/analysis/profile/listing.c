// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/listing.h"

/* Lines that did not run, on each side of one that did */
#define CONTEXT		3

struct line_costs {
	const struct itrace_line *line;
	struct costs costs;
};

static int compare_profiles(const void *left, const void *right, void *context)
{
	const struct profile *a = *(void *const *)left, *b = *(void *const *)right;
	enum cost cost = *(enum cost *)context;

	return compare_numbers(b->costs.of[cost], a->costs.of[cost]) ?:
	       compare_numbers(b->costs.of[COST_INSTRUCTIONS], a->costs.of[COST_INSTRUCTIONS]) ?:
	       compare_numbers(a->function->index, b->function->index);
}

struct itrace_table profiles_find(const struct sites *sites, enum cost cost)
{
	struct site **order = sites_in_order(sites);
	struct itrace_table profiles = {};

	for (size_t i = 0; i < sites->all.count; i++) {
		struct profile *profile;

		if (!order[i]->costs.of[COST_INSTRUCTIONS])
			continue;
		profile = entry_for(&profiles, &order[i]->function, struct profile);
		costs_add(&profile->costs, &order[i]->costs);
		*append(&profile->sites, struct site *) = order[i];
	}
	if (profiles.count)
		qsort_r(profiles.entries, profiles.count, sizeof(void *), compare_profiles, &cost);
	free(order);
	return profiles;
}

void profiles_clear(struct itrace_table *profiles)
{
	for (size_t i = 0; i < profiles->count; i++)
		free(((struct profile *)profiles->entries[i])->sites.items);
	itrace_table_clear(profiles);
}

static struct entry *add_entry(struct vector *listing, enum entry_kind kind, uint64_t number,
			       char *text)
{
	struct entry *entry = append(listing, struct entry);

	*entry = (struct entry){ .kind = kind, .number = number, .text = text };
	return entry;
}

/* The function's own file comes before those of what was inlined into it. */
static int compare_lines(const void *left, const void *right, void *own_file)
{
	const struct itrace_line *a = (*(struct line_costs *const *)left)->line;
	const struct itrace_line *b = (*(struct line_costs *const *)right)->line;

	return compare_numbers(a->file != own_file, b->file != own_file) ?:
	       strcmp(a->file, b->file) ?: compare_numbers(a->number, b->number);
}

static struct itrace_table costs_by_line(const struct profile *profile, struct sites *sites)
{
	struct site **all = profile->sites.items;
	struct itrace_table lines = {};

	for (size_t i = 0; i < profile->sites.count; i++) {
		const struct itrace_line *line = itrace_line_of(sites->reader, all[i]->insn);

		if (line)
			costs_add(&entry_for(&lines, &line, struct line_costs)->costs,
				  &all[i]->costs);
	}
	if (lines.count)
		qsort_r(lines.entries, lines.count, sizeof(void *), compare_lines,
			(void *)((struct line_costs *)lines.entries[0])->line->file);
	return lines;
}

static void add_context(struct vector *listing, const struct source *source, uint64_t from,
			uint64_t to)
{
	for (uint64_t number = from; number < to && number <= source->lines.count; number++)
		add_entry(listing, ENTRY_SOURCE, number, source_line(source, number));
}

/* Adds the lines between two that ran. Either is 0 if it is the listing's edge. */
static void add_between(struct vector *listing, const struct source *source, uint64_t before,
			uint64_t after)
{
	if (before && after && after - before <= 2 * CONTEXT + 2) {
		add_context(listing, source, before + 1, after);
		return;
	}
	if (before)
		add_context(listing, source, before + 1, before + 1 + (after ? CONTEXT : 1));
	if (before && after && source->lines.count)
		add_entry(listing, ENTRY_GAP, 0, NULL);
	if (after)
		add_context(listing, source, after > CONTEXT ? after - CONTEXT : 1, after);
}

struct vector listing_of_source(const struct profile *profile, struct sites *sites,
				struct sources *sources)
{
	struct itrace_table lines = costs_by_line(profile, sites);
	const struct source *source = NULL;
	struct vector listing = {};
	uint64_t before = 0;

	for (size_t i = 0; i < lines.count; i++) {
		const struct line_costs *ran = lines.entries[i];
		uint64_t number = ran->line->number;

		if (!source || source->file != ran->line->file) {
			add_between(&listing, source, before, 0);
			source = source_of(sources, ran->line->file);
			add_entry(&listing, ENTRY_FILE, 0, text_of("%s", source->file))->source = source;
			before = 0;
		}
		add_between(&listing, source, before, number);
		add_entry(&listing, ENTRY_SOURCE, number, source_line(source, number))->costs =
			ran->costs;
		before = number;
	}
	add_between(&listing, source, before, 0);
	itrace_table_clear(&lines);
	return listing;
}

struct vector listing_of_code(const struct profile *profile, struct sites *sites)
{
	struct site **all = profile->sites.items;
	struct vector listing = {};

	for (size_t i = 0; i < profile->sites.count; i++) {
		struct entry *entry;

		if (i && !site_follows(all[i], all[i - 1]))
			add_entry(&listing, ENTRY_GAP, 0, NULL);
		entry = add_entry(&listing, ENTRY_INSN, all[i]->key.address,
				  site_disassembly(sites, all[i]));
		entry->line = itrace_line_of(sites->reader, all[i]->insn);
		entry->costs = all[i]->costs;
	}
	return listing;
}

void listing_clear(struct vector *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(((struct entry *)listing->items)[i].text);
	free(listing->items);
	*listing = (struct vector){};
}
