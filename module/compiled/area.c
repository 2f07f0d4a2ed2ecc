// SPDX-License-Identifier: GPL-2.0
/* Keeps an area's blocks, and the links between their copies. Freestanding. */

#include <linux/string.h>

#include "compiled/compiler.h"

/* A little over the averages of step mode with values. Whichever runs out first fills the area. */
#define CODE_PER_BLOCK		192
#define ARENA_PER_BLOCK		384
#define LINE			64
#define CODE_FIXED		(64 * 1024)

/* The program chooses its addresses. An exit that is not reached is linked when it traps. */
#define WAITING_DEPTH		64
#define BUCKET_DEPTH		16
/* Blocks that are looked at in one go, with interrupts off. */
#define SWEEP			2048

size_t itrace_area_code_size(unsigned int capacity)
{
	return CODE_FIXED + (size_t)capacity * CODE_PER_BLOCK;
}

size_t itrace_area_private_size(unsigned int capacity)
{
	return sizeof(struct itrace_area) + itrace_compiler_size + LINE +
	       (size_t)capacity * (3 * sizeof(void *) + ARENA_PER_BLOCK);
}

struct itrace_area *itrace_area_init(void *memory, unsigned int capacity, u64 address, void *data,
				     void *code)
{
	struct itrace_area *area = memory;

	memset(area, 0, sizeof(*area));
	area->address = address;
	area->data = data;
	area->code = code;
	area->code_size = itrace_area_code_size(capacity);
	area->capacity = capacity;
	area->shift = __builtin_clzll(capacity - 1);
	area->blocks = (void *)(area + 1);
	area->buckets = area->blocks + capacity;
	area->waiting = (void *)(area->buckets + capacity);
	area->arena = (void *)(((unsigned long)(area->waiting + capacity) + LINE - 1) & -LINE);
	area->arena_size = (size_t)capacity * ARENA_PER_BLOCK;
	area->compiler = (void *)(area->arena + area->arena_size);
	itrace_area_empty(area, 0);
	return area;
}

void itrace_area_empty(struct itrace_area *area, unsigned int options)
{
	memset(area->buckets, 0, area->capacity * sizeof(*area->buckets));
	memset(area->waiting, 0, area->capacity * sizeof(*area->waiting));
	area->options = options;
	area->count = 0;
	area->unswept = 0;
	area->arena_used = 0;
	area->full = false;
	area->uses_x87 = false;
	itrace_compiler_begin(area);
}

static size_t bucket_of(const struct itrace_area *area, u64 ip)
{
	return ip * 0x9e3779b97f4a7c15ULL >> area->shift;
}

/* Where its bucket points to the block, or NULL. */
static struct itrace_block **search(const struct itrace_area *area, u64 ip)
{
	struct itrace_block **at = &area->buckets[bucket_of(area, ip)];
	unsigned int depth;

	for (depth = 0; *at && depth < BUCKET_DEPTH; depth++, at = &(*at)->older)
		if ((*at)->ip == ip && (*at)->head)
			return at;
	return NULL;
}

struct itrace_block *itrace_area_find(const struct itrace_area *area, u64 ip)
{
	struct itrace_block **at = search(area, ip);

	return at ? *at : NULL;
}

struct itrace_block *itrace_area_block_at(const struct itrace_area *area, u32 offset)
{
	unsigned int low = 0, high = area->count;

	if (offset >= area->code_used)
		return NULL;
	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (itrace_copy_of(area->blocks[middle])->start <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? area->blocks[low - 1] : NULL;
}

static void link_exit(struct itrace_area *area, struct itrace_exit *exit,
		      const struct itrace_block *block)
{
	if (exit->at)
		itrace_compiler_link(area, exit, itrace_copy_of(block)->entry);
	exit->at = 0;
}

static void link_or_wait(struct itrace_area *area, struct itrace_exit *exit)
{
	struct itrace_exit **bucket = &area->waiting[bucket_of(area, exit->target)];
	struct itrace_block *block;

	if (!exit->at)
		return;
	block = itrace_area_find(area, exit->target);
	if (block) {
		link_exit(area, exit, block);
	} else {
		exit->next = *bucket;
		*bucket = exit;
	}
}

static void link_waiting(struct itrace_area *area, const struct itrace_block *block)
{
	struct itrace_exit **at = &area->waiting[bucket_of(area, block->ip)];
	unsigned int depth;

	for (depth = 0; *at && depth < WAITING_DEPTH; depth++) {
		if ((*at)->target == block->ip) {
			link_exit(area, *at, block);
			*at = (*at)->next;
		} else {
			at = &(*at)->next;
		}
	}
}

struct itrace_block *itrace_area_add(struct itrace_area *area, u64 ip, unsigned int size,
				     unsigned int seen, unsigned int options)
{
	struct itrace_block *block = (void *)(area->arena + area->arena_used), **bucket;
	struct itrace_copy *copy = (void *)area->draft.ops;
	unsigned int variant;
	size_t used;

	area->full |= area->count == area->capacity ||
		      area->arena_size - area->arena_used < ITRACE_BLOCK_LARGEST;
	if (area->full)
		return NULL;

	*copy = (struct itrace_copy) { .options = area->options | options };
	variant = itrace_compiler_plan(area, ip, size, seen, copy->options);
	if (!area->draft.nr_insns)
		return NULL;
	area->draft.ops_size = sizeof(*copy);
	used = itrace_block_build(block, &area->draft, ip, 0, variant);
	block->head = area->count << ITRACE_HEAD_SHIFT;
	area->full = !itrace_compiler_emit(area, block);
	if (area->full)
		return NULL;

	area->arena_used += (used + LINE - 1) & -LINE;
	area->blocks[area->count++] = block;
	bucket = &area->buckets[bucket_of(area, ip)];
	block->older = *bucket;
	*bucket = block;

	copy = itrace_copy_of(block);
	link_waiting(area, block);
	link_or_wait(area, &copy->exits[0]);
	link_or_wait(area, &copy->exits[1]);
	return block;
}

void itrace_area_add_gate(struct itrace_area *area, struct itrace_block *block)
{
	struct itrace_copy *copy = itrace_copy_of(block);

	if (copy->has_gate)
		return;
	copy->has_gate = itrace_compiler_gate(area, block);
	area->full |= !copy->has_gate;
}

/* What is linked to the copy stays so, and finds an exit in place of its entry. */
static void retire(struct itrace_area *area, struct itrace_block *block)
{
	struct itrace_block **at = search(area, block->ip);
	struct itrace_copy *copy = itrace_copy_of(block);

	if (!block->head)
		return;
	if (at && *at == block)
		*at = block->older;
	block->head = 0;
	copy->source = NULL;
	copy->forward.target = block->ip;
	copy->forward.at = itrace_compiler_divert_entry(area, copy);
	link_or_wait(area, &copy->forward);
}

void itrace_area_retire(struct itrace_area *area, u64 first, u64 last)
{
	bool pending = area->unswept;

	area->retired_first = pending && area->retired_first < first ? area->retired_first : first;
	area->retired_last = pending && area->retired_last > last ? area->retired_last : last;
	area->unswept = area->count;
}

bool itrace_area_tidy(struct itrace_area *area)
{
	unsigned int left;

	for (left = SWEEP; left && area->unswept; left--) {
		struct itrace_block *block = area->blocks[--area->unswept];

		if (block->ip <= area->retired_last &&
		    block->ip + block->code_size > area->retired_first)
			retire(area, block);
	}
	return !area->unswept;
}

void itrace_area_mend(struct itrace_area *area, const struct itrace_stop *stop)
{
	struct itrace_block *target;
	struct itrace_copy *copy;

	if (stop->stale) {
		retire(area, stop->block);
		return;
	}
	target = itrace_area_find(area, stop->ip);
	if (target && stop->sought)
		itrace_area_add_gate(area, target);
	if (!target || !stop->block)
		return;

	copy = itrace_copy_of(stop->block);
	if (copy->exits[0].target == stop->ip)
		link_exit(area, &copy->exits[0], target);
	if (copy->exits[1].target == stop->ip)
		link_exit(area, &copy->exits[1], target);
	if (copy->forward.target == stop->ip)
		link_exit(area, &copy->forward, target);
}
