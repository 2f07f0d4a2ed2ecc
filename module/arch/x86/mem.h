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

#include <linux/mm.h>
#include <linux/uaccess.h>

#include "block.h"

#define X86_MEM_USER_END	TASK_SIZE_MAX

#define X86_TLB_SIZE		64

struct itrace_scope;

enum x86_right { X86_MAY_READ, X86_MAY_WRITE, X86_MAY_EXECUTE, X86_NR_RIGHTS };

/* A tag is a page's address plus the epoch, or 0 if the page lacks the right. */
struct x86_tlb_entry {
	u64 tags[X86_NR_RIGHTS];
	unsigned long pfn;
	bool watched;	/* writable, but each store is to be checked */
};

struct x86_mem {
	u64 epoch;		/* 1 to PAGE_SIZE - 1; page tables may change between batches */
	u64 user_mask;		/* keeps a mispredicted access out of the kernel */
	unsigned long code_pfn;	/* of the running block */
	const struct itrace_scope *watcher;	/* stores to its variables are refused */
	struct x86_tlb_entry tlb[X86_TLB_SIZE];
};

/* @watcher may be NULL. */
void x86_mem_begin(struct x86_mem *mem, const struct itrace_scope *watcher);
bool x86_mem_refill(struct x86_mem *mem, u64 addr, unsigned int size, enum x86_right right);

/*
 * Reads ordinary memory, the kernel's too. User pages are read through the
 * kernel's own mapping, which watchpoints and protection keys do not see. For
 * the trace only, never for the program. Returns the bytes read.
 */
size_t x86_mem_peek(u64 addr, void *to, size_t size);

static __always_inline struct x86_tlb_entry *x86_tlb_entry(struct x86_mem *mem, u64 addr)
{
	return &mem->tlb[(addr >> PAGE_SHIFT) % X86_TLB_SIZE];
}

static __always_inline bool x86_mem_allows(struct x86_mem *mem, u64 addr, unsigned int size,
					   enum x86_right right)
{
	const struct x86_tlb_entry *entry = x86_tlb_entry(mem, addr);

	/* An access that straddles two pages never hits. */
	if (likely(entry->tags[right] == (((addr + size - 1) & PAGE_MASK) | mem->epoch) &&
		   (right != X86_MAY_WRITE || entry->pfn != mem->code_pfn)))
		return true;
	return x86_mem_refill(mem, addr, size, right);
}

static __always_inline void __user *x86_mem_pointer(const struct x86_mem *mem, u64 addr)
{
	return u64_to_user_ptr(addr & mem->user_mask);
}

static __always_inline bool x86_mem_load(struct x86_mem *mem, u64 addr, unsigned int size,
					 u64 *value)
{
	void __user *from = x86_mem_pointer(mem, addr);
	u64 loaded;

	if (!x86_mem_allows(mem, addr, size, X86_MAY_READ))
		return false;
	__uaccess_begin();
	if (size == 8)
		unsafe_get_user(loaded, (u64 __user *)from, fault);
	else if (size == 4)
		unsafe_get_user(loaded, (u32 __user *)from, fault);
	else if (size == 1)
		unsafe_get_user(loaded, (u8 __user *)from, fault);
	else
		unsafe_get_user(loaded, (u16 __user *)from, fault);
	__uaccess_end();
	*value = loaded;
	return true;
fault:
	__uaccess_end();
	return false;
}

static __always_inline bool x86_mem_store(struct x86_mem *mem, u64 addr, unsigned int size,
					  u64 value)
{
	void __user *to = x86_mem_pointer(mem, addr);

	if (!x86_mem_allows(mem, addr, size, X86_MAY_WRITE))
		return false;
	__uaccess_begin();
	if (size == 8)
		unsafe_put_user(value, (u64 __user *)to, fault);
	else if (size == 4)
		unsafe_put_user(value, (u32 __user *)to, fault);
	else if (size == 1)
		unsafe_put_user(value, (u8 __user *)to, fault);
	else
		unsafe_put_user(value, (u16 __user *)to, fault);
	__uaccess_end();
	return true;
fault:
	__uaccess_end();
	return false;
}

/* Makes the page of @ip the running block's, if the program may execute it. */
static __always_inline bool x86_mem_enter(struct x86_mem *mem, u64 ip)
{
	if (!x86_mem_allows(mem, ip, 1, X86_MAY_EXECUTE))
		return false;
	mem->code_pfn = x86_tlb_entry(mem, ip)->pfn;
	return true;
}

/*
 * Whether the entered page still holds @block. Asked at each run, as another
 * thread, or another mapping of the page, may rewrite code at any time.
 */
static __always_inline bool x86_mem_holds(struct x86_mem *mem, const struct itrace_block *block)
{
	const u8 __user *now = x86_mem_pointer(mem, block->ip);
	const u64 *then = (const u64 *)block->code;
	unsigned int left = block->code_size;
	u64 word, changes = 0;

	__uaccess_begin();
	for (; left > sizeof(word); left -= sizeof(word), now += sizeof(word)) {
		unsafe_get_user(word, (const u64 __user *)now, fault);
		changes |= word ^ *then++;
	}
	/* The last word is read so as to stay within the page. */
	if (offset_in_page(now) > PAGE_SIZE - sizeof(word)) {
		unsafe_get_user(word, (const u64 __user *)(now + left - sizeof(word)), fault);
		word >>= 64 - 8 * left;
	} else {
		unsafe_get_user(word, (const u64 __user *)now, fault);
	}
	__uaccess_end();
	return !(changes | (word ^ *then) << (64 - 8 * left));
fault:
	__uaccess_end();
	return false;
}

#endif /* ITRACE_X86_MEM_H */
