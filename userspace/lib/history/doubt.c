// SPDX-License-Identifier: LGPL-2.1
/* What may have written after a store without the trace showing it, or at about the same time. */
#include "lib/history/order.h"
#include "lib/history/pages.h"
#include "lib/history/search.h"

/* Other threads' stores whose order is looked into */
#define RIVALS_MAX	16

struct inquiry {
	struct itrace_history *history;
	const struct itrace_hit *hit;
	struct itrace_range range;
	struct moment end;
	struct itrace_doubts *doubts;
};

/* For the hit's bytes in its space, from the hit to the end */
static struct quest quest_for(const struct inquiry *inquiry, uint32_t kinds, bool backwards)
{
	return (struct quest){
		.kinds = kinds,
		.backwards = backwards,
		.low = moment_after(hit_moment(inquiry->hit)),
		.high = inquiry->end,
		.actor.space = hit_space(inquiry->hit),
		.ranges = &inquiry->range,
		.range_count = 1,
	};
}

static int find_latest(const struct inquiry *inquiry, uint32_t kinds, struct itrace_hit *hit)
{
	struct quest quest = quest_for(inquiry, kinds, true);

	return pursue(inquiry->history, &quest, hit);
}

static int note_latest(const struct inquiry *inquiry, uint32_t kinds, struct itrace_hit *hit)
{
	int result = find_latest(inquiry, kinds, hit);

	return MIN(result, 0);
}

static int look_at_state(const struct inquiry *inquiry, struct moment moment)
{
	const struct itrace_range *range = &inquiry->range;
	const struct tracker *tracker;
	const struct space *space;
	const struct area *area;
	int err = history_tracker(inquiry->history, moment, &tracker);

	space = err ? NULL : tracker_space(tracker, hit_space(inquiry->hit));
	if (!space)
		return err;
	inquiry->doubts->unrecorded |= tracker_unrecorded(tracker, space);
	area = area_from(&space->unsteady, range->start);
	if (area && area->public.length == EVERYWHERE)
		inquiry->doubts->unrecorded |= ITRACE_FIND_STOP;
	else if (area && area->public.start < range->start + range->length)
		inquiry->doubts->shared = true;
	inquiry->doubts->shared |= is_shared(area_at(&space->areas, range->start), range->start);
	return 0;
}

/* A thread that stops as the last of its process, or after the last instruction, hides nothing. */
static int look_for_untraced(const struct inquiry *inquiry)
{
	struct quest quest = quest_for(inquiry, ITRACE_FIND_STOP | TOUCH_VOLATILE, false);
	struct itrace_hit hit;
	int result = pursue(inquiry->history, &quest, &hit);

	return result <= 0 ? result : look_at_state(inquiry, (struct moment){ hit.position, RANK_INSN });
}

static int look_for_unrecorded(const struct inquiry *inquiry)
{
	static const uint32_t kinds[] = { ITRACE_FIND_GAP, ITRACE_FIND_WINDOW, ITRACE_FIND_SKIPPED };
	const struct vector *spots = &inquiry->history->index.spots;
	struct itrace_hit hit;

	for (size_t i = 0; i < spots->count; i++) {
		const struct blind_spot *spot = (struct blind_spot *)spots->items + i;

		if ((!spot->space || spot->space == hit_space(inquiry->hit)) &&
		    spot->from <= inquiry->end.position && spot->to > inquiry->hit->position)
			inquiry->doubts->unrecorded |= spot->kind;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		int result = find_latest(inquiry, kinds[i], &hit);

		if (result < 0)
			return result;
		inquiry->doubts->unrecorded |= result ? kinds[i] : 0;
	}
	return look_at_state(inquiry, hit_moment(inquiry->hit)) ?: look_for_untraced(inquiry);
}

/* Up to ITRACE_VALUE_MAX bytes that @hit has stored or loaded, with -1 for those unknown */
static int bytes_of(struct itrace_history *history, const struct itrace_hit *hit, uint64_t address,
		    size_t size, int *bytes)
{
	const struct journal *journal;
	const struct touch *touch;
	size_t index;
	int err = history_journal(history, segment_at(history, hit->position), NO_PAGE, &journal);

	if (err)
		return err;
	index = touches_before(&journal->touches, journal->start, hit_moment(hit));
	touch = (struct touch *)journal->touches.items + index;
	for (size_t i = 0; i < size; i++)
		bytes[i] = index < journal->touches.count && address + i - touch->address < touch->length ?
			   byte_of(touch, &journal->contents, address + i) : -1;
	return 0;
}

enum likeness { LIKE_UNKNOWN, LIKE_SAME, LIKE_DIFFERENT };

/* Of the bytes of the inquiry that @load and @other both have; or else an error */
static int compare_values(const struct inquiry *inquiry, const struct itrace_hit *load,
			  const struct itrace_hit *other)
{
	uint64_t start = MAX(load->address, inquiry->range.start);
	size_t size = MIN(MIN(load->address + load->length,
			      inquiry->range.start + inquiry->range.length) - start, ITRACE_VALUE_MAX);
	int ours[ITRACE_VALUE_MAX], theirs[ITRACE_VALUE_MAX];
	int result = bytes_of(inquiry->history, load, start, size, ours) ?:
		     bytes_of(inquiry->history, other, start, size, theirs);

	for (size_t i = 0; i < size && result >= 0 && result != LIKE_DIFFERENT; i++) {
		if (ours[i] >= 0 && theirs[i] >= 0)
			result = ours[i] == theirs[i] ? LIKE_SAME : LIKE_DIFFERENT;
	}
	return result;
}

/* Returns 1 if the last write from @low until @high has left what @load found. */
static int explains(const struct inquiry *inquiry, const struct itrace_hit *load, struct moment low,
		    struct moment high)
{
	struct quest quest = quest_for(inquiry, TOUCH_WRITES, true);
	struct itrace_hit write;
	int result;

	quest.low = low;
	quest.high = high;
	result = pursue(inquiry->history, &quest, &write);
	result = result <= 0 ? result : compare_values(inquiry, load, &write);
	return result < 0 ? result : result == LIKE_SAME;
}

/* Returns 1 if the thread of @second had loaded what @first stored, which was a new value. */
static int has_seen(const struct inquiry *inquiry, const struct itrace_hit *first,
		    const struct itrace_hit *second)
{
	struct quest quest = quest_for(inquiry, ITRACE_FIND_LOAD, true);
	struct itrace_hit load;
	int result;

	quest.low = moment_after(hit_moment(first));
	quest.high = hit_moment(second);
	quest.actor.tid = second->tid;
	result = pursue(inquiry->history, &quest, &load);
	result = result <= 0 ? result : compare_values(inquiry, &load, first);
	if (result != LIKE_SAME)
		return MIN(result, 0);

	result = explains(inquiry, &load, (struct moment){}, hit_moment(first)) ?:
		 explains(inquiry, &load, quest.low, hit_moment(&load));
	return result < 0 ? result : !result;
}

/* Sets the doubt and returns 1 unless the two stores are known to be in the trace's order. */
static int judge_rival(const struct inquiry *inquiry, const struct itrace_hit *rival, bool is_earlier)
{
	const struct itrace_hit *first = is_earlier ? rival : inquiry->hit;
	const struct itrace_hit *second = is_earlier ? inquiry->hit : rival;
	int result = is_ordered(inquiry->history, hit_moment(first), hit_moment(second)) ?:
		     has_seen(inquiry, first, second);

	if (!result)
		inquiry->doubts->unordered = *rival;
	return result < 0 ? result : !result;
}

/* Only stretches that were going on at the hit can overlap its own. */
static int look_for_earlier_rival(const struct inquiry *inquiry)
{
	struct itrace_history *history = inquiry->history;
	struct quest quest = quest_for(inquiry, TOUCH_WRITES, true);
	size_t segment = segment_at(history, inquiry->hit->position), count = 0;
	uint32_t tids[RIVALS_MAX];
	struct itrace_hit rival;
	int result = 0;

	quest.low = (struct moment){ index_segment(&history->index, segment)->open_from, 0 };
	quest.high = hit_moment(inquiry->hit);
	quest.other_than = inquiry->hit->tid;
	while (!result && count < RIVALS_MAX && (result = pursue(history, &quest, &rival)) > 0) {
		size_t known = 0;

		while (known < count && tids[known] != rival.tid)
			known++;
		result = known < count ? 0 : judge_rival(inquiry, &rival, true);
		tids[known] = rival.tid;
		count = MAX(count, known + 1);
		quest.high = hit_moment(&rival);
	}
	return result;
}

/* Stretches come in the order of their beginnings, so the next store settles it. */
static int look_for_later_rival(const struct inquiry *inquiry)
{
	struct itrace_history *history = inquiry->history;
	struct quest quest = quest_for(inquiry, TOUCH_WRITES, false);
	size_t last = farthest_overlap(history, inquiry->hit->position, false);
	struct itrace_hit rival;
	int result;

	quest.high = (struct moment){ (last + 1) * history->index.step, 0 };
	quest.other_than = inquiry->hit->tid;
	result = pursue(history, &quest, &rival);
	return result <= 0 ? result : judge_rival(inquiry, &rival, false);
}

/* An unseen writer shows in the last load, unless something else explains that. */
static int look_for_disagreement(const struct inquiry *inquiry)
{
	struct itrace_hit load;
	int result = find_latest(inquiry, TOUCH_WRITES | ITRACE_FIND_MAPPING, &load);

	if (result)
		return MIN(result, 0);
	result = find_latest(inquiry, ITRACE_FIND_LOAD, &load);
	result = result <= 0 ? result : compare_values(inquiry, &load, inquiry->hit);
	if (result != LIKE_DIFFERENT)
		return MIN(result, 0);
	result = is_ordered(inquiry->history, hit_moment(inquiry->hit), hit_moment(&load));
	if (result > 0)
		inquiry->doubts->disagreeing = load;
	return MIN(result, 0);
}

static int inquire(const struct inquiry *inquiry)
{
	struct itrace_doubts *doubts = inquiry->doubts;
	int err;

	pages_trim(inquiry->history);
	*doubts = (struct itrace_doubts){ .size = sizeof(*doubts) };
	err = look_for_unrecorded(inquiry) ?:
	      note_latest(inquiry, ITRACE_FIND_PERHAPS, &doubts->perhaps) ?:
	      note_latest(inquiry, ITRACE_FIND_MAPPING, &doubts->remapped) ?:
	      look_for_disagreement(inquiry) ?:
	      look_for_earlier_rival(inquiry) ?: look_for_later_rival(inquiry);
	if (err < 0)
		return err;
	return doubts->unrecorded || doubts->shared || doubts->perhaps.what ||
	       doubts->remapped.what || doubts->disagreeing.what || doubts->unordered.what;
}

int itrace_doubt(struct itrace_history *history, const struct itrace_hit *hit,
		 const struct itrace_range *range, uint64_t position, struct itrace_doubts *theirs)
{
	struct itrace_doubts doubts;
	struct inquiry inquiry = {
		history, hit, { .start = hit->address, .length = hit->length },
		{ position, RANK_INSN }, &doubts
	};
	int result;

	if (theirs->size < sizeof(*theirs))
		return fail(EINVAL, "the doubts' size is not set");
	if (!(hit->what & TOUCH_RANGED) || hit->position > position)
		return fail(EINVAL, "the hit is no access before that position");
	if (range && ranges_overlap(range->start, range->length, hit->address, hit->length)) {
		inquiry.range.start = MAX(range->start, hit->address);
		inquiry.range.length = MIN(range->length - (inquiry.range.start - range->start),
					   hit->length - (inquiry.range.start - hit->address));
	}
	result = history_ask(history, position, inquire(&inquiry));
	if (result >= 0)
		give_sized(theirs, &doubts, sizeof(doubts));
	return result;
}
