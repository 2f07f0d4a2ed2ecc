// SPDX-License-Identifier: GPL-2.0

#include <linux/pgtable.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "page.h"

/* Another thread can keep an entry changing, and interrupts are off. */
#define PEEK_ATTEMPTS	8

/* A block's entry has its attributes where a page's has. */
static bool found(struct a64_page *page, const void *entry, pte_t pte, u64 offset)
{
	page->entry = entry;
	page->pte = pte;
	page->pfn = pte_pfn(pte) + (offset >> PAGE_SHIFT);
	return pte_valid(pte);
}

bool a64_page_find(u64 addr, struct a64_page *page)
{
	const void *entry;
	pgd_t pgd, *pgdp;
	p4d_t p4d, *p4dp;
	pud_t pud, *pudp;
	pmd_t pmd, *pmdp;
	pte_t *ptep;

	if (addr >= TASK_SIZE_64 || !current->mm)
		return false;
	pgdp = pgd_offset(current->mm, addr);
	pgd = READ_ONCE(*pgdp);
	if (pgd_none(pgd))
		return false;
	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	p4d = READ_ONCE(*p4dp);
	if (p4d_none(p4d))
		return false;
	pudp = pud_offset_lockless(p4dp, p4d, addr);
	pud = READ_ONCE(*pudp);
	/* A folded level has the entry of the one above, but its pointer is to our copy. */
	entry = CONFIG_PGTABLE_LEVELS > 3 ? (void *)pudp : pgdp;
	if (pud_none(pud) || !pud_table(pud))
		return found(page, entry, pud_pte(pud), addr & ~PUD_MASK);
	pmdp = pmd_offset_lockless(pudp, pud, addr);
	pmd = READ_ONCE(*pmdp);
	if (CONFIG_PGTABLE_LEVELS > 2)
		entry = pmdp;
	if (!pmd_table(pmd))
		return found(page, entry, pmd_pte(pmd), addr & ~PMD_MASK);
	ptep = pte_offset_kernel(&pmd, addr);
	return found(page, ptep, READ_ONCE(*ptep), 0);
}

bool a64_page_is_ordinary(const struct a64_page *page)
{
	pteval_t type = pte_val(page->pte) & PTE_ATTRINDX_MASK;

	if (type != PTE_ATTRINDX(MT_NORMAL) && type != PTE_ATTRINDX(MT_NORMAL_TAGGED))
		return false;
	if (pte_special(page->pte) && !pfn_is_map_memory(page->pfn))
		return false;
	/* The kernel survives a memory error only in user mode, and cannot unmap every bad page. */
	return !PageHWPoison(pfn_to_page(page->pfn));
}

bool a64_peek(u64 addr, void *to, size_t size)
{
	unsigned int changes = 0;

	while (size && changes < PEEK_ATTEMPTS) {
		size_t offset = offset_in_page(addr), part = min(size, PAGE_SIZE - offset);
		struct a64_page page;

		/* Secret memory is missing from the linear map. */
		if (!a64_page_find(addr, &page) || !a64_page_is_ordinary(&page) ||
		    copy_from_kernel_nofault(to, pfn_to_kaddr(page.pfn) + offset, part))
			return false;
		/* The page must still have been the task's when it was read. */
		smp_rmb();
		if (a64_page_changed(&page)) {
			changes++;
			continue;
		}
		addr += part;
		to += part;
		size -= part;
	}
	return !size;
}
