/* SPDX-License-Identifier: GPL-2.0 */
/* Selects instructions by the data that they access. */
#ifndef ANALYSIS_QUERY_SOUGHT_H
#define ANALYSIS_QUERY_SOUGHT_H

#include "analysis/query/spaces.h"

/* All zeroes is one that seeks nothing. With no range and no name, any address will do. */
struct sought {
	bool loads;		/* neither is the same as both */
	bool stores;
	struct vector ranges;
	struct vector names;
	struct itrace_array objects;	/* where each has the names; the kernel is first */
	struct spaces spaces;
	struct itrace_array early;	/* by space id: vectors of the places that were seen ahead */
};

void sought_add_range(struct sought *sought, uint64_t start, uint64_t length);
void sought_add_name(struct sought *sought, const char *name);
/*
 * A trace tells where an object is only once its code runs, and the loader writes its data
 * before that. This finds the names in another @reader of the trace, with ITRACE_READ_BLOCKS.
 * Unless @to_end, it stops when each has been found once.
 */
void sought_look_ahead(struct sought *sought, struct itrace_reader *reader, bool to_end);
/* Takes in any event. Returns whether it is an INSN that accesses any byte of what is sought. */
bool sought_add(struct sought *sought, struct itrace_reader *reader,
		const struct itrace_event *event);
/* After the last event: a name that no object has, or NULL */
const char *sought_unknown_name(struct sought *sought, struct itrace_reader *reader);
void sought_clear(struct sought *sought);

static inline bool sought_is_set(const struct sought *sought)
{
	return sought->loads || sought->stores || sought->ranges.count || sought->names.count;
}

#endif
