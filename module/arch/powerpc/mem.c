// SPDX-License-Identifier: GPL-2.0
/* Walks the current task's page table. As for fast GUP, interrupts off keep the tables alive. */

#include <linux/mm.h>
#include <linux/sched.h>

#include <asm/pte-walk.h>

#include "arch.h"
#include "mem.h"

/* Another thread can keep an entry changing, and interrupts are off. */
#define PEEK_ATTEMPTS	8

/* A key may forbid execution, and the kernel does not export the test for that. */
static bool has_key(pte_t pte)
{
	return !radix_enabled() &&
	       pte_val(pte) & (H_PTE_PKEY_BIT0 | H_PTE_PKEY_BIT1 | H_PTE_PKEY_BIT2 |
			       H_PTE_PKEY_BIT3 | H_PTE_PKEY_BIT4);
}

bool ppc_find_page(u64 addr, struct ppc_page *page)
{
	struct mm_struct *mm = current->mm;
	unsigned int shift;
	unsigned long pfn;
	pte_t *ptep, pte;

	if (!mm || addr >= TASK_SIZE)
		return false;
	ptep = __find_linux_pte(mm->pgd, addr, NULL, &shift);
	if (!ptep)
		return false;
	pte = READ_ONCE(*ptep);
	if (!pte_present(pte) || !pte_user(pte) || pte_ci(pte))
		return false;
	pfn = pte_pfn(pte) + ((addr & (BIT(shift) - 1)) >> PAGE_SHIFT);
	if (!pfn_valid(pfn) || PageHWPoison(pfn_to_page(pfn)))
		return false;

	page->bytes = pfn_to_kaddr(pfn);
	page->entry = ptep;
	page->pte = pte;
	page->writable = pte_write(pte);
	page->executable = pte_exec(pte) && !has_key(pte);
	return true;
}

static bool is_memory(u64 addr, bool as_kernel)
{
	struct ppc_page page;

	/* Devices are mapped beyond the vmalloc area. */
	if (as_kernel && is_kernel_addr(addr))
		return virt_addr_valid((void *)addr) || is_vmalloc_addr((void *)addr);
	return ppc_find_page(addr, &page);
}

bool ppc_is_memory(u64 addr, unsigned int size, bool as_kernel)
{
	return is_memory(addr, as_kernel) &&
	       (offset_in_page(addr) + size <= PAGE_SIZE || is_memory(addr + size - 1, as_kernel));
}

static bool peek_in_page(u64 addr, void *to, size_t size)
{
	unsigned int attempts = PEEK_ATTEMPTS;
	struct ppc_page page;

	while (attempts-- && ppc_find_page(addr, &page))
		if (!copy_from_kernel_nofault(to, page.bytes + offset_in_page(addr), size) &&
		    ppc_page_kept(&page))
			return true;
	return false;
}

bool ppc_peek(u64 addr, void *to, size_t size, bool as_kernel)
{
	if (is_kernel_addr(addr))
		return ppc_is_memory(addr, size, as_kernel) &&
		       !copy_from_kernel_nofault(to, (void *)addr, size);

	while (size) {
		size_t part = min(size, PAGE_SIZE - offset_in_page(addr));

		if (!peek_in_page(addr, to, part))
			return false;
		addr += part;
		to += part;
		size -= part;
	}
	return true;
}

bool itrace_arch_peek_user(u64 addr, unsigned int size, u64 *value)
{
	*value = 0;
	return ppc_peek(addr, value, size, false);
}

bool itrace_arch_copy_readable(u64 addr, void *to, size_t size)
{
	struct ppc_page page;

	return ppc_find_page(addr, &page) && pte_read(page.pte) && !has_key(page.pte) &&
	       peek_in_page(addr, to, size);
}

unsigned int itrace_arch_red_zone(struct pt_regs *regs)
{
	return USER_REDZONE_SIZE;
}

size_t itrace_arch_saved_area(const struct itrace_step *step, struct pt_regs *regs, u64 *addr)
{
	return 0;
}
