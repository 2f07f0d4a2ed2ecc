/* SPDX-License-Identifier: GPL-2.0 */
/* Where one window of a recording lies in its trace, and whether the trace has all of it. */
#ifndef ANALYSIS_COMPARE_WINDOW_H
#define ANALYSIS_COMPARE_WINDOW_H

#include "support/need.h"

/* A coroutine's window closes when it gives way, and may open again in another thread. */
struct window_extent {
	uint64_t number;	/* set by the caller */
	uint64_t start;		/* positions */
	uint64_t end;
	uint64_t skipped;	/* instructions that filters left out */
	uint32_t tid;		/* that first had it; 0 if none did */
	bool has_opening;
	bool has_gaps;
	bool is_cut;		/* tracing ended inside it */
	const struct itrace_thread *holder;	/* while it is open */
};

/* Reads all of @reader, which must have no selection, and needs no instructions. */
int windows_find(struct itrace_reader *reader, struct window_extent *windows, size_t count);
/*
 * Before its first event: makes a @reader end with the window, and with @seeks begin shortly
 * before it. It then lacks what the trace said earlier of mappings and the heap.
 */
int window_confine(const struct window_extent *window, struct itrace_reader *reader, bool seeks);

#endif
