// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/sched/signal.h>

#include "arch.h"
#include "filter/call.h"

/* No frame is taken to be larger where a jump table is, and no stack where one is unwound. */
#define FRAME_MAX	SZ_16K
#define STACK_MAX	SZ_8M

/* The first words of Go's g. They are part of its ABI, which cgo and the linker rely on. */
enum { GO_STACK_LOW, GO_STACK_HIGH, GO_GUARD, GO_GUARD_FOR_C };

static u64 go_word(u64 goroutine, unsigned int index)
{
	u64 value;

	return itrace_arch_peek_user(goroutine + index * sizeof(value), sizeof(value), &value) ?
	       value : 0;
}

/* In other programs the register holds anything, so all that is known of a g must fit. */
static bool is_goroutine(u64 goroutine, u64 sp)
{
	u64 low = go_word(goroutine, GO_STACK_LOW), size = go_word(goroutine, GO_STACK_HIGH) - low;

	return sp - low < size && is_power_of_2(size) && IS_ALIGNED(low | size, SZ_2K) &&
	       go_word(goroutine, GO_GUARD_FOR_C) == U64_MAX;
}

u64 itrace_call_frame(struct pt_regs *regs, u64 cfa)
{
	return cfa - (itrace_arch_return_slot(regs) ?: 1);
}

void itrace_call_begin(struct itrace_call *call, struct pt_regs *regs, u64 copies, u64 cfa)
{
	u64 sp = user_stack_pointer(regs), goroutine = itrace_arch_goroutine(regs);
	unsigned int slot_size = itrace_arch_return_slot(regs);

	*call = (struct itrace_call) {
		.frame = itrace_call_frame(regs, copies ? cfa : sp + slot_size),
		.return_ip = itrace_arch_return_address(regs),
		.slot_size = slot_size,
		.on_signal_stack = on_sig_stack(sp),
		.copies = copies,
	};
	if (slot_size && !itrace_arch_peek_user(call->frame, slot_size, &call->return_ip))
		call->return_ip = 0;
	if (is_goroutine(goroutine, sp)) {
		call->goroutine = goroutine;
		call->depth = go_word(goroutine, GO_STACK_HIGH) - call->frame;
	}
}

bool itrace_call_on_goroutine(struct itrace_call *call, u64 sp)
{
	u64 high = go_word(call->goroutine, GO_STACK_HIGH);

	if (sp > high || sp < go_word(call->goroutine, GO_STACK_LOW))
		return false;
	call->frame = high - call->depth;
	return true;
}

bool itrace_call_overwritten(const struct itrace_call *call)
{
	u64 found;

	return call->slot_size && call->return_ip && !call->goroutine &&
	       itrace_arch_peek_user(call->frame, call->slot_size, &found) &&
	       found != call->return_ip;
}

/*
 * With a link register, a function may run with its caller's stack pointer. Its
 * own jumps and tail calls then keep the link; a longjmp or an exception does not.
 */
static bool left_frameless(struct itrace_call *call, const struct itrace_move *move)
{
	/* Within a function the link was of no use, but with no frame it is the return address. */
	if (call->copies)
		return move->ip == move->link;
	if (itrace_kind_is_call(move->kind)) {
		call->inner_return_ip = move->link;
		return false;
	}
	/* POWER's returns can be conditional. */
	if (move->kind == ITRACE_INSN_JUMP_CONDITIONAL)
		return move->ip == call->return_ip;
	return itrace_kind_may_switch(move->kind) &&
	       (move->ip == call->return_ip ||
		(move->link != call->return_ip && move->ip != call->inner_return_ip));
}

/* Only a switch returns to below every call that was made. */
static enum itrace_verdict follow_down(const struct itrace_move *move, u64 from, bool now)
{
	if (!from || move->sp + ITRACE_STACK_SLACK >= from || itrace_kind_is_call(move->kind))
		return ITRACE_CALL_STAYS;
	if (!itrace_kind_may_switch(move->kind))
		return now ? ITRACE_CALL_STAYS : ITRACE_CALL_UNDECIDED;
	return move->kind == ITRACE_INSN_RETURN || move->sp + FRAME_MAX < from ?
	       ITRACE_CALL_SWITCHED : ITRACE_CALL_STAYS;
}

static enum itrace_verdict follow_up(struct itrace_call *call, const struct itrace_move *move,
				     u64 from, bool now)
{
	bool transfers = itrace_kind_may_switch(move->kind) || itrace_kind_is_call(move->kind);
	u64 distance = move->sp - call->frame;

	if (!call->slot_size && distance == 1)
		return left_frameless(call, move) ? ITRACE_CALL_ENDED : ITRACE_CALL_STAYS;
	/* vfork() pops its return address for a while. */
	if (!transfers && !now)
		return ITRACE_CALL_UNDECIDED;
	if (distance <= ITRACE_STACK_GAP || call->goroutine || itrace_call_overwritten(call))
		return ITRACE_CALL_ENDED;
	if (distance > STACK_MAX)
		return ITRACE_CALL_SWITCHED;
	if (!from || !transfers)
		return ITRACE_CALL_ENDED;
	/* Unwinders jump, as a return would upset a shadow stack. With a link, both do either. */
	if (itrace_kind_is_call(move->kind) ||
	    (move->kind == ITRACE_INSN_RETURN && call->slot_size))
		return ITRACE_CALL_SWITCHED;
	return ITRACE_CALL_DOUBTFUL;
}

enum itrace_verdict itrace_call_follow(struct itrace_call *call, const struct itrace_move *move,
				       u64 from, bool now)
{
	if (call->on_signal_stack && !on_sig_stack(move->sp))
		return ITRACE_CALL_ENDED;
	if (call->goroutine && !itrace_call_on_goroutine(call, move->sp))
		return ITRACE_CALL_SWITCHED;
	if (move->sp > call->frame)
		return follow_up(call, move, from, now);
	return call->goroutine ? ITRACE_CALL_STAYS : follow_down(move, from, now);
}
