// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/order.h"
#include "lib/history/pages.h"

size_t farthest_overlap(const struct itrace_history *history, uint64_t position, bool backwards)
{
	const struct index *index = &history->index;
	size_t segment = segment_at(history, position);

	if (backwards)
		return segment_at(history, index_segment(index, segment)->open_from);
	while (segment + 1 < index->segments.count &&
	       index_segment(index, segment + 1)->open_from <= position)
		segment++;
	return segment;
}

/* A run of stints, until its segment's end */
struct stint_run {
	struct stint *first;
	struct stint *end;
};

static int stints_of(struct itrace_history *history, size_t segment, struct stint_run *run)
{
	struct vector *stints;
	int err = segment_stints(history, segment, &stints);

	if (!err)
		*run = (struct stint_run){ stints->items, (struct stint *)stints->items + stints->count };
	return err;
}

/* From the one that a touch at @moment is in. */
static int stints_from(struct itrace_history *history, struct moment moment, struct stint_run *run)
{
	int err = stints_of(history, segment_at(history, moment.position), run);

	if (err || run->first == run->end)
		return err ?: fail(EINVAL, "nothing happens at that position");
	for (size_t count = run->end - run->first; count > 1; count -= count / 2) {
		if (compare_moments(run->first[count / 2].from, moment) <= 0)
			run->first += count / 2;
	}
	return 0;
}

/* Finds the end of @run's first stint from its thread's next stamp, unless it is known. */
static int find_end(struct itrace_history *history, struct stint_run run)
{
	struct stint *stint = run.first;
	size_t segment = segment_at(history, stint->from.position);
	size_t last = farthest_overlap(history, stint->from.position, false);
	int err = 0;

	while (!err && !stint->end) {
		if (run.first == run.end && segment == last)
			stint->end = UINT64_MAX;
		else if (run.first == run.end)
			err = stints_of(history, ++segment, &run);
		else if (run.first->tid == stint->tid && run.first->stamp > stint->stamp)
			stint->end = MAX(run.first->stamp - run.first->lead, stint->stamp);
		else
			run.first++;
	}
	return err;
}

static bool is_atomic(const struct stint *stint, struct moment moment)
{
	return stint->begins_atomic && moment.position == stint->from.position;
}

int is_ordered(struct itrace_history *history, struct moment first, struct moment second)
{
	struct stint_run earlier, later;
	uint64_t begin;
	int err = stints_from(history, first, &earlier) ?: stints_from(history, second, &later);

	if (err)
		return err;
	if (earlier.first->tid == later.first->tid)
		return 1;
	if (!earlier.first->stamp)
		return 0;
	begin = later.first->stamp - (is_atomic(later.first, second) ? later.first->lead : 0);
	/* What the kernel wrote is recorded afterwards, in a stretch of its own. */
	if (first.rank < RANK_INSN || is_atomic(earlier.first, first))
		return earlier.first->stamp <= begin;
	return find_end(history, earlier) ?: earlier.first->end <= begin;
}
