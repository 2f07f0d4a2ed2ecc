// SPDX-License-Identifier: GPL-2.0
/*
 * One step of the processor in kernel mode.
 *
 * The trace interrupt is an ordinary one to the kernel, whose return runs any
 * interrupts that are due and allowed, at full speed. It must find the soft mask,
 * irq_happened and MSR_EE in agreement, so the few instructions that change them
 * are not stepped: we stand in for those, or stop before them. See also unsafe.c.
 */

#include <linux/kernel_stat.h>
#include <linux/sched.h>

#include <asm/disassemble.h>
#include <asm/hardirq.h>
#include <asm/paca.h>

#include "arch.h"
#include "opcodes.h"
#include "unsafe.h"

/* How arch_local_irq_restore() lets interrupts in if none is waiting. */
enum { LOAD_HAPPENED, COMPARE, BRANCH_IF_ANY, STORE_MASK, UNMASKING_LENGTH };

static const u32 unmasking[UNMASKING_LENGTH] = {
	[LOAD_HAPPENED] = PPC_RAW_LBZ(9, 13, offsetof(struct paca_struct, irq_happened)),
	[COMPARE] = PPC_RAW_CMPWI(9, 0),
	[BRANCH_IF_ANY] = PPC_BNE,
	[STORE_MASK] = PPC_RAW_STB(9, 13, offsetof(struct paca_struct, irq_soft_mask)),
};

bool itrace_arch_steps_kernel(void)
{
	/*
	 * With a hashed page table, the handler could fault on its own memory while
	 * the stepped code holds that table's lock. The debug option takes a trace
	 * interrupt in an unusual state for a bug.
	 */
	return radix_enabled() && !IS_ENABLED(CONFIG_PPC_IRQ_SOFT_MASK_DEBUG);
}

/* Not inlined, so that the instruction which is stepped unarmed is ours. */
noinline void itrace_arch_kernel_step_on(void)
{
	/* Or a masked interrupt could clear MSR_EE between the two moves. */
	hard_irq_disable();
	asm volatile("mtmsrd %0; isync; nop" : : "r" (mfmsr() | MSR_SE) : "memory");
}

void itrace_arch_kernel_step_off(struct itrace_step *step, struct pt_regs *regs)
{
	step->arch.kernel.after_hcall = 0;
	ppc_reservation_drop(&step->arch.reservation);
	regs_set_return_msr(regs, regs->msr & ~MSR_SE);
}

static unsigned long count_faults(void)
{
	return current->min_flt + current->maj_flt;
}

static unsigned long count_interrupts(void)
{
	const irq_cpustat_t *stat = this_cpu_ptr(&irq_stat);
	unsigned long count = kstat_this_cpu->irqs_sum + stat->timer_irqs_event +
			      stat->timer_irqs_others + stat->pmu_irqs;

#ifdef CONFIG_PPC_DOORBELL
	count += stat->doorbell_irqs;
#endif
	return count;
}

static bool begins_unmasking(u32 word, const struct pt_regs *regs)
{
	u32 words[UNMASKING_LENGTH];

	if (word != unmasking[LOAD_HAPPENED] ||
	    copy_from_kernel_nofault(words, (void *)regs->nip, sizeof(words)))
		return false;
	/* The branch's hint and target do not matter. */
	words[BRANCH_IF_ANY] &= PPC_BNE_MASK;
	return !memcmp(words, unmasking, sizeof(words));
}

static bool is_group_31(u32 word, unsigned int xop)
{
	return get_op(word) == OP_31 && get_xop(word) == xop;
}

/* Whether it can be armed before the hypervisor call that it follows has run. */
static bool may_follow_hcall(u32 word)
{
	bool from_stack = get_op(word) == OP_LD && get_ra(word) == 1;

	return get_op(word) == OP_ADDI || from_stack;
}

bool itrace_arch_kernel_arm(struct itrace_step *step, struct pt_regs *regs, bool values)
{
	struct itrace_arch_state *state = &step->arch;
	struct itrace_executed *insn = &step->executed;
	struct ppc_kernel_state *kernel = &state->kernel;
	u32 word;

	if (!ppc_fetch(regs, insn, &state->insn))
		return false;
	word = ppc_inst_val(state->insn.inst);
	if (regs->nip == kernel->after_hcall && !may_follow_hcall(word))
		return false;
	if (state->insn.role == PPC_ROLE_LARX && ppc_starved(&state->reservation)) {
		state->reservation.failures = 0;
		return false;
	}
	if (!kernel->unmasking && begins_unmasking(word, regs))
		kernel->unmasking = UNMASKING_LENGTH;
	if (!kernel->unmasking && ppc_unsafe_to_step(insn, &state->insn, regs))
		return false;

	kernel->faults = count_faults();
	kernel->interrupts = count_interrupts();
	regs_set_return_msr(regs, regs->msr | MSR_SE);
	return true;
}

/*
 * Takes the way for when no interrupt is waiting. Any that is comes straight
 * after it instead, as this exception returns.
 */
static void unmask(struct pt_regs *regs, unsigned int position)
{
	if (position == LOAD_HAPPENED) {
		regs->gpr[9] = 0;
	} else if (position == COMPARE) {
		ppc_set_cr0(regs, true);
	} else if (position == STORE_MASK) {
		irq_soft_mask_regs_set_state(regs, IRQS_ENABLED);
		regs_set_return_msr(regs, regs->msr | MSR_EE);
	}
}

enum itrace_look itrace_arch_kernel_look_past(struct itrace_step *step, struct pt_regs *regs)
{
	struct ppc_kernel_state *kernel = &step->arch.kernel;
	u32 word = ppc_inst_val(step->arch.insn.inst);

	/* A hint is left out: the priority that it sets would last only until the next trap. */
	if (kernel->unmasking)
		unmask(regs, UNMASKING_LENGTH - kernel->unmasking--);
	else if (is_group_31(word, OP_31_XOP_MTMSRD))
		regs_set_return_msr(regs, ppc_next_msr(word, regs));
	else if (word != PPC_HCALL && !ppc_is_hint(word))
		return ITRACE_LOOK_NOT;

	regs_add_return_ip(regs, sizeof(word));
	if (word != PPC_HCALL)
		return ITRACE_LOOK_DONE;
	kernel->after_hcall = regs->nip;
	return ITRACE_LOOK_AHEAD;
}

struct itrace_kernel_outcome itrace_arch_kernel_finish(struct itrace_step *step,
						       struct pt_regs *regs, bool values)
{
	struct itrace_arch_state *state = &step->arch;
	struct itrace_executed *insn = &step->executed;
	struct ppc_kernel_state *kernel = &state->kernel;
	struct itrace_kernel_outcome outcome = {};
	u32 word = ppc_inst_val(state->insn.inst);

	if (count_faults() != kernel->faults)
		outcome.passed = ITRACE_PASSED_PAGE_FAULT;
	else if (count_interrupts() != kernel->interrupts)
		outcome.passed = ITRACE_PASSED_INTERRUPT;

	if (insn->ip == kernel->after_hcall) {
		kernel->after_hcall = 0;
		/* This hypervisor does give a trap for the call, so the next has yet to run. */
		if (regs->nip == insn->ip)
			return outcome;
	}
	/* A handler has moved the thread, and one instruction has run there unarmed. */
	if (!ppc_ends_at(insn, regs->nip)) {
		ppc_reservation_drop(&state->reservation);
		outcome.passed = ITRACE_PASSED_EXCEPTION;
		return outcome;
	}

	/* A copy of MSR_SE could be put back once stepping has stopped. */
	if (is_group_31(word, XOP_MFMSR))
		regs->gpr[get_rt(word)] &= ~MSR_SE;
	if (ppc_stcx_failed(&state->insn, regs))
		ppc_store_conditional(&state->reservation, insn, &state->insn, regs);
	ppc_complete(insn, &state->insn, regs, values);
	ppc_reservation_note(&state->reservation, insn, &state->insn, regs);
	outcome.completed = true;
	return outcome;
}
