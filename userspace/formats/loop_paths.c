// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "formats/loop_paths.h"
#include "formats/sorting.h"

/* Paths can be as many as trips, so past this only the hottest quarter is kept. */
#define MEMORY_MAX	(32 << 20)
/* Bounds the search at each jump back, and so a path's length. */
#define STEPS_MAX	4096

/* In a frame's notes */
enum { FIRST_STEP, NEXT_IP };

struct step {
	const struct itrace_block *block;	/* the lasting one */
	uint64_t ip;		/* in this process */
	size_t length;		/* less than the block's once a loop is cut out of it */
	uint64_t jump;		/* the hash of the jump that it ends with, or 0 */
};

/* A thread's steps, with each frame's above its caller's */
struct trail {
	struct itrace_array steps;
	size_t count;
};

static size_t path_size(size_t length)
{
	return sizeof(struct loop_path) + length * sizeof(struct itrace_insn *);
}

static struct loop_path *get_path(struct itrace_table *table, const struct loop_path *key)
{
	return itrace_table_get(table, key, offsetof(struct loop_path, trips),
				path_size(key->length));
}

static int compare_paths(const void *left, const void *right)
{
	const struct loop_path *a = entry_at(left), *b = entry_at(right);

	return order(b->trips * b->length, a->trips * a->length) ?:
	       order(a->function->index, b->function->index) ?: order(a->jumps, b->jumps);
}

void loop_paths_sort(struct loop_paths *paths)
{
	sort_table(&paths->table, compare_paths);
}

static int thin(struct loop_paths *paths)
{
	struct itrace_table kept = {};

	loop_paths_sort(paths);
	paths->memory = 0;
	for (size_t i = 0; i < paths->table.count && paths->memory < MEMORY_MAX / 4; i++) {
		const struct loop_path *path = paths->table.entries[i];
		struct loop_path *copy = get_path(&kept, path);

		if (!copy) {
			itrace_table_clear(&kept);
			return -ENOMEM;
		}
		memcpy(copy, path, path_size(path->length));
		paths->memory += path_size(path->length);
	}
	itrace_table_clear(&paths->table);
	paths->table = kept;
	paths->thinned = true;
	return 0;
}

/* The path is @steps to @end, but for the first @skip instructions. */
static int count_path(struct loop_paths *paths, const struct itrace_function *function,
		      const struct step *steps, const struct step *end, size_t skip)
{
	struct loop_path key = { .function = function, .length = -skip }, *path;

	for (const struct step *step = steps; step < end; step++) {
		key.jumps += step->jump;
		key.length += step->length;
	}
	path = get_path(&paths->table, &key);
	if (!path)
		return -ENOMEM;
	if (path->trips++)
		return 0;
	for (size_t filled = 0; steps < end; steps++, skip = 0)
		for (size_t i = skip; i < steps->length; i++)
			path->insns[filled++] = steps->block->insns[i];
	paths->memory += path_size(key.length);
	return paths->memory > MEMORY_MAX ? thin(paths) : 0;
}

/* Which of a step's instructions is at @ip; its length if none is. */
static size_t position_in(const struct step *step, uint64_t ip)
{
	const struct itrace_insn *const *insns = step->block->insns;

	if (ip - step->ip > insns[step->length - 1]->ip - insns[0]->ip)
		return step->length;
	for (size_t i = 0; i < step->length; i++)
		if (insns[i]->ip - insns[0]->ip == ip - step->ip)
			return i;
	return step->length;
}

static int close_path(struct loop_paths *paths, struct trail *trail,
		      const struct itrace_frame *frame, uint64_t target)
{
	struct step *steps = trail->steps.items;

	for (size_t i = trail->count; i-- > frame->notes[FIRST_STEP];) {
		size_t position = position_in(&steps[i], target);
		int error;

		if (position == steps[i].length)
			continue;
		error = count_path(paths, frame->function, steps + i, steps + trail->count,
				   position);
		steps[i].length = position;
		steps[i].jump = 0;
		trail->count = i + (position > 0);
		return error;
	}
	return 0;
}

static uint64_t scramble(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15;
	return (number ^ number >> 32) * 0x9e3779b97f4a7c15;
}

static int add_block(struct loop_paths *paths, struct trail *trail, struct itrace_reader *reader,
		     const struct itrace_event *event)
{
	const struct itrace_block *block = event->block.code;
	const struct itrace_insn *last = block->insns[block->insn_count - 1];
	const struct itrace_frame *frame = itrace_stack(reader);
	enum itrace_insn_kind kind = itrace_taken_kind(last);
	bool calls = kind == ITRACE_INSN_CALL || kind == ITRACE_INSN_CALL_INDIRECT;
	uint64_t target = event->block.target, from;
	struct step *step;

	/* After a gap or an exception, the steps so far did not lead here. */
	if (block->insns[0]->ip != frame->notes[NEXT_IP] ||
	    trail->count - frame->notes[FIRST_STEP] >= STEPS_MAX)
		trail->count = frame->notes[FIRST_STEP];
	step = itrace_array_at(&trail->steps, trail->count, sizeof(*step));
	if (!step)
		return -ENOMEM;
	trail->count++;
	*step = (struct step){
		.block = itrace_block_at(reader, block->index),
		.ip = block->insns[0]->ip,
		.length = block->insn_count,
	};
	frame->notes[NEXT_IP] = last->ip + last->length;
	if (!event->block.taken || calls || kind == ITRACE_INSN_RETURN)
		return 0;

	from = itrace_locate(reader, last)->address ?: last->ip;
	step->jump = scramble(scramble(from) + target - last->ip);
	frame->notes[NEXT_IP] = target;
	return target <= last->ip ? close_path(paths, trail, frame, target) : 0;
}

int loop_paths_add(struct loop_paths *paths, struct itrace_reader *reader,
		   const struct itrace_event *event)
{
	struct trail *trail;

	if (!event->thread)
		return 0;
	trail = itrace_array_at(&paths->threads, event->thread->index, sizeof(*trail));
	if (!trail)
		return -ENOMEM;
	if (event->type == ITRACE_EVENT_BLOCK)
		return add_block(paths, trail, reader, event);
	if (event->type == ITRACE_EVENT_ENTER)
		event->frame->notes[FIRST_STEP] = trail->count;
	if (event->type == ITRACE_EVENT_LEAVE)
		trail->count = event->frame->notes[FIRST_STEP];
	return 0;
}

void loop_paths_release(struct loop_paths *paths)
{
	struct trail *trails = paths->threads.items;

	for (size_t i = 0; i < paths->threads.count; i++)
		free(trails[i].steps.items);
	free(trails);
	itrace_table_clear(&paths->table);
}
