/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The current task's pages. As for fast GUP, interrupts off keep the tables
 * alive. But TLBs are flushed without an interrupt, so an entry may change, and
 * its page be freed, at any moment.
 */
#ifndef ITRACE_ARM64_PAGE_H
#define ITRACE_ARM64_PAGE_H

#include <linux/mm.h>

struct a64_page {
	const pte_t *entry;	/* at whichever level maps it */
	pte_t pte;		/* what that held */
	unsigned long pfn;
};

/* Fails unless the page at the untagged @addr is present. */
bool a64_page_find(u64 addr, struct a64_page *page);

/* Whether it is cached RAM with no known error, where an extra access disturbs nothing. */
bool a64_page_is_ordinary(const struct a64_page *page);

static inline bool a64_page_changed(const struct a64_page *page)
{
	return pte_val(READ_ONCE(*page->entry)) != pte_val(page->pte);
}

/*
 * Reads ordinary memory through the kernel's own mapping, which watchpoints,
 * tags and protection keys do not see. For the trace, never for the program.
 */
bool a64_peek(u64 addr, void *to, size_t size);

#endif /* ITRACE_ARM64_PAGE_H */
