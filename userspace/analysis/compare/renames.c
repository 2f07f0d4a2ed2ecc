// SPDX-License-Identifier: GPL-2.0
#include <zlib.h>

#include "analysis/compare/match.h"
#include "analysis/compare/renames.h"

/* A group's instructions, without the addresses that a new build moves */
struct shape {
	const struct values *group;
	uint64_t sites;
	uint64_t checksum;
	bool keeps_name;
};

/* A change that only one side has */
struct orphan {
	struct values other_keys;
	struct shape shape;
	struct change *change;
	int side;
};

static bool names_function(const struct key *key)
{
	return !strcmp(key->name, "sym") || !strcmp(key->name, "function");
}

static void add_site(struct shape *shape, const struct site *site)
{
	struct itrace_description what = { .size = sizeof(what) };
	uint64_t sum = crc32(shape->checksum, &site->insn->length, 1);

	if (!itrace_describe(site->insn, &what)) {
		sum = crc32(sum, (const uint8_t *)what.mnemonic, strlen(what.mnemonic));
		sum = crc32(sum, what.read.numbers, what.read.count);
		sum = crc32(sum, what.written.numbers, what.written.count);
	}
	shape->checksum = sum;
	shape->sites++;
}

/* PLT entries all have the same code, and within one build nothing is renamed. */
static bool keeps_name(const struct site *site, const struct tally *other)
{
	const struct itrace_object *object;

	for (size_t i = 0; site->key.object && (object = itrace_object_at(other->sites.reader, i)); i++) {
		if (same_build(site->key.object, object))
			return true;
	}
	return site->key.symbol && strstr(site->key.symbol->name, "@plt");
}

/* Fills in those that @shapes has. */
static void measure(struct itrace_table *shapes, const struct tally *tally, const struct tally *other)
{
	struct site **order = sites_in_order(&tally->sites);

	for (size_t i = 0; i < tally->sites.all.count; i++) {
		struct shape *shape = itrace_table_find(shapes, &order[i]->group, sizeof(void *));

		if (!shape || !order[i]->costs.of[COST_INSTRUCTIONS])
			continue;
		if (!shape->sites)
			shape->keeps_name = keeps_name(order[i], other);
		add_site(shape, order[i]);
	}
	free(order);
}

static int compare_code(const struct orphan *a, const struct orphan *b)
{
	return compare_numbers(a->shape.checksum, b->shape.checksum) ?:
	       compare_numbers(a->shape.sites, b->shape.sites) ?:
	       values_compare(&a->other_keys, &b->other_keys);
}

/* Functions of the same code pair in the order of their counts. */
static int compare_orphans(const void *left, const void *right)
{
	const struct orphan *a = left, *b = right;

	return compare_code(a, b) ?: compare_numbers(a->side, b->side) ?:
	       compare_numbers(b->change->counts[b->side], a->change->counts[a->side]) ?:
	       values_compare(&a->change->values, &b->change->values);
}

static struct vector find_orphans(struct vector *changes, struct tally *const tallies[2])
{
	const struct tally_plan *plan = &tallies[0]->plan;
	struct itrace_table shapes = {};
	struct vector orphans = {};
	size_t kept = 0;

	for (size_t i = 0; i < changes->count; i++) {
		struct change *change = (struct change *)changes->items + i;
		struct orphan *orphan;

		if (!change->counts[0] == !change->counts[1])
			continue;
		orphan = append(&orphans, struct orphan);
		*orphan = (struct orphan){ change->values, {}, change, !change->counts[0] };
		for (size_t k = 0; k < plan->key_count; k++) {
			if (names_function(&plan->keys[k]))
				orphan->other_keys.of[k] = (struct key_value){};
		}
		entry_for(&shapes, &change->group, struct shape);
	}
	measure(&shapes, tallies[0], tallies[1]);
	measure(&shapes, tallies[1], tallies[0]);
	for (size_t i = 0; i < orphans.count; i++) {
		struct orphan *orphan = (struct orphan *)orphans.items + i;

		orphan->shape = *entry_for(&shapes, &orphan->change->group, struct shape);
		if (!orphan->shape.keeps_name)
			((struct orphan *)orphans.items)[kept++] = *orphan;
	}
	orphans.count = kept;
	itrace_table_clear(&shapes);
	vector_sort(&orphans, sizeof(struct orphan), compare_orphans);
	return orphans;
}

static void join(struct change *old, struct change *new, size_t key)
{
	new->counts[0] = old->counts[0];
	new->old_name = old->values.of[key].name;
	new->new_name = new->values.of[key].name;
	old->counts[0] = 0;
}

void join_renamed(struct vector *changes, struct tally *const tallies[2])
{
	const struct tally_plan *plan = &tallies[0]->plan;
	struct vector orphans;
	struct orphan *all;
	size_t key = 0;

	while (key < plan->key_count && !names_function(&plan->keys[key]))
		key++;
	if (key == plan->key_count)
		return;
	orphans = find_orphans(changes, tallies);
	all = orphans.items;
	for (size_t first = 0, end = 0; first < orphans.count; first = end) {
		size_t in_a = 0;

		while (end < orphans.count && !compare_code(&all[first], &all[end]))
			in_a += !all[end++].side;
		for (size_t i = first; i < first + in_a && i + in_a < end; i++)
			join(all[i].change, all[i + in_a].change, key);
	}
	free(all);
}
