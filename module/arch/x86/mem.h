/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The current task's memory, with interrupts and page faults off.
 *
 * An access goes to the user address itself, so the processor applies the
 * page's permissions and protection key. The page table is consulted first for
 * what that does not tell: whether the page may be executed, and whether it is
 * a device's, where an access that the processor then repeats would do harm.
 */
#ifndef ITRACE_X86_MEM_H
#define ITRACE_X86_MEM_H

#include "arch/x86/user.h"
#include "block/block.h"

#define X86_TLB_SIZE		256

struct itrace_window;

enum x86_right { X86_MAY_READ, X86_MAY_WRITE, X86_MAY_EXECUTE, X86_NR_RIGHTS };

/* A tag is a page's address plus the epoch, or 0 if the page lacks the right. */
struct x86_tlb_entry {
	u64 tags[X86_NR_RIGHTS];
	unsigned long pfn;
};

struct x86_mem {
	u64 epoch;		/* 1 to PAGE_SIZE - 1; page tables may change between batches */
	struct x86_user user;
	unsigned long code_pfn;	/* of the running block */
	unsigned int walks;
	const struct itrace_window *watcher;	/* stores to its variables are refused */
	struct x86_tlb_entry tlb[X86_TLB_SIZE];
	bool watched[X86_TLB_SIZE];		/* writable, but each store is to be checked */
};

/* @watcher may be NULL. */
void x86_mem_begin(struct x86_mem *mem, const struct itrace_window *watcher);
/* Whether an access that does not hit may be tried all the same. */
bool x86_mem_refill(struct x86_mem *mem, u64 addr, unsigned int size, enum x86_right right);

/*
 * Reads ordinary memory, the kernel's too. User pages are read through the
 * kernel's own mapping, which watchpoints and protection keys do not see. For
 * the trace only, never for the program. Returns the bytes read.
 */
size_t x86_mem_peek(u64 addr, void *to, size_t size);
/* Finds the page at @addr and its entry's flags, if it is ordinary memory. */
bool x86_mem_walk(u64 addr, unsigned long *pfn, u64 *flags);

static __always_inline struct x86_tlb_entry *x86_tlb_entry(struct x86_mem *mem, u64 addr)
{
	u64 page = addr >> PAGE_SHIFT;

	/* Large buffers are often aligned alike. Neighbouring pages must never share an entry. */
	return &mem->tlb[(page + page / X86_TLB_SIZE) % X86_TLB_SIZE];
}

static __always_inline bool x86_mem_hits(struct x86_mem *mem, u64 addr, unsigned int size,
					 enum x86_right right)
{
	const struct x86_tlb_entry *entry = x86_tlb_entry(mem, addr);

	/* An access that straddles two pages never does. */
	if (unlikely(entry->tags[right] != (((addr + size - 1) & PAGE_MASK) | mem->epoch)))
		return false;
	return right != X86_MAY_WRITE || likely(entry->pfn != mem->code_pfn);
}

/* A call to a cold function is what moves a path out of the compiler's hot code. */
static __cold noinline __maybe_unused bool x86_mem_miss(struct x86_mem *mem, u64 addr,
							unsigned int size, enum x86_right right)
{
	return x86_mem_refill(mem, addr, size, right);
}

/* All that follows goes between x86_user_open() and x86_user_close(). */

static __always_inline bool x86_mem_allows(struct x86_mem *mem, u64 addr, unsigned int size,
					   enum x86_right right)
{
	bool allowed;

	if (likely(x86_mem_hits(mem, addr, size, right)))
		return true;
	x86_user_close();
	allowed = x86_mem_miss(mem, addr, size, right);
	x86_user_open();
	return allowed;
}

static __always_inline bool x86_mem_load(struct x86_mem *mem, u64 addr, unsigned int size,
					 u64 *value)
{
	return likely(x86_mem_allows(mem, addr, size, X86_MAY_READ)) &&
	       likely(x86_user_load(&mem->user, addr, size, value));
}

static __always_inline bool x86_mem_store(struct x86_mem *mem, u64 addr, unsigned int size,
					  u64 value)
{
	return likely(x86_mem_allows(mem, addr, size, X86_MAY_WRITE)) &&
	       likely(x86_user_store(&mem->user, addr, size, value));
}

/*
 * Whether memory that may be executed still holds @block. Asked at each run, as
 * another thread, or another mapping of the page, may rewrite code at any time.
 */
static __always_inline bool x86_mem_holds(struct x86_mem *mem, const struct itrace_block *block)
{
	u64 addr = block->ip & -ITRACE_CODE_GRAIN, end = block->ip + block->code_size;
	const u64 *then = (const u64 *)(block->code - (block->ip - addr));
	u64 low, high, changes = 0;

	if (unlikely(!x86_mem_allows(mem, block->ip, block->code_size, X86_MAY_EXECUTE)))
		return false;
	do {
		if (unlikely(!x86_user_load(&mem->user, addr, 8, &low) ||
			     !x86_user_load(&mem->user, addr + 8, 8, &high)))
			return false;
		changes |= (low ^ then[0]) | (high ^ then[1]);
		then += 2;
		addr += ITRACE_CODE_GRAIN;
	} while (addr < end);
	return !changes;
}

#endif /* ITRACE_X86_MEM_H */
