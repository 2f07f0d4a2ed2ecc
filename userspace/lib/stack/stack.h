/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Each thread's shadow stack. stack.c keeps the frames and gives their events,
 * flow.c reads calls, jumps and returns, and event.c the rest.
 */
#ifndef LIB_STACK_STACK_H
#define LIB_STACK_STACK_H

#include "lib/decode/catalog.h"

#define INTERRUPTIONS_MAX	64
#define HEIRS_MAX		256

struct frame {
	struct itrace_frame public;
	struct frame *caller;
	struct frame *callee;	/* once it is popped: the next in its list */
	const struct function *function;
	/* While a call of its own is open: where that returns to, and where the address is kept */
	uint64_t awaited;
	uint64_t slot;		/* 0 if unknown, as in a branch trace */
	uint64_t landing;	/* where its last call of setjmp returned to */
	uint64_t hidden;	/* calls whose place it has taken at ITRACE_STACK_MAX */
	bool binding;		/* a stub on its way to the dynamic linker */
	const struct itrace_path *paths[2];	/* without and with sites */
	uint64_t notes[ITRACE_FRAME_NOTES];
};

enum transfer_kind {
	TRANSFER_NONE,		/* nothing is known */
	TRANSFER_FLOW,		/* on to the next instruction */
	TRANSFER_JUMP,
	TRANSFER_JUMP_INDIRECT,
	TRANSFER_CALL,
	TRANSFER_RETURN,
	TRANSFER_SIGNAL,
};

/* How a thread left its last block. What it means shows only where the thread arrives. */
struct transfer {
	enum transfer_kind kind;
	const struct itrace_insn *site;
	uint64_t site_ip;
	uint64_t target;
	uint64_t slot;		/* of a call's or return's address, or 0 */
};

/* What a signal handler or a system call has put off */
struct interruption {
	struct transfer last;
	uint32_t frames;
};

struct stack {
	const struct itrace_thread *thread;
	struct frame *top;
	struct frame *bottom;
	struct frame *entered;	/* the innermost that has had its ENTER event */
	bool announcing;	/* an instruction is about to be given */
	struct transfer last;

	bool in_kernel;
	struct interruption syscall;
	bool returning_from_signal;
	struct vector signals;	/* of struct interruption, innermost last */
};

/* A forked child that has not started yet */
struct heir {
	uint32_t tid;
	struct stack *stack;
};

struct stacks {
	struct catalog *catalog;
	struct itrace_array by_thread;	/* of struct stack * */
	struct stack *current;
	/* Popped frames that wait for their LEAVE events, innermost first. All are @current's. */
	struct frame *leaving;
	struct frame *last_leaving;
	struct frame *spare;
	size_t ended;		/* threads, at the end of the trace */
	struct heir heirs[HEIRS_MAX];
	size_t next_heir;
	struct itrace_table paths;
};

void stacks_destroy(struct stacks *stacks);
struct stack *stacks_switch(struct stacks *stacks, const struct itrace_thread *thread);

/* Makes it the current one. NULL if out of memory. */
static inline struct stack *stack_of(struct stacks *stacks, const struct itrace_thread *thread)
{
	struct stack *stack = stacks->current;

	return stack && stack->thread == thread ? stack : stacks_switch(stacks, thread);
}

static inline uint32_t stack_frames(const struct stack *stack)
{
	return stack->top ? stack->top->public.depth + 1 : 0;
}

/* @start gives the frame's kind, site and whether it is resumed. NULL if out of memory. */
struct frame *stack_push(struct stacks *stacks, struct stack *stack,
			 const struct function *function, const struct itrace_frame *start);
/* Pops until no more than @frames are left. */
void stack_cut(struct stacks *stacks, struct stack *stack, uint32_t frames);
/* Forgets all that is known of the thread. */
void stack_reset(struct stacks *stacks, struct stack *stack);
void stack_free(struct stacks *stacks, struct stack *stack);

static inline bool stacks_have_event(const struct stacks *stacks)
{
	const struct stack *stack = stacks->current;

	return stacks->leaving || (stack && stack->announcing && stack->entered != stack->top);
}

/* Makes @event the next LEAVE or ENTER. Returns 1. */
int stacks_emit(struct stacks *stacks, struct itrace_event *event);
/* Empties one more thread's stack. Returns false if there was none. */
bool stacks_end_one(struct stacks *stacks);

static inline enum transfer_kind transfer_kind(const struct insn *branch, uint64_t target)
{
	switch (branch->taken_kind) {
	case ITRACE_INSN_CALL:
	case ITRACE_INSN_CALL_INDIRECT:
		/* A call of the next instruction only finds out its address. */
		return target == insn_end(branch) ? TRANSFER_FLOW : TRANSFER_CALL;
	case ITRACE_INSN_RETURN:
		return TRANSFER_RETURN;
	case ITRACE_INSN_JUMP_INDIRECT:
		return TRANSFER_JUMP_INDIRECT;
	default:
		return TRANSFER_JUMP;
	}
}

int stack_change(struct stacks *stacks, struct stack *stack, const struct piece *piece);

/* Brings the stack up to date for the first instruction of @piece. */
static inline int stack_arrive(struct stacks *stacks, struct stack *stack,
			       const struct piece *piece)
{
	if (stack->last.kind < TRANSFER_CALL && stack->last.target == piece->insns[0]->ip &&
	    stack->top && stack->top->function == piece->known->owner)
		return 0;
	return stack_change(stacks, stack, piece);
}

/* Ends the system call that the thread was in, if any, and what that has ended. */
void stack_return_to_user(struct stacks *stacks, struct stack *stack);
int stacks_follow_event(struct stacks *stacks, const struct itrace_event *event);

/* As itrace_path_of() and itrace_path_at() */
const struct itrace_path *stacks_path_of(struct stacks *stacks, const struct itrace_frame *frame,
					 bool sites);
const struct itrace_path *stacks_path_at(const struct stacks *stacks, size_t index);

#endif
