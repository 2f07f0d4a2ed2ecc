/* SPDX-License-Identifier: GPL-2.0 */
/* Which thread made which, so that two runs' threads can be paired although their ids differ. */
#ifndef ANALYSIS_COMPARE_FAMILY_H
#define ANALYSIS_COMPARE_FAMILY_H

#include "analysis/query/spaces.h"

#define NO_THREAD	SIZE_MAX

struct member {
	uint32_t tid;
	uint32_t parent_tid;
	uint64_t birth;		/* orders it among its parent's children; 0 if not seen */
	size_t index;		/* the thread's, if @seen */
	bool seen;
	struct vector children;	/* of struct member * */
	struct vector stacks;	/* of uint64_t: where its stack is after each number of execs */
};

/* All zeroes is one that has seen nothing. */
struct family {
	struct itrace_table by_tid;
	struct vector roots;
	uint64_t births;
	struct spaces spaces;
	struct itrace_array images;	/* of struct regions, by space id: all whose code ran */
	bool lacks_accesses;	/* a part is a branch trace */
	bool has_gaps;		/* so whole threads may be missing; the caller sets it */
};

/* The threads' indexes in two traces; one may be NO_THREAD. */
struct couple {
	size_t threads[2];
	bool is_unsure;		/* a sibling or an ancestor's may be missing, which shifts the order */
};

/* Takes in any event. It learns of stacks and images from BLOCK events. */
void family_add(struct family *family, struct itrace_reader *reader,
		const struct itrace_event *event);
/* The bias of an object at @address whose code runs in that space at any time, or 0 */
uint64_t family_bias_at(const struct family *family, const struct space *space, uint64_t address);
/* NULL if the trace has no such thread */
struct member *family_find(const struct family *family, uint32_t tid);
/*
 * A vector of couples, parents first. Threads whose parents are not in the trace
 * pair in order of id, and children of a couple in the order that they were made.
 */
struct vector family_couples(struct family families[2]);
void family_clear(struct family *family);

#endif
