/* SPDX-License-Identifier: GPL-2.0 */
/*
 * REGION records of the current task. Interrupts are off, and it holds no lock.
 *
 * They are written straight from the kernel's own list, so they take no memory and are
 * never out of date. The mmap lock is only tried, and a long list is written in pieces.
 */
#ifndef ITRACE_STATE_REGIONS_H
#define ITRACE_STATE_REGIONS_H

#include "stream/stream.h"

/* How far our own changes to a process's memory have got. */
enum itrace_patching {
	ITRACE_UNPATCHED,
	ITRACE_PATCHED,		/* it has its breakpoints, and semaphores may be raised */
	ITRACE_BEING_PATCHED,
};

struct itrace_region_list {
	bool under_way;
	u64 next;	/* the address that it has got to */
	size_t cost;	/* so far, in bytes and their equivalent in time */
};

enum itrace_list_progress {
	ITRACE_LIST_ENDED,
	ITRACE_LIST_PAUSED,	/* only to let interrupts in */
	ITRACE_LIST_STUCK,	/* for want of room or of the lock */
	ITRACE_LIST_BROKEN,	/* another has to begin */
};

/* Writes the next piece. @after_exec: it is the first, and nothing has run since an exec. */
enum itrace_list_progress itrace_record_regions(struct itrace_region_list *list,
						struct itrace_output *out,
						enum itrace_patching patching, bool after_exec);
/* Of a range that the latest call has mapped. Returns false if it has to be tried again. */
bool itrace_record_mapped(struct itrace_output *out, u64 addr, u64 size,
			  enum itrace_patching patching);

#endif /* ITRACE_STATE_REGIONS_H */
