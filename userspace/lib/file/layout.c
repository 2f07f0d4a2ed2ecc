// SPDX-License-Identifier: LGPL-2.1
#include "lib/file/input.h"

static int compare_cpus(const struct slice *a, const struct slice *b)
{
	return compare_numbers(a->first.group, b->first.group) ?:
	       compare_numbers(a->first.cpu, b->first.cpu);
}

static int compare_slices(const void *left, const void *right)
{
	const struct slice *a = left, *b = right;

	return compare_cpus(a, b) ?: compare_orders(&a->first, &b->first);
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;

	return compare_orders(&a->slice->first, &b->slice->first);
}

static int add_track(struct layout *layout, const struct slice *first, const struct slice *end)
{
	return vector_append(&layout->tracks, &(struct track){ first, end, NULL }, 1,
			     sizeof(struct track));
}

static int list_extents(struct layout *layout, const struct vector *extents)
{
	struct slice *slices;
	int err = 0;

	layout->slices.count = 0;
	slices = vector_extend(&layout->slices, extents->count, sizeof(*slices));
	if (!slices)
		return out_of_memory();
	for (size_t i = 0; i < extents->count && !err; i++) {
		const struct extent *extent = (const struct extent *)extents->items + i;

		slices[i].first.stamp = extent->time;
		slices[i].size = extent->unpacked_size ?: extent->length;
		slices[i].extent = i;
		layout->bytes += slices[i].size;
		err = add_track(layout, &slices[i], &slices[i + 1]);
	}
	return err;
}

/* Of sorted slices. A section's must also stay together, since it is checked as a whole. */
static bool is_regular(const struct vector *all)
{
	const struct slice *slices = all->items;

	for (size_t i = 0; i < all->count; i++) {
		const struct slice *slice = &slices[i];
		const struct slice *last = i && !compare_cpus(slice - 1, slice) ? slice - 1 : NULL;

		if (last && !slice_precedes(last, &slice->first))
			return false;
		if (slice->offset && (!last || last->extent != slice->extent ||
				      last->offset + last->size != slice->offset))
			return false;
	}
	return true;
}

static int list_cpus(struct layout *layout)
{
	struct slice *slices = layout->slices.items, *first = slices;
	int err = 0;

	for (size_t i = 0; i < layout->slices.count && !err; i++) {
		struct slice *slice = &slices[i], *next = slice + 1;

		layout->bytes += slice->size;
		if (i + 1 < layout->slices.count && !compare_cpus(slice, next)) {
			next->before = slice->before + slice->instructions;
			slice->next_stamp = next->first.stamp;
		} else {
			slice->next_stamp = UINT64_MAX;
			err = add_track(layout, first, next);
			first = next;
		}
	}
	return err;
}

static int list_cuts(struct layout *layout)
{
	size_t count = layout->slices.count;
	struct cut *cuts = vector_extend(&layout->cuts, count, sizeof(*cuts));

	if (!cuts)
		return out_of_memory();
	for (size_t i = 0; i < count; i++)
		cuts[i].slice = (const struct slice *)layout->slices.items + i;
	vector_sort(&layout->cuts, sizeof(*cuts), compare_cuts);

	layout->cuts.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct slice *slice = cuts[i].slice;

		if (!i || !slice->first.span_index)
			cuts[layout->cuts.count++] = (struct cut){ slice, layout->instructions };
		layout->instructions += slice->instructions;
	}
	return 0;
}

int layout_complete(struct layout *layout, const struct vector *extents)
{
	if (!layout->irregular) {
		vector_sort(&layout->slices, sizeof(struct slice), compare_slices);
		layout->irregular = !is_regular(&layout->slices);
	}
	if (layout->irregular)
		return list_extents(layout, extents);
	return list_cpus(layout) ?: list_cuts(layout);
}

void layout_destroy(struct layout *layout)
{
	free(layout->slices.items);
	free(layout->tracks.items);
	free(layout->cuts.items);
}

size_t layout_cut_before(const struct layout *layout, uint64_t position)
{
	size_t low = 0, high = layout->cuts.count;

	while (low + 1 < high) {
		size_t middle = low + (high - low) / 2;

		if (layout_cut(layout, middle)->at_most < position)
			low = middle;
		else
			high = middle;
	}
	return low;
}

const struct slice *track_start_for(const struct track *track, const struct order *order)
{
	const struct slice *low = track->first, *high = track->end;

	while (low + 1 < high) {
		const struct slice *middle = low + (high - low) / 2;

		if (compare_orders(&middle->first, order) <= 0)
			low = middle;
		else
			high = middle;
	}
	while (low != track->first && low->first.span_index)
		low--;
	return low;
}
