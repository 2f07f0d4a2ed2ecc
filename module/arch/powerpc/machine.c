// SPDX-License-Identifier: GPL-2.0
/* Hands the current thread to the interpreter, which works on its saved registers in place. */

#include <linux/perf_event.h>

#include <asm/debug.h>
#include <asm/disassemble.h>

#include "compat.h"
#include "machine.h"
#include "notify.h"

/* In interpreted instructions. */
#define STAND_IN_COST	64

/* A debugger's watchpoints are perf events too. */
static bool has_watchpoint(void)
{
#ifdef CONFIG_HAVE_HW_BREAKPOINT
	struct perf_event_context *context;
	struct perf_event *event;

	context = rcu_dereference_sched(itrace_breakpoint_context(current));
	if (!context)
		return false;
	list_for_each_entry_rcu(event, &context->event_list, event_entry, irqs_disabled())
		if (event->attr.type == PERF_TYPE_BREAKPOINT)
			return true;
	return false;
#else
	return current->thread.hw_brk[0].address;
#endif
}

int itrace_machine_begin(struct itrace_machine *machine, struct itrace_step *step,
			 struct pt_regs *regs, const struct itrace_window *watcher)
{
	if (!ppc_usual_mode(regs) || has_watchpoint())
		return -EOPNOTSUPP;

	machine->regs = regs;
	machine->reservation = &step->arch.reservation;
	machine->watcher = watcher;
	memcpy(machine->nonvolatile, regs->gpr + PPC_FIRST_NONVOLATILE,
	       sizeof(machine->nonvolatile));
	if (++machine->epoch == PAGE_SIZE) {
		memset(machine->tlb, 0, sizeof(machine->tlb));
		machine->epoch = 1;
	}
	return 0;
}

void itrace_machine_end(struct itrace_machine *machine, struct pt_regs *regs)
{
	set_return_regs_changed();
	if (memcmp(machine->nonvolatile, regs->gpr + PPC_FIRST_NONVOLATILE,
		   sizeof(machine->nonvolatile)))
		ppc_restore_all_registers();
}

const struct ppc_page *ppc_tlb_refill(struct itrace_machine *machine, u64 addr)
{
	struct ppc_tlb_entry *entry = &machine->tlb[(addr >> PAGE_SHIFT) % PPC_TLB_SIZE];

	machine->walks++;
	if (!ppc_find_page(addr, &entry->page))
		return NULL;
	entry->tag = (addr & PAGE_MASK) | machine->epoch;
	return &entry->page;
}

bool itrace_machine_enter(struct itrace_machine *machine, u64 ip)
{
	const struct ppc_page *page = ppc_tlb_find(machine, ip, sizeof(u32));

	if (!page || !page->executable || !IS_ALIGNED(ip, sizeof(u32)))
		return false;
	machine->code = *page;
	return true;
}

/*
 * Only the kernel's own code survives a machine check. It reads grains by aligned
 * doublewords, so an instruction that is being replaced is never seen half done.
 */
bool itrace_machine_read(struct itrace_machine *machine, void *to, u64 addr, size_t size)
{
	/* No instruction is in two pages. */
	return offset_in_page(addr) + size <= PAGE_SIZE &&
	       !copy_from_kernel_nofault(to, machine->code.bytes + offset_in_page(addr), size) &&
	       ppc_page_kept(&machine->code);
}

/*
 * A store into the running block is not looked for. The processor too may run
 * the old code until an icbi, and that ends a block.
 */
bool itrace_machine_holds(struct itrace_machine *machine, const struct itrace_block *block)
{
	unsigned int skipped = block->ip % ITRACE_CODE_GRAIN;
	u8 grains[ITRACE_BLOCK_CODE + ITRACE_CODE_GRAIN] __aligned(sizeof(u64));

	return itrace_machine_read(machine, grains, block->ip - skipped,
				   itrace_grains_size(block->ip, block->code_size)) &&
	       !memcmp(grains + skipped, block->code, block->code_size);
}

/* The nop of a tag, or a stcx., which has an access only if it succeeds. */
bool itrace_machine_stand_in(struct itrace_machine *machine, struct itrace_step *step,
			     struct pt_regs *regs, bool values, int *budget)
{
	struct ppc_reservation *reservation = machine->reservation;
	struct itrace_executed *insn = &step->executed;
	struct ppc_insn decoded;

	*budget -= STAND_IN_COST;
	if (!itrace_machine_enter(machine, regs->nip) || !ppc_fetch(regs, insn, &decoded))
		return false;
	if (decoded.role == PPC_ROLE_STCX) {
		/* With no matching larx, its address has yet to be checked. */
		if (!get_rc(ppc_inst_val(decoded.inst)) ||
		    !ppc_reservation_covers(reservation, &insn->accesses.list[0]) ||
		    !ppc_store_conditional(reservation, insn, &decoded, regs))
			return false;
	} else if (!insn->sets_tag) {
		return false;
	}
	regs_add_return_ip(regs, insn->size);
	ppc_complete(insn, &decoded, regs, values);
	return true;
}
