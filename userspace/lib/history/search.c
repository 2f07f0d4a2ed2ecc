// SPDX-License-Identifier: LGPL-2.1
/* Finds the nearest instruction, access or event, and decodes only segments that may have one. */
#include "lib/history/search.h"

#define FIND_ALL	(2 * ITRACE_FIND_STOP - 1)

/* A quest in one segment */
struct leg {
	const struct quest *quest;
	struct moment low;
	struct moment high;
	struct vector ranges;	/* those of the quest's that can matter in it */
	bool has_insns;		/* that may be found */
	bool has_touches;
};

static bool actor_fits(const struct quest *quest, const struct actor *actor)
{
	/* A gap of a whole CPU concerns everyone. */
	if (!actor->space)
		return true;
	return (!quest->actor.pid || quest->actor.pid == actor->pid) &&
	       (!quest->actor.tid || quest->actor.tid == actor->tid) &&
	       (!quest->actor.space || quest->actor.space == actor->space) &&
	       (!quest->other_than || quest->other_than != actor->tid);
}

static bool range_holds(const struct itrace_range *range, uint32_t pid, uint64_t from, uint64_t last)
{
	return (!range->pid || range->pid == pid) && range->from <= last &&
	       (!range->to || from < range->to);
}

static int has_bytes(struct summary *summary, uint32_t space, enum shelf shelf, uint64_t start,
		     uint64_t length)
{
	return summary_find(summary, &(struct span_of_bytes){
		start, start + MIN(length, ~start), space, shelf
	});
}

static int may_have_insns(const struct leg *leg, struct summary *summary,
			  const struct part_played *part)
{
	const struct vector *addresses = &leg->quest->addresses;
	int result = !addresses->count;

	if (!(part->kinds & leg->quest->kinds & ITRACE_FIND_INSN))
		return 0;
	for (size_t i = 0; i < addresses->count && !result; i++)
		result = has_bytes(summary, part->actor.space, SHELF_RUN,
				   ((uint64_t *)addresses->items)[i], 1);
	return result;
}

static int may_have_touches(const struct leg *leg, struct summary *summary,
			    const struct part_played *part)
{
	static const uint32_t shelved[SHELVES] = {
		[SHELF_READ] = TOUCH_READS,
		[SHELF_WRITTEN] = TOUCH_WRITES,
		[SHELF_CHANGED] = TOUCH_CHANGES,
	};
	uint32_t kinds = part->kinds & leg->quest->kinds & ~ITRACE_FIND_INSN;
	const struct itrace_range *ranges = leg->ranges.items;
	int result = 0;

	if (!leg->quest->range_count || kinds & ~TOUCH_RANGED)
		return !!kinds;
	if (part->kinds & TOUCH_BARRIER && kinds & (ITRACE_FIND_PERHAPS | TOUCH_VOLATILE))
		return 1;
	for (enum shelf shelf = 0; shelf < SHELVES; shelf++) {
		for (size_t i = 0; kinds & shelved[shelf] && i < leg->ranges.count && !result; i++) {
			if (!ranges[i].pid || ranges[i].pid == part->actor.pid)
				result = has_bytes(summary, part->actor.space, shelf, ranges[i].start,
						   ranges[i].length);
		}
	}
	return result;
}

static int consult_summary(struct itrace_history *history, size_t segment, struct leg *leg)
{
	const struct quest *quest = leg->quest;
	struct summary *summary;
	int result = history_summary(history, segment, &summary);

	leg->has_insns = false;
	leg->has_touches = false;
	leg->ranges.count = 0;
	for (size_t i = 0; i < quest->range_count && !result; i++) {
		const struct itrace_range *range = &quest->ranges[i];

		if (range_holds(range, range->pid, segment * history->index.step,
				segment_end(&history->index, segment) - 1))
			result = vector_append(&leg->ranges, range, 1, sizeof(*range));
	}
	for (size_t i = 0; i < summary->parts.count && result >= 0; i++) {
		const struct part_played *part = (struct part_played *)summary->parts.items + i;

		if (!actor_fits(quest, &part->actor))
			continue;
		result = leg->has_insns ? 1 : may_have_insns(leg, summary, part);
		leg->has_insns = result > 0;
		if (result >= 0)
			result = leg->has_touches ? 1 : may_have_touches(leg, summary, part);
		leg->has_touches = result > 0;
	}
	return MIN(result, 0);
}

/* Later finds in the segment have to be nearer. */
static void found(struct leg *leg, const struct actor *actor, struct moment moment,
		  struct itrace_hit *hit)
{
	hit->size = sizeof(*hit);
	hit->pid = actor->pid;
	hit->tid = actor->tid;
	hit->by_insn = moment.rank >= RANK_INSN;
	hit->position = moment.position;
	hit->cursor[0] = moment.position;
	hit->cursor[1] = (uint64_t)actor->space << 32 | moment.rank;
	if (leg->quest->backwards)
		leg->low = moment;
	else
		leg->high = moment;
}

/* Whether @addresses has one from @start to @last */
static bool has_address(const struct vector *addresses, uint64_t start, uint64_t last)
{
	const uint64_t *all = addresses->items;
	size_t low = 0, high = addresses->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle] < start)
			low = middle + 1;
		else
			high = middle;
	}
	return !addresses->count || (low < addresses->count && all[low] <= last);
}

static bool find_in_passage(struct leg *leg, const struct journal *journal,
			    const struct passage *passage, struct itrace_hit *hit)
{
	const struct listing *listing = listing_of(journal, passage);
	const uint16_t *starts = listing->starts + passage->first;
	const struct quest *quest = leg->quest;

	if (!has_address(&quest->addresses, listing->ip + starts[0],
			 listing->ip + starts[passage->count - 1]) ||
	    !actor_fits(quest, journal_actor(journal, passage->actor)))
		return false;
	for (unsigned int n = 0; n < passage->count; n++) {
		unsigned int i = quest->backwards ? passage->count - 1 - n : n;
		struct moment moment = { journal->start + passage->offset + i, RANK_INSN };
		uint64_t ip = listing->ip + starts[i];

		if (compare_moments(moment, leg->low) < 0 || compare_moments(moment, leg->high) >= 0 ||
		    !has_address(&quest->addresses, ip, ip))
			continue;
		*hit = (struct itrace_hit){
			.what = ITRACE_FIND_INSN,
			.address = ip,
			.length = starts[i + 1] - starts[i],
			.number = -1,
		};
		found(leg, journal_actor(journal, passage->actor), moment, hit);
		return true;
	}
	return false;
}

static bool find_insn(struct leg *leg, const struct journal *journal, struct itrace_hit *hit)
{
	size_t first = passages_before(journal, leg->low.position);
	size_t end = MIN(passages_before(journal, leg->high.position) + 1, journal->passages.count);
	const struct passage *all = journal->passages.items;

	for (size_t n = first; n < end; n++) {
		if (find_in_passage(leg, journal, &all[leg->quest->backwards ? end - 1 - n + first : n],
				    hit))
			return true;
	}
	return false;
}

static inline bool is_in_ranges(const struct leg *leg, const struct journal *journal,
				const struct touch *touch)
{
	const struct itrace_range *ranges = leg->ranges.items;
	uint64_t position = journal->start + touch->offset;

	if (!leg->quest->range_count || !(kind_of(touch) & TOUCH_RANGED))
		return true;
	for (size_t i = 0; i < leg->ranges.count; i++) {
		if (ranges_overlap(ranges[i].start, ranges[i].length, touch->address, touch->length) &&
		    range_holds(&ranges[i], journal_actor(journal, touch->actor)->pid, position,
				position))
			return true;
	}
	return false;
}

static struct itrace_hit hit_of(const struct touch *touch)
{
	bool has_range = kind_of(touch) & (TOUCH_RANGED | ITRACE_FIND_FAULT);
	bool has_number = touch->number < 0 && touch->rank < RANK_INSN &&
			  (touch->content == CONTENT_UNTOLD || touch->content == CONTENT_UNKNOWN);

	return (struct itrace_hit){
		.what = kind_of(touch) == TOUCH_OVERWRITTEN ? ITRACE_FIND_GAP : kind_of(touch),
		.address = has_range ? touch->address : 0,
		.length = has_range ? touch->length : 0,
		.cause = touch->cause,
		.number = has_number ? (int64_t)touch->value : touch->number,
	};
}

static bool find_touch(struct leg *leg, const struct journal *journal, struct itrace_hit *hit)
{
	size_t first = touches_before(&journal->touches, journal->start, leg->low);
	size_t end = touches_before(&journal->touches, journal->start, leg->high);
	const struct touch *all = journal->touches.items;
	const struct quest *quest = leg->quest;

	for (size_t n = first; n < end; n++) {
		const struct touch *touch = &all[quest->backwards ? end - 1 - n + first : n];
		const struct actor *actor = journal_actor(journal, touch->actor);

		if (!(kind_of(touch) & quest->kinds) || !is_in_ranges(leg, journal, touch) ||
		    !actor_fits(quest, actor))
			continue;
		*hit = hit_of(touch);
		found(leg, actor, moment_of(touch, journal->start), hit);
		return true;
	}
	return false;
}

static int search_segment(struct itrace_history *history, size_t segment, struct leg *leg,
			  struct itrace_hit *hit)
{
	const struct journal *journal;
	int err = consult_summary(history, segment, leg);
	bool is_found;

	if (err || !(leg->has_insns || leg->has_touches))
		return err;
	err = history_journal(history, segment, NO_PAGE, &journal);
	if (err)
		return err;
	is_found = leg->has_insns && find_insn(leg, journal, hit);
	return (leg->has_touches && find_touch(leg, journal, hit)) || is_found;
}

int pursue(struct itrace_history *history, const struct quest *quest, struct itrace_hit *hit)
{
	size_t first = segment_at(history, quest->low.position);
	size_t last = segment_at(history, MIN(quest->high.position, history->index.length));
	struct leg leg = { .quest = quest, .low = quest->low, .high = quest->high };
	int result = 0;

	for (size_t n = first; n <= last && !result; n++)
		result = search_segment(history, quest->backwards ? last - n + first : n, &leg, hit);
	free(leg.ranges.items);
	return result;
}

static void set_bounds(struct quest *quest, const struct itrace_search *search)
{
	uint64_t distance = search->distance ?: UINT64_MAX, from = search->from;
	struct moment start = { from, RANK_INSN };

	if (search->backwards) {
		quest->low = distance <= from ? (struct moment){ from - distance, RANK_INSN } :
						(struct moment){};
		quest->high = search->after ? hit_moment(search->after) : start;
	} else {
		quest->low = search->after ? moment_after(hit_moment(search->after)) : start;
		quest->high = (struct moment){ from + MIN(distance, ~from), RANK_INSN };
	}
}

int itrace_search(struct itrace_history *history, const struct itrace_search *theirs,
		  struct itrace_hit *hit)
{
	struct itrace_search search = {};
	struct itrace_hit ours = {};
	struct quest quest;
	int result = copy_sized(&search, sizeof(search), theirs, sizeof(search));

	if (result)
		return result;
	if (hit->size < sizeof(*hit))
		return fail(EINVAL, "the hit's size is not set");
	if (search.what & ~FIND_ALL)
		return fail(EOPNOTSUPP, "the search needs a newer libitrace");
	quest = (struct quest){
		.kinds = search.what | (search.what & ITRACE_FIND_GAP ? TOUCH_OVERWRITTEN : 0),
		.backwards = search.backwards,
		.actor = { search.pid, search.tid, 0 },
		.ranges = search.ranges,
		.range_count = search.range_count,
	};
	set_bounds(&quest, &search);
	result = vector_append(&quest.addresses, search.addresses, search.address_count,
			       sizeof(uint64_t));
	vector_sort(&quest.addresses, sizeof(uint64_t), compare_addresses);
	if (!result)
		result = history_ask(history, search.after ? search.after->position : search.from,
				     pursue(history, &quest, &ours));
	free(quest.addresses.items);
	if (result > 0)
		give_sized(hit, &ours, sizeof(ours));
	return result;
}
