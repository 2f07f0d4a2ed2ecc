// SPDX-License-Identifier: LGPL-2.1
#include "lib/stack/stack.h"

/* A ticket is kept as a slot with no ip. */
struct waiting_key {
	uint64_t pid;
	uint64_t slot;
	uint64_t ip;
};

LIST_HEAD(wait_list, wait);

/* The frames that wait for the same thing */
struct waiting {
	struct bytes key;
	struct wait_list waits;		/* newest first */
	uint64_t count;
	uint64_t callers_sum;
};

struct wait {
	LIST_ENTRY(wait) link;
	struct waiting *waiting;	/* NULL if it is not in use */
	struct parked *stack;
	uint32_t level;
	uint64_t callers;	/* a hash of the frame's function and of all its callers */
};

struct parked_frame {
	const struct function *function;
	const struct itrace_insn *site;
	uint64_t site_ip;
	enum itrace_frame_kind kind;
	struct frame_state state;
	struct wait for_return;
	struct wait for_long_jump;
};

struct parked {
	TAILQ_ENTRY(parked) link;
	uint32_t pid;
	uint32_t count;
	uint64_t ticket;
	struct wait for_ticket;
	struct vector signals;
	struct parked_frame frames[];
};

static int start_waiting(struct parking *parking, struct wait *wait, const struct wait *who,
			 uint64_t slot, uint64_t ip)
{
	struct waiting_key key = { who->stack->pid, slot, ip };

	*wait = *who;
	wait->waiting = table_get(&parking->waiting, &key, sizeof(key), sizeof(struct waiting));
	if (!wait->waiting)
		return out_of_memory();
	LIST_INSERT_HEAD(&wait->waiting->waits, wait, link);
	wait->waiting->count++;
	wait->waiting->callers_sum += wait->callers;
	return 0;
}

static void stop_waiting(struct parking *parking, struct wait *wait)
{
	if (!wait->waiting)
		return;
	LIST_REMOVE(wait, link);
	wait->waiting->callers_sum -= wait->callers;
	if (!--wait->waiting->count)
		table_remove(&parking->waiting, wait->waiting);
}

static void discard(struct parking *parking, struct parked *parked)
{
	for (uint32_t i = 0; i < parked->count; i++) {
		stop_waiting(parking, &parked->frames[i].for_return);
		stop_waiting(parking, &parked->frames[i].for_long_jump);
	}
	stop_waiting(parking, &parked->for_ticket);
	TAILQ_REMOVE(&parking->all, parked, link);
	parking->frames -= parked->count;
	free(parked->signals.items);
	free(parked);
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static int save_frames(struct parking *parking, struct parked *parked, const struct frame *frame)
{
	struct wait who = { .stack = parked };
	int err = 0;

	for (; !err && who.level < parked->count; who.level++, frame = frame->callee) {
		struct parked_frame *saved = &parked->frames[who.level];
		const struct frame_state *state = &frame->state;

		*saved = (struct parked_frame){
			.function = frame->function,
			.site = frame->public.site,
			.site_ip = frame->public.site_ip,
			.kind = frame->public.kind,
			.state = *state,
		};
		who.callers = mix(mix(who.callers, saved->site_ip), frame->function->public.index + 1);
		if (state->awaited)
			err = start_waiting(parking, &saved->for_return, &who, state->slot,
					    state->awaited);
		if (state->landing && !err)
			err = start_waiting(parking, &saved->for_long_jump, &who, 0, state->landing);
	}
	if (parked->ticket && !err)
		err = start_waiting(parking, &parked->for_ticket, &who, parked->ticket, 0);
	return err;
}

int stack_park(struct stacks *stacks, struct stack *stack)
{
	struct parking *parking = &stacks->parking;
	uint32_t count = stack_frames(stack);
	struct parked *parked = calloc(1, sizeof(*parked) + count * sizeof(*parked->frames));
	int err;

	if (!parked)
		return out_of_memory();
	while (parking->frames + count > PARKED_FRAMES_MAX)
		discard(parking, TAILQ_FIRST(&parking->all));
	if (TAILQ_EMPTY(&parking->all))
		TAILQ_INIT(&parking->all);
	TAILQ_INSERT_TAIL(&parking->all, parked, link);
	parking->frames += count;

	parked->pid = stack->thread->pid;
	parked->count = count;
	parked->ticket = stack->ticket;
	parked->signals = stack->signals;
	stack->signals = (struct vector){};
	err = save_frames(parking, parked, stack->bottom);
	stack_cut(stacks, stack, 0);
	return err;
}

static int push_frames(struct stacks *stacks, struct stack *stack, const struct parked *parked,
		       uint32_t count, bool moved)
{
	for (uint32_t i = 0; i < count; i++) {
		const struct parked_frame *saved = &parked->frames[i];
		struct frame *frame = stack_push(stacks, stack, saved->function, &(struct origin){
			.kind = saved->kind,
			.resumed = true,
			.site = saved->site,
			.site_ip = saved->site_ip,
		});

		if (!frame)
			return out_of_memory();
		frame->state = saved->state;
		if (moved)
			frame->state.slot = 0;
	}
	return 0;
}

const struct parked *parked_next(const struct parking *parking, const struct parked *parked)
{
	return parked ? TAILQ_NEXT(parked, link) : TAILQ_FIRST(&parking->all);
}

int parked_copy(struct stacks *stacks, struct stack *stack, const struct parked *parked,
		uint32_t *pid)
{
	*pid = parked->pid;
	stack->ticket = parked->ticket;
	return push_frames(stacks, stack, parked, parked->count, false) ?:
	       vector_append(&stack->signals, parked->signals.items, parked->signals.count,
			     sizeof(struct interruption));
}

int stack_resume(struct stacks *stacks, struct stack *stack, struct resumption from)
{
	struct parked *parked = from.stack;
	/* The frame above the one that goes on tells where that one was. */
	int err = push_frames(stacks, stack, parked, MIN(from.level + 2, parked->count), from.moved);

	if (err)
		return err;
	free(stack->signals.items);
	stack->signals = parked->signals;
	parked->signals = (struct vector){};
	stack->ticket = parked->ticket;
	discard(&stacks->parking, parked);
	return 0;
}

static const struct waiting *find_waiting(const struct parking *parking, uint32_t pid,
					  uint64_t slot, uint64_t ip)
{
	struct waiting_key key = { pid, slot, ip };

	return parking->frames ? table_find(&parking->waiting, &key, sizeof(key)) : NULL;
}

bool parked_waits(const struct parking *parking, uint32_t pid, uint64_t slot, uint64_t ip)
{
	return ip && find_waiting(parking, pid, slot, ip);
}

struct resumption parked_find(const struct parking *parking, uint32_t pid, uint64_t slot,
			      uint64_t ip)
{
	const struct waiting *waiting = ip ? find_waiting(parking, pid, slot, ip) : NULL;
	const struct wait *wait = waiting ? LIST_FIRST(&waiting->waits) : NULL;

	if (!wait || waiting->callers_sum != waiting->count * wait->callers)
		return (struct resumption){};
	return (struct resumption){ .stack = wait->stack, .level = wait->level };
}

struct resumption parked_find_ticket(const struct parking *parking, uint32_t pid, uint64_t ticket,
				     uint64_t ip, const struct function *function)
{
	const struct waiting *waiting = find_waiting(parking, pid, ticket, 0);
	struct parked *parked = waiting ? LIST_FIRST(&waiting->waits)->stack : NULL;

	for (uint32_t i = parked && ip ? parked->count : 0; i--;) {
		if (parked->frames[i].state.awaited == ip || parked->frames[i].state.landing == ip)
			return (struct resumption){ .stack = parked, .level = i };
	}
	for (uint32_t i = parked ? parked->count : 0; i--;) {
		if (parked->frames[i].function == function)
			return (struct resumption){ .stack = parked, .level = i };
	}
	return (struct resumption){};
}

uint64_t resumption_slot(struct resumption resumption)
{
	return resumption.stack->frames[resumption.level].state.slot;
}

void parking_forget(struct parking *parking, uint32_t pid)
{
	for (struct parked *parked = TAILQ_FIRST(&parking->all), *next; parked; parked = next) {
		next = TAILQ_NEXT(parked, link);
		if (parked->pid == pid)
			discard(parking, parked);
	}
}

void parking_destroy(struct parking *parking)
{
	while (!TAILQ_EMPTY(&parking->all))
		discard(parking, TAILQ_FIRST(&parking->all));
	table_clear(&parking->waiting, free);
}
