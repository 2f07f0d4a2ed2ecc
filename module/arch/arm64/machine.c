// SPDX-License-Identifier: GPL-2.0
/* Hands the current thread to the interpreter, and takes it back. */

#include <linux/bitfield.h>
#include <linux/cpu.h>

#include <asm/debug-monitors.h>

#include "compat.h"
#include "machine.h"
#include "user.h"

#define NZCV_MASK	(PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT)
/* The most that the kernel makes on any processor. */
#define HISTORY_LOOPS	132

int itrace_machine_begin(struct itrace_machine *machine, struct itrace_step *step,
			 struct pt_regs *regs, const struct itrace_window *watcher)
{
	/* Only the processor hits breakpoints and watchpoints, or keeps a guarded control stack. */
	if (read_sysreg(mdscr_el1) & DBG_MDSCR_MDE || itrace_arm64_has_control_stack())
		return -EOPNOTSUPP;

	a64_mem_begin(&machine->mem, watcher);
	memcpy(machine->x, regs->regs, sizeof(regs->regs));
	machine->x[A64_SP] = regs->sp;
	machine->pc = regs->pc;
	machine->nzcv = FIELD_GET(NZCV_MASK, regs->pstate);
	machine->btype = regs->pstate & PSR_BTYPE_MASK;
	machine->reservation = &step->arch.reservation;
	return 0;
}

/*
 * The program has steered the kernel's branches since the exception's entry cleared
 * their history. Which way this processor takes is not exported, so both are taken.
 */
static void overwrite_branch_history(void)
{
	unsigned long left = HISTORY_LOOPS;

	if (!cpus_have_final_cap(ARM64_SPECTRE_BHB) || cpu_mitigations_off())
		return;
	asm volatile("1: b 2f\n"
		     "2: subs %0, %0, #1; b.ne 1b\n"
		     "hint #22	// clrbhb, or a nop\n"
		     "dsb nsh; isb" : "+r" (left) : : "cc", "memory");
}

void itrace_machine_end(struct itrace_machine *machine, struct pt_regs *regs)
{
	overwrite_branch_history();
	memcpy(regs->regs, machine->x, sizeof(regs->regs));
	regs->sp = machine->x[A64_SP];
	regs->pc = machine->pc;
	regs->pstate &= ~(NZCV_MASK | PSR_BTYPE_MASK);
	regs->pstate |= FIELD_PREP(NZCV_MASK, machine->nzcv);
	if (system_supports_bti())
		regs->pstate |= machine->btype;
}

bool itrace_machine_enter(struct itrace_machine *machine, u64 ip)
{
	const struct a64_page *page = &a64_tlb_entry(&machine->mem, ip)->page;

	/* Another thread's mprotect() does not wait for this batch. */
	if (ip % A64_INSN_SIZE || !a64_mem_allows(&machine->mem, ip, 1, A64_MAY_EXECUTE) ||
	    a64_page_changed(page))
		return false;
	machine->guarded = pte_val(page->pte) & PTE_GP;
	return true;
}

bool itrace_machine_holds(struct itrace_machine *machine, const struct itrace_block *block)
{
	const u64 *then = (const u64 *)(block->code - block->ip % ITRACE_CODE_GRAIN);
	u64 addr = round_down(block->ip, ITRACE_CODE_GRAIN), now;
	u64 end = addr + itrace_grains_size(block->ip, block->code_size);

	uaccess_ttbr0_enable();
	while (addr < end && a64_user_load(addr, sizeof(now), &now) && now == *then++)
		addr += sizeof(now);
	uaccess_ttbr0_disable();
	return addr == end;
}

bool itrace_machine_read(struct itrace_machine *machine, void *to, u64 addr, size_t size)
{
	/* No instruction is in two pages, and the next one may be a device's. */
	if (offset_in_page(addr) + size > PAGE_SIZE ||
	    copy_from_user_nofault(to, u64_to_user_ptr(addr), size))
		return false;
	/* The bytes may be those of a new page, which must not be executed. */
	smp_rmb();
	return a64_mem_unchanged(&machine->mem, addr, size);
}

/* No instruction repeats, but for those of FEAT_MOPS, which are the processor's. */
bool itrace_machine_stand_in(struct itrace_machine *machine, struct itrace_step *step,
			     struct pt_regs *regs, bool values, int *budget)
{
	return false;
}
