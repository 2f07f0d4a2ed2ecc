/* SPDX-License-Identifier: LGPL-2.1 */
/* Whether two threads did things in the order that the trace gives them in. */
#ifndef LIB_HISTORY_ORDER_H
#define LIB_HISTORY_ORDER_H

#include "lib/history/history.h"

/* Returns 1 if the touch at @first certainly came before the later one at @second. */
int is_ordered(struct itrace_history *history, struct moment first, struct moment second);

/* The first segment, or the last, with a stretch that may overlap that at @position */
size_t farthest_overlap(const struct itrace_history *history, uint64_t position, bool backwards);

#endif
