// SPDX-License-Identifier: LGPL-2.1
/*
 * Switches between the stacks of coroutines, fibers and goroutines. A stack is known again by
 * the address of the return address that it waits for, or by its ticket: the place from which its
 * stack pointer is loaded, which stays the same when the stack is moved.
 */
#include "lib/stack/arrival.h"

/* A return from further than this from where its call left the address is on another stack. */
#define SAME_STACK_MAX	1024

static struct resumption find_parked(const struct arrival *at, uint64_t slot)
{
	return parked_find(&at->stacks->parking, at->stack->thread->pid, slot, at->ip);
}

static bool is_awaited(const struct arrival *at, uint64_t slot)
{
	return parked_waits(&at->stacks->parking, at->stack->thread->pid, slot, at->ip);
}

static struct resumption find_by_ticket(const struct arrival *at)
{
	return parked_find_ticket(&at->stacks->parking, at->stack->thread->pid,
				  at->stack->switching.ticket, at->ip, at->block->owner);
}

static bool was_loaded(const struct switching *switching, uint64_t slot)
{
	for (unsigned int i = 0; i < MIN(switching->load_count, SWITCH_LOADS); i++) {
		if (switching->loads[i] == slot)
			return true;
	}
	return false;
}

/* Whether a parked stack could be the one that goes on */
static bool has_candidate(const struct arrival *at)
{
	const struct switching *switching = &at->stack->switching;

	if (at->block->is_entry)
		return false;
	for (unsigned int i = 0; i < MIN(switching->load_count, SWITCH_LOADS); i++) {
		if (is_awaited(at, switching->loads[i]))
			return true;
	}
	return is_awaited(at, 0) || find_by_ticket(at).stack;
}

static struct resumption choose_candidate(const struct arrival *at)
{
	const struct switching *switching = &at->stack->switching;
	struct resumption ticketed = find_by_ticket(at), found;

	if (ticketed.stack && was_loaded(switching, resumption_slot(ticketed)))
		return ticketed;
	for (unsigned int i = 0; i < MIN(switching->load_count, SWITCH_LOADS); i++) {
		found = find_parked(at, switching->loads[i]);
		if (found.stack)
			return found;
	}
	ticketed.moved = true;
	return ticketed.stack ? ticketed : find_parked(at, 0);
}

/* The thread's own frame that goes on, if this is a plain return, a long jump or a throw */
static struct frame *find_own(const struct arrival *at)
{
	struct frame *frame = find_caller(at, at->ip, 0);

	if (frame && (!frame->state.slot || was_loaded(&at->stack->switching, frame->state.slot)))
		return has_candidate(at) ? NULL : frame;
	if (frame || at->block->is_entry || !(at->location->symbol || is_unwinding(at)))
		return NULL;
	frame = find_landing(at);
	return frame && (frame->state.landing == at->ip || !has_candidate(at)) ? frame : NULL;
}

/* An unwinder puts the landing pad's address in place of the catching frame's return address. */
static struct frame *find_catcher(const struct arrival *at)
{
	const struct switching *switching = &at->stack->switching;
	uint64_t slot = switching->loads[(switching->load_count - 1) % SWITCH_LOADS];

	if (!switching->load_count || at->last->kind != TRANSFER_JUMP_INDIRECT || at->block->is_entry)
		return NULL;
	for_each_frame(frame, at) {
		if (frame->state.awaited && frame->state.slot == slot)
			return has_candidate(at) ? NULL : frame;
	}
	return NULL;
}

static bool will_go_on(const struct stack *stack)
{
	const struct frame *caller = stack->top->caller;

	/* The whole of such a stack is parked still, among those that it could be. */
	if (stack->unsettled && !stack->ticket)
		return false;
	return stack->bottom->function->role != ROLE_SCHEDULER &&
	       !(caller && caller->function->role == ROLE_FINISHER);
}

static int leave_stack(struct arrival *at, bool keep)
{
	struct stack *stack = at->stack;
	int err = keep ? stack_park(at->stacks, stack) : 0;

	stack_cut(at->stacks, stack, 0);
	stack->signals.count = 0;
	stack->ticket = 0;
	stack->unsettled = false;
	return err;
}

static int resume(struct arrival *at, struct resumption from)
{
	struct frame *frame;
	int err = stack_resume(at->stacks, at->stack, from);

	if (err)
		return err;
	frame = at->stack->top;
	return return_to(at, frame->level == from.level ? frame : frame->caller);
}

/* Without names, longjmp and a throw cannot be told from the start of a coroutine. */
static bool may_be_unwinding(const struct arrival *at)
{
	return at->stack->switching.kind == SP_FROM_REGISTER && at->last->kind != TRANSFER_RETURN &&
	       !at->stack->top->function->key.symbol && !at->location->symbol && !has_candidate(at);
}

int follow_switch(struct arrival *at)
{
	struct frame *catcher = find_catcher(at), *own = catcher ?: find_own(at);
	struct stack *stack = at->stack;
	struct resumption next = {};
	int err;

	if (catcher || (own && own->state.awaited == at->ip))
		return return_to(at, own) ?: 1;
	if (own) {
		unwind_to(at, own);
		return 1;
	}
	if (may_be_unwinding(at))
		return 0;

	/* It may well be the same stack that goes on. */
	err = leave_stack(at, will_go_on(stack));
	if (err)
		return err;
	if (!at->block->is_entry)
		next = choose_candidate(at);
	stack->unsettled = !next.stack && has_candidate(at);
	err = next.stack ? resume(at, next) : start_anew(at);
	stack->ticket = stack->switching.ticket ?: stack->ticket;
	return err ?: 1;
}

int follow_stray_return(struct arrival *at, const struct frame *base)
{
	bool has_caller = base->caller;
	uint64_t slot = at->last->slot, own = has_caller ? base->caller->state.slot : 0;
	uint64_t ticket = has_caller ? 0 : at->stack->ticket;
	struct resumption next = {};
	int err;

	if (slot)
		next = find_parked(at, slot);
	if (!next.stack && at->stack->unsettled)
		next = find_parked(at, 0);
	if (!next.stack && !(at->block->is_entry && slot && own &&
			     MAX(slot, own) - MIN(slot, own) > SAME_STACK_MAX))
		return 0;

	/* Past the outermost frame, the parked stack is the rest of this one. */
	err = leave_stack(at, has_caller && will_go_on(at->stack));
	if (err)
		return err;
	/* Parking may have made room by forgetting it. */
	if (next.stack && has_caller)
		next = find_parked(at, slot);
	err = next.stack ? resume(at, next) : start_anew(at);
	at->stack->ticket = ticket ?: at->stack->ticket;
	return err ?: 1;
}

/* Go's scheduler has a stack of its own, and meanwhile any thread may take the goroutine up. */
int enter_scheduler(struct arrival *at)
{
	const struct origin origin = { .kind = ITRACE_FRAME_FOUND, .resumed = true };
	const struct function *function = at->stack->top->function;
	int err = leave_stack(at, will_go_on(at->stack));

	if (!err && !stack_push(at->stacks, at->stack, function, &origin))
		return out_of_memory();
	return err;
}
