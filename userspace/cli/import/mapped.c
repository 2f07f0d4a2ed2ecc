// SPDX-License-Identifier: GPL-2.0
#include "cli/import/mapped.h"
#include "support/list.h"

/* Of forks without an exec. A damaged file could have a process be its own ancestor. */
#define GENERATIONS_MAX	4096

struct address_space {
	uint32_t pid;
	struct vector changes;
};

int compare_dated(const void *left, const void *right)
{
	const struct dated *a = left, *b = right;

	return compare_numbers(a->time, b->time) ?: compare_numbers(a->order, b->order);
}

void mapped_add(struct itrace_table *spaces, uint32_t pid, const struct mapped *change)
{
	*append(&entry_for(spaces, &pid, struct address_space)->changes, struct mapped) = *change;
}

void mapped_sort(struct itrace_table *spaces)
{
	for (size_t i = 0; i < spaces->count; i++)
		vector_sort(&((struct address_space *)spaces->entries[i])->changes,
			    sizeof(struct mapped), compare_dated);
}

/* A process's changes, of which the first @past had been made at some time */
struct changes {
	const struct mapped *all;
	size_t count;
	size_t past;
};

static struct changes changes_of(const struct itrace_table *spaces, uint32_t pid, uint64_t time)
{
	const struct address_space *space = itrace_table_find(spaces, &pid, sizeof(pid));

	if (!space)
		return (struct changes){};
	return (struct changes){ space->changes.items, space->changes.count,
				 count_up_to(&space->changes, sizeof(struct mapped), time) };
}

bool mapped_holds(const struct mapped *mapping, uint64_t address, struct mapped_answer *answer)
{
	bool holds = address >= mapping->start && address < mapping->end;

	if (holds || address < mapping->start)
		answer->end = MIN(answer->end, holds ? mapping->end : mapping->start);
	if (holds || address >= mapping->end)
		answer->start = MAX(answer->start, holds ? mapping->start : mapping->end);
	return holds;
}

static const struct mapped *find_past(const struct itrace_table *spaces, struct changes changes,
				      uint64_t address, struct mapped_answer *answer)
{
	for (int generation = 0; changes.past && generation < GENERATIONS_MAX;) {
		const struct mapped *change = changes.all + --changes.past;

		if (change->kind == MAPPED_EXEC)
			break;
		if (change->kind == MAPPED_FORK) {
			changes = changes_of(spaces, change->parent, change->at.time);
			generation++;
		} else if (mapped_holds(change, address, answer)) {
			return change;
		}
	}
	return NULL;
}

static bool is_same_code(const struct mapped *a, const struct mapped *b)
{
	return a->binary == b->binary && (!a->binary || a->start - a->offset == b->start - b->offset);
}

struct mapped_answer mapped_find(const struct itrace_table *spaces, const struct mapped_query *query)
{
	struct changes changes = changes_of(spaces, query->pid, query->from);
	struct mapped_answer answer = { .end = UINT64_MAX };

	answer.mapping = find_past(spaces, changes, query->address, &answer);
	for (size_t i = changes.past; i < changes.count && (query->anywhen || !answer.mapping); i++) {
		const struct mapped *change = &changes.all[i];

		if (change->at.time > query->until)
			break;
		if (change->kind == MAPPED_FORK)
			change = find_past(spaces, changes_of(spaces, change->parent, change->at.time),
					   query->address, &answer);
		else if (change->kind == MAPPED_EXEC || !mapped_holds(change, query->address, &answer))
			continue;
		if (change && answer.mapping)
			answer.ambiguous |= !is_same_code(answer.mapping, change);
		answer.mapping = answer.mapping ?: change;
	}
	return answer;
}

const struct mapped *mapped_after(const struct itrace_table *spaces, uint32_t pid, uint64_t time)
{
	struct changes changes = changes_of(spaces, pid, time);

	return changes.past < changes.count ? &changes.all[changes.past] : NULL;
}

const char *mapped_program(const struct itrace_table *spaces, uint32_t pid, uint64_t time)
{
	struct changes changes = changes_of(spaces, pid, time - !!time);

	for (size_t i = changes.past; i < changes.count; i++) {
		if (changes.all[i].binary)
			return binary_path(changes.all[i].binary);
	}
	return "";
}
