/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * An access tells what memory holds after it, and a load what it held before. That fails where
 * another thread's store may really have come on the other side of it than the trace has it.
 */
#ifndef LIB_HISTORY_RIVALS_H
#define LIB_HISTORY_RIVALS_H

#include "lib/history/pages.h"

/* An access that has told the bytes of a page from @from to @to */
struct witness {
	struct page_place place;
	struct moment moment;
	uint32_t tid;
	unsigned int from;
	unsigned int to;
	bool tells_past;
};

/* Makes those bytes of @sight unknown which a rival puts in doubt. */
int forget_contested(struct itrace_history *history, const struct witness *witness,
		     struct sight *sight);

#endif
