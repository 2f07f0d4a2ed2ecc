/* SPDX-License-Identifier: GPL-2.0 */
/* The powerpc part of a CPU's state. */
#ifndef ITRACE_POWERPC_ARCH_MACHINE_H
#define ITRACE_POWERPC_ARCH_MACHINE_H

#include "mem.h"
#include "reservation.h"

#define PPC_TLB_SIZE		64

struct itrace_window;

/* A block's ops are one of these bytes for each instruction, and then PPC_DO_END. */
enum ppc_action {
	PPC_DO_END,
	PPC_DO_COMPUTE,
	PPC_DO_LOAD,
	PPC_DO_STORE,
	PPC_DO_BRANCH,
	PPC_DO_MOVE_FROM,	/* the link or count register */
	PPC_DO_MOVE_TO,
	PPC_DO_DIVIDE_WORD,
	PPC_DO_LARX,
	PPC_DO_BARRIER,
	PPC_DO_NOTHING,
};

struct ppc_tlb_entry {
	u64 tag;	/* the page's address plus the epoch */
	struct ppc_page page;
};

struct itrace_machine {
	struct pt_regs *regs;
	struct ppc_reservation *reservation;
	const struct itrace_window *watcher;	/* stores to its variables are refused */
	unsigned long nonvolatile[32 - PPC_FIRST_NONVOLATILE];	/* as they were at first */

	struct ppc_page code;	/* the entered page */
	u64 epoch;		/* 1 to PAGE_SIZE - 1; page tables may change between batches */
	unsigned int walks;
	struct ppc_tlb_entry tlb[PPC_TLB_SIZE];
};

const struct ppc_page *ppc_tlb_refill(struct itrace_machine *machine, u64 addr);

/* The page of ordinary memory that holds all of [@addr, @addr + @size), or NULL. */
static __always_inline const struct ppc_page *ppc_tlb_find(struct itrace_machine *machine, u64 addr,
							   unsigned int size)
{
	const struct ppc_tlb_entry *entry = &machine->tlb[(addr >> PAGE_SHIFT) % PPC_TLB_SIZE];

	if (unlikely(offset_in_page(addr) + size > PAGE_SIZE))
		return NULL;
	if (likely(entry->tag == ((addr & PAGE_MASK) | machine->epoch)))
		return &entry->page;
	return ppc_tlb_refill(machine, addr);
}

#endif /* ITRACE_POWERPC_ARCH_MACHINE_H */
