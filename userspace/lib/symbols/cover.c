// SPDX-License-Identifier: LGPL-2.1
#include "lib/symbols/cover.h"

#define NUMBER_BITS	32

static size_t count_below(const struct vector *sorted, uint64_t value)
{
	size_t low = 0, high = sorted->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (((const uint64_t *)sorted->items)[middle] < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t cover_cell(const struct cover *cover, uint64_t address)
{
	return address == UINT64_MAX ? cover->ends.count : count_below(&cover->ends, address + 1);
}

/* The root is 1, and the children of node N are 2N and 2N + 1. */
static uint64_t leaf_of(const struct cover *cover, size_t cell)
{
	return cover->ends.count + 1 + cell;
}

static int mark(struct cover *cover, uint64_t node, size_t number)
{
	return vector_append(&cover->marks, &(uint64_t){ node << NUMBER_BITS | number }, 1,
			     sizeof(uint64_t));
}

static void drop_repeats(struct vector *sorted)
{
	uint64_t *all = sorted->items;
	size_t kept = 0;

	for (size_t i = 0; i < sorted->count; i++) {
		if (!kept || all[kept - 1] != all[i])
			all[kept++] = all[i];
	}
	sorted->count = kept;
}

int cover_init(struct cover *cover, const struct vector *ranges)
{
	const uint64_t *ends = ranges->items;
	int err = vector_append(&cover->ends, ends, ranges->count, sizeof(*ends));

	vector_sort(&cover->ends, sizeof(*ends), compare_addresses);
	drop_repeats(&cover->ends);
	for (size_t i = 0; i < ranges->count / 2 && !err; i++) {
		uint64_t low = leaf_of(cover, cover_cell(cover, ends[2 * i]));
		uint64_t high = leaf_of(cover, cover_cell(cover, ends[2 * i + 1]));

		for (; low < high && !err; low /= 2, high /= 2) {
			if (low % 2)
				err = mark(cover, low++, i);
			if (high % 2 && !err)
				err = mark(cover, --high, i);
		}
	}
	vector_sort(&cover->marks, sizeof(uint64_t), compare_addresses);
	return err;
}

void cover_destroy(struct cover *cover)
{
	free(cover->ends.items);
	free(cover->marks.items);
	*cover = (struct cover){};
}

/* The range of the mark at @index, if there is one and it is on @node */
static size_t marked(const struct cover *cover, size_t index, uint64_t node)
{
	const uint64_t *marks = cover->marks.items;

	return index < cover->marks.count && marks[index] >> NUMBER_BITS == node ?
	       (uint32_t)marks[index] : COVER_NONE;
}

size_t cover_before(const struct cover *cover, size_t cell, size_t number)
{
	size_t best = COVER_NONE;

	for (uint64_t node = leaf_of(cover, cell); node; node /= 2) {
		size_t index = count_below(&cover->marks, node << NUMBER_BITS | number);
		size_t found = index ? marked(cover, index - 1, node) : COVER_NONE;

		if (best == COVER_NONE || (found != COVER_NONE && found > best))
			best = found;
	}
	return best;
}

size_t cover_from(const struct cover *cover, size_t cell, size_t number)
{
	size_t best = COVER_NONE;

	for (uint64_t node = leaf_of(cover, cell); node; node /= 2) {
		size_t index = count_below(&cover->marks, node << NUMBER_BITS | number);
		size_t found = marked(cover, index, node);

		best = MIN(best, found);
	}
	return best;
}
