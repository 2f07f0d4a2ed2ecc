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

/* Only the part that inlined frames have too is set. */
static struct frame *add_frame(struct stacks *stacks, struct frame *outer,
			       const struct itrace_function *function, const struct origin *origin)
{
	struct frame *frame = stacks->spare ?: calloc(1, sizeof(*frame));

	if (!frame)
		return NULL;
	stacks->spare = frame->inner;
	frame->public = (struct itrace_frame){
		.size = sizeof(frame->public),
		.caller = outer ? &outer->public : NULL,
		.function = function,
		.kind = origin->kind,
		.depth = outer ? outer->public.depth + 1 : 0,
		.resumed = origin->resumed,
		.site = outer ? origin->site : NULL,
		.site_ip = outer ? origin->site_ip : 0,
		.notes = frame->notes,
	};
	memset(frame->paths, 0, sizeof(frame->paths));
	memset(frame->notes, 0, sizeof(frame->notes));
	if (outer)
		outer->inner = frame;
	return frame;
}

static void recycle(struct stacks *stacks, struct frame *frame)
{
	frame->inner = stacks->spare;
	stacks->spare = frame;
}

/* Takes off the innermost frame, and returns the next. */
static struct frame *remove_frame(struct stacks *stacks, struct stack *stack, struct frame *frame)
{
	struct frame *outer = (struct frame *)frame->public.caller;

	if (frame != stack->entered) {
		recycle(stacks, frame);
		return outer;
	}
	stack->entered = outer;
	frame->inner = NULL;
	if (stacks->leaving)
		stacks->last_leaving->inner = frame;
	else
		stacks->leaving = frame;
	stacks->last_leaving = frame;
	return outer;
}

int stack_set_inlined(struct stacks *stacks, struct stack *stack,
		      const struct itrace_inlined *inlined, uint64_t address)
{
	struct origin origin = { .kind = ITRACE_FRAME_INLINED };
	struct frame *host = stack->top, *frame;
	int err;

	while (host->tip != host && (!inlined || host->tip->public.inlined->depth > inlined->depth))
		host->tip = remove_frame(stacks, stack, host->tip);
	if (host->tip->public.inlined == inlined)
		return 0;
	err = stack_set_inlined(stacks, stack, inlined->caller, address);
	if (err || host->tip->public.depth + 1 >= ITRACE_STACK_MAX)
		return err;
	origin.resumed = address != inlined->entry;
	frame = add_frame(stacks, host->tip, inlined->function, &origin);
	if (!frame)
		return out_of_memory();
	frame->public.inlined = inlined;
	host->tip = frame;
	return 0;
}

struct frame *stack_push(struct stacks *stacks, struct stack *stack,
			 const struct function *function, const struct origin *origin)
{
	const struct itrace_inlined *inlined = NULL;
	struct frame *caller = stack->top, *frame;

	/* A cold part has the inlined frames of its own addresses, those that led to it too. */
	if (origin->site && !(origin->kind == ITRACE_FRAME_TAIL && function->public.cold))
		inlined = catalog_inlined_of(stacks->catalog, origin->site);
	if (caller && caller->tip->public.inlined != inlined &&
	    stack_set_inlined(stacks, stack, inlined, 0))
		return NULL;
	frame = add_frame(stacks, caller ? caller->tip : NULL, &function->public, origin);
	if (!frame)
		return NULL;
	frame->caller = caller;
	frame->tip = frame;
	frame->level = stack_frames(stack);
	frame->function = function;
	frame->state = (struct frame_state){};
	if (caller)
		caller->callee = frame;
	else
		stack->bottom = frame;
	stack->top = frame;
	return frame;
}

void stack_cut(struct stacks *stacks, struct stack *stack, uint32_t frames)
{
	while (stack_frames(stack) > frames) {
		struct frame *host = stack->top;

		while (host->tip != host)
			host->tip = remove_frame(stacks, stack, host->tip);
		stack->top = host->caller;
		remove_frame(stacks, stack, host);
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
		stacks->leaving = frame->inner;
		/* Nothing is pushed before the next event. */
		recycle(stacks, frame);
	} else {
		event->type = ITRACE_EVENT_ENTER;
		frame = stack->entered ? stack->entered->inner : stack->bottom;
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
		struct frame *next = frame->inner;

		free(frame);
		frame = next;
	}
}

void stacks_unannounce(struct stacks *stacks)
{
	struct stack **all = stacks->by_thread.items;

	free_frames(stacks->leaving);
	stacks->leaving = NULL;
	for (size_t i = 0; i < stacks->by_thread.count; i++) {
		if (!all[i])
			continue;
		for (struct frame *frame = all[i]->entered; frame;
		     frame = (struct frame *)frame->public.caller)
			memset(frame->notes, 0, sizeof(frame->notes));
		all[i]->entered = NULL;
		all[i]->announcing = false;
	}
}

void stacks_forget(struct stacks *stacks)
{
	struct stack **all = stacks->by_thread.items;

	stacks_unannounce(stacks);
	for (size_t i = 0; i < stacks->by_thread.count; i++)
		stack_free(stacks, all[i]);
	for (size_t i = 0; i < HEIRS_MAX; i++)
		stack_free(stacks, stacks->heirs[i].stack);
	free(all);
	free_frames(stacks->spare);
	parking_destroy(&stacks->parking);
	stacks_destroy_maps(stacks);
	*stacks = (struct stacks){
		.catalog = stacks->catalog, .unwinder = stacks->unwinder, .paths = stacks->paths,
	};
}

void stacks_destroy(struct stacks *stacks)
{
	stacks_forget(stacks);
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
