/* SPDX-License-Identifier: GPL-2.0 */
/* The current task's memory, with interrupts off. */
#ifndef ITRACE_POWERPC_MEM_H
#define ITRACE_POWERPC_MEM_H

#include <linux/mm.h>
#include <linux/uaccess.h>

struct ppc_page {
	const u8 *bytes;	/* in the kernel's linear mapping */
	const pte_t *entry;
	pte_t pte;
	bool writable, executable;
};

/*
 * Follows a read of @page->bytes. A TLB flush does not wait for this CPU, so the
 * page may have been freed, and what was read may be somebody else's.
 */
static __always_inline bool ppc_page_kept(const struct ppc_page *page)
{
	smp_rmb(); /* the bytes before the entry */
	return pte_same(READ_ONCE(*page->entry), page->pte);
}

/* Finds the user's page at @addr, if it is present, ordinary memory, and not known to be bad. */
bool ppc_find_page(u64 addr, struct ppc_page *page);

/* Whether reading [@addr, @addr + @size) has no effect. Only the kernel may name its own. */
bool ppc_is_memory(u64 addr, unsigned int size, bool as_kernel);

/*
 * Reads such memory, for the trace and never for the program. Watchpoints and
 * protection keys do not see it.
 */
bool ppc_peek(u64 addr, void *to, size_t size, bool as_kernel);

/* Keeps a mispredicted access out of the kernel. */
static __always_inline u64 ppc_user_address(u64 addr)
{
	return addr & (TASK_SIZE_MAX - 1);
}

/*
 * An access for the program, so to its own address, where the processor applies
 * permissions and keys. Page faults are off, and user access is open.
 *
 * A machine check is fixed up only in the kernel's own text, never in a module's.
 * So the kernel's copy meets a bad line first. It may tear, and its result is unused.
 */
static __always_inline bool ppc_load(u64 addr, unsigned int size, u64 *value)
{
	void __user *from = u64_to_user_ptr(addr);
	u64 loaded;

	if (copy_mc_to_kernel(&loaded, (void *)addr, size))
		return false;
	if (size == 8)
		unsafe_get_user(loaded, (u64 __user *)from, fault);
	else if (size == 4)
		unsafe_get_user(loaded, (u32 __user *)from, fault);
	else if (size == 1)
		unsafe_get_user(loaded, (u8 __user *)from, fault);
	else
		unsafe_get_user(loaded, (u16 __user *)from, fault);
	*value = loaded;
	return true;
fault:
	return false;
}

static __always_inline bool ppc_store(u64 addr, unsigned int size, u64 value)
{
	void __user *to = u64_to_user_ptr(addr);

	if (size == 8)
		unsafe_put_user(value, (u64 __user *)to, fault);
	else if (size == 4)
		unsafe_put_user(value, (u32 __user *)to, fault);
	else if (size == 1)
		unsafe_put_user(value, (u8 __user *)to, fault);
	else
		unsafe_put_user(value, (u16 __user *)to, fault);
	return true;
fault:
	return false;
}

/* Opens all of user space, within the thread's protection keys, until user_access_end(). */
static __always_inline void ppc_user_access_begin(void)
{
	/* The range is checked, but on this processor it limits nothing. */
	WARN_ON_ONCE(!user_access_begin(NULL, 0));
}

#endif /* ITRACE_POWERPC_MEM_H */
