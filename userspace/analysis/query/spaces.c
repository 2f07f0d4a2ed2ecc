// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/mman.h>

#include "analysis/query/spaces.h"

#define ERRNO_MAX	4095
/*
 * No event tells a stack's bounds. The first thread's has room all around it.
 * Another's has neighbours, but is known from its mmap if that is in the trace.
 */
#define LEADER_REACH	(64 * MIB)
#define THREAD_BELOW	MIB
#define THREAD_ABOVE	(64 * 1024)
#define KIND_FLAGS	(ITRACE_REGION_READ | ITRACE_REGION_WRITE | ITRACE_REGION_EXECUTE | \
			 ITRACE_REGION_SHARED)

static void unmap(struct space *space, uint64_t start, uint64_t length)
{
	struct region hole = { .start = start, .end = start + roundup(length, PAGE) };

	regions_place(&space->images, hole);
	regions_place(&space->mmaps, hole);
	regions_place(&space->listed, hole);
}

static void map(struct dweller *dweller, uint64_t start, uint64_t length, bool is_stack)
{
	regions_place(&dweller->space->mmaps, (struct region){
		.start = start,
		.end = start + roundup(length, PAGE),
		.origin = start,
		.number = ++dweller->mmap_count,
		.area = is_stack ? AREA_STACK : AREA_MMAP,
	});
}

static void follow_syscall(struct dweller *dweller, const struct itrace_event *event)
{
	bool compat = event->syscall.compat;
	const char *name = itrace_syscall_name(event->machine, compat, event->syscall.nr);
	uint64_t result = event->syscall.result & (compat ? UINT32_MAX : UINT64_MAX);
	const uint64_t *args = event->syscall.args;
	struct space *space = dweller->space;

	if (!name || (event->syscall.result < 0 && event->syscall.result >= -ERRNO_MAX))
		return;
	if (!strcmp(name, compat ? "mmap2" : "mmap")) {
		map(dweller, result, args[1], args[3] & MAP_STACK);
	} else if (!strcmp(name, "munmap")) {
		unmap(space, args[0], args[1]);
	} else if (!strcmp(name, "mremap")) {
		unmap(space, args[0], args[1]);
		map(dweller, result, args[2], false);
	} else if (!strcmp(name, "brk")) {
		space->heap_start = space->heap_start ?: result;
		space->heap_end = result;
	}
}

static void empty(struct space *space)
{
	regions_clear(&space->images);
	regions_clear(&space->mmaps);
	regions_clear(&space->listed);
	*space = (struct space){ .pid = space->pid, .threads = space->threads };
}

/* A process that is not known yet starts as a copy of @parent_pid's, if that is. */
static struct space *space_of(struct spaces *spaces, uint32_t pid, uint32_t parent_pid)
{
	struct space *space = entry_for(&spaces->by_pid, &pid, struct space);
	const struct space *parent;

	if (space->id)
		return space;
	space->id = ++spaces->last_id;
	parent = itrace_table_find(&spaces->by_pid, &parent_pid, sizeof(parent_pid));
	if (parent && parent != space) {
		space->stack = parent->stack;
		space->stack_top = parent->stack_top;
		space->heap_start = parent->heap_start;
		space->heap_end = parent->heap_end;
		regions_copy(&space->images, &parent->images);
		regions_copy(&space->mmaps, &parent->mmaps);
	}
	return space;
}

struct dweller *spaces_follow(struct spaces *spaces, const struct itrace_event *event)
{
	struct dweller *dweller = item_at(&spaces->threads, event->thread->index, struct dweller);

	if (!dweller->space) {
		uint32_t parent = event->type == ITRACE_EVENT_START ? event->start.parent_pid : 0;

		dweller->space = space_of(spaces, event->pid, parent);
		dweller->space->threads++;
		dweller->is_leader = event->pid == event->tid;
	}
	switch (event->type) {
	case ITRACE_EVENT_SYSRET:
		follow_syscall(dweller, event);
		break;
	case ITRACE_EVENT_FORK:
		/* The child's own first event may come before this one, or long after. */
		if (!itrace_table_find(&spaces->by_pid, &event->fork.child_pid, sizeof(uint32_t)))
			space_of(spaces, event->fork.child_pid, event->pid);
		break;
	case ITRACE_EVENT_EXEC:
		empty(dweller->space);
		dweller->space->id = ++spaces->last_id;
		dweller->space->seen_from_exec = true;
		*dweller = (struct dweller){ .space = dweller->space, .is_leader = true };
		break;
	case ITRACE_EVENT_WINDOW:
	case ITRACE_EVENT_SKIPPED:
	case ITRACE_EVENT_LOST:
		dweller->space->seen_from_exec = false;
		break;
	case ITRACE_EVENT_EXIT:
		if (!--dweller->space->threads)
			empty(dweller->space);
		*dweller = (struct dweller){};
		break;
	default:
		break;
	}
	return dweller;
}

static void place_image(struct space *space, const struct itrace_object *object,
			const struct itrace_image *image)
{
	regions_place(&space->images, (struct region){
		.start = image->start,
		.end = image->start + image->length,
		.origin = image->bias,
		.object = object,
		.area = AREA_OBJECT,
	});
}

static void learn_image(struct space *space, struct itrace_reader *reader,
			const struct itrace_insn *insn)
{
	const struct region *known = region_at(&space->images, insn->ip);
	struct itrace_image image;

	if (insn->map && !(known && known->object == insn->map->object) &&
	    itrace_image_of(reader, insn, &image))
		place_image(space, insn->map->object, &image);
}

void dweller_learn_region(struct dweller *dweller, struct itrace_reader *reader,
			  const struct itrace_event *event)
{
	const struct itrace_mapping *mapping = &event->region.mapping;
	uint64_t traits[] = { mapping->length, mapping->flags & KIND_FLAGS, !mapping->object };
	struct space *space = dweller->space;
	struct itrace_image image;

	if (mapping->flags & ITRACE_REGION_EXECUTE && mapping->object &&
	    mapping->object->path[0] == '/' && itrace_image_in(reader, mapping, &image))
		place_image(space, mapping->object, &image);
	if (event->region.cause == ITRACE_REGION_FIRST) {
		regions_clear(&space->listed);
		space->listed_count = 0;
		space->shape = 0;
	}
	if (event->region.cause == ITRACE_REGION_MAPPED)
		return;
	if (mapping->flags & ITRACE_REGION_GROWS) {
		space->stack_top = MAX(space->stack_top, mapping->start + mapping->length - 1);
		return;
	}
	space->shape = hash_bytes(space->shape, (struct bytes){ (uint8_t *)traits, sizeof(traits) });
	regions_place(&space->listed, (struct region){
		.start = mapping->start,
		.end = mapping->start + mapping->length,
		.origin = mapping->start,
		.number = ++space->listed_count,
		.area = AREA_LISTED,
	});
}

void dweller_set_stack(struct dweller *dweller, uint64_t stack)
{
	dweller->stack = stack;
	if (dweller->is_leader && !dweller->space->stack)
		dweller->space->stack = stack;
}

uint64_t stack_shown_by(const struct itrace_event *event)
{
	if (event->type != ITRACE_EVENT_BLOCK) {
		size_t count = event->insn.access_count;

		return count && shows_stack(event->insn.code) ?
		       event->insn.accesses[count - 1].address : 0;
	}
	for (size_t i = event->block.access_count ? event->block.code->insn_count : 0; i--;) {
		size_t end = event->block.access_ends[i];

		if (end && shows_stack(event->block.code->insns[i]))
			return event->block.accesses[end - 1].address;
	}
	return 0;
}

void dweller_learn(struct dweller *dweller, struct itrace_reader *reader,
		   const struct itrace_event *event)
{
	const struct itrace_insn *insn = event->insn.code;

	if (event->type == ITRACE_EVENT_BLOCK)
		insn = event->block.code->insns[event->block.code->insn_count - 1];
	if (insn->flags & ITRACE_BLOCK_KERNEL)
		return;
	if (insn->map != dweller->last_map)
		learn_image(dweller->space, reader, insn);
	dweller->last_map = insn->map;
	if (!dweller->stack)
		dweller_set_stack(dweller, stack_shown_by(event));
}

static bool is_near(uint64_t address, uint64_t stack, uint64_t below, uint64_t above)
{
	return stack && address - (stack - below) < below + above;
}

void dweller_learn_top(struct dweller *dweller, const struct itrace_event *event)
{
	struct space *space = dweller->space;

	for (size_t i = 0; space->seen_from_exec && i < event->block.access_count; i++) {
		uint64_t address = event->block.accesses[i].address;

		if (address > space->stack_top && is_near(address, space->stack, 0, LEADER_REACH))
			space->stack_top = address;
	}
}

struct spot dweller_find(const struct dweller *dweller, uint64_t address)
{
	const struct space *space = dweller->space;
	const struct region *region;

	if (is_kernel_address(address))
		return (struct spot){ .area = AREA_KERNEL, .offset = address };
	region = region_at(&space->images, address) ?: region_at(&space->mmaps, address);
	if (region)
		return (struct spot){ region->area, region->number, region->object,
				      address - region->origin };
	if (address >= space->heap_start && address < space->heap_end)
		return (struct spot){ .area = AREA_HEAP, .offset = address - space->heap_start };
	region = region_at(&space->listed, address);
	if (region && dweller->stack - region->start >= region->end - region->start)
		return (struct spot){ AREA_LISTED, region->number, NULL, address - region->origin };
	if (is_near(address, space->stack, LEADER_REACH, LEADER_REACH))
		return (struct spot){ .area = AREA_STACK, .offset = address };
	if (is_near(address, dweller->stack, THREAD_BELOW, THREAD_ABOVE))
		return (struct spot){ .area = AREA_STACK, .number = UNMAPPED_STACK, .offset = address };
	return (struct spot){ .offset = address };
}

void spaces_clear(struct spaces *spaces)
{
	for (size_t i = 0; i < spaces->by_pid.count; i++)
		empty(spaces->by_pid.entries[i]);
	itrace_table_clear(&spaces->by_pid);
	free(spaces->threads.items);
	*spaces = (struct spaces){};
}

const struct itrace_symbol *spot_variable(struct itrace_reader *reader, const struct spot *spot)
{
	if (spot->area != AREA_OBJECT && spot->area != AREA_KERNEL)
		return NULL;
	return itrace_find_variable(reader, spot->object, spot->offset);
}

const char *spot_area_name(const struct spot *spot)
{
	static const char *const names[] = {
		[AREA_UNKNOWN] = "[unknown]",
		[AREA_HEAP] = "[heap]",
		[AREA_MMAP] = "[mmap]",
		[AREA_STACK] = "[stack]",
		[AREA_KERNEL] = "[kernel]",
		[AREA_LISTED] = "[mapping]",
	};

	return spot->object ? spot->object->path : names[spot->area];
}

char *spot_text(struct itrace_reader *reader, const struct spot *spot)
{
	const struct itrace_symbol *variable = spot_variable(reader, spot);

	if (variable)
		return text_of("%s+0x%" PRIx64, itrace_demangle(reader, variable->name),
			       spot->offset - variable->address);
	if (spot->area == AREA_MMAP || spot->area == AREA_LISTED)
		return text_of("[%s %u]+0x%" PRIx64, spot->area == AREA_MMAP ? "mmap" : "mapping",
			       spot->number, spot->offset);
	if (spot->area == AREA_OBJECT || spot->area == AREA_HEAP)
		return text_of("%s+0x%" PRIx64, basename(spot_area_name(spot)), spot->offset);
	return text_of("%s", spot_area_name(spot));
}
