/* SPDX-License-Identifier: LGPL-2.1 */
/* What flow.c, which follows a thread on its stack, shares with switch.c, which changes stacks. */
#ifndef LIB_STACK_ARRIVAL_H
#define LIB_STACK_ARRIVAL_H

#include "lib/stack/stack.h"

/* A thread's arrival at a block */
struct arrival {
	const struct arch *arch;	/* NULL if unknown */
	struct stacks *stacks;
	struct stack *stack;
	const struct transfer *last;
	struct known_block *block;
	const struct itrace_location *location;
	uint64_t ip;
	uint32_t floor;		/* the user's frames while in the kernel, which are out of reach */
};

#define for_each_frame(frame, arrival)						\
	for (struct frame *frame = (arrival)->stack->top;			\
	     frame && frame->level >= (arrival)->floor; frame = frame->caller)

/* The innermost frame whose call returns to @return_ip. A @slot of 0 agrees with any. */
struct frame *find_caller(const struct arrival *at, uint64_t return_ip, uint64_t slot);
/* Where a jump into the middle of a function goes on, if that function is on the stack */
struct frame *find_landing(const struct arrival *at);
bool is_unwinding(const struct arrival *at);
/* Makes @frame the running one. */
void unwind_to(struct arrival *at, struct frame *frame);
int return_to(struct arrival *at, struct frame *caller);
/* Gives up on the frames within reach. */
int start_anew(struct arrival *at);

/* These return 1 if they have dealt with the arrival, 0 if it is no switch, or an error. */
/* For a return or an indirect jump by a function that has loaded the stack pointer */
int follow_switch(struct arrival *at);
/* For a return to none of the thread's frames, by the function that was called as @base */
int follow_stray_return(struct arrival *at, const struct frame *base);

/* Before a call by a function of ROLE_SCHEDULER */
int enter_scheduler(struct arrival *at);

#endif
