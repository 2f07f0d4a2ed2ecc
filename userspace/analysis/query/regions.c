// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "analysis/query/regions.h"

/* Those that overlap are equal. The last byte is compared, as the end may wrap to 0. */
static int compare_regions(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return a->end - 1 < b->start ? -1 : a->start > b->end - 1;
}

static struct region *any_overlapping(const struct regions *regions, const struct region *region)
{
	struct region **node = tfind(region, &regions->tree, compare_regions);

	return node ? *node : NULL;
}

const struct region *region_at(const struct regions *regions, uint64_t address)
{
	return any_overlapping(regions, &(struct region){ .start = address, .end = address + 1 });
}

static void insert(struct regions *regions, const struct region *region)
{
	struct region *copy = new_items(struct region, 1);

	*copy = *region;
	need(tsearch(copy, &regions->tree, compare_regions));
}

void regions_place(struct regions *regions, struct region region)
{
	struct region *old;

	if (region.end <= region.start)
		return;
	while ((old = any_overlapping(regions, &region))) {
		struct region head = *old, tail = *old;

		tdelete(old, &regions->tree, compare_regions);
		free(old);
		head.end = region.start;
		if (head.start < head.end)
			insert(regions, &head);
		tail.start = region.end;
		/* Allocators align a mapping by cutting off a random part of its head. */
		if (!tail.object)
			tail.origin = region.end;
		if (tail.start < tail.end)
			insert(regions, &tail);
	}
	if (region.area != AREA_UNKNOWN)
		insert(regions, &region);
}

static void copy_node(const void *node, VISIT visit, void *to)
{
	if (visit == postorder || visit == leaf)
		insert(to, *(struct region *const *)node);
}

void regions_copy(struct regions *to, const struct regions *from)
{
	twalk_r(from->tree, copy_node, to);
}

void regions_clear(struct regions *regions)
{
	tdestroy(regions->tree, free);
	regions->tree = NULL;
}
