// SPDX-License-Identifier: GPL-2.0
/*
 * One step of the processor in user mode.
 *
 * TF is set last thing before user mode, and cleared by the first hook that
 * sees the thread in the kernel, so it reaches no signal frame, child or
 * debugger. Whatever TF is found on arming is the program's or a debugger's.
 *
 * Addresses and loaded values are taken before the step, stored values after,
 * and so are a gather's, which are in its register by then.
 */

#include <linux/sched.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include <asm/segment.h>

#include "arch.h"
#include "compat.h"
#include "inspect.h"
#include "lanes.h"
#include "regs.h"
#include "rep.h"

static bool flat_segments(struct pt_regs *regs)
{
	unsigned int ds, es;

	if (user_64bit_mode(regs))
		return true;
	savesegment(ds, ds);
	savesegment(es, es);
	/* A 64-bit program has null selectors there, and an access through one faults. */
	return regs->cs == __USER32_CS && regs->ss == __USER_DS && (!ds || ds == __USER_DS) &&
	       (!es || es == __USER_DS);
}

/* The instruction is a copy out of line, and its step is the uprobe's. */
static bool in_uprobe(void)
{
	return current->utask && current->utask->active_uprobe;
}

static bool enters_kernel(const struct x86_insn *insn)
{
	return insn->kind == ITRACE_INSN_SYSCALL || insn->special == X86_SPECIAL_TRAP;
}

static void prepare(struct itrace_step *step, struct pt_regs *regs, bool values)
{
	struct itrace_executed *insn = &step->executed;
	struct itrace_arch_state *state = &step->arch;
	struct x86_regs before;

	step->pending = true;
	step->ip = regs->ip;
	state->rep = NULL;
	state->values = values;
	state->before.known = false;
	if (values)
		itrace_arch_registers(step, regs, &state->before);
	if (!state->decoded)
		return;
	if (x86_is_resumable(&state->insn))
		x86_rep_open(state, regs);
	if (state->insn.special == X86_SPECIAL_REP)
		return;

	x86_regs_load(&before, regs, x86_segments_used(&state->insn));
	if (unlikely(state->insn.lanes.kind))
		x86_list_lanes(&state->insn, &before,
			       state->rep ? state->rep->first.cx :
					    x86_active_lanes(&state->insn.lanes),
			       &insn->accesses);
	else
		x86_accesses(&state->insn, &before, &insn->accesses);
	if (values && insn->accesses.count && !state->rep)
		x86_read_values(insn, false);
}

void itrace_step_arm_probed(struct itrace_step *step, struct pt_regs *regs,
			    const u8 code[ITRACE_INSN_MAX], bool values)
{
	struct itrace_arch_state *state = &step->arch;

	state->decoded = !x86_inspect(regs->ip, code, ITRACE_INSN_MAX, regs, &step->executed,
				      &state->insn);
	step->probed = state->decoded && flat_segments(regs);
	if (step->probed)
		prepare(step, regs, values);
}

bool itrace_step_out_of_line(struct itrace_step *step)
{
	if (!in_uprobe())
		return false;
	/* The copy may have faulted in the page that it loads from. */
	if (step->arch.values)
		x86_read_values(&step->executed, false);
	return true;
}

__flatten bool itrace_step_arm(struct itrace_step *step, struct pt_regs *regs, const u8 *hidden,
			       bool values)
{
	struct itrace_arch_state *state = &step->arch;

	if (in_uprobe() || !flat_segments(regs) || test_thread_flag(TIF_BLOCKSTEP))
		return false;

	/* Code that is not in memory yet faults, and is armed again after that. */
	if (unlikely(hidden))
		state->decoded = !x86_inspect(regs->ip, hidden, ITRACE_INSN_MAX, regs,
					      &step->executed, &state->insn);
	else
		state->decoded = !x86_fetch(regs->ip, regs, &step->executed, &state->insn);
	prepare(step, regs, values);

	/* With TF, syscall would copy it to r11 and sysenter would trap in the kernel. */
	state->own_trap_flag = !(regs->flags & X86_EFLAGS_TF) &&
			       !(state->decoded && enters_kernel(&state->insn));
	if (state->own_trap_flag) {
		regs->flags |= X86_EFLAGS_TF;
		/* FRED would trap on returning from a system call, before anything has run. */
		itrace_x86_forget_syscall(regs);
	}
	return true;
}

void itrace_step_disarm(struct itrace_step *step, struct pt_regs *regs)
{
	if (!step->arch.own_trap_flag)
		return;
	step->arch.own_trap_flag = false;

	/* A syscall instruction that we did not see coming. */
	if (regs->orig_ax != -1UL && regs->cx == regs->ip && regs->r11 == regs->flags)
		regs->r11 &= ~X86_EFLAGS_TF;
	regs->flags &= ~X86_EFLAGS_TF;
}

void itrace_step_cancel(struct itrace_step *step, struct pt_regs *regs)
{
	itrace_step_disarm(step, regs);
	step->pending = false;
	step->probed = false;
}

/* Clears TF in the word that pushf stored. If it cannot, pushf is undone, to be run again. */
static bool mend_pushf(const struct itrace_executed_head *insn, const struct x86_insn *decoded,
		       struct pt_regs *regs)
{
	u8 high_flags = (regs->flags & ~X86_EFLAGS_TF) >> 8;
	unsigned long sp = user_64bit_mode(regs) ? regs->sp : (u32)regs->sp;

	if (!copy_to_user_nofault((u8 __user *)sp + 1, &high_flags, 1))
		return true;
	regs->sp += decoded->operand_size;
	regs->ip = insn->ip;
	return false;
}

/* Unless the thread @ran_on, @insn ended at @regs. Returns false if it had to be undone. */
static bool conclude(struct itrace_arch_state *state, struct itrace_executed_head *insn,
		     const struct x86_insn *decoded, struct pt_regs *regs, bool ran_on)
{
	insn->next_ip = regs->ip;
	insn->next_sp = regs->sp;
	if (!ran_on && state->own_trap_flag) {
		/* TF is now whatever the program popped. */
		if (decoded->special == X86_SPECIAL_POPF)
			state->own_trap_flag = false;
		if (decoded->special == X86_SPECIAL_PUSHF)
			return mend_pushf(insn, decoded, regs);
	}
	return true;
}

static void add_unarmed(struct itrace_step *step, const struct itrace_unarmed *insn)
{
	if (step->nr_executed)
		step->later[step->nr_executed - 1] = *insn;
	else
		itrace_expand_unarmed(&step->executed, insn);
	step->nr_executed++;
}

static bool ends_here(const struct itrace_executed_head *insn, const struct pt_regs *regs,
		      enum itrace_entry entry)
{
	if (entry == ITRACE_ENTRY_SYSCALL)
		return insn->kind == ITRACE_INSN_SYSCALL;
	return itrace_kind_is_branch(insn->kind) || insn->ip + insn->size == regs->ip;
}

/*
 * Accounts for the instructions from @ip on, which ran without being armed:
 * mov ss holds back its trap, and so may what a hypervisor emulates. The
 * registers that they started with are gone, and with them their addresses.
 */
static void catch_up(struct itrace_step *step, u64 ip, struct pt_regs *regs,
		     enum itrace_entry entry)
{
	while (step->nr_executed < ITRACE_STEP_INSNS) {
		struct itrace_unarmed unarmed = { .accesses_unknown = true };
		struct itrace_executed_head *insn = &unarmed.head;
		struct x86_insn decoded;
		bool last;

		if (x86_fetch_head(ip, regs, insn, &decoded)) {
			/* An instruction that is newer than the decoder, and did not branch. */
			if (entry != ITRACE_ENTRY_STEP || regs->ip - ip - 1 >= insn->size)
				break;
			insn->size = regs->ip - ip;
			insn->kind = ITRACE_INSN_OTHER;
			insn->next_ip = regs->ip;
			insn->next_sp = regs->sp;
			add_unarmed(step, &unarmed);
			return;
		}
		unarmed.accesses_unknown = x86_may_access(&decoded);

		/* The rest of it is armed in the usual way, short of what it has done. */
		if (x86_is_resumable(&decoded) && ip == regs->ip)
			break;
		last = ends_here(insn, regs, entry);
		if (!last && (regs->ip - ip > ITRACE_STEP_INSNS * ITRACE_INSN_MAX ||
			      itrace_kind_is_branch(insn->kind)))
			break;
		if (conclude(&step->arch, insn, &decoded, regs, !last))
			add_unarmed(step, &unarmed);
		if (last)
			return;
		ip += insn->size;
	}
	step->unseen = true;
}

/* The armed instruction has completed. */
static void complete_armed(struct itrace_step *step, struct pt_regs *regs, bool ran_on, bool values)
{
	struct itrace_executed *insn = &step->executed;
	struct itrace_arch_state *state = &step->arch;

	if (conclude(state, &insn->head, &state->insn, regs, ran_on))
		step->nr_executed++;
	if (state->insn.lanes.kind == X86_LANES_INDEXED) {
		/* A later instruction may have overwritten the register. */
		if (values && regs->ip == insn->ip + insn->size)
			x86_read_indexed_values(&state->insn, state->rep->first.cx, &insn->accesses);
		x86_rep_drop(state);
	} else if (state->rep) {
		x86_rep_close(state, regs, &insn->accesses);
		if (values)
			x86_read_rep_values(insn);
	} else if (values && insn->accesses.count) {
		x86_read_values(insn, true);
	}
}

/* Most instructions spare us the reading of two MSRs. */
static bool may_change_bases(const struct itrace_arch_state *state)
{
	const struct x86_insn *insn = &state->insn;

	switch (insn->map << 8 | insn->opcode) {
	case 0x08e: case 0x0cf: case 0x1a1: case 0x1a9: case 0x1ae: case 0x1b4: case 0x1b5:
		return true;
	default:
		return !state->decoded;
	}
}

static bool moves_to_ss(const struct itrace_arch_state *state)
{
	const struct x86_insn *insn = &state->insn;

	return state->decoded && insn->map == X86_MAP_PRIMARY && insn->opcode == 0x8e &&
	       (insn->reg & 7) == X86_SS;
}

/* Of the first instruction that ran. What a system call changes is told after it. */
static void note_registers(struct itrace_step *step, struct pt_regs *regs)
{
	const struct itrace_arch_state *state = &step->arch;
	struct itrace_executed *insn = &step->executed;

	insn->before = state->before;
	if (!state->before.known || insn->kind == ITRACE_INSN_SYSCALL || moves_to_ss(state)) {
		insn->after = state->before;
	} else if (step->nr_executed > 1 || step->unseen) {
		insn->after.known = false;
	} else if (may_change_bases(state)) {
		itrace_arch_registers(NULL, regs, &insn->after);
	} else {
		x86_user_registers(regs, 0, &insn->after);
		insn->after.values[ITRACE_X86_FS_BASE] = state->before.values[ITRACE_X86_FS_BASE];
		insn->after.values[ITRACE_X86_GS_BASE] = state->before.values[ITRACE_X86_GS_BASE];
	}
	if (unlikely(insn->atomic) && state->decoded && regs->ip == insn->ip + insn->size)
		x86_take_swapped_values(insn, &state->insn);
}

void x86_step_complete(struct itrace_step *step, struct pt_regs *regs, bool values)
{
	complete_armed(step, regs, false, values);
	note_registers(step, regs);
}

/*
 * The trap after xbegin aborts the transaction and is dropped with it, so the next
 * one follows the fallback's first instruction. Returns that one's address, or 0.
 */
static u64 unarmed_fallback(const struct itrace_step *step, const struct pt_regs *regs)
{
	const struct x86_insn *insn = &step->arch.insn;
	u64 next = step->ip + insn->size, fallback = next + insn->imm;

	if (insn->action != X86_DO_JUMP_CONDITIONAL || insn->opcode != 0xc7)
		return 0;
	return regs->ip == next || regs->ip == fallback ? 0 : fallback;
}

/* The thread is known to have executed at least one instruction. */
static void finish_ran(struct itrace_step *step, struct pt_regs *regs, enum itrace_entry entry,
		       bool values)
{
	struct itrace_executed *insn = &step->executed;
	u64 fallback = unarmed_fallback(step, regs);

	if (!step->arch.decoded) {
		catch_up(step, step->ip, regs, entry);
	} else if (fallback) {
		complete_armed(step, regs, true, values);
		insn->next_ip = fallback;
		catch_up(step, fallback, regs, entry);
	} else if (ends_here(&insn->head, regs, entry)) {
		complete_armed(step, regs, false, values);
	} else if (itrace_kind_is_branch(insn->kind)) {
		step->unseen = true;
	} else {
		complete_armed(step, regs, true, values);
		catch_up(step, insn->ip + insn->size, regs, entry);
	}
}

/*
 * No trap came. The instruction has yet to run, or faulted, or the kernel
 * completed it. If the thread is anywhere else, the kernel has moved it.
 */
static void finish_interrupted(struct itrace_step *step, struct pt_regs *regs,
			       enum itrace_entry entry, bool values)
{
	const struct itrace_executed *insn = &step->executed;

	if (!step->arch.decoded || regs->ip == step->ip)
		return;
	/* A breakpoint without a signal was a uprobe's or a debugger's, not the program's. */
	if (step->arch.insn.special == X86_SPECIAL_TRAP && entry != ITRACE_ENTRY_SIGNAL)
		step->unseen = true;
	else if (step->probed ||
		 (regs->ip == insn->ip + insn->size && !itrace_kind_is_branch(insn->kind)))
		complete_armed(step, regs, true, values);
}

bool itrace_step_finish(struct itrace_step *step, struct pt_regs *regs, enum itrace_entry entry,
			bool values)
{
	struct itrace_arch_state *state = &step->arch;
	bool ours = state->own_trap_flag;

	if (state->rep && regs->ip == step->ip)
		x86_rep_update(state, regs);
	else if (entry == ITRACE_ENTRY_STEP || entry == ITRACE_ENTRY_SYSCALL)
		finish_ran(step, regs, entry, values);
	else
		finish_interrupted(step, regs, entry, values);
	itrace_step_cancel(step, regs);
	if (step->nr_executed)
		note_registers(step, regs);
	return ours;
}
