// SPDX-License-Identifier: GPL-2.0
/* Walks the current task's page table. As for fast GUP, interrupts off keep the tables alive. */

#include <linux/pgtable.h>
#include <linux/sched.h>

#include "filter/watch.h"
#include "mem.h"

/* Finds the page at @addr, if it is ordinary memory. One in user space must be the user's. */
static bool walk(u64 addr, unsigned long *pfn, pteval_t *flags)
{
	pteval_t cache_bits = _PAGE_PCD | _PAGE_PWT;
	pteval_t needed = _PAGE_PRESENT | (addr < TASK_SIZE_MAX ? _PAGE_USER : 0);
	pgd_t pgd, *pgdp;
	p4d_t p4d, *p4dp;
	pud_t pud, *pudp;
	pmd_t pmd;

	if (!__is_canonical_address(addr, __VIRTUAL_MASK_SHIFT + 1))
		return false;
	pgdp = pgd_offset(current->active_mm, addr);
	pgd = READ_ONCE(*pgdp);
	if (!pgd_present(pgd))
		return false;
	p4dp = p4d_offset_lockless(pgdp, pgd, addr);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return false;
	pudp = pud_offset_lockless(p4dp, p4d, addr);
	pud = READ_ONCE(*pudp);
	if (!(pud_flags(pud) & _PAGE_PRESENT))
		return false;

	if (pud_flags(pud) & _PAGE_PSE) {
		*flags = pud_flags(pud);
		*pfn = pud_pfn(pud) + ((addr & ~PUD_MASK) >> PAGE_SHIFT);
		cache_bits |= _PAGE_PAT_LARGE;
	} else {
		pmd = READ_ONCE(*pmd_offset_lockless(pudp, pud, addr));
		if (!(pmd_flags(pmd) & _PAGE_PRESENT))
			return false;
		if (pmd_flags(pmd) & _PAGE_PSE) {
			*flags = pmd_flags(pmd);
			*pfn = pmd_pfn(pmd) + pte_index(addr);
			cache_bits |= _PAGE_PAT_LARGE;
		} else {
			pte_t pte = ptep_get(pte_offset_kernel(&pmd, addr));

			*flags = pte_flags(pte);
			*pfn = pte_pfn(pte);
			cache_bits |= _PAGE_PAT;
		}
	}

	/* Linux restricts only the last level, apart from PTI's NX in the kernel's copy. */
	if ((*flags & (needed | cache_bits)) != needed)
		return false;
	return (*flags & (_PAGE_USER | _PAGE_SPECIAL | _PAGE_PSE)) == _PAGE_USER || pfn_valid(*pfn);
}

bool x86_mem_walk(u64 addr, unsigned long *pfn, u64 *flags)
{
	pteval_t found;
	bool ordinary = walk(addr, pfn, &found);

	*flags = ordinary ? found : 0;
	return ordinary;
}

void x86_mem_begin(struct x86_mem *mem, const struct itrace_window *watcher)
{
	if (++mem->epoch == PAGE_SIZE) {
		memset(mem->tlb, 0, sizeof(mem->tlb));
		mem->epoch = 1;
	}
	mem->user.mask = __VIRTUAL_MASK;
	mem->user.generation = x86_flush_generation();
	mem->user.flushes = atomic64_read_acquire(mem->user.generation);
	mem->code_pfn = ULONG_MAX;
	mem->watcher = watcher;
}

static bool refill_page(struct x86_mem *mem, u64 addr, enum x86_right right)
{
	struct x86_tlb_entry *entry = x86_tlb_entry(mem, addr);
	bool *watched = &mem->watched[entry - mem->tlb];
	u64 tag = (addr & PAGE_MASK) | mem->epoch;

	if (entry->tags[X86_MAY_READ] != tag) {
		unsigned long pfn;
		pteval_t flags;

		mem->walks++;
		if (addr >= TASK_SIZE_MAX || !walk(addr, &pfn, &flags))
			return false;
		entry->pfn = pfn;
		entry->tags[X86_MAY_READ] = tag;
		*watched = flags & _PAGE_RW && mem->watcher &&
			   itrace_watch_near(mem->watcher, addr & PAGE_MASK, PAGE_SIZE);
		entry->tags[X86_MAY_WRITE] = flags & _PAGE_RW && !*watched ? tag : 0;
		entry->tags[X86_MAY_EXECUTE] = flags & _PAGE_NX ? 0 : tag;
	}
	/* Such a store may change the rest of the running block. */
	if (right == X86_MAY_WRITE && entry->pfn == mem->code_pfn)
		return false;
	return entry->tags[right] == tag || (right == X86_MAY_WRITE && *watched);
}

__flatten bool x86_mem_refill(struct x86_mem *mem, u64 addr, unsigned int size,
			      enum x86_right right)
{
	if (!refill_page(mem, addr, right) ||
	    (right == X86_MAY_WRITE && mem->watcher && itrace_watch_near(mem->watcher, addr, size)))
		return false;
	return offset_in_page(addr) + size <= PAGE_SIZE || refill_page(mem, addr + size - 1, right);
}

/* Unlike copy_from_kernel_nofault(), this survives a machine check, and makes no calls. */
static bool copy_nofault(u8 *to, const u8 *from, size_t size)
{
	u64 value;

	for (; size >= sizeof(u64); size -= sizeof(u64), to += sizeof(u64), from += sizeof(u64)) {
		if (!x86_load(from, sizeof(u64), &value))
			return false;
		memcpy(to, &value, sizeof(u64));
	}
	for (; size; size--) {
		if (!x86_load(from++, 1, &value))
			return false;
		*to++ = value;
	}
	return true;
}

/*
 * Whether the direct map shows a user's page as the user sees it. A page that is
 * shared with the host, as pvclock's is, may be encrypted there: it would read
 * as noise, or end an SEV-SNP guest.
 */
static bool encrypted_alike(unsigned long pfn, pteval_t flags)
{
	/* Encryption is chosen by an address bit, which the kernel takes out of this mask. */
	pteval_t encryption = GENMASK_ULL(__PHYSICAL_MASK_SHIFT - 1, 0) & ~__PHYSICAL_MASK;
	pteval_t direct;

	return !encryption ||
	       (walk((u64)pfn_to_kaddr(pfn), &pfn, &direct) && !((flags ^ direct) & encryption));
}

__flatten size_t x86_mem_peek(u64 addr, void *to, size_t size)
{
	const atomic64_t *generation = x86_flush_generation();
	size_t done = 0;

	while (done < size) {
		size_t offset = offset_in_page(addr + done);
		size_t part = min(size - done, PAGE_SIZE - offset);
		u64 flushes = atomic64_read_acquire(generation);
		unsigned long pfn, pfn_after;
		pteval_t flags;
		const void *from = (const void *)addr + done;

		if (!walk(addr + done, &pfn, &flags))
			break;
		if (addr + done < TASK_SIZE_MAX) {
			if (!encrypted_alike(pfn, flags))
				break;
			from = pfn_to_kaddr(pfn) + offset;
		}
		/* Secret memory and pages being freed may be missing from the direct map. */
		if (!copy_nofault(to + done, from, part))
			break;
		/* The page may have gone to another owner during the copy. */
		smp_rmb();
		if (flushes != atomic64_read(generation) &&
		    (!walk(addr + done, &pfn_after, &flags) || pfn_after != pfn))
			break;
		done += part;
	}
	return done;
}
