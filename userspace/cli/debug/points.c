// SPDX-License-Identifier: GPL-2.0
#include "cli/debug/points.h"

#define POINTS_MAX	(1 << 16)

static const uint32_t sought[] = {
	[BREAKPOINT] = ITRACE_FIND_INSN,
	[HARDWARE_BREAKPOINT] = ITRACE_FIND_INSN,
	[WATCH_WRITES] = FIND_CHANGES,
	[WATCH_READS] = ITRACE_FIND_LOAD,
	[WATCH_ACCESSES] = ITRACE_FIND_LOAD | FIND_CHANGES,
};

static struct point *find(const struct points *points, struct point wanted)
{
	struct point *point;

	for_each_item(point, &points->list) {
		if (point->address == wanted.address && point->length == wanted.length &&
		    point->type == wanted.type)
			return point;
	}
	return NULL;
}

int points_add(struct points *points, struct point point)
{
	if (find(points, point))
		return 0;
	if (points->list.count == POINTS_MAX)
		return fail(ENOSPC, "there are too many breakpoints");
	return vector_append(&points->list, &point, 1, sizeof(point));
}

void points_remove(struct points *points, struct point point)
{
	struct point *found = find(points, point);

	if (found)
		*found = ((struct point *)points->list.items)[--points->list.count];
}

void points_clear(struct points *points)
{
	free(points->list.items);
	free(points->calls.items);
	free(points->addresses.items);
	free(points->ranges.items);
	*points = (struct points){};
}

bool points_have(const struct points *points, struct point point)
{
	return find(points, point);
}

const struct point *breakpoint_at(const struct points *points, uint64_t address)
{
	return find(points, (struct point){ address, 1, BREAKPOINT }) ?:
	       find(points, (struct point){ address, 1, HARDWARE_BREAKPOINT });
}

const struct point *watchpoint_for(const struct points *points, const struct itrace_hit *hit,
				   const struct point *after)
{
	const struct point *point;

	for_each_item(point, &points->list) {
		if ((!after || point > after) && sought[point->type] & hit->what &&
		    (point->address - hit->address < hit->length ||
		     hit->address - point->address < point->length))
			return point;
	}
	return NULL;
}

bool points_catch(const struct points *points, int64_t call)
{
	const uint64_t *caught;

	for_each_item(caught, &points->calls) {
		if (*caught == (uint64_t)call)
			return true;
	}
	return !points->calls.count && call >= 0;
}

void points_aim(struct points *points, struct itrace_search *search)
{
	const struct point *point;

	points->addresses.count = 0;
	points->ranges.count = 0;
	for_each_item(point, &points->list) {
		search->what |= sought[point->type];
		if (sought[point->type] == ITRACE_FIND_INSN)
			*append(&points->addresses, uint64_t) = point->address;
		else
			*append(&points->ranges, struct itrace_range) =
				(struct itrace_range){ .start = point->address, .length = point->length };
	}
	search->addresses = points->addresses.items;
	search->address_count = points->addresses.count;
	search->ranges = points->ranges.items;
	search->range_count = points->ranges.count;
}
