// SPDX-License-Identifier: GPL-2.0

#include "compat.h"
#include "filter/watch.h"
#include "mem.h"

void a64_mem_begin(struct a64_mem *mem, const struct itrace_window *watcher)
{
	if (++mem->epoch == PAGE_SIZE) {
		memset(mem->tlb, 0, sizeof(mem->tlb));
		mem->epoch = 1;
	}
	mem->watcher = watcher;
}

/* Only the processor checks the tags of tagged memory. */
static bool readable(const struct a64_page *page)
{
	return pte_val(page->pte) & PTE_USER && a64_page_is_ordinary(page) &&
	       !pte_tagged(page->pte) && itrace_arm64_key_allows(page->pte, false, false);
}

static bool fill(struct a64_mem *mem, struct a64_tlb_entry *entry, u64 tag)
{
	u64 addr = tag & PAGE_MASK;
	struct a64_page page;
	bool writable, executable;

	mem->walks++;
	if (!a64_page_find(addr, &page) || !readable(&page))
		return false;
	writable = !(pte_val(page.pte) & PTE_RDONLY) &&
		   itrace_arm64_key_allows(page.pte, true, false);
	executable = pte_user_exec(page.pte) && itrace_arm64_key_allows(page.pte, false, true);

	entry->page = page;
	entry->watched = writable && mem->watcher &&
			 itrace_watch_near(mem->watcher, addr, PAGE_SIZE);
	entry->tags[A64_MAY_READ] = tag;
	entry->tags[A64_MAY_WRITE] = writable && !entry->watched ? tag : 0;
	entry->tags[A64_MAY_EXECUTE] = executable ? tag : 0;
	return true;
}

static bool page_allows(struct a64_mem *mem, u64 addr, enum a64_right right)
{
	struct a64_tlb_entry *entry = a64_tlb_entry(mem, addr);
	u64 tag = (addr & PAGE_MASK) | mem->epoch;

	if (entry->tags[A64_MAY_READ] != tag && !fill(mem, entry, tag))
		return false;
	return entry->tags[right] == tag || (right == A64_MAY_WRITE && entry->watched);
}

bool a64_mem_refill(struct a64_mem *mem, u64 addr, unsigned int size, enum a64_right right)
{
	if (!page_allows(mem, addr, right) ||
	    (right == A64_MAY_WRITE && mem->watcher && itrace_watch_near(mem->watcher, addr, size)))
		return false;
	return offset_in_page(addr) + size <= PAGE_SIZE || page_allows(mem, addr + size - 1, right);
}
