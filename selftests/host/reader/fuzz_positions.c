// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "fuzz_positions.h"
#include "lib/read/seek.h"

#define SEEKS		4
#define AFTER_SEEK	50

struct sighting {
	uint64_t position;
	uint64_t ip;
	uint64_t thread;
	uint64_t value;
};

static bool next_insn(struct itrace_reader *reader, struct sighting *seen)
{
	const struct itrace_event *event;

	do {
		if (itrace_next(reader, &event) <= 0)
			return false;
		itrace_position(reader);
	} while (event->type != ITRACE_EVENT_INSN);
	*seen = (struct sighting){
		itrace_position(reader), event->insn.code->ip, event->tid,
		event->insn.access_count ? event->insn.accesses->value : 0,
	};
	return true;
}

static struct itrace_reader *open_again(struct itrace_reader *first, uint64_t flags)
{
	struct itrace_reader *reader;

	assert(!itrace_open_again(&reader, first, flags));
	return reader;
}

/* Up to @most instructions must be those from @index on, unless damage is reported. */
static size_t check_rest(struct itrace_reader *reader, const struct vector *all, size_t index,
			 size_t most)
{
	const struct sighting *wanted = all->items;
	struct sighting seen;

	for (; most && next_insn(reader, &seen); most--, index++)
		assert((index < all->count && !memcmp(&seen, &wanted[index], sizeof(seen))) ||
		       !itrace_complete(reader));
	return index;
}

static void check_seek(struct itrace_reader *first, const struct vector *all, size_t index,
		       uint64_t flags)
{
	struct itrace_reader *reader = open_again(first, ITRACE_READ_EVERY_INSN | flags);
	const struct sighting *wanted = all->items;
	uint64_t end;

	/* The second goes backwards, or a little way forwards. */
	for (int i = 0; i < 2; i++, index = (index * 7 + 60) % all->count) {
		assert(!itrace_seek(reader, wanted[index].position) || !itrace_complete(reader));
		assert(check_rest(reader, all, index, AFTER_SEEK) > index || !itrace_complete(reader));
		itrace_stretch_end(reader, &end);
	}
	itrace_close(reader);
}

static void check_cuts(struct itrace_reader *first, const struct vector *all)
{
	struct itrace_reader *reader = open_again(first, ITRACE_READ_EVERY_INSN);
	struct vector list = {};
	size_t index = 0, *cuts;

	reader_list_cuts(reader, all->count / SEEKS, &list);
	cuts = list.items;
	for (size_t i = 0; i < list.count; i++) {
		if (i % 2)
			reader_seek_cut(reader, cuts[i]);
		reader_pause_at(reader, i + 1 < list.count ? cuts[i + 1] : CUT_END);
		index = check_rest(reader, all, index, SIZE_MAX);
	}
	assert(index == all->count || !itrace_complete(reader));
	free(cuts);
	itrace_close(reader);
}

static void check_repeats(struct itrace_reader *first, const struct vector *all)
{
	struct itrace_reader *reader = open_again(first, ITRACE_READ_BLOCKS | ITRACE_READ_STACKS |
							 ITRACE_READ_REPEATS);
	const struct itrace_event *event;
	uint64_t sum = 0;

	while (itrace_next(reader, &event) > 0) {
		if (event->type != ITRACE_EVENT_BLOCK && event->type != ITRACE_EVENT_REPEATS)
			continue;
		for (size_t i = 0; i < event->block.code->insn_count; i++)
			sum += (event->block.code->insns[i]->ip ^ event->tid) * event->block.repeats;
	}
	for (size_t i = 0; i < all->count; i++)
		sum -= ((struct sighting *)all->items)[i].ip ^ ((struct sighting *)all->items)[i].thread;
	assert(!sum && !memcmp(itrace_totals(reader), itrace_totals(first), sizeof(struct itrace_counts)));
	itrace_close(reader);
}

void check_positions(struct itrace_reader *reader)
{
	struct vector all = {};
	struct sighting seen;

	itrace_set_flags(reader, ITRACE_READ_EVERY_INSN);
	while (next_insn(reader, &seen))
		vector_append(&all, &seen, 1, sizeof(seen));
	for (size_t i = 1; all.count && i <= SEEKS; i++)
		check_seek(reader, &all, (all.count - 1) * i / SEEKS, i % 2 ? ITRACE_READ_REGISTERS : 0);
	check_cuts(reader, &all);
	check_repeats(reader, &all);
	free(all.items);
}
