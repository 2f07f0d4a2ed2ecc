// SPDX-License-Identifier: LGPL-2.1
/* What lists of mappings, and the system calls that change them, do to an address space. */
#include <elf.h>

#include "lib/history/tracker.h"

#define ERRNO_MAX	4095
#define PAGE_MAX	65536

/* The traced machine's numbers, which are the same on every architecture that is traced */
enum { FLAG_SHARED = 0x1, FLAG_ANONYMOUS = 0x20, FLAG_GROWS = 0x100, REMAP_KEEPS_OLD = 4 };
enum advice {
	DONTNEED = 4, FREE = 8, DONTFORK = 10, DOFORK = 11, WIPEONFORK = 18, KEEPONFORK = 19,
	DONTNEED_LOCKED = 24, GUARD_INSTALL = 102,
};

/* One event's changes to one space */
struct change {
	struct tracker *tracker;
	struct space *space;
	uint32_t kind;		/* of its effects */
	int64_t nr;
};

static void check(const struct change *change, int err)
{
	change->tracker->error = change->tracker->error ?: err;
}

static uint64_t page_end(const struct space *space, uint64_t start, uint64_t length)
{
	uint64_t mask = (space->page ?: PAGE) - 1;

	return length > ~start || start + length > ~mask ? UINT64_MAX :
							   (start + length + mask) & ~mask;
}

/* Before the areas from @start to @end change */
static void begin(const struct change *change, uint64_t start, uint64_t end)
{
	change->tracker->changed = true;
	change->space->saved = (struct blob){};
	for_each_area(area, &change->space->areas, start, end)
		change->space->code_changes += !!area->public.object;
}

static void set_content(const struct change *change, uint64_t start, uint64_t end,
			enum content content, uint64_t value)
{
	struct touch touch = make_touch(change->kind, start, end - start, content, value);

	touch.number = change->nr < PAGE_MAX ? change->nr : -1;
	if (start < end)
		add_effect(change->tracker, touch);
}

static void renew(const struct change *change, uint64_t start, uint64_t end, bool known)
{
	set_content(change, start, end, known ? CONTENT_MAPPED : CONTENT_UNKNOWN, change->nr);
}

static void unmap(const struct change *change, uint64_t start, uint64_t end)
{
	struct space *space = change->space;

	begin(change, start, end);
	check(change, areas_remove(&space->areas, start, end));
	if (!is_wholly_unsteady(space))
		check(change, areas_remove(&space->unsteady, start, end));
	renew(change, start, end, false);
}

static void place(const struct change *change, struct area area)
{
	begin(change, area.public.start, area_end(&area));
	change->space->code_changes += !!area.public.object;
	area.public.flags &= ~ITRACE_REGION_LAST;
	area_protect(&area, area.public.flags & AREA_PROTECTION, change->tracker->position);
	check(change, areas_place(&change->space->areas, &area));
}

static void map_anew(const struct change *change, struct itrace_mapping mapping, uint32_t notes)
{
	place(change, (struct area){ mapping, notes, ITRACE_NOWHERE });
	renew(change, mapping.start, mapping.start + mapping.length,
	      mapping.flags & ITRACE_REGION_PRISTINE);
}

/* A REGION follows for a file or shared memory. */
static void follow_mmap(const struct change *change, uint64_t start, const uint64_t *args)
{
	bool anonymous = args[3] & FLAG_ANONYMOUS;

	map_anew(change, (struct itrace_mapping){
		.start = start,
		.length = page_end(change->space, start, args[1]) - start,
		.flags = (args[2] & AREA_PROTECTION) | (anonymous ? ITRACE_REGION_PRISTINE : 0) |
			 (args[3] & FLAG_SHARED ? ITRACE_REGION_SHARED : 0) |
			 (args[3] & FLAG_GROWS ? ITRACE_REGION_GROWS : 0),
	}, anonymous ? 0 : AREA_NAMELESS);
}

/* Whether what was never written of it is known */
static bool has_origin(const struct area *area)
{
	return !(area->notes & (AREA_NAMELESS | AREA_GUESSED)) &&
	       !(area->public.flags & ITRACE_REGION_SHARED);
}

static void follow_mremap(const struct change *change, uint64_t start, const uint64_t *args)
{
	struct space *space = change->space;
	uint64_t old = args[0], old_end = page_end(space, old, args[1]);
	uint64_t end = page_end(space, start, args[2]), kept = MIN(old_end - old, end - start);
	const struct area *found = area_at(&space->areas, old);
	struct area area = found ? area_part(found, old, old + (end - start)) :
				   (struct area){ .notes = AREA_NAMELESS };

	/* The copy comes first, while its source is still there. */
	if (start != old)
		set_content(change, start, start + kept, CONTENT_COPY, old);
	if (start != old && args[3] & REMAP_KEEPS_OLD)
		renew(change, old, old_end, has_origin(&area));
	else if (old_end > (start == old ? end : old))
		unmap(change, start == old ? end : old, old_end);
	area.public.start = start;
	if (found)
		place(change, area);
	renew(change, start + kept, end, has_origin(&area));
}

static void follow_brk(const struct change *change, uint64_t brk, uint64_t wanted)
{
	struct space *space = change->space;
	uint64_t old = page_end(space, space->brk, 0), end = page_end(space, brk, 0);
	struct itrace_mapping heap = { old, end - old, .flags = ITRACE_REGION_READ |
				       ITRACE_REGION_WRITE | ITRACE_REGION_PRISTINE };
	const struct area *area = area_from(&space->areas, end - 1);

	change->tracker->changed = true;
	if (space->brk && end > old) {
		map_anew(change, heap, 0);
	} else if (space->brk && end < old) {
		unmap(change, end, old);
	} else if (!space->brk && brk == wanted && space->listed) {
		/* The first since an attach: the heap ended where a mapping does. */
		const struct area *all = space->areas.items;
		size_t below = area ? (size_t)(area - all) : space->areas.count;

		if (area && area->public.start < end) {
			unmap(change, end, area_end(area));
		} else if (below) {
			heap.start = area_end(&all[below - 1]);
			heap.length = end - heap.start;
			heap.flags &= ~ITRACE_REGION_PRISTINE;
			place(change, (struct area){ heap, 0, ITRACE_NOWHERE });
		}
	}
	space->brk = brk;
}

static void follow_mprotect(const struct change *change, uint64_t start, uint64_t end,
			    uint32_t protection)
{
	struct vector *areas = &change->space->areas;

	begin(change, start, end);
	check(change, areas_split(areas, start, end));
	for_each_area(area, areas, start, end)
		area_protect(area, protection, change->tracker->position);
	areas_join(areas, start, end);
}

static void set_notes(const struct change *change, uint64_t start, uint64_t end, uint32_t note,
		      bool set)
{
	struct vector *areas = &change->space->areas;

	begin(change, start, end);
	check(change, areas_split(areas, start, end));
	for_each_area(area, areas, start, end)
		area->notes = (area->notes & ~note) | (set ? note : 0);
	areas_join(areas, start, end);
}

static void discard(const struct change *change, uint64_t start, uint64_t end)
{
	uint64_t reached = start;

	for_each_area(area, &change->space->areas, start, end) {
		uint64_t from = MAX(start, area->public.start);

		renew(change, reached, from, false);
		reached = MIN(end, area_end(area));
		if (!(area->public.flags & ITRACE_REGION_SHARED))
			renew(change, from, reached, has_origin(area));
	}
	renew(change, reached, end, false);
}

static void follow_madvise(const struct change *change, uint64_t start, uint64_t end,
			   uint32_t advice)
{
	if (advice == DONTNEED || advice == DONTNEED_LOCKED)
		discard(change, start, end);
	else if (advice == FREE || advice == GUARD_INSTALL)
		renew(change, start, end, false);
	else if (advice == DONTFORK || advice == DOFORK)
		set_notes(change, start, end, AREA_UNFORKED, advice == DONTFORK);
	else if (advice == WIPEONFORK || advice == KEEPONFORK)
		set_notes(change, start, end, AREA_WIPED, advice == WIPEONFORK);
}

static void follow_result(const struct change *change, const char *name, uint64_t result,
			  const uint64_t *args, bool compat)
{
	uint64_t end = page_end(change->space, args[0], args[1]);

	if (!strcmp(name, compat ? "mmap2" : "mmap"))
		follow_mmap(change, result, args);
	else if (!strcmp(name, "mremap"))
		follow_mremap(change, result, args);
	else if (!strcmp(name, "brk"))
		follow_brk(change, result, args[0]);
	else if (!strcmp(name, "mprotect") || !strcmp(name, "pkey_mprotect"))
		follow_mprotect(change, args[0], end, args[2] & AREA_PROTECTION);
	else if (!strcmp(name, "madvise"))
		follow_madvise(change, args[0], end, args[2]);
}

static void follow_syscall(struct change *change, const struct itrace_event *event)
{
	bool compat = event->syscall.compat;
	const char *name = itrace_syscall_name(event->machine, compat, event->syscall.nr);
	uint64_t result = event->syscall.result & (compat ? UINT32_MAX : UINT64_MAX);
	const uint64_t *args = event->syscall.args;

	change->nr = event->syscall.nr;
	if (!name)
		return;
	/* Before it returns, another thread may have been given the same addresses. */
	if (event->type == ITRACE_EVENT_SYSCALL) {
		if (!strcmp(name, "munmap") && !(args[0] % PAGE) && args[1] <= INT64_MAX)
			unmap(change, args[0], page_end(change->space, args[0], args[1]));
	} else if (event->syscall.result >= 0 || event->syscall.result < -ERRNO_MAX) {
		follow_result(change, name, result, args, compat);
	}
}

/* Takes out what a list has passed over. */
static void pass_over(const struct change *change, uint64_t end)
{
	struct space *space = change->space;
	const struct area *area = area_from(&space->areas, space->list_end);

	if (space->list_end && space->list_end < end && area && area->public.start < end)
		unmap(change, space->list_end, end);
}

/* A list that only repeats what is known must not cost what is known of the contents. */
static void take_listed(const struct change *change, const struct itrace_mapping *mapping)
{
	struct space *space = change->space;
	bool pristine = mapping->flags & ITRACE_REGION_PRISTINE;
	bool held = space->listed && areas_hold(&space->areas, mapping);
	uint64_t end = mapping->start + mapping->length;
	const struct area *old = area_at(&space->areas, mapping->start);
	uint32_t notes = old && held ? old->notes & ~AREA_NAMELESS : space->listed ? 0 : AREA_OLD;
	bool replaced = !held && !(mapping->flags & ITRACE_REGION_GROWS);

	if (held && !space->stale && !(old && old->notes & AREA_NAMELESS)) {
		follow_mprotect(change, mapping->start, end, mapping->flags & AREA_PROTECTION);
		return;
	}
	place(change, (struct area){ *mapping, notes, pristine ? 0 : ITRACE_NOWHERE });
	if (pristine || (space->listed && (replaced || !(mapping->flags & ITRACE_REGION_WRITE))))
		renew(change, mapping->start, end, pristine);
}

/* What is still volatile is said again after a list. */
static void end_list(struct change *change)
{
	struct space *space = change->space;

	pass_over(change, UINT64_MAX);
	change->kind = TOUCH_VOLATILE;
	for_each_area(area, &space->unsteady, 0, UINT64_MAX)
		renew(change, area->public.start, area_end(area), false);
	space->unsteady.count = 0;
	space->saved = (struct blob){};
	space->list_end = 0;
	space->listed = true;
	/* The thread that lists them is about to be recorded. */
	space->stale = space->unseen > !!change->tracker->resident->unseen;
}

static void follow_region(struct change *change, const struct itrace_event *event,
			  struct itrace_mapping mapping)
{
	uint64_t bounds = mapping.start | mapping.length | PAGE_MAX;
	struct space *space = change->space;

	if (event->machine != EM_X86_64)
		space->page = MAX(PAGE, MIN(space->page ?: PAGE_MAX, bounds & -bounds));
	if (event->region.cause == ITRACE_REGION_MAPPED) {
		map_anew(change, mapping, 0);
		return;
	}
	change->kind = TOUCH_LISTED;
	change->tracker->changed = true;
	if (event->region.cause == ITRACE_REGION_FIRST)
		space->list_end = 1;
	pass_over(change, mapping.start);
	take_listed(change, &mapping);
	if (!space->list_end)
		return;
	space->list_end = MAX(space->list_end, mapping.start + mapping.length);
	if (mapping.flags & ITRACE_REGION_LAST)
		end_list(change);
}

/* Where there are no lists, as in a branch trace, the code that ran is all that is known. */
static void follow_map(const struct change *change, const struct itrace_map *map,
		       const struct itrace_object *object)
{
	struct area area = {
		{ map->start, MIN(map->length, ~map->start), map->file_offset, object,
		  ITRACE_REGION_READ | ITRACE_REGION_EXECUTE },
		AREA_GUESSED | AREA_OLD, ITRACE_NOWHERE,
	};

	if (change->space->listed || areas_hold(&change->space->areas, &area.public))
		return;
	begin(change, map->start, area_end(&area));
	change->space->code_changes++;
	check(change, areas_place(&change->space->areas, &area));
}

void follow_mapping_event(struct tracker *tracker, struct space *space,
			  const struct itrace_event *event, const struct itrace_object *object)
{
	struct change change = { tracker, space, ITRACE_FIND_MAPPING, -1 };
	struct itrace_mapping mapping;

	switch (event->type) {
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_SYSRET:
		follow_syscall(&change, event);
		break;
	case ITRACE_EVENT_REGION:
		mapping = event->region.mapping;
		mapping.object = object;
		follow_region(&change, event, mapping);
		break;
	case ITRACE_EVENT_MAP:
		follow_map(&change, event->map, object);
		break;
	default:
		break;
	}
}

void inherit_mappings(struct tracker *tracker, struct space *child, const struct space *parent)
{
	struct change change = { tracker, child, TOUCH_LISTED, -1 };

	child->page = parent->page;
	child->brk = parent->brk;
	child->listed = parent->listed;
	child->informed = parent->informed;
	child->stale = parent->stale;
	set_content(&change, 0, EVERYWHERE, CONTENT_INHERITED, parent->id);
	for_each_area(area, &parent->areas, 0, UINT64_MAX) {
		if (area->notes & (AREA_UNFORKED | AREA_WIPED))
			renew(&change, area->public.start, area_end(area),
			      !(area->notes & AREA_UNFORKED));
		if (!(area->notes & AREA_UNFORKED))
			check(&change, vector_append(&child->areas, area, 1, sizeof(*area)));
	}
	/* The threads that could write anywhere are not forked. */
	if (!is_wholly_unsteady(parent))
		check(&change, vector_append(&child->unsteady, parent->unsteady.items,
					     parent->unsteady.count, sizeof(struct area)));
}
