// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/order.h"
#include "lib/history/rivals.h"

/* Going backwards, only a thread's last store to a byte counts. */
struct rival {
	uint32_t tid;
	struct byte_set stored;
};

struct contest {
	struct itrace_history *history;
	const struct witness *witness;
	struct sight *sight;
	struct vector rivals;
};

/* One of another thread's, cut to the witness's bytes */
struct store_seen {
	const struct page_log *log;
	const struct touch *touch;
	unsigned int from;
	unsigned int to;
};

static struct rival *rival_of(struct vector *rivals, uint32_t tid)
{
	struct rival *rival = rivals->items;

	for (size_t i = 0; i < rivals->count; i++) {
		if (rival[i].tid == tid)
			return &rival[i];
	}
	rival = vector_extend(rivals, 1, sizeof(*rival));
	if (rival)
		rival->tid = tid;
	return rival;
}

/* A fill's pattern is there only if an earlier question has happened to need it. */
static int stored_byte(const struct contest *contest, const struct store_seen *store, unsigned int at)
{
	if (store->touch->content == CONTENT_PATTERN)
		return -1;
	return byte_of(store->touch, &store->log->contents, contest->witness->place.address + at);
}

/* It may have come after the witness, and left something else. */
static int judge_earlier(struct contest *contest, const struct store_seen *store)
{
	struct rival *rival = rival_of(&contest->rivals, store->touch->actor);
	int ordered = 0;

	if (!rival)
		return out_of_memory();
	for (unsigned int at = store->from; !ordered && at < store->to; at++) {
		if (set_has(&rival->stored, at) ||
		    stored_byte(contest, store, at) == contest->sight->bytes[at])
			continue;
		ordered = is_ordered(contest->history, moment_of(store->touch, store->log->start),
				     contest->witness->moment);
		if (!ordered)
			set_remove(&contest->sight->known, at, at + 1);
	}
	set_add(&rival->stored, store->from, store->to);
	return MIN(ordered, 0);
}

/* It may have come before the witness, and be what that has loaded. */
static int judge_later(struct contest *contest, const struct store_seen *store)
{
	int ordered;

	for (unsigned int at = store->from; at < store->to; at++) {
		int byte = stored_byte(contest, store, at);

		if (byte >= 0 && byte != contest->sight->bytes[at])
			return 0;
	}
	ordered = is_ordered(contest->history, contest->witness->moment,
			     moment_of(store->touch, store->log->start));
	if (!ordered)
		set_remove(&contest->sight->known, store->from, store->to);
	return MIN(ordered, 0);
}

static int search_line(struct contest *contest, const struct page_log *log, unsigned int line)
{
	const struct witness *witness = contest->witness;
	const struct touch *all = log->touches.items;
	const uint32_t *writes = log->writes[line].items;
	size_t before = touches_before(&log->touches, log->start, witness->moment);
	size_t count = log->writes[line].count;
	int err = 0;

	for (size_t n = 0; n < count && !err; n++) {
		uint32_t index = writes[count - 1 - n];
		struct store_seen store = { log, &all[index], 0, 0 };

		if ((index < before) == witness->tells_past || store.touch->actor == witness->tid)
			continue;
		clip_to_page(store.touch, witness->place.address, &store.from, &store.to);
		store.from = MAX(store.from, MAX(witness->from, line * LINE));
		store.to = MIN(store.to, MIN(witness->to, (line + 1) * LINE));
		if (store.from < store.to && set_meets(&contest->sight->known, store.from, store.to))
			err = witness->tells_past ? judge_later(contest, &store) :
						    judge_earlier(contest, &store);
	}
	return err;
}

/* Each step costs more than the one before, and most pages have no second writer. */
static int search_segment(struct contest *contest, size_t segment)
{
	const struct witness *witness = contest->witness;
	struct itrace_history *history = contest->history;
	struct page_sketch sketch;
	struct page_log *log;
	int err = page_sketch(history, witness->place, segment, &sketch);

	if (err || !has_other_writer(sketch.writer, witness->tid) || !sketch.touched ||
	    !set_meets(sketch.touched, witness->from, witness->to))
		return err;
	err = page_log(history, witness->place, segment, true, &log);
	if (err || !has_other_writer(log->writer, witness->tid))
		return err;
	err = page_log(history, witness->place, segment, false, &log) ?:
	      page_index_writes(history, log, witness->place.address);
	for (unsigned int line = witness->from / LINE; line * LINE < witness->to && !err; line++)
		err = search_line(contest, log, line);
	return err;
}

int forget_contested(struct itrace_history *history, const struct witness *witness,
		     struct sight *sight)
{
	struct contest contest = { history, witness, sight, {} };
	size_t segment = segment_at(history, witness->moment.position);
	size_t last = farthest_overlap(history, witness->moment.position, !witness->tells_past);
	int err;

	while (!(err = search_segment(&contest, segment)) && segment != last)
		segment += witness->tells_past ? 1 : -1;
	free(contest.rivals.items);
	return err;
}
