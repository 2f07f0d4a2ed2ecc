/* SPDX-License-Identifier: GPL-2.0 */
/* Searches of a history for code that dies on an error. */
#ifndef ANALYSIS_ORIGIN_SEARCH_H
#define ANALYSIS_ORIGIN_SEARCH_H

#include <itrace/history.h>

#include "support/message.h"

/* The hit's kind is 0 if there is none. The search's size need not be set. */
static inline struct itrace_hit find_hit(struct itrace_history *history, struct itrace_search search)
{
	struct itrace_hit hit = { .size = sizeof(hit) };

	search.size = sizeof(search);
	check(itrace_search(history, &search, &hit));
	return hit;
}

/* A thread's latest hit of some kinds before the instruction at @position */
static inline struct itrace_hit find_latest(struct itrace_history *history, uint32_t what,
					    uint32_t tid, uint64_t position)
{
	return find_hit(history, (struct itrace_search){
		.what = what, .backwards = true, .from = position, .tid = tid
	});
}

/* The one before @hit of the same thread */
static inline struct itrace_hit find_previous(struct itrace_history *history, uint32_t what,
					      const struct itrace_hit *hit)
{
	return find_hit(history, (struct itrace_search){
		.what = what, .backwards = true, .from = hit->position, .after = hit, .tid = hit->tid
	});
}

#endif
