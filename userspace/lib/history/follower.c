// SPDX-License-Identifier: LGPL-2.1
/*
 * Mappings and memory for a reader that goes in sequence. Memory is kept in pages, each of which
 * is brought up to date with the barriers only when it is used.
 */
#include "lib/history/files.h"
#include "lib/history/pages.h"

/* Positions between two looks for processes that have ended */
#define SWEEP_STEP	(1 << 20)
/* A longer fill or copy only makes its range unknown. */
#define REPEAT_MAX	(256 * MIB)
/* Of a longer range, the pages are found by going through all that are kept. */
#define LOOKUPS_MAX	4096
#define RECENT_PAGES	64

struct shadow_page {
	struct bytes key;	/* its address */
	uint64_t epoch;
	struct byte_set known;
	uint8_t bytes[PAGE];
};

/* Of one space */
struct shadow {
	struct bytes key;
	struct table pages;
	uint64_t epoch;		/* counts the barriers */
	/* Of struct area: where the mapping tells what a new page holds. @sealed is an epoch. */
	struct vector fresh;
};

struct itrace_follower {
	struct itrace_reader *reader;
	bool keeps_memory;
	struct tracker tracker;
	uint64_t next_sweep;
	struct table shadows;	/* by space id */
	struct files files;
	bool announced;		/* by the latest event */

	/* Those of the latest instructions, or NULL */
	const struct itrace_thread *thread;
	const struct space *space;
	struct shadow *shadow;
	/* Pages of that shadow which are up to date, and a bit for each that is there */
	struct recent_page {
		uint64_t address;
		struct shadow_page *page;
	} recent[RECENT_PAGES];
	uint64_t has_recent;
};

int itrace_follower_open(struct itrace_follower **follower, struct itrace_reader *reader,
			 bool keeps_memory)
{
	*follower = NULL;
	if (!(reader->flags & ITRACE_READ_MEMORY))
		return fail(EINVAL, "a follower's reader needs ITRACE_READ_MEMORY");
	*follower = calloc(1, sizeof(**follower));
	if (!*follower)
		return out_of_memory();
	(*follower)->reader = reader;
	(*follower)->keeps_memory = keeps_memory;
	(*follower)->tracker.length = ITRACE_NOWHERE;
	(*follower)->files.objects = &reader->decoder.objects;
	return 0;
}

static void empty_shadow(struct shadow *shadow)
{
	table_clear(&shadow->pages, free);
	free(shadow->fresh.items);
}

static void free_shadow(void *entry)
{
	empty_shadow(entry);
	free(entry);
}

void itrace_follower_close(struct itrace_follower *follower)
{
	if (!follower)
		return;
	tracker_clear(&follower->tracker);
	table_clear(&follower->shadows, free_shadow);
	files_destroy(&follower->files);
	free(follower);
}

static uint64_t address_of(const struct shadow_page *page)
{
	uint64_t address;

	memcpy(&address, page->key.data, sizeof(address));
	return address;
}

/* Makes @space the one that is worked on. */
static int enter(struct itrace_follower *follower, uint32_t id)
{
	follower->space = tracker_space(&follower->tracker, id);
	follower->shadow = table_get(&follower->shadows, &id, sizeof(id), sizeof(struct shadow));
	follower->has_recent = 0;
	follower->thread = NULL;
	return follower->shadow ? 0 : out_of_memory();
}

static void fill_new_page(struct itrace_follower *follower, struct shadow_page *page,
			  uint64_t address)
{
	const struct area *fresh = area_at(&follower->shadow->fresh, address);
	const struct area *area = area_at(&follower->space->areas, address);

	if (area && !(area->notes & (AREA_NAMELESS | AREA_GUESSED)) &&
	    (area->public.flags & ITRACE_REGION_PRISTINE ||
	     (fresh && fresh->sealed == follower->shadow->epoch)) &&
	    files_read(&follower->files, &area->public, address, PAGE, page->bytes))
		set_add(&page->known, 0, PAGE);
}

static inline struct shadow_page *recent_page(const struct itrace_follower *follower,
					      uint64_t address)
{
	unsigned int slot = address / PAGE % RECENT_PAGES;

	return follower->has_recent >> slot & 1 && follower->recent[slot].address == address ?
	       follower->recent[slot].page : NULL;
}

/* NULL if out of memory */
static struct shadow_page *page_at(struct itrace_follower *follower, uint64_t address)
{
	struct shadow *shadow = follower->shadow;
	struct shadow_page *page = recent_page(follower, address);
	unsigned int slot = address / PAGE % RECENT_PAGES;

	if (page)
		return page;
	page = table_get(&shadow->pages, &address, sizeof(address), sizeof(*page));
	if (page && page->epoch != shadow->epoch + 1) {
		page->epoch = shadow->epoch + 1;
		page->known = (struct byte_set){};
		fill_new_page(follower, page, address);
	}
	follower->recent[slot] = (struct recent_page){ address, page };
	follower->has_recent |= UINT64_C(1) << slot;
	return page;
}

static int read_bytes(struct itrace_follower *follower, uint64_t address, size_t size,
		      uint8_t *bytes, bool *known)
{
	const struct space *space = follower->space;

	for (size_t done = 0; done < size;) {
		unsigned int from = (address + done) % PAGE, to = MIN(PAGE, from + (size - done));
		const struct area *area = area_at(&space->areas, address + done);
		const struct shadow_page *page = page_at(follower, address + done - from);
		bool is_steady = !is_shared(area, address + done) &&
				 (space_is_watched(space) || (area && area->sealed != ITRACE_NOWHERE));

		if (!page)
			return out_of_memory();
		for (; from < to; from++, done++) {
			known[done] = is_steady && set_has(&page->known, from) &&
				      !area_at(&space->unsteady, address + done);
			bytes[done] = known[done] ? page->bytes[from] : 0;
		}
	}
	return 0;
}

/* @bytes is NULL if none is known, and @known if all are. */
static int write_bytes(struct itrace_follower *follower, uint64_t address, size_t size,
		       const uint8_t *bytes, const bool *known)
{
	for (size_t done = 0; done < size;) {
		unsigned int from = (address + done) % PAGE, to = MIN(PAGE, from + (size - done));
		struct shadow_page *page = page_at(follower, address + done - from);

		if (!page)
			return out_of_memory();
		if (bytes)
			memcpy(page->bytes + from, bytes + done, to - from);
		(bytes ? set_add : set_remove)(&page->known, from, to);
		for (unsigned int at = from; known && at < to; at++) {
			if (!known[done + at - from])
				set_remove(&page->known, at, at + 1);
		}
		done += to - from;
	}
	return 0;
}

static void drop_pages(struct shadow *shadow, uint64_t start, uint64_t end)
{
	struct shadow_page *page;

	if (shadow->pages.index && (end - start) / PAGE > LOOKUPS_MAX) {
		for (size_t at = 0; (page = table_next(&shadow->pages, &at));) {
			if (address_of(page) - start < end - start) {
				table_remove(&shadow->pages, page);
				at--;
			}
		}
		return;
	}
	for (uint64_t address = start; shadow->pages.index && address < end; address += PAGE) {
		page = table_find(&shadow->pages, &address, sizeof(address));
		if (page)
			table_remove(&shadow->pages, page);
	}
}

/* Whole pages take no room until they are used. */
static int renew(struct itrace_follower *follower, const struct touch *touch)
{
	uint64_t end = touch->address + touch->length;
	uint64_t head = MIN(-touch->address % PAGE, touch->length);
	uint64_t tail = (touch->length - head) % PAGE;
	struct shadow *shadow = follower->shadow;
	struct area fresh = {
		.public.start = touch->address + head,
		.public.length = touch->length - head - tail,
		.sealed = shadow->epoch,
	};

	follower->has_recent = 0;
	drop_pages(shadow, fresh.public.start, end - tail);
	return (touch->content == CONTENT_MAPPED ? areas_place(&shadow->fresh, &fresh) :
		areas_remove(&shadow->fresh, fresh.public.start, end - tail)) ?:
	       write_bytes(follower, touch->address, head, NULL, NULL) ?:
	       write_bytes(follower, end - tail, tail, NULL, NULL);
}

static int repeat(struct itrace_follower *follower, const struct touch *touch)
{
	bool downwards = touch->content == CONTENT_COPY && touch->address > touch->value;
	uint8_t bytes[PAGE];
	bool known[PAGE];
	int err = 0;

	for (uint64_t done = 0, size; done < touch->length && !err; done += size) {
		uint64_t offset;

		size = MIN(PAGE, touch->length - done);
		offset = downwards ? touch->length - done - size : done;
		for (size_t i = 0; touch->content == CONTENT_PATTERN && i < size; i++)
			bytes[i] = byte_of(touch, NULL, touch->address + offset + i);
		if (touch->content == CONTENT_COPY)
			err = read_bytes(follower, touch->value + offset, size, bytes, known);
		err = err ?: write_bytes(follower, touch->address + offset, size, bytes,
					 touch->content == CONTENT_COPY ? known : NULL);
	}
	return err;
}

static int inherit(struct itrace_follower *follower, uint32_t parent_id)
{
	const struct shadow *parent = table_find(&follower->shadows, &parent_id, sizeof(parent_id));
	const struct space *space = tracker_space(&follower->tracker, parent_id);
	struct shadow *child = follower->shadow;
	const struct shadow_page *page;

	if (!parent || !space || !space_is_watched(space) || is_wholly_unsteady(space))
		return 0;
	child->epoch = parent->epoch;
	for (size_t at = 0; (page = table_next(&parent->pages, &at));) {
		struct shadow_page *copy = table_get(&child->pages, page->key.data, page->key.size,
						     sizeof(*copy));

		if (!copy)
			return out_of_memory();
		copy->epoch = page->epoch;
		copy->known = page->known;
		memcpy(copy->bytes, page->bytes, PAGE);
	}
	return vector_append(&child->fresh, parent->fresh.items, parent->fresh.count,
			     sizeof(struct area));
}

static int take_touch(struct itrace_follower *follower, const struct touch *touch,
		      const uint8_t *bytes)
{
	switch (touch->content) {
	case CONTENT_UNTOLD:
		return 0;
	case CONTENT_VALUE:
	case CONTENT_BYTES:
		return write_bytes(follower, touch->address, touch->length, bytes, NULL);
	case CONTENT_INHERITED:
		return inherit(follower, touch->value);
	case CONTENT_COPY:
	case CONTENT_PATTERN:
		/* The tracker has already forgotten the mapping that mremap() moves. */
		if (touch->length <= REPEAT_MAX && kind_of(touch) == ITRACE_FIND_STORE)
			return repeat(follower, touch);
		return renew(follower, touch);
	default:
		if (!is_barrier(touch))
			return renew(follower, touch);
		follower->shadow->epoch++;
		follower->has_recent = 0;
		return 0;
	}
}

static void sweep(struct itrace_follower *follower)
{
	struct shadow *shadow;

	tracker_sweep(&follower->tracker);
	for (size_t at = 0; (shadow = table_next(&follower->shadows, &at));) {
		if (table_find(&follower->tracker.spaces, shadow->key.data, shadow->key.size))
			continue;
		empty_shadow(shadow);
		table_remove(&follower->shadows, shadow);
		at--;
	}
}

static int take_event(struct itrace_follower *follower, const struct itrace_event *event)
{
	const struct vector *effects = &follower->tracker.effects;
	uint64_t position = decoder_place(&follower->reader->decoder);
	const struct itrace_object *object = NULL;
	struct shadow *shadow;
	int err;

	follower->thread = NULL;
	if (position >= follower->next_sweep) {
		sweep(follower);
		follower->next_sweep = position + SWEEP_STEP;
	}
	if (event->type == ITRACE_EVENT_MAP)
		object = event->map->object;
	else if (event->type == ITRACE_EVENT_REGION)
		object = event->region.mapping.object;
	err = tracker_follow(&follower->tracker, event, object, position);

	/* A ring's state begins only when the last of its CPUs has come. */
	if (event->type == ITRACE_EVENT_LOST &&
	    (!event->thread || event->lost.reason == ITRACE_LOST_OVERWRITTEN)) {
		for (size_t at = 0; (shadow = table_next(&follower->shadows, &at));)
			shadow->epoch++;
	}
	for (size_t i = 0; follower->keeps_memory && i < effects->count && !err; i++) {
		const struct effect *effect = (struct effect *)effects->items + i;

		if (effect->touch.content != CONTENT_UNTOLD)
			err = enter(follower, effect->actor.space) ?:
			      take_touch(follower, &effect->touch, effect->bytes);
	}
	return err;
}

/* Instruction @index of the event has made @count @accesses. */
static int take_insn(struct itrace_follower *follower, const struct itrace_insn *insn, size_t index,
		     const struct itrace_access *accesses, size_t count)
{
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		struct touch touch = touch_of_access(insn, accesses, &accesses[i]);

		if (touch.content == CONTENT_FILL || touch.content == CONTENT_OVERLAPPING)
			settle_repeat(&touch, itrace_regs_within(follower->reader, index));
		err = take_touch(follower, &touch, accesses[i].bytes);
	}
	return err;
}

/* Takes a value that lies in one word of a recent page's set, as nearly all do. */
static inline bool take_quickly(struct itrace_follower *follower, const struct itrace_access *access)
{
	unsigned int at = access->address % PAGE;
	struct shadow_page *page = recent_page(follower, access->address - at);

	if (!page || !access->bytes || access->size - 1 >= 64 - at % 64)
		return false;
	if (access->size == sizeof(uint64_t))
		memcpy(page->bytes + at, access->bytes, sizeof(uint64_t));
	else if (access->size == sizeof(uint32_t))
		memcpy(page->bytes + at, access->bytes, sizeof(uint32_t));
	else
		memcpy(page->bytes + at, access->bytes, access->size);
	page->known.words[at / 64] |= UINT64_MAX >> (64 - access->size) << at % 64;
	return true;
}

static int take_insns(struct itrace_follower *follower, const struct itrace_event *event)
{
	bool is_block = event->type == ITRACE_EVENT_BLOCK;
	const struct itrace_insn *first = is_block ? event->block.code->insns[0] : event->insn.code;
	size_t quick = 0, next = 0;
	int err = 0;

	while (is_block && quick < event->block.access_count &&
	       take_quickly(follower, &event->block.accesses[quick]))
		quick++;
	if (!is_block)
		err = take_insn(follower, first, 0, event->insn.accesses, event->insn.access_count);
	for (size_t i = 0; is_block && MAX(quick, next) < event->block.access_count && !err; i++) {
		if (event->block.access_ends[i] > quick)
			err = take_insn(follower, event->block.code->insns[i], i,
					event->block.accesses + next, event->block.access_ends[i] - next);
		next = event->block.access_ends[i];
	}
	if ((is_block ? event->block.accesses_unknown : event->insn.accesses_unknown) &&
	    !follower->announced &&
	    (!(event->chunk_flags & ITRACE_CHUNK_ACCESSES) || may_store_unlisted(first))) {
		follower->shadow->epoch++;
		follower->has_recent = 0;
	}
	follower->announced = false;
	return err;
}

int itrace_follow(struct itrace_follower *follower, const struct itrace_event *event)
{
	int err;

	if (event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE)
		return 0;
	if (event->type != ITRACE_EVENT_INSN && event->type != ITRACE_EVENT_BLOCK &&
	    event->type != ITRACE_EVENT_BRANCH) {
		follower->announced = announces_stores(event);
		return take_event(follower, event);
	}
	if (follower->thread != event->thread) {
		err = take_event(follower, &(struct itrace_event){
			.type = ITRACE_EVENT_INSN,
			.thread = event->thread,
			.pid = event->pid,
			.tid = event->tid,
		});
		err = err ?: enter(follower, actor_of(follower->tracker.resident).space);
		if (err)
			return err;
		follower->thread = event->thread;
	}
	return follower->keeps_memory ? take_insns(follower, event) : 0;
}

static const struct space *space_of(const struct itrace_follower *follower, uint32_t pid)
{
	const struct tracked_process *process;

	if (follower->thread && follower->thread->pid == pid)
		return follower->space;
	process = table_find(&follower->tracker.processes, &pid, sizeof(pid));
	return process ? process->space : NULL;
}

const struct itrace_mapping *itrace_followed_mapping(struct itrace_follower *follower,
						     uint32_t pid, uint64_t address)
{
	const struct space *space = space_of(follower, pid);
	const struct area *area = space ? area_at(&space->areas, address) : NULL;

	return area ? &area->public : NULL;
}

int itrace_followed_memory(struct itrace_follower *follower, uint32_t pid, uint64_t address,
			   size_t size, uint8_t *bytes, bool *known)
{
	const struct space *space = space_of(follower, pid);
	bool own[PAGE], is_whole = true;
	int err = 0;

	if (!follower->keeps_memory)
		return fail(EINVAL, "the follower keeps no memory");
	if (!space)
		return fail(ESRCH, "the trace has no process %u here", pid);
	if (!follower->thread || space != follower->space)
		err = enter(follower, space->id);
	for (size_t done = 0, part; done < size && !err; done += part) {
		bool *flags = own;

		if (known)
			flags = known + done;
		part = MIN(PAGE, size - done);
		err = read_bytes(follower, address + done, part, bytes + done, flags);
		is_whole &= !err && !memchr(flags, 0, part);
	}
	return err ?: is_whole;
}
