// SPDX-License-Identifier: LGPL-2.1
/* What signals, system calls, forks and gaps do to a stack. */
#include "lib/stack/stack.h"

/* For a handler that stands for the default action, or for ignoring the signal */
#define SPECIAL_HANDLER_MAX	1

static void resume(struct stacks *stacks, struct stack *stack, const struct interruption *from)
{
	stack_cut(stacks, stack, from->frames);
	stack->last = from->last;
}

void stack_return_to_user(struct stacks *stacks, struct stack *stack)
{
	const struct interruption *signals = stack->signals.items;

	if (stack->in_kernel)
		resume(stacks, stack, &stack->syscall);
	if (stack->returning_from_signal && stack->signals.count) {
		resume(stacks, stack, &signals[--stack->signals.count]);
		stack->left_handler = true;
	}
	stack->in_kernel = false;
	stack->returning_from_signal = false;
}

static int follow_fault(struct stacks *stacks, struct stack *stack, struct itrace_event *event)
{
	int err;

	stack_return_to_user(stacks, stack);
	err = stack_stop_at(stacks, stack, event->machine, event->fault.ip, true);
	event->fault.code = stack->last.site;
	return err;
}

static int follow_signal(struct stacks *stacks, struct stack *stack,
			 const struct itrace_event *event)
{
	struct interruption signal;
	int err = 0;

	stack_return_to_user(stacks, stack);
	/* What the handler interrupts is the target of the last branch. */
	if (stack->last.kind > TRANSFER_FLOW && stack->last.kind != TRANSFER_SIGNAL)
		err = stack_stop_at(stacks, stack, event->machine, stack->last.target, false);
	if (err)
		return err;
	stack->switching.kind = SP_KEPT;
	stack->left_handler = false;
	/* So many handlers must have been left in some way that did not show. */
	if (stack->signals.count == INTERRUPTIONS_MAX)
		stack_reset(stacks, stack);
	signal = (struct interruption){ stack->last, stack_frames(stack) };
	stack->last.kind = TRANSFER_SIGNAL;
	stack->last.target = event->signal.handler;
	return vector_append(&stack->signals, &signal, 1, sizeof(signal));
}

static void follow_syscall(struct stacks *stacks, struct stack *stack,
			   const struct itrace_event *event)
{
	const char *name;

	stack_return_to_user(stacks, stack);
	if (!stack->signals.count)
		return;
	name = itrace_syscall_name(event->machine, event->syscall.compat, event->syscall.nr);
	stack->returning_from_signal = name && strstr(name, "sigreturn");
	/* Whatever comes next must not pass for the next instruction. */
	if (stack->returning_from_signal)
		stack->last.target = 0;
}

/* Gives the empty @child the user's part of @parent. */
static int inherit(struct stacks *stacks, struct stack *child, const struct stack *parent)
{
	uint32_t frames = parent->in_kernel ? parent->syscall.frames : stack_frames(parent);

	for (const struct frame *from = parent->bottom; frames--; from = from->callee) {
		struct origin origin = origin_of(from, true);
		struct frame *frame = stack_push(stacks, child, from->function, &origin);

		if (!frame)
			return out_of_memory();
		frame->state = from->state;
	}
	child->last = parent->in_kernel ? parent->syscall.last : parent->last;
	return vector_append(&child->signals, parent->signals.items, parent->signals.count,
			     sizeof(struct interruption));
}

/* The parent may be far ahead when the child starts. A child that never does is forgotten. */
static int follow_fork(struct stacks *stacks, const struct stack *parent, uint32_t child_tid)
{
	struct heir *heir = &stacks->heirs[stacks->next_heir++ % HEIRS_MAX];

	stack_free(stacks, heir->stack);
	*heir = (struct heir){ child_tid, calloc(1, sizeof(*heir->stack)) };
	return heir->stack ? inherit(stacks, heir->stack, parent) : out_of_memory();
}

static void follow_start(struct stacks *stacks, struct stack *stack,
			 const struct itrace_event *event)
{
	stack_reset(stacks, stack);
	if (!event->start.parent_pid || event->start.parent_pid == event->pid)
		return;
	for (size_t age = 1; age <= HEIRS_MAX; age++) {
		struct heir *heir = &stacks->heirs[(stacks->next_heir - age) % HEIRS_MAX];

		if (heir->stack && heir->tid == event->tid) {
			*stack = *heir->stack;
			stack->thread = event->thread;
			free(heir->stack);
			heir->stack = NULL;
			return;
		}
	}
}

/* Any of the process's coroutines may run unseen. */
static void lose_track(struct stacks *stacks, struct stack *stack)
{
	stack_reset(stacks, stack);
	parking_forget(&stacks->parking, stack->thread->pid);
}

int stacks_follow_event(struct stacks *stacks, struct itrace_event *event)
{
	struct stack *stack;

	if (!event->thread)
		return 0;
	stack = stack_of(stacks, event->thread);
	if (!stack)
		return out_of_memory();
	stack->announcing = false;

	switch (event->type) {
	case ITRACE_EVENT_MAP:
		return stacks_add_map(stacks, event->pid, event->map);
	case ITRACE_EVENT_REGION:
		if (stacks->catalog->decoder->region_map)
			return stacks_add_map(stacks, event->pid, stacks->catalog->decoder->region_map);
		break;
	case ITRACE_EVENT_FAULT:
		return follow_fault(stacks, stack, event);
	case ITRACE_EVENT_SIGNAL:
		if (event->signal.handler > SPECIAL_HANDLER_MAX)
			return follow_signal(stacks, stack, event);
		break;
	case ITRACE_EVENT_SYSCALL:
		follow_syscall(stacks, stack, event);
		break;
	case ITRACE_EVENT_FORK:
		if (event->fork.child_pid != event->pid)
			return follow_fork(stacks, stack, event->fork.child_tid);
		break;
	case ITRACE_EVENT_START:
		follow_start(stacks, stack, event);
		break;
	case ITRACE_EVENT_LOST:
		if (event->lost.reason == ITRACE_LOST_KERNEL)
			stack_return_to_user(stacks, stack);
		else if (event->lost.reason != ITRACE_LOST_CHILD)
			lose_track(stacks, stack);
		break;
	case ITRACE_EVENT_WINDOW:
		lose_track(stacks, stack);
		break;
	case ITRACE_EVENT_EXEC:
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_EXIT:
		stack_reset(stacks, stack);
		if (event->pid != event->tid)
			break;
		parking_forget(&stacks->parking, event->pid);
		stacks_forget_maps(stacks, event->pid);
		break;
	default:
		break;
	}
	return 0;
}
