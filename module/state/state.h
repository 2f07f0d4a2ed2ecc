/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a thread tells its reader about memory, beyond its own loads and stores: what
 * the kernel wrote, what is mapped, and its stack. All of it is for step mode alone.
 *
 * Unless they say otherwise, functions are for the current thread, with interrupts off.
 */
#ifndef ITRACE_STATE_H
#define ITRACE_STATE_H

#include "block/budget.h"
#include "state/process.h"
#include "state/regions.h"
#include "state/stack.h"
#include "state/syscall.h"

/* How a thread came to be traced, until it first returns to user mode. */
enum itrace_arrival {
	ITRACE_ARRIVED,
	ITRACE_ARRIVES_ASLEEP,		/* perhaps within a system call */
	ITRACE_ARRIVES_RUNNING,		/* and its siblings may be recording already */
	ITRACE_ARRIVES_BORN,
	ITRACE_ARRIVES_BORN_IN_SIGHT,	/* of a call that was recorded */
};

struct itrace_state {
	struct itrace_process_state *process;
	enum itrace_arrival arrival;

	struct itrace_syscall call;
	bool in_call;			/* one whose entry was recorded */
	bool mapped;			/* the call's REGION record is due */
	bool lent;			/* it has let a child that is not followed use the memory */
	struct itrace_signal_frame frame;
	u64 exec_end;			/* of the new stack, if nothing has run since an exec */

	struct itrace_region_list list;
	bool holds_siglock;		/* so mappings have to wait */

	/* As they were when it was last noted. */
	bool ptraced;
	const void __user *rseq;
	int restatements, doubts;

	bool stack_due;
	bool stack_known;		/* the reader has seen it being made */
	u64 stack_spans[ITRACE_RECENT_SPANS];
	u64 stacks_paid_by;

	size_t cost;			/* of lists and stacks, until a batch is charged for it */
};

/* In the unit of block/budget.h. A list's piece is worth a whole batch. */
static inline int itrace_state_take_cost(struct itrace_state *state)
{
	int cost = min_t(size_t, state->cost / 8, ITRACE_BATCH_BUDGET);

	state->cost = 0;
	return cost;
}

/* For any task, as it enters and leaves the table of threads. @parent may be NULL. */
void itrace_state_init(struct itrace_state *state, struct itrace_process_state *process,
		       struct task_struct *task, const struct itrace_state *parent);
void itrace_state_exit(struct itrace_state *state, bool runs_on);

/* After a SYSCALL record. */
void itrace_state_enter_call(struct itrace_state *state, struct itrace_output *out,
			     struct pt_regs *regs);
/* As any call returns, and before its SYSRET. Returns whether the reader is told of it. */
bool itrace_state_leave_call(struct itrace_state *state, struct itrace_output *out,
			     struct pt_regs *regs, s64 result);
/* A new thread or process shares this one's memory, and is not followed. */
void itrace_state_lose_child(struct itrace_state *state, struct task_struct *child);
void itrace_state_exec(struct itrace_state *state, u64 stack_end);

/* Before a signal is recorded, for the frame of the one before. */
static inline void itrace_state_settle_frame(struct itrace_state *state, struct itrace_output *out,
					     struct pt_regs *regs)
{
	if (unlikely(state->frame.end))
		itrace_record_frame(&state->frame, out, regs);
}

struct itrace_moment {
	bool recording;		/* the thread's next instruction will be */
	bool at_checkpoint;	/* its stamp and registers have just been written */
	enum itrace_patching patching;
	bool stamped;		/* starts as false */
};

/* Before the thread goes on in user mode. Returns whether there is more to write at once. */
bool itrace_state_note(struct itrace_state *state, struct itrace_output *out, struct pt_regs *regs,
		       struct itrace_moment moment);
/* After that at a checkpoint, which is for the reasons @missed. @ran is as in one. */
void itrace_state_copy_stack(struct itrace_state *state, struct itrace_output *out,
			     const struct itrace_registers *registers,
			     const struct itrace_executed *ran, unsigned int missed);

/* Within this layer: all memory may have been written. */
void itrace_state_doubt(struct itrace_state *state, struct itrace_output *out);

#endif /* ITRACE_STATE_H */
