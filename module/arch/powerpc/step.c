// SPDX-License-Identifier: GPL-2.0
/*
 * One step of the processor in user mode.
 *
 * MSR_SE is set last thing before user mode, and cleared by the first hook that
 * sees the thread in the kernel, so it reaches no signal frame, child or
 * debugger. A program cannot set it, so whatever is found on arming is a debugger's.
 *
 * Interrupts and page faults pass no hook, and leave the step armed.
 */

#include <linux/sched.h>
#include <linux/uprobes.h>

#include "arch.h"
#include "arch/generic/user_return.h"

/* The instruction is a copy out of line, and its step is the uprobe's. */
static bool in_uprobe(void)
{
	return current->utask && current->utask->active_uprobe;
}

static void prepare(struct itrace_step *step, const struct pt_regs *regs)
{
	if (step->let_go)
		ppc_reservation_drop(&step->arch.reservation);
	step->let_go = false;
	step->pending = true;
	step->ip = regs->nip;
}

void itrace_step_arm_probed(struct itrace_step *step, struct pt_regs *regs,
			    const u8 code[ITRACE_INSN_MAX], bool values)
{
	step->probed = ppc_usual_mode(regs);
	if (!step->probed)
		return;
	ppc_inspect(code, regs, &step->executed, &step->arch.insn);
	step->arch.decoded = true;
	prepare(step, regs);
}

bool itrace_step_out_of_line(struct itrace_step *step)
{
	return in_uprobe();
}

bool itrace_step_repeats(const struct itrace_step *step, const struct pt_regs *regs)
{
	return false;
}

__flatten bool itrace_step_arm(struct itrace_step *step, struct pt_regs *regs, const u8 *hidden,
			       bool values)
{
	struct itrace_arch_state *state = &step->arch;

	if (in_uprobe() || !ppc_usual_mode(regs) || regs->msr & MSR_BE)
		return false;

	/* Code that is not in memory yet is read after it has run. */
	if (unlikely(hidden))
		ppc_inspect(hidden, regs, &step->executed, &state->insn);
	state->decoded = hidden || ppc_fetch(regs, &step->executed, &state->insn);
	if (!state->decoded) {
		state->before = *regs;
	} else if (state->insn.role == PPC_ROLE_LARX && ppc_starved(&state->reservation) &&
		   !(regs->msr & MSR_SE)) {
		state->reservation.failures = 0;
		itrace_user_return_soon();
		return false;
	}
	prepare(step, regs);

	/* A system call raises no trap. */
	state->own_single_step = !(regs->msr & MSR_SE) &&
				 !(state->decoded && step->executed.kind == ITRACE_INSN_SYSCALL);
	if (state->own_single_step)
		regs_set_return_msr(regs, regs->msr | MSR_SE);
	return true;
}

void itrace_step_disarm(struct itrace_step *step, struct pt_regs *regs)
{
	if (!step->arch.own_single_step)
		return;
	step->arch.own_single_step = false;
	/* The handler of a perf watchpoint takes the step of the access for its own. */
	step->arch.escaped = !(regs->msr & MSR_SE);
	regs_set_return_msr(regs, regs->msr & ~MSR_SE);
}

void itrace_step_cancel(struct itrace_step *step, struct pt_regs *regs)
{
	itrace_step_disarm(step, regs);
	step->arch.escaped = false;
	step->pending = false;
	step->probed = false;
}

static void accept(struct itrace_step *step, struct pt_regs *regs, bool values)
{
	struct itrace_arch_state *state = &step->arch;

	ppc_complete(&step->executed, &state->insn, regs, values);
	ppc_reservation_note(&state->reservation, &step->executed, &state->insn, regs);
	step->nr_executed = 1;
}

/* The processor has failed it, and changed nothing but CR0, which it will set again. */
static bool redo_stcx(struct itrace_step *step, struct pt_regs *regs)
{
	struct itrace_arch_state *state = &step->arch;

	if (ppc_store_conditional(&state->reservation, &step->executed, &state->insn, regs)) {
		step->starved = state->reservation.failures >= PPC_FAILURES_HURRY;
		return true;
	}
	step->unwritable = state->reservation.addr;
	/* For the context of a SIGSEGV. */
	regs->dar = step->unwritable;
	regs->dsisr = DSISR_ISSTORE | DSISR_PROTFAULT;
	regs_set_return_ip(regs, step->ip);
	return false;
}

static void finish_stepped(struct itrace_step *step, struct pt_regs *regs, bool values)
{
	struct itrace_arch_state *state = &step->arch;

	if (!ppc_ends_at(&step->executed, regs->nip))
		step->unseen = true;
	else if (!ppc_stcx_failed(&state->insn, regs) || !state->own_single_step ||
		 redo_stcx(step, regs))
		accept(step, regs, values);
}

static void finish_syscall(struct itrace_step *step, struct pt_regs *regs)
{
	const struct itrace_executed *insn = &step->executed;

	if (insn->kind == ITRACE_INSN_SYSCALL && ppc_ends_at(insn, regs->nip))
		accept(step, regs, false);
	else
		step->unseen = true;
}

/*
 * No trap came. The instruction has yet to run, or faulted, or the kernel
 * completed it. If the thread is anywhere else, the kernel has moved it.
 */
static void finish_interrupted(struct itrace_step *step, struct pt_regs *regs, bool values)
{
	const struct itrace_executed *insn = &step->executed;

	/* A breakpoint that is passed without a signal was a uprobe's or a debugger's. */
	if (step->arch.insn.role == PPC_ROLE_TRAP)
		step->unseen = true;
	else if (step->probed ||
		 (regs->nip == insn->ip + insn->size && !itrace_kind_is_branch(insn->kind)))
		accept(step, regs, values);
}

bool itrace_step_finish(struct itrace_step *step, struct pt_regs *regs, enum itrace_entry entry,
			bool values)
{
	struct itrace_arch_state *state = &step->arch;
	bool ran = entry == ITRACE_ENTRY_STEP || entry == ITRACE_ENTRY_SYSCALL;
	bool ours = state->own_single_step;

	/* At a step the kernel has cleared MSR_SE already. */
	if (entry != ITRACE_ENTRY_STEP)
		itrace_step_disarm(step, regs);
	if (!state->decoded && (ran || regs->nip != step->ip))
		state->decoded = ppc_fetch(&state->before, &step->executed, &state->insn);

	if (state->escaped || !state->decoded)
		step->unseen = state->escaped || ran;
	else if (entry == ITRACE_ENTRY_STEP)
		finish_stepped(step, regs, values);
	else if (entry == ITRACE_ENTRY_SYSCALL)
		finish_syscall(step, regs);
	else if (regs->nip != step->ip)
		finish_interrupted(step, regs, values);

	if (step->unseen || entry == ITRACE_ENTRY_SYSCALL || entry == ITRACE_ENTRY_SIGNAL)
		ppc_reservation_drop(&state->reservation);
	itrace_step_cancel(step, regs);
	return ours;
}
