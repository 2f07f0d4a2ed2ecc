// SPDX-License-Identifier: GPL-2.0
/*
 * One step of the processor in user mode.
 *
 * TIF_SINGLESTEP and PSTATE.SS are set last thing before user mode, and cleared
 * by the first hook that sees the thread in the kernel, before the kernel can
 * take them for a debugger's. A flag that is found on arming is someone else's.
 *
 * The processor clears PSTATE.SS when the instruction completes, and so does the
 * kernel when it emulates one. So any hook can tell whether the step was taken.
 */

#include <linux/sched.h>
#include <linux/uprobes.h>

#include <asm/debug-monitors.h>
#include <asm/esr.h>

#include "arch/generic/user_return.h"
#include "inspect.h"
#include "page.h"
#include "regs.h"

/* Failures in a row after which a loop is too slow to win against other threads. */
#define STARVED_FAILURES	8

/* A permission fault at the last level. */
#define WRITE_FAULT_SYNDROME	((u64)ESR_ELx_EC_DABT_LOW << ESR_ELx_EC_SHIFT | ESR_ELx_IL | \
				 ESR_ELx_WNR | ESR_ELx_FSC_PERM | 3)

/* The instruction is a copy out of line, and its step is the uprobe's. */
static bool in_uprobe(void)
{
	return current->utask && current->utask->active_uprobe;
}

/* The kernel has lifted a hardware breakpoint, and puts it back at the next step. */
static bool passing_breakpoint(void)
{
	return current->thread.debug.bps_disabled || current->thread.debug.wps_disabled;
}

static void prepare(struct itrace_step *step, struct pt_regs *regs, const void *code, bool values)
{
	struct itrace_arch_state *state = &step->arch;
	u32 word;

	step->pending = true;
	step->ip = regs->pc;
	state->values = values;
	state->decoded = code;
	if (code) {
		memcpy(&word, code, sizeof(word));
		a64_inspect_before(step, word, &regs->user_regs);
	} else {
		state->before = regs->user_regs;
	}
}

void itrace_step_arm_probed(struct itrace_step *step, struct pt_regs *regs,
			    const u8 code[ITRACE_INSN_MAX], bool values)
{
	step->probed = true;
	prepare(step, regs, code, values);
}

bool itrace_step_out_of_line(struct itrace_step *step)
{
	return in_uprobe();
}

bool itrace_step_repeats(const struct itrace_step *step, const struct pt_regs *regs)
{
	return false;
}

static bool is_syscall(const struct itrace_arch_state *state)
{
	return state->decoded && state->insn.kind == ITRACE_INSN_SYSCALL;
}

static bool is_uprobe(const struct itrace_arch_state *state)
{
	return state->decoded && state->insn.word == le32_to_cpu(UPROBE_SWBP_INSN);
}

bool itrace_step_arm(struct itrace_step *step, struct pt_regs *regs, const u8 *hidden, bool values)
{
	struct itrace_arch_state *state = &step->arch;
	u32 word;

	if (compat_user_mode(regs) || in_uprobe())
		return false;
	if (state->unsteppable) {
		state->unsteppable = false;
		itrace_user_return_soon();
		return false;
	}
	if (step->let_go)
		a64_reservation_clear(&state->reservation);
	step->let_go = false;

	/* Code that is not in memory yet faults, which no hook hears of, and is read later. */
	if (!hidden && a64_peek(regs->pc, &word, sizeof(word)))
		prepare(step, regs, &word, values);
	else
		prepare(step, regs, hidden, values);

	if (!test_thread_flag(TIF_SINGLESTEP)) {
		/* The flag would have a system call end in SIGTRAP. */
		if (is_syscall(state))
			return true;
		set_thread_flag(TIF_SINGLESTEP);
		state->own_flag = true;
	} else if (passing_breakpoint() && !current->thread.debug.suspended_step) {
		/* This has the kernel pass the exception on. */
		current->thread.debug.suspended_step = 1;
		state->own_flag = true;
	}
	if (state->own_flag)
		regs->pstate |= DBG_SPSR_SS;
	state->stepping = regs->pstate & DBG_SPSR_SS;
	return true;
}

static void undo_store_exclusive(struct itrace_step *step, struct pt_regs *regs)
{
	a64_set_reg(&regs->user_regs, step->arch.insn.transfer.status, step->arch.overwritten[0]);
	regs->pc = step->ip;
	step->nr_executed = 0;
}

/* The processor has made the instruction's checks, and failed it. */
static void redo_store_exclusive(struct itrace_step *step, struct pt_regs *regs, bool may_store)
{
	struct itrace_accesses *accesses = &step->executed.accesses;
	const struct a64_transfer *transfer = &step->arch.insn.transfer;
	enum a64_store_result result = A64_STORE_FAILED;
	struct itrace_arch_state *state = &step->arch;
	u64 addr = accesses->list[0].addr, value[2];

	if (may_store && a64_joined_values(accesses, value))
		result = a64_store_exclusive(&state->reservation, addr,
					     transfer->size * transfer->count, value);
	switch (result) {
	case A64_STORED:
		a64_set_reg(&regs->user_regs, transfer->status, 0);
		state->failures = 0;
		break;
	case A64_STORE_FAILED:
		accesses->count = 0;
		step->starved = ++state->failures >= STARVED_FAILURES;
		break;
	case A64_STORE_FAULTED:
		undo_store_exclusive(step, regs);
		step->unwritable = addr;
		/* What a signal's frame would say of the fault. */
		current->thread.fault_address = addr;
		current->thread.fault_code = WRITE_FAULT_SYNDROME;
		return;
	case A64_STORE_REFUSED:
		accesses->count = 0;
		state->unsteppable = true;
		break;
	}
	a64_reservation_clear(&state->reservation);
}

static bool guard_load(struct a64_reservation *reservation, const struct itrace_access *access)
{
	struct a64_page page;
	u64 value = 0;

	if (access->flags != ITRACE_ACCESS_VALUE || access->size > sizeof(value) ||
	    !is_power_of_2(access->size) || !IS_ALIGNED(access->addr, access->size) ||
	    !a64_page_find(access->addr, &page) || !a64_page_is_ordinary(&page))
		return false;
	/* The address has lost its tag. */
	if (pte_tagged(page.pte))
		return false;
	memcpy(&value, access->value, access->size);
	a64_reservation_guard(reservation, access->addr, access->size, value);
	return true;
}

static void track_reservation(struct itrace_step *step)
{
	const struct itrace_accesses *accesses = &step->executed.accesses;
	struct a64_reservation *reservation = &step->arch.reservation;
	const struct a64_insn *insn = &step->arch.insn;
	unsigned int i;
	u64 value[2];

	if (insn->transfer.exclusive && a64_joined_values(accesses, value))
		a64_reserve(reservation, accesses->list[0].addr,
			    insn->transfer.size * insn->transfer.count, value);
	else if (insn->transfer.exclusive || a64_is_clrex(insn->word))
		a64_reservation_clear(reservation);
	else if (accesses->unknown)
		a64_reservation_unguard(reservation);
	else
		for (i = 0; reservation->guarding && i < accesses->count; i++)
			if (!guard_load(reservation, &accesses->list[i]))
				a64_reservation_unguard(reservation);
}

/* The armed instruction has completed, and no other has run. */
static void complete_armed(struct itrace_step *step, struct pt_regs *regs, bool in_trap)
{
	struct itrace_arch_state *state = &step->arch;
	const struct a64_transfer *transfer = &state->insn.transfer;
	u32 word;

	if (!state->decoded) {
		if (!a64_peek(step->ip, &word, sizeof(word))) {
			/* Stepping code that cannot be read could fail its store-exclusives. */
			state->unsteppable = true;
			step->unseen = true;
			return;
		}
		a64_inspect_before(step, word, &state->before);
	}
	if (!itrace_kind_is_branch(state->insn.kind) && regs->pc != step->ip + A64_INSN_SIZE) {
		step->unseen = true;
		return;
	}

	a64_inspect_after(step, &regs->user_regs, in_trap);
	step->nr_executed = 1;
	/* Under a debugger's step it fails, as it would untraced. */
	if (transfer->exclusive && transfer->type == A64_STORE)
		redo_store_exclusive(step, regs, in_trap && state->own_flag);
	else
		track_reservation(step);
}

static void disarm(struct itrace_step *step, struct pt_regs *regs, bool in_trap)
{
	struct itrace_arch_state *state = &step->arch;

	if (state->stepping && !(regs->pstate & DBG_SPSR_SS))
		complete_armed(step, regs, in_trap);
	state->stepping = false;
	if (!state->own_flag)
		return;
	state->own_flag = false;

	if (passing_breakpoint()) {
		current->thread.debug.suspended_step = 0;
	} else {
		clear_thread_flag(TIF_SINGLESTEP);
		regs->pstate &= ~DBG_SPSR_SS;
	}
}

/* The outcome is settled here, as a debugger or rseq may move the thread before it is asked for. */
void itrace_step_disarm(struct itrace_step *step, struct pt_regs *regs)
{
	disarm(step, regs, false);
}

void itrace_step_cancel(struct itrace_step *step, struct pt_regs *regs)
{
	itrace_step_disarm(step, regs);
	step->pending = false;
	step->probed = false;
}

/* No step of the processor has completed. The kernel may have run the instruction. */
static void finish_unstepped(struct itrace_step *step, struct pt_regs *regs,
			     enum itrace_entry entry)
{
	const struct itrace_arch_state *state = &step->arch;

	if (regs->pc == step->ip)
		return;
	if (step->probed || (entry == ITRACE_ENTRY_SYSCALL && is_syscall(state)))
		complete_armed(step, regs, false);
	else if (entry == ITRACE_ENTRY_SYSCALL || is_uprobe(state))
		step->unseen = true;
}

bool itrace_step_finish(struct itrace_step *step, struct pt_regs *regs, enum itrace_entry entry,
			bool values)
{
	struct itrace_arch_state *state = &step->arch;
	/* If the handler was preempted, the step is disarmed already. */
	bool ours = state->own_flag || !test_thread_flag(TIF_SINGLESTEP);

	disarm(step, regs, entry == ITRACE_ENTRY_STEP);
	if (!step->nr_executed)
		finish_unstepped(step, regs, entry);
	if (step->unseen || entry == ITRACE_ENTRY_SYSCALL || entry == ITRACE_ENTRY_SIGNAL)
		a64_reservation_clear(&state->reservation);
	itrace_step_cancel(step, regs);
	return ours;
}
