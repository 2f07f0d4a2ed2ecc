// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/pages.h"

#define PAGES_MEMORY_MAX	(48 * MIB)
/* What malloc and the table add, roughly */
#define ENTRY_OVERHEAD		96

enum form { FORM_SKETCH, FORM_LOG, FORM_ENDS, FORM_TRAITS, FORM_STINTS };

struct page_key {
	uint64_t address;
	uint64_t when;		/* a segment, or for traits a position */
	uint64_t rank;
	uint32_t space;
	uint32_t form;
};

/* Only what its form needs is allocated. */
struct page_entry {
	struct bytes key;
	struct page_log log;
	struct page_sketch sketch;
	struct vector stints;
	union {
		struct byte_set touched;
		struct page_traits traits;
	} rest[];
};

static uint64_t word_mask(unsigned int word, unsigned int from, unsigned int to)
{
	return (word == from / 64 ? UINT64_MAX << from % 64 : UINT64_MAX) &
	       (word == to / 64 ? (UINT64_C(1) << to % 64) - 1 : UINT64_MAX);
}

void set_add(struct byte_set *set, unsigned int from, unsigned int to)
{
	for (unsigned int word = from / 64; word * 64 < to; word++)
		set->words[word] |= word_mask(word, from, to);
}

void set_remove(struct byte_set *set, unsigned int from, unsigned int to)
{
	for (unsigned int word = from / 64; word * 64 < to; word++)
		set->words[word] &= ~word_mask(word, from, to);
}

bool set_meets(const struct byte_set *set, unsigned int from, unsigned int to)
{
	for (unsigned int word = from / 64; word * 64 < to; word++) {
		if (set->words[word] & word_mask(word, from, to))
			return true;
	}
	return false;
}

static void free_writes(struct page_log *log)
{
	for (size_t i = 0; log->writes && i < PAGE / LINE; i++)
		free(log->writes[i].items);
	free(log->writes);
	log->writes = NULL;
}

static void free_entry(void *entry)
{
	free_writes(&((struct page_entry *)entry)->log);
	free(((struct page_entry *)entry)->log.touches.items);
	free(((struct page_entry *)entry)->log.contents.items);
	free(((struct page_entry *)entry)->stints.items);
	free(entry);
}

void pages_forget(struct itrace_history *history)
{
	table_clear(&history->pages, free_entry);
	history->pages_memory = 0;
}

void pages_trim(struct itrace_history *history)
{
	if (history->pages_memory > PAGES_MEMORY_MAX)
		pages_forget(history);
}

static struct page_entry *find_entry(const struct itrace_history *history,
				     const struct page_key *key)
{
	return table_find(&history->pages, key, sizeof(*key));
}

static struct page_entry *add_entry(struct itrace_history *history, const struct page_key *key,
				    bool has_rest)
{
	size_t size = sizeof(struct page_entry) + has_rest * sizeof(struct page_traits);

	history->pages_memory += size + ENTRY_OVERHEAD;
	return table_add(&history->pages, key, sizeof(*key), size);
}

static uint64_t page_end(struct page_place place)
{
	return place.address + MIN(PAGE, ~place.address);
}

static void add_writer(uint32_t *writer, uint32_t tid)
{
	*writer = has_other_writer(*writer, tid) ? SEVERAL_WRITERS : tid;
}

static int find_touched(struct summary *summary, struct page_place place, struct byte_set *touched)
{
	int result = 0;

	for (enum shelf shelf = 0; shelf < SHELVES && !result; shelf++) {
		struct span_of_bytes span = { place.address, page_end(place), place.space, shelf };

		while ((result = summary_find(summary, &span)) > 0) {
			set_add(touched, span.start - place.address, span.end - place.address);
			span.start = span.end;
			span.end = page_end(place);
		}
	}
	return result;
}

int page_sketch(struct itrace_history *history, struct page_place place, size_t segment,
		struct page_sketch *sketch)
{
	struct page_key key = { place.address, segment, 0, place.space, FORM_SKETCH };
	struct page_entry *entry = find_entry(history, &key);
	struct byte_set touched = {};
	struct summary *summary;
	int err;

	if (entry) {
		*sketch = entry->sketch;
		return 0;
	}
	err = history_summary(history, segment, &summary) ?: find_touched(summary, place, &touched);
	if (err)
		return err;
	entry = add_entry(history, &key, set_meets(&touched, 0, PAGE));
	if (!entry)
		return out_of_memory();
	if (set_meets(&touched, 0, PAGE))
		entry->sketch.touched = memcpy(&entry->rest->touched, &touched, sizeof(touched));
	for (size_t i = 0; i < summary->parts.count; i++) {
		const struct part_played *part = (struct part_played *)summary->parts.items + i;

		if (part->actor.space != place.space)
			continue;
		if (part->kinds & TOUCH_BARRIER)
			entry->sketch.has_barrier = true;
		if (part->kinds & TOUCH_WRITES)
			add_writer(&entry->sketch.writer, part->actor.tid);
	}
	*sketch = entry->sketch;
	return 0;
}

/* These two leave the bytes in the journal. The first returns 1 if it has dropped some. */
static int add_touches(struct vector *touches, const struct journal *journal,
		       struct page_place place)
{
	const struct touch *all = journal->touches.items;

	for (const struct touch *touch = all; touch < all + journal->touches.count; touch++) {
		if (!ranges_overlap(touch->address, touch->length, place.address, PAGE) ||
		    touch->content == CONTENT_UNTOLD ||
		    journal_actor(journal, touch->actor)->space != place.space)
			continue;
		if (touch->content == CONTENT_DROPPED)
			return 1;
		if (vector_append(touches, touch, 1, sizeof(*touch)))
			return -ENOMEM;
		((struct touch *)touches->items)[touches->count - 1].actor =
			journal_actor(journal, touch->actor)->tid;
	}
	return 0;
}

static int compare_touches(const void *left, const void *right)
{
	return compare_moments(moment_of(left, 0), moment_of(right, 0));
}

static int add_code(struct vector *touches, const struct journal *journal, struct page_place place)
{
	const struct passage *all = journal->passages.items;
	size_t before = touches->count;

	for (const struct passage *passage = all; passage < all + journal->passages.count; passage++) {
		const struct listing *listing = listing_of(journal, passage);
		const uint16_t *starts = listing->starts + passage->first;
		struct touch touch;

		if (!ranges_overlap(listing->ip + *starts, starts[passage->count] - *starts,
				    place.address, PAGE) ||
		    journal_actor(journal, passage->actor)->space != place.space)
			continue;
		touch = make_touch(ITRACE_FIND_LOAD, listing->ip + *starts,
				   starts[passage->count] - *starts, CONTENT_BYTES,
				   listing->bytes + *starts);
		touch.offset = passage->offset;
		touch.rank = RANK_INSN;
		touch.actor = journal_actor(journal, passage->actor)->tid;
		if (vector_append(touches, &touch, 1, sizeof(touch)))
			return -ENOMEM;
	}
	if (before && touches->count > before)
		vector_sort(touches, sizeof(struct touch), compare_touches);
	return 0;
}

/* Marks the touches that are the first or the last to some byte. */
static void mark_ends(struct vector *touches, uint64_t address, bool backwards)
{
	struct byte_set untouched = {};

	set_add(&untouched, 0, PAGE);
	for (size_t n = 0; n < touches->count; n++) {
		struct touch *touch = (struct touch *)touches->items +
				      (backwards ? touches->count - 1 - n : n);
		unsigned int from, to;

		clip_to_page(touch, address, &from, &to);
		/* A barrier spares memory that cannot be written. */
		touch->is_end |= is_barrier(touch) || set_meets(&untouched, from, to);
		if (!is_barrier(touch))
			set_remove(&untouched, from, to);
	}
}

/* Gives the empty @log the touches that are wanted, each with its own bytes. */
static int copy_touches(struct page_log *log, struct vector *touches, const struct journal *journal,
			uint64_t address, bool only_ends)
{
	struct touch *all = touches->items;
	int err = 0;

	if (only_ends) {
		mark_ends(touches, address, false);
		mark_ends(touches, address, true);
	}
	for (struct touch *touch = all; touch < all + touches->count && !err; touch++) {
		const uint8_t *contents = journal->contents.items;

		if (kind_of(touch) & TOUCH_WRITES)
			add_writer(&log->writer, touch->actor);
		if (only_ends && !touch->is_end)
			continue;
		if (touch->content == CONTENT_BYTES) {
			err = vector_append(&log->contents, contents + touch->value, touch->length, 1);
			touch->value = log->contents.count - touch->length;
		}
		err = err ?: vector_append(&log->touches, touch, 1, sizeof(*touch));
	}
	log->start = journal->start;
	return err;
}

static int make_log(struct itrace_history *history, struct page_place place, size_t segment,
		    bool only_ends, struct page_log *log)
{
	const struct journal *journal;
	struct vector touches = {};
	int result = history_journal(history, segment, NO_PAGE, &journal) ?:
		     add_touches(&touches, journal, place);

	if (result > 0) {
		touches.count = 0;
		result = history_journal(history, segment, place.address, &journal) ?:
			 add_touches(&touches, journal, place);
	}
	result = result ?: add_code(&touches, journal, place) ?:
		 copy_touches(log, &touches, journal, place.address, only_ends);
	free(touches.items);
	return result;
}

int page_log(struct itrace_history *history, struct page_place place, size_t segment,
	     bool only_ends, struct page_log **result)
{
	struct page_key key = { place.address, segment, 0, place.space,
				only_ends ? FORM_ENDS : FORM_LOG };
	struct page_entry *entry = find_entry(history, &key);
	struct page_log log = {};
	int err = entry ? 0 : make_log(history, place, segment, only_ends, &log);

	if (!entry && !err) {
		entry = add_entry(history, &key, false);
		if (entry)
			entry->log = log;
		history->pages_memory += log.touches.count * sizeof(struct touch) + log.contents.count;
	}
	if (!entry) {
		free(log.touches.items);
		free(log.contents.items);
		return err ?: out_of_memory();
	}
	*result = &entry->log;
	return 0;
}

int page_index_writes(struct itrace_history *history, struct page_log *log, uint64_t address)
{
	const struct touch *all = log->touches.items;
	int err = 0;

	if (log->writes)
		return 0;
	log->writes = calloc(PAGE / LINE, sizeof(*log->writes));
	if (!log->writes)
		return out_of_memory();
	history->pages_memory += PAGE / LINE * sizeof(*log->writes);
	for (uint32_t i = 0; i < log->touches.count && !err; i++) {
		unsigned int from, to;

		if (!(kind_of(&all[i]) & TOUCH_WRITES))
			continue;
		clip_to_page(&all[i], address, &from, &to);
		for (unsigned int line = from / LINE; line * LINE < to && !err; line++) {
			err = vector_append(&log->writes[line], &i, 1, sizeof(i));
			history->pages_memory += sizeof(i);
		}
	}
	if (err)
		free_writes(log);
	return err;
}

int segment_stints(struct itrace_history *history, size_t segment, struct vector **stints)
{
	struct page_key key = { .when = segment, .form = FORM_STINTS };
	struct page_entry *entry = find_entry(history, &key);
	const struct journal *journal;
	struct vector copy = {};
	int err;

	if (!entry) {
		err = history_journal(history, segment, NO_PAGE, &journal) ?:
		      vector_append(&copy, journal->stints.items, journal->stints.count,
				    sizeof(struct stint));
		entry = err ? NULL : add_entry(history, &key, false);
		if (!entry) {
			free(copy.items);
			return err ?: out_of_memory();
		}
		entry->stints = copy;
		history->pages_memory += copy.count * sizeof(struct stint);
	}
	*stints = &entry->stints;
	return 0;
}

/* Returns whether @position is in a blind spot. */
static bool set_bounds(struct page_traits *traits, const struct index *index, uint32_t space,
		       uint64_t position)
{
	const struct blind_spot *all = index->spots.items;
	bool is_inside = false;

	traits->ceiling = ITRACE_NOWHERE;
	for (const struct blind_spot *spot = all; spot < all + index->spots.count; spot++) {
		if ((spot->space && spot->space != space) || traits->area.sealed < spot->from)
			continue;
		if (spot->to <= position)
			traits->floor = MAX(traits->floor, spot->to);
		else if (spot->from > position)
			traits->ceiling = MIN(traits->ceiling, spot->from - 1);
		else
			is_inside = true;
	}
	return is_inside;
}

static void describe_page(struct page_traits *traits, const struct index *index,
			  const struct space *space, struct page_place place, uint64_t position)
{
	const struct area *area = area_at(&space->areas, place.address);
	bool is_blind;

	traits->area = (struct area){ .sealed = ITRACE_NOWHERE };
	if (area && area_end(area) >= page_end(place))
		traits->area = *area;
	traits->born = space->born;
	is_blind = set_bounds(traits, index, place.space, position);
	if (is_shared(area, place.address) ||
	    (is_blind && !(traits->area.public.flags & ITRACE_REGION_PRISTINE)) ||
	    (!space_is_watched(space) && traits->area.sealed == ITRACE_NOWHERE))
		set_add(&traits->unsteady, 0, PAGE);
	for_each_area(part, &space->unsteady, place.address, page_end(place))
		set_add(&traits->unsteady, MAX(part->public.start, place.address) - place.address,
			MIN(area_end(part) - place.address, PAGE));
	traits->is_unsteady = set_meets(&traits->unsteady, 0, PAGE);
}

int page_traits(struct itrace_history *history, struct page_place place, struct moment moment,
		const struct page_traits **traits)
{
	static const struct space no_space;
	struct page_key key = { place.address, moment.position, moment.rank, place.space,
				FORM_TRAITS };
	struct page_entry *entry = find_entry(history, &key);
	const struct tracker *tracker;
	int err;

	if (!entry) {
		err = history_tracker(history, moment, &tracker);
		if (err)
			return err;
		entry = add_entry(history, &key, true);
		if (!entry)
			return out_of_memory();
		describe_page(&entry->rest->traits, &history->index,
			      tracker_space(tracker, place.space) ?: &no_space, place, moment.position);
	}
	*traits = &entry->rest->traits;
	return 0;
}
