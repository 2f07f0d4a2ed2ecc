// SPDX-License-Identifier: LGPL-2.1
/* Frames, their ENTER and LEAVE events, and paths. */
#include "lib/stack/stack.h"

struct path_key {
	const struct itrace_path *caller;
	const struct itrace_function *function;
	uint64_t site_ip;
};

struct path {
	struct path_key key;
	struct itrace_path public;
};

struct stack *stacks_switch(struct stacks *stacks, const struct itrace_thread *thread)
{
	struct stack **stack = itrace_array_at(&stacks->by_thread, thread->index, sizeof(void *));

	if (stack && !*stack)
		*stack = calloc(1, sizeof(**stack));
	if (!stack || !*stack)
		return NULL;
	(*stack)->thread = thread;
	stacks->current = *stack;
	return *stack;
}

struct frame *stack_push(struct stacks *stacks, struct stack *stack,
			 const struct function *function, const struct itrace_frame *start)
{
	struct frame *frame = stacks->spare ?: calloc(1, sizeof(*frame));
	struct frame *caller = stack->top;

	if (!frame)
		return NULL;
	stacks->spare = frame->callee;
	*frame = (struct frame){
		.public = {
			.size = sizeof(frame->public),
			.caller = caller ? &caller->public : NULL,
			.function = &function->public,
			.kind = start->kind,
			.depth = stack_frames(stack),
			.resumed = start->resumed,
			.site = caller ? start->site : NULL,
			.site_ip = caller ? start->site_ip : 0,
			.notes = frame->notes,
		},
		.caller = caller,
		.function = function,
	};
	if (caller)
		caller->callee = frame;
	else
		stack->bottom = frame;
	stack->top = frame;
	return frame;
}

static void recycle(struct stacks *stacks, struct frame *frame)
{
	frame->callee = stacks->spare;
	stacks->spare = frame;
}

void stack_cut(struct stacks *stacks, struct stack *stack, uint32_t frames)
{
	while (stack_frames(stack) > frames) {
		struct frame *frame = stack->top;

		stack->top = frame->caller;
		if (frame != stack->entered) {
			recycle(stacks, frame);
			continue;
		}
		stack->entered = frame->caller;
		frame->callee = NULL;
		if (stacks->leaving)
			stacks->last_leaving->callee = frame;
		else
			stacks->leaving = frame;
		stacks->last_leaving = frame;
	}
}

void stack_reset(struct stacks *stacks, struct stack *stack)
{
	stack_cut(stacks, stack, 0);
	free(stack->signals.items);
	*stack = (struct stack){ .thread = stack->thread };
}

void stack_free(struct stacks *stacks, struct stack *stack)
{
	if (stack)
		stack_reset(stacks, stack);
	free(stack);
}

int stacks_emit(struct stacks *stacks, struct itrace_event *event)
{
	struct stack *stack = stacks->current;
	struct frame *frame = stacks->leaving;

	if (frame) {
		event->type = ITRACE_EVENT_LEAVE;
		stacks->leaving = frame->callee;
		/* Nothing is pushed before the next event. */
		recycle(stacks, frame);
	} else {
		event->type = ITRACE_EVENT_ENTER;
		frame = stack->entered ? stack->entered->callee : stack->bottom;
		stack->entered = frame;
	}
	event->frame = &frame->public;
	event->thread = stack->thread;
	event->pid = stack->thread->pid;
	event->tid = stack->thread->tid;
	return 1;
}

bool stacks_end_one(struct stacks *stacks)
{
	struct stack **all = stacks->by_thread.items;

	if (stacks->ended == stacks->by_thread.count)
		return false;
	stacks->current = all[stacks->ended++];
	if (stacks->current)
		stack_reset(stacks, stacks->current);
	return true;
}

static void free_frames(struct frame *frame)
{
	while (frame) {
		struct frame *next = frame->callee;

		free(frame);
		frame = next;
	}
}

void stacks_destroy(struct stacks *stacks)
{
	struct stack **all = stacks->by_thread.items;

	for (size_t i = 0; i < stacks->by_thread.count; i++)
		stack_free(stacks, all[i]);
	for (size_t i = 0; i < HEIRS_MAX; i++)
		stack_free(stacks, stacks->heirs[i].stack);
	free(all);
	free_frames(stacks->leaving);
	free_frames(stacks->spare);
	itrace_table_clear(&stacks->paths);
}

static const struct itrace_path *add_path(struct itrace_table *paths, const struct path_key *key)
{
	struct path *path = itrace_table_get(paths, key, sizeof(*key), sizeof(*path));

	if (path && !path->public.size)
		path->public = (struct itrace_path){
			.size = sizeof(path->public),
			.index = paths->count - 1,
			.caller = key->caller,
			.function = key->function,
			.depth = key->caller ? key->caller->depth + 1 : 0,
			.site_ip = key->site_ip,
		};
	return path ? &path->public : NULL;
}

static const struct itrace_path *get_path(struct stacks *stacks, struct path_key key)
{
	const struct function *others;

	if (stacks->paths.count < ITRACE_PATHS_MAX ||
	    itrace_table_find(&stacks->paths, &key, sizeof(key)))
		return add_path(&stacks->paths, &key);

	if (stacks->paths.count == ITRACE_PATHS_MAX)
		log_warning(&stacks->catalog->decoder->log,
			    "there are over %d different call stacks; the rest are put under %s",
			    ITRACE_PATHS_MAX, OTHER_STACKS);
	others = catalog_other_stacks(stacks->catalog);
	if (!others)
		return NULL;
	key.caller = add_path(&stacks->paths, &(struct path_key){ .function = &others->public });
	key.site_ip = 0;
	return key.caller ? add_path(&stacks->paths, &key) : NULL;
}

const struct itrace_path *stacks_path_of(struct stacks *stacks,
					 const struct itrace_frame *public, bool sites)
{
	struct frame *frame = (struct frame *)public;
	struct path_key key = { NULL, public->function, sites ? public->site_ip : 0 };

	if (frame->paths[sites])
		return frame->paths[sites];
	if (public->caller) {
		key.caller = stacks_path_of(stacks, public->caller, sites);
		if (!key.caller)
			return NULL;
	}
	frame->paths[sites] = get_path(stacks, key);
	return frame->paths[sites];
}

const struct itrace_path *stacks_path_at(const struct stacks *stacks, size_t index)
{
	const struct itrace_table *paths = &stacks->paths;

	return index < paths->count ? &((struct path *)paths->entries[index])->public : NULL;
}
