// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/areas.h"

static size_t index_from(const struct vector *areas, uint64_t address)
{
	const struct area *all = areas->items;
	size_t low = 0, high = areas->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (area_end(&all[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct area *area_from(const struct vector *areas, uint64_t address)
{
	size_t index = index_from(areas, address);

	return index < areas->count ? (struct area *)areas->items + index : NULL;
}

struct area *area_at(const struct vector *areas, uint64_t address)
{
	struct area *area = area_from(areas, address);

	return area && area->public.start <= address ? area : NULL;
}

struct area area_part(const struct area *area, uint64_t start, uint64_t end)
{
	struct area part = *area;

	part.public.start = start;
	part.public.length = end - start;
	if (part.public.object)
		part.public.file_offset += start - area->public.start;
	return part;
}

/* Puts @area, or with NULL nothing, in place of @count from @index on. */
static int replace(struct vector *areas, size_t index, size_t count, const struct area *area)
{
	size_t rest = areas->count - index - count;
	struct area *all;

	if (!count && !area)
		return 0;
	if (!count && !vector_extend(areas, 1, sizeof(*area)))
		return out_of_memory();
	all = areas->items;
	memmove(all + index + !!area, all + index + count, rest * sizeof(*all));
	if (area)
		all[index] = *area;
	areas->count = index + !!area + rest;
	return 0;
}

static int split_at(struct vector *areas, uint64_t address)
{
	struct area *area = area_at(areas, address), tail;

	if (!area || area->public.start == address)
		return 0;
	tail = area_part(area, address, area_end(area));
	area->public.length -= tail.public.length;
	return replace(areas, area - (struct area *)areas->items + 1, 0, &tail);
}

int areas_split(struct vector *areas, uint64_t start, uint64_t end)
{
	return split_at(areas, start) ?: split_at(areas, end);
}

static bool continues(const struct area *area, const struct itrace_mapping *next)
{
	return area->public.object == next->object &&
	       (!next->object ||
		area->public.file_offset - area->public.start == next->file_offset - next->start);
}

void areas_join(struct vector *areas, uint64_t start, uint64_t end)
{
	size_t first = index_from(areas, start - !!start), kept = first, next = first + 1;
	struct area *all = areas->items;

	if (first == areas->count)
		return;
	for (; next < areas->count && all[next].public.start <= end; next++) {
		if (area_end(&all[kept]) == all[next].public.start &&
		    continues(&all[kept], &all[next].public) &&
		    all[kept].public.flags == all[next].public.flags &&
		    all[kept].notes == all[next].notes && all[kept].sealed == all[next].sealed)
			all[kept].public.length += all[next].public.length;
		else
			all[++kept] = all[next];
	}
	replace(areas, kept + 1, next - kept - 1, NULL);
}

static int replace_range(struct vector *areas, uint64_t start, uint64_t end,
			 const struct area *area)
{
	int err = areas_split(areas, start, end);
	size_t first = index_from(areas, start);

	return err ?: replace(areas, first, index_from(areas, end) - first, area);
}

int areas_remove(struct vector *areas, uint64_t start, uint64_t end)
{
	return start < end ? replace_range(areas, start, end, NULL) : 0;
}

int areas_place(struct vector *areas, const struct area *area)
{
	int err;

	if (!area->public.length)
		return 0;
	err = replace_range(areas, area->public.start, area_end(area), area);
	if (!err)
		areas_join(areas, area->public.start, area_end(area));
	return err;
}

bool areas_hold(const struct vector *areas, const struct itrace_mapping *mapping)
{
	uint64_t reached = mapping->start, end = mapping->start + mapping->length;

	for_each_area(area, areas, mapping->start, end) {
		if (area->public.start > reached || !continues(area, mapping))
			return false;
		reached = area_end(area);
	}
	return reached >= end;
}

void area_protect(struct area *area, uint32_t protection, uint64_t position)
{
	area->public.flags = (area->public.flags & ~AREA_PROTECTION) | protection;
	if (protection & ITRACE_REGION_WRITE) {
		area->public.flags &= ~ITRACE_REGION_PRISTINE;
		area->sealed = ITRACE_NOWHERE;
	} else {
		area->sealed = MIN(area->sealed, position);
	}
}
