// SPDX-License-Identifier: GPL-2.0
/*
 * One step of the processor in kernel mode, from an NMI-like context.
 *
 * Nothing tells us when an interrupt or exception comes between arming and the
 * instruction. But it pushes its frame just below the stack pointer, where the
 * kernel keeps nothing, so a word left there shows it.
 */

#include <linux/cc_platform.h>
#include <linux/hardirq.h>
#include <linux/sched.h>
#include <linux/sizes.h>

#include <asm/asm.h>
#include <asm/debugreg.h>

#include "arch.h"
#include "compat.h"
#include "inspect.h"
#include "regs.h"
#include "unsafe.h"

/* Keeps the time in one exception to some microseconds. */
#define REP_BYTES_AT_ONCE	SZ_32K

#define OPCODE_STI		0xfb

bool itrace_arch_steps_kernel(void)
{
	/*
	 * Xen's and FRED's exception frames differ, and neither has been tried.
	 * Under SEV-ES and SEV-SNP a step can come as #VC, whose handler moves to just
	 * below the stepped code's stack pointer: where test_and_clear_frame() writes.
	 */
	return !cpu_feature_enabled(X86_FEATURE_XENPV) && !itrace_x86_has_fred() &&
	       !cc_platform_has(CC_ATTR_GUEST_STATE_ENCRYPT);
}

/* Not inlined, so that the instruction which is stepped unarmed is ours. */
noinline void itrace_arch_kernel_step_on(void)
{
	asm volatile("pushfq; orq %1, (%%rsp); popfq; nop"
		     : ASM_CALL_CONSTRAINT : "i" (X86_EFLAGS_TF) : "memory", "cc");
}

void itrace_arch_kernel_step_off(struct itrace_step *step, struct pt_regs *regs)
{
	step->arch.kernel.in_rep = false;
	regs->flags &= ~X86_EFLAGS_TF;
}

/* Where an exception at stack pointer @sp would push CS, which is never 0. */
static __no_sanitize_address noinline bool test_and_clear_frame(u64 sp)
{
	u64 *cs = (u64 *)round_down(sp, 16) - 4;
	bool pushed = *cs;

	*cs = 0;
	return pushed;
}

static unsigned long count_faults(void)
{
	return current->min_flt + current->maj_flt;
}

#define REP(insn) \
	asm volatile("1: rep " insn "\n2:\n" _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_DEFAULT_MCE_SAFE) \
		     : "+c" (left), "+S" (si), "+D" (di) : "a" (ax) : "memory")

/* The same instruction as the kernel's, with its element size, stopping at a fault. */
static __always_inline unsigned long repeat(bool move, unsigned int size, unsigned long left,
					    unsigned long si, unsigned long di, unsigned long ax)
{
	if (move && size == 1)
		REP("movsb");
	else if (move && size == 4)
		REP("movsl");
	else if (move && size == 8)
		REP("movsq");
	else if (size == 1)
		REP("stosb");
	else if (size == 4)
		REP("stosl");
	else if (size == 8)
		REP("stosq");
	return left;
}

/* Does many iterations of a rep at once. The processor does the last, and takes any fault. */
static void advance_rep(const struct x86_insn *insn, struct pt_regs *regs)
{
	unsigned long count, si = regs->si, di = regs->di, ax = regs->ax;
	bool move = insn->action == X86_DO_MOVS;
	unsigned int size = insn->memory_size;

	if ((!move && insn->action != X86_DO_STOS) || regs->cx < 2 || insn->address_size != 8 ||
	    x86_segments_used(insn) || regs->flags & X86_EFLAGS_DF || hw_breakpoint_active())
		return;

	count = min(regs->cx - 1, REP_BYTES_AT_ONCE / (unsigned long)size);
	if (regs->flags & X86_EFLAGS_AC) {
		stac();
		count -= repeat(move, size, count, si, di, ax);
		clac();
	} else {
		count -= repeat(move, size, count, si, di, ax);
	}
	regs->cx -= count;
	regs->di += count * size;
	regs->si += move ? count * size : 0;
}

/* Per-CPU addresses depend on the CPU, which the thread may have changed since it was armed. */
static void find_accesses(struct x86_kernel_state *state, struct itrace_executed *insn)
{
	state->before.seg_base[X86_GS] = per_cpu_offset(smp_processor_id());
	x86_accesses(&state->insn, &state->before, &insn->accesses);
}

bool itrace_arch_kernel_arm(struct itrace_step *step, struct pt_regs *regs, bool values)
{
	struct x86_kernel_state *state = &step->arch.kernel;
	struct itrace_executed *insn = &step->executed;

	if (x86_fetch(regs->ip, regs, insn, &state->insn) || x86_unsafe_to_step(insn, &state->insn))
		return false;

	if (!state->in_rep)
		x86_regs_load(&state->before, regs, 0);
	state->in_rep = false;
	if (state->insn.special == X86_SPECIAL_REP) {
		advance_rep(&state->insn, regs);
	} else {
		find_accesses(state, insn);
		if (values)
			x86_read_values(insn, false);
	}

	test_and_clear_frame(regs->sp);
	state->faults = count_faults();
	state->nmis = itrace_x86_nmi_count();
	return true;
}

/* Some processors hold back the trap after sti, and would run the next instruction unarmed. */
enum itrace_look itrace_arch_kernel_look_past(struct itrace_step *step, struct pt_regs *regs)
{
	if (step->executed.code[0] != OPCODE_STI)
		return ITRACE_LOOK_NOT;
	step->arch.kernel.after_sti = ++regs->ip;
	return ITRACE_LOOK_AHEAD;
}

/* The step exception itself changes these while it lasts, so what we read is not what was there. */
static bool disturbed(const struct itrace_access *access)
{
	const void *const words[] = {
		itrace_x86_preempt_count_ptr(),
		&current->pagefault_disabled,
#ifdef CONFIG_PREEMPT_RCU
		&current->rcu_read_lock_nesting,
#endif
#ifdef CONFIG_LOCKDEP
		&current->lockdep_recursion,
		this_cpu_ptr(&hardirqs_enabled),
		this_cpu_ptr(&hardirq_context),
#endif
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(words); i++)
		if ((u64)words[i] < access->addr + access->size &&
		    access->addr < (u64)words[i] + sizeof(int))
			return true;
	return false;
}

static void finish_accesses(struct x86_kernel_state *state, struct itrace_executed *insn,
			    struct pt_regs *regs, bool interrupted, bool values)
{
	struct itrace_accesses *accesses = &insn->accesses;
	unsigned int i;

	if (state->insn.special == X86_SPECIAL_REP) {
		struct x86_regs last;

		x86_regs_load(&last, regs, 0);
		x86_rep_accesses(&state->insn, &state->before, &last, accesses);
		if (values)
			x86_read_rep_values(insn);
	} else {
		if (interrupted)
			find_accesses(state, insn);
		/* What was read before the interrupt is stale, and a store may have replaced it. */
		if (values && interrupted && !(state->insn.use & X86_USE_STORE))
			x86_read_values(insn, false);
		if (values)
			x86_read_values(insn, true);
	}
	for (i = 0; i < accesses->count; i++)
		if (disturbed(&accesses->list[i]))
			accesses->list[i].flags &= ~ITRACE_ACCESS_VALUE;
}

static enum itrace_passed_reason what_intervened(struct x86_kernel_state *state)
{
	if (test_and_clear_frame(state->before.gpr[X86_RSP]))
		return count_faults() != state->faults ? ITRACE_PASSED_PAGE_FAULT :
							 ITRACE_PASSED_INTERRUPT;
	/* An NMI has a stack of its own. */
	return itrace_x86_nmi_count() != state->nmis ? ITRACE_PASSED_NMI : 0;
}

struct itrace_kernel_outcome itrace_arch_kernel_finish(struct itrace_step *step,
						       struct pt_regs *regs, bool values)
{
	struct x86_kernel_state *state = &step->arch.kernel;
	struct itrace_kernel_outcome outcome = { .passed = what_intervened(state) };
	struct itrace_executed *insn = &step->executed;
	u64 ip = insn->ip;

	/* The flag lives in no saved copy but an exception's frame, so popf clears it. */
	regs->flags |= X86_EFLAGS_TF;

	/* Text is patched, by static keys and probes, with an interrupt to each CPU. */
	if (outcome.passed && x86_fetch(ip, regs, insn, &state->insn))
		return outcome;

	if (state->insn.special == X86_SPECIAL_REP && regs->ip == ip) {
		state->in_rep = true;
		return outcome;
	}
	/* This processor does trap after sti, so the armed instruction has yet to run. */
	if (ip == state->after_sti && regs->ip == ip)
		return outcome;
	/* A handler has moved the thread, and one instruction has run there unarmed. */
	if (state->insn.special == X86_SPECIAL_TRAP ||
	    (!itrace_kind_is_branch(insn->kind) && regs->ip != ip + insn->size)) {
		outcome.passed = ITRACE_PASSED_EXCEPTION;
		return outcome;
	}

	if (state->insn.special == X86_SPECIAL_PUSHF)
		*(u16 *)regs->sp &= ~X86_EFLAGS_TF;
	insn->next_ip = regs->ip;
	finish_accesses(state, insn, regs, outcome.passed, values);
	outcome.completed = true;
	return outcome;
}
