// SPDX-License-Identifier: LGPL-2.1
/*
 * A byte at a moment is what the last touch left or saw; or else what the next one sees, if that
 * is a load. If it may be written unseen at any time, both must agree.
 */
#include "lib/history/rivals.h"
#include "lib/history/search.h"

/* How many copies a byte is followed through */
#define COPIES_MAX	32

/* A walk from a moment, to each wanted byte's nearest touch */
struct walk {
	struct itrace_history *history;
	struct page_place place;
	struct moment moment;
	const struct page_traits *traits;
	unsigned int depth;
	bool backwards;
	uint64_t limit;		/* the furthest position that counts */
	struct byte_set open;	/* whose touch has not come yet */
	bool is_over;
	struct sight sight;
};

static int read_range(struct itrace_history *history, uint32_t space, struct moment moment,
		      uint64_t address, size_t size, uint8_t *bytes, bool *known,
		      unsigned int depth);

static bool sets_meet(const struct byte_set *a, const struct byte_set *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(a->words); i++) {
		if (a->words[i] & b->words[i])
			return true;
	}
	return false;
}

static void see(struct sight *sight, unsigned int at, uint8_t byte)
{
	sight->bytes[at] = byte;
	set_add(&sight->known, at, at + 1);
}

static void see_origin(struct itrace_history *history, const struct area *area, uint64_t page,
		       unsigned int from, unsigned int to, struct sight *sight)
{
	if (area->public.length && !(area->notes & (AREA_NAMELESS | AREA_GUESSED)) &&
	    files_read(&history->files, &area->public, page + from, to - from, sight->bytes + from))
		set_add(&sight->known, from, to);
}

/* What was in @space at @address, just before @moment */
static int see_copy(struct walk *walk, uint32_t space, struct moment moment, uint64_t address,
		    unsigned int from, unsigned int to)
{
	bool known[PAGE];
	int err;

	if (walk->depth == COPIES_MAX)
		return 0;
	err = read_range(walk->history, space, moment, address, to - from, walk->sight.bytes + from,
			 known, walk->depth + 1);
	for (unsigned int at = from; at < to && !err; at++) {
		if (known[at - from])
			set_add(&walk->sight.known, at, at + 1);
	}
	return err;
}

static int settle(struct itrace_history *history, struct touch *touch, uint64_t position)
{
	const struct itrace_event *event;
	int result = history->replayer ? 0 : itrace_open_again(&history->replayer, history->reader,
							       ITRACE_READ_REGISTERS);

	result = result ?: itrace_seek(history->replayer, position) ?: 1;
	while (result > 0 && (result = itrace_next(history->replayer, &event)) > 0 &&
	       event->type != ITRACE_EVENT_INSN)
		;
	if (result >= 0)
		settle_repeat(touch, result ? itrace_regs_before(history->replayer) : NULL);
	return MIN(result, 0);
}

/* The bytes from @from to @to, as @touch has left them */
static int see_touch(struct walk *walk, const struct page_log *log, struct touch *touch,
		     unsigned int from, unsigned int to)
{
	struct moment moment = moment_of(touch, log->start);
	const struct page_traits *traits = walk->traits;
	uint64_t page = walk->place.address;
	int err = 0;

	if (touch->content == CONTENT_FILL || touch->content == CONTENT_OVERLAPPING)
		err = settle(walk->history, touch, moment.position);
	switch (touch->content) {
	case CONTENT_MAPPED:
		if (!walk->backwards)
			err = page_traits(walk->history, walk->place,
					  (struct moment){ moment.position, RANK_INSN }, &traits);
		if (!err)
			see_origin(walk->history, &traits->area, page, from, to, &walk->sight);
		return err;
	case CONTENT_COPY:
		moment.rank = MIN(moment.rank, RANK_INSN);
		return see_copy(walk, walk->place.space, moment,
				touch->value + (page + from - touch->address), from, to);
	case CONTENT_INHERITED:
		return see_copy(walk, touch->value, moment, page + from, from, to);
	default:
		for (; from < to && byte_of(touch, &log->contents, page + from) >= 0; from++)
			see(&walk->sight, from, byte_of(touch, &log->contents, page + from));
		return err;
	}
}

/* A list that finds a mapping pristine shows that it was so before, too. */
static bool tells_past(const struct touch *touch)
{
	return kind_of(touch) & TOUCH_READS ||
	       (kind_of(touch) == TOUCH_LISTED && touch->content == CONTENT_MAPPED);
}

/* Threads stop one by one as a recording ends, and another process may run meanwhile. */
static bool is_closing_stop(const struct walk *walk, const struct touch *touch, uint64_t position)
{
	const struct ending *ending = &walk->history->ending;

	return !walk->backwards && kind_of(touch) == ITRACE_FIND_STOP &&
	       ending->space == walk->place.space && position > ending->last_insn;
}

/* Just before an access and just after it, nothing has had time to come between. */
static int hear_rivals(struct walk *walk, const struct page_log *log, const struct touch *touch,
		       unsigned int from, unsigned int to)
{
	struct witness witness = {
		walk->place, moment_of(touch, log->start), touch->actor, from, to, !walk->backwards
	};

	if (!(kind_of(touch) & (ITRACE_FIND_LOAD | TOUCH_WRITES)) ||
	    !set_meets(&walk->sight.known, from, to) ||
	    (walk->backwards ? witness.moment.position + 1 >= walk->moment.position :
			       walk->limit == walk->moment.position))
		return 0;
	return forget_contested(walk->history, &witness, &walk->sight);
}

static int take_touch(struct walk *walk, const struct page_log *log, struct touch *touch)
{
	uint64_t position = log->start + touch->offset;
	unsigned int first, end;
	int err = 0;

	if (walk->backwards ? position < walk->limit : position > walk->limit) {
		walk->is_over = true;
		return 0;
	}
	if (is_barrier(touch) && walk->backwards && position > walk->traits->area.sealed)
		return 0;
	if (is_closing_stop(walk, touch, position))
		return 0;
	clip_to_page(touch, walk->place.address, &first, &end);
	if (!set_meets(&walk->open, first, end))
		return 0;
	for (unsigned int from = first, to; from < end && !err; from = to + 1) {
		for (to = from; to < end && set_has(&walk->open, to);)
			to++;
		if (from < to && (walk->backwards || tells_past(touch)))
			err = see_touch(walk, log, touch, from, to) ?:
			      hear_rivals(walk, log, touch, from, to);
	}
	set_remove(&walk->open, first, end);
	walk->is_over = !set_meets(&walk->open, 0, PAGE);
	return err;
}

static int walk_segment(struct walk *walk, size_t segment)
{
	struct itrace_history *history = walk->history;
	bool is_whole = segment != segment_at(history, walk->moment.position);
	struct page_sketch sketch;
	struct page_log *log;
	struct touch *all;
	size_t next;
	int err = page_sketch(history, walk->place, segment, &sketch);

	if (err)
		return err;
	if (walk->backwards && segment * history->index.step > walk->traits->area.sealed)
		sketch.has_barrier = false;
	if (!sketch.has_barrier && !(sketch.touched && sets_meet(sketch.touched, &walk->open)))
		return 0;
	err = page_log(history, walk->place, segment, is_whole, &log);
	if (err)
		return err;
	all = log->touches.items;
	next = touches_before(&log->touches, log->start, walk->moment);
	while (!err && !walk->is_over && next != (walk->backwards ? 0 : log->touches.count))
		err = take_touch(walk, log, &all[walk->backwards ? --next : next++]);
	return err;
}

/* Starts afresh for the bytes @wanted. */
static int walk_to(struct walk *walk, bool backwards, uint64_t limit, const struct byte_set *wanted)
{
	struct itrace_history *history = walk->history;
	size_t segment = segment_at(history, walk->moment.position);
	size_t last = segment_at(history, MIN(limit, history->index.length));
	int err = 0;

	walk->backwards = backwards;
	walk->limit = limit;
	walk->open = *wanted;
	walk->is_over = !set_meets(wanted, 0, PAGE);
	walk->sight.known = (struct byte_set){};
	for (; !err && !walk->is_over && (backwards ? segment + 1 > last : segment <= last);
	     segment += backwards ? -1 : 1)
		err = walk_segment(walk, segment);
	return err;
}

static int locate_ending(struct itrace_history *history)
{
	struct ending *ending = &history->ending;
	struct quest quest = {
		.kinds = ITRACE_FIND_INSN | ITRACE_FIND_START | ITRACE_FIND_EXEC,
		.backwards = true,
		.high = { history->index.length, RANK_INSN },
		.actor.pid = ending->pid,
	};
	struct itrace_hit latest = {}, insn = {};
	int result;

	if (!ending->read || ending->space)
		return 0;
	result = pursue(history, &quest, &latest);
	quest.kinds = ITRACE_FIND_INSN;
	quest.actor = (struct actor){ .space = hit_space(&latest) };
	result = result <= 0 ? result : pursue(history, &quest, &insn);
	if (result < 0)
		return result;
	ending->space = hit_space(&latest) ?: UINT32_MAX;
	ending->last_insn = insn.position;
	return 0;
}

/* For the bytes that no later touch has come to */
static void see_end(struct walk *walk)
{
	const struct ending *ending = &walk->history->ending;
	uint8_t bytes[PAGE];
	size_t size;

	if (!ending->read || ending->space != walk->place.space || walk->limit != ITRACE_NOWHERE ||
	    !set_meets(&walk->open, 0, PAGE))
		return;
	size = ending->read(ending->context, walk->place.address, PAGE, bytes);
	for (unsigned int at = 0; at < MIN(size, PAGE); at++) {
		if (set_has(&walk->open, at))
			see(&walk->sight, at, bytes[at]);
	}
}

/* Adds what the forward @walk has seen to what is known from before. */
static void add_future(struct sight *sight, const struct walk *walk, const struct byte_set *wanted)
{
	for (unsigned int at = 0; at < PAGE; at++) {
		bool is_seen = set_has(&walk->sight.known, at);

		if (!set_has(wanted, at))
			continue;
		if (!set_has(&walk->traits->unsteady, at)) {
			if (is_seen)
				see(sight, at, walk->sight.bytes[at]);
		} else if (!is_seen || sight->bytes[at] != walk->sight.bytes[at]) {
			set_remove(&sight->known, at, at + 1);
		}
	}
}

static int read_by_walks(struct walk *walk, const struct byte_set *wanted, struct sight *sight)
{
	const struct page_traits *traits = walk->traits;
	struct byte_set doubtful;
	int err = walk_to(walk, true, MAX(traits->floor, traits->born), wanted);

	*sight = walk->sight;
	for (size_t i = 0; i < ARRAY_SIZE(doubtful.words); i++)
		doubtful.words[i] = wanted->words[i] &
				    ~(sight->known.words[i] ^ traits->unsteady.words[i]);
	err = err ?: walk_to(walk, false, traits->ceiling, &doubtful);
	if (!err)
		see_end(walk);
	add_future(sight, walk, &doubtful);

	/* What the instruction itself loads is beyond doubt. */
	if (err || walk->moment.rank != RANK_INSN)
		return err;
	err = walk_to(walk, false, walk->moment.position, wanted);
	for (unsigned int at = 0; at < PAGE; at++) {
		if (set_has(&walk->sight.known, at))
			see(sight, at, walk->sight.bytes[at]);
	}
	return err;
}

static int read_page(struct walk *walk, unsigned int from, unsigned int to, struct sight *sight)
{
	int err = page_traits(walk->history, walk->place, walk->moment, &walk->traits);
	struct byte_set wanted = {};

	if (err)
		return err;
	sight->known = (struct byte_set){};
	if (walk->traits->area.public.flags & ITRACE_REGION_PRISTINE && !walk->traits->is_unsteady)
		see_origin(walk->history, &walk->traits->area, walk->place.address, from, to, sight);
	if (set_has(&sight->known, from))
		return 0;
	set_add(&wanted, from, to);
	return read_by_walks(walk, &wanted, sight);
}

static int read_range(struct itrace_history *history, uint32_t space, struct moment moment,
		      uint64_t address, size_t size, uint8_t *bytes, bool *known,
		      unsigned int depth)
{
	struct { struct walk walk; struct sight sight; } *room = calloc(1, sizeof(*room));
	int err = room ? 0 : out_of_memory();

	for (size_t done = 0; done < size && !err;) {
		unsigned int from = (address + done) % PAGE, to = MIN(PAGE, from + (size - done));

		if (!depth)
			pages_trim(history);
		room->walk.history = history;
		room->walk.place = (struct page_place){ address + done - from, space };
		room->walk.moment = moment;
		room->walk.depth = depth;
		err = read_page(&room->walk, from, to, &room->sight);
		for (; from < to; from++, done++) {
			known[done] = set_has(&room->sight.known, from);
			bytes[done] = known[done] ? room->sight.bytes[from] : 0;
		}
	}
	free(room);
	return err;
}

/*
 * If a position ends with threads' stops and another process's instruction, as when a crash ends
 * a recording, its memory is that before the stops.
 */
static int precede_stops(struct itrace_history *history, uint32_t space, struct moment *moment)
{
	struct quest quest = {
		.kinds = ITRACE_FIND_INSN | TOUCH_WRITES | TOUCH_CHANGES,
		.backwards = true,
		.low = { moment->position, 0 },
		.high = moment_after(*moment),
		.actor.space = space,
	};
	struct itrace_hit hit;
	int result = pursue(history, &quest, &hit);

	if (result > 0)
		quest.low = moment_after(hit_moment(&hit));
	quest.kinds = ITRACE_FIND_STOP;
	quest.backwards = false;
	result = MIN(result, 0) ?: pursue(history, &quest, &hit);
	if (result > 0)
		*moment = hit_moment(&hit);
	return MIN(result, 0);
}

static int read_memory(struct itrace_history *history, uint32_t pid, uint64_t position,
		       uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	struct moment moment = { position, RANK_INSN };
	const struct tracked_process *process;
	uint32_t space;
	int err;

	if (!history->index.has_accesses)
		return fail(ENODATA, "a branch trace has no memory; record with --mode step");
	err = locate_ending(history) ?: history_process(history, pid, position, &process);
	if (err)
		return err;
	space = process->space->id;
	return (space_is_watched(process->space) ? 0 : precede_stops(history, space, &moment)) ?:
	       read_range(history, space, moment, address, size, bytes, known, 0) ?:
	       !memchr(known, 0, size);
}

int itrace_memory_at(struct itrace_history *history, uint32_t pid, uint64_t position,
		     uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	bool *own = known ? NULL : malloc(size + 1);
	int result = !known && !own ? out_of_memory() :
		     history_ask(history, position, read_memory(history, pid, position, address, size,
								 bytes, known ?: own));

	free(own);
	return result;
}

void itrace_history_set_end(struct itrace_history *history, uint32_t pid,
			    size_t (*read)(void *context, uint64_t address, size_t size,
					   uint8_t *bytes),
			    void *context)
{
	history->ending = (struct ending){ .pid = pid, .read = read, .context = context };
}
