/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the interpreter may do with the current task's memory, with interrupts
 * and page faults off. The page table is consulted for what an access from the
 * kernel would not check, and for whether the page is a device's.
 */
#ifndef ITRACE_ARM64_MEM_H
#define ITRACE_ARM64_MEM_H

#include "page.h"

#define A64_TLB_SIZE	64

struct itrace_window;

enum a64_right { A64_MAY_READ, A64_MAY_WRITE, A64_MAY_EXECUTE, A64_NR_RIGHTS };

/* A tag is a page's address plus the epoch, or 0 if the page lacks the right. */
struct a64_tlb_entry {
	u64 tags[A64_NR_RIGHTS];
	struct a64_page page;
	bool watched;	/* writable, but each store is to be checked */
};

struct a64_mem {
	u64 epoch;		/* 1 to PAGE_SIZE - 1; page tables may go away between batches */
	unsigned int walks;
	const struct itrace_window *watcher;	/* stores to its variables are refused */
	struct a64_tlb_entry tlb[A64_TLB_SIZE];
};

/* @watcher may be NULL. */
void a64_mem_begin(struct a64_mem *mem, const struct itrace_window *watcher);
bool a64_mem_refill(struct a64_mem *mem, u64 addr, unsigned int size, enum a64_right right);

static __always_inline struct a64_tlb_entry *a64_tlb_entry(struct a64_mem *mem, u64 addr)
{
	return &mem->tlb[(addr >> PAGE_SHIFT) % A64_TLB_SIZE];
}

static __always_inline bool a64_mem_allows(struct a64_mem *mem, u64 addr, unsigned int size,
					   enum a64_right right)
{
	/* An access that straddles two pages never hits. */
	if (likely(a64_tlb_entry(mem, addr)->tags[right] ==
		   (((addr + size - 1) & PAGE_MASK) | mem->epoch)))
		return true;
	return a64_mem_refill(mem, addr, size, right);
}

/* Whether the pages of an access that was allowed are still mapped as they were. */
static __always_inline bool a64_mem_unchanged(struct a64_mem *mem, u64 addr, unsigned int size)
{
	return !a64_page_changed(&a64_tlb_entry(mem, addr)->page) &&
	       !a64_page_changed(&a64_tlb_entry(mem, addr + size - 1)->page);
}

#endif /* ITRACE_ARM64_MEM_H */
