/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call that a function's window lasts for. Only the stack pointer tells what
 * becomes of it, so no symbols are needed. Interrupts are off, on the thread's CPU.
 */
#ifndef ITRACE_CALL_H
#define ITRACE_CALL_H

#include <linux/ptrace.h>
#include <linux/sizes.h>
#include <itrace/format.h>

/* How far the stack pointer may move before it is looked at again. */
#define ITRACE_STACK_SLACK	SZ_1K
/* No other stack is in use so near above a frame. */
#define ITRACE_STACK_GAP	SZ_2K

struct itrace_call {
	u64 frame;		/* it returns with the stack pointer above this */
	u64 return_ip;
	u8 slot_size;		/* of the return address at @frame, or 0 if it is not there */
	bool on_signal_stack;
	u64 inner_return_ip;	/* of the latest call that the function made without a frame */
	u64 copies;		/* if it is inlined: a bit for each copy that is under way */
	u64 goroutine, depth;	/* Go's g, whose stack may move, and how far down that @frame is */
};

/* An instruction, with the registers after it. */
struct itrace_move {
	unsigned int kind;
	u64 ip, sp, link;
};

enum itrace_verdict {
	ITRACE_CALL_STAYS,
	ITRACE_CALL_UNDECIDED,	/* a later instruction will tell */
	ITRACE_CALL_ENDED,
	ITRACE_CALL_SWITCHED,	/* the thread is on another stack */
	ITRACE_CALL_DOUBTFUL,	/* a jump up: most likely a longjmp or an exception */
};

/* At the function's first instruction, or with @copies at one of an inlined copy. */
void itrace_call_begin(struct itrace_call *call, struct pt_regs *regs, u64 copies, u64 cfa);
/* The @frame of a call whose caller had the stack pointer @cfa. */
u64 itrace_call_frame(struct pt_regs *regs, u64 cfa);

/* The stack pointer was near @from before @move, unless that is 0. With @now there is a verdict. */
enum itrace_verdict itrace_call_follow(struct itrace_call *call, const struct itrace_move *move,
				       u64 from, bool now);
/* Whether @sp is on the stack of the call's goroutine. If so, brings @frame up to date. */
bool itrace_call_on_goroutine(struct itrace_call *call, u64 sp);
/* Whether something else has been put where its return address was. */
bool itrace_call_overwritten(const struct itrace_call *call);

static inline bool itrace_kind_may_switch(unsigned int kind)
{
	return kind == ITRACE_INSN_RETURN || kind == ITRACE_INSN_JUMP_INDIRECT;
}

static inline bool itrace_kind_is_call(unsigned int kind)
{
	return kind == ITRACE_INSN_CALL || kind == ITRACE_INSN_CALL_INDIRECT;
}

#endif /* ITRACE_CALL_H */
