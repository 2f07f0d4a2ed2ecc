/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Each thread's shadow stack. stack.c keeps the frames and gives their events,
 * flow.c reads calls, jumps and returns, switch.c those that change stacks, and
 * event.c the rest. callers.c adds the frames from before the trace.
 */
#ifndef LIB_STACK_STACK_H
#define LIB_STACK_STACK_H

#include "lib/arch/arch.h"
#include "lib/decode/catalog.h"
#include "lib/stack/parked.h"
#include "lib/stack/unwind.h"

#define INTERRUPTIONS_MAX	64
#define HEIRS_MAX		256
#define SWITCH_LOADS		24

/* How a frame began, as in struct itrace_frame */
struct origin {
	enum itrace_frame_kind kind;
	bool resumed;
	const struct itrace_insn *site;
	uint64_t site_ip;
};

struct frame_state {
	/* While a call of its own is open: where that returns to, and where the address is kept */
	uint64_t awaited;
	uint64_t slot;		/* 0 if unknown, as in a branch trace */
	uint64_t landing;	/* where its last call of setjmp returned to */
	uint64_t hidden;	/* calls whose place it has taken at ITRACE_STACK_MAX */
	bool binding;		/* a stub on its way to the dynamic linker */
	bool is_thunk;		/* called from within its own function, as a retpoline is */
};

struct frame {
	struct itrace_frame public;
	struct frame *inner;	/* whose public caller it is; once popped, the next in its list */
	const struct itrace_path *paths[2];	/* without and with sites */
	uint64_t notes[ITRACE_FRAME_NOTES];

	/* The rest passes over inlined frames, and is not set in them. */
	struct frame *caller;
	struct frame *callee;
	struct frame *tip;	/* the innermost that is inlined in it, or else itself */
	uint32_t level;
	const struct function *function;
	struct frame_state state;
};

static inline struct origin origin_of(const struct frame *frame, bool resumed)
{
	return (struct origin){
		frame->public.kind, resumed, frame->public.site, frame->public.site_ip
	};
}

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

/* What a function has done since it loaded the stack pointer */
struct switching {
	enum sp_source kind;	/* SP_KEPT if it has not */
	uint64_t ticket;	/* the address that it came from, or 0 */
	unsigned int load_count;
	uint64_t loads[SWITCH_LOADS];	/* the latest ones' addresses */
};

struct stack {
	const struct itrace_thread *thread;
	struct frame *top;	/* the innermost that is not inlined */
	struct frame *bottom;
	struct frame *entered;	/* the innermost that has had its ENTER event */
	bool announcing;	/* an instruction is about to be given */
	struct transfer last;

	bool in_kernel;
	struct interruption syscall;
	bool returning_from_signal;
	struct vector signals;	/* of struct interruption, innermost last */
	bool left_handler;	/* by sigreturn, and has not arrived yet */

	uint64_t ticket;	/* of the switch to this stack */
	bool unsettled;		/* it is the top of a parked one, but several could be meant */
	struct switching switching;
};

/* A forked child that has not started yet */
struct heir {
	uint32_t tid;
	struct stack *stack;
};

/* Where to look for an instruction that did not run. The key is its pid. */
struct process {
	struct bytes key;
	struct vector maps;	/* of const struct itrace_map *, the latest last */
};

struct stacks {
	struct catalog *catalog;
	struct unwinder *unwinder;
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
	struct parking parking;
	struct table processes;	/* their maps, by pid */
};

void stacks_destroy(struct stacks *stacks);
/* Empties every stack, with no LEAVE events. Paths stay. */
void stacks_forget(struct stacks *stacks);
/* No frame gets a LEAVE event before it has had an ENTER again. */
void stacks_unannounce(struct stacks *stacks);
struct stack *stacks_switch(struct stacks *stacks, const struct itrace_thread *thread);

/* Makes it the current one. NULL if out of memory. */
static inline struct stack *stack_of(struct stacks *stacks, const struct itrace_thread *thread)
{
	struct stack *stack = stacks->current;

	return stack && stack->thread == thread ? stack : stacks_switch(stacks, thread);
}

/* Those that are not inlined, here and wherever else frames are counted */
static inline uint32_t stack_frames(const struct stack *stack)
{
	return stack->top ? stack->top->level + 1 : 0;
}

/* NULL if out of memory */
struct frame *stack_push(struct stacks *stacks, struct stack *stack,
			 const struct function *function, const struct origin *origin);
/* Makes the top's inlined frames those of @inlined, for an arrival at the linked @address. */
int stack_set_inlined(struct stacks *stacks, struct stack *stack,
		      const struct itrace_inlined *inlined, uint64_t address);
/* Pops until no more than @frames are left. */
void stack_cut(struct stacks *stacks, struct stack *stack, uint32_t frames);
/* Forgets all that is known of the thread. */
void stack_reset(struct stacks *stacks, struct stack *stack);
void stack_free(struct stacks *stacks, struct stack *stack);

static inline bool stacks_have_event(const struct stacks *stacks)
{
	const struct stack *stack = stacks->current;

	return stacks->leaving || (stack && stack->announcing && stack->entered != stack->top->tip);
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

int stack_change(struct stacks *stacks, struct stack *stack, struct known_block *block,
		 uint64_t ip);

/* Brings the stack up to date for the first instruction of @block, which is at @ip. */
static inline int stack_arrive(struct stacks *stacks, struct stack *stack,
			       struct known_block *block, uint64_t ip)
{
	int err = 0;

	if (stack->last.kind >= TRANSFER_JUMP_INDIRECT || stack->last.target != ip || !stack->top ||
	    stack->top->function != block->owner)
		err = stack_change(stacks, stack, block, ip);
	if (err || stack->top->tip->public.inlined == block->inlined)
		return err;
	return stack_set_inlined(stacks, stack, block->inlined, location_of(block)->address);
}

int stack_arrive_with_copy(struct stacks *stacks, struct stack *stack, struct known_block *block,
			   uint64_t ip);

/* The same for the decoder's thread, whose callers a copy of its stack may have just shown */
static inline int stack_arrive_now(struct stacks *stacks, struct stack *stack,
				   const struct strand *strand, struct known_block *block, uint64_t ip)
{
	return strand->outset.bytes.count ? stack_arrive_with_copy(stacks, stack, block, ip) :
					    stack_arrive(stacks, stack, block, ip);
}

/* Likewise for an instruction that did not run, which becomes the last site. */
int stack_stop_at(struct stacks *stacks, struct stack *stack, uint16_t machine, uint64_t ip,
		  bool faulted);
/* The maps in which it looks for that instruction */
int stacks_add_map(struct stacks *stacks, uint32_t pid, const struct itrace_map *map);
/* NULL if there is none */
const struct itrace_map *stacks_map_at(const struct stacks *stacks, uint32_t pid, uint64_t ip);
void stacks_forget_maps(struct stacks *stacks, uint32_t pid);
void stacks_destroy_maps(struct stacks *stacks);

/* Ends the system call that the thread was in, if any, and what that has ended. */
void stack_return_to_user(struct stacks *stacks, struct stack *stack);
int stacks_follow_event(struct stacks *stacks, struct itrace_event *event);

/* As itrace_path_of() and itrace_path_at() */
const struct itrace_path *stacks_path_of(struct stacks *stacks, const struct itrace_frame *frame,
					 bool sites);
const struct itrace_path *stacks_path_at(const struct stacks *stacks, size_t index);

#endif
