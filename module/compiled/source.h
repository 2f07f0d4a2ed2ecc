/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source: a mapping whose code is copied, and whether that code can change unannounced.
 * It lasts until anything happens to a page of it, which the process's notifier hears of.
 */
#ifndef ITRACE_SOURCE_H
#define ITRACE_SOURCE_H

#include <linux/fs.h>

#include "mm/mappings.h"

struct itrace_source {
	struct list_head node;
	struct itrace_source *next_gone;
	u64 first, last;
	struct inode *inode;	/* NULL unless only a writer to it could change its pages */
	struct timespec64 ctime;
	bool distrusted;	/* it had @inode at first */
	bool executing;		/* it is the program's own file, which can have no writer */
	struct itrace_mapping *mapping;	/* our copy, for the stream */
};

/* Under the mmap lock. Returns NULL if @addr is in no code that @mappings know. Sleeps. */
struct itrace_source *itrace_source_create(struct itrace_mappings *mappings, unsigned long addr);
void itrace_source_destroy(struct itrace_source *source);

/* Whether the inode of @source, which has one, has still had no writer. Any context. */
bool itrace_source_unchanged(const struct itrace_source *source);

/* Whether a copy of code in @page needs no guard. */
static inline bool itrace_source_vouches_for(const struct itrace_source *source, struct page *page)
{
	struct inode *inode = READ_ONCE(source->inode);

	return inode && READ_ONCE(page_folio(page)->mapping) == inode->i_mapping;
}

#endif /* ITRACE_SOURCE_H */
