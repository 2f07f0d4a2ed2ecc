/* SPDX-License-Identifier: GPL-2.0 */
/* Selects instructions by the data that they access. */
#ifndef ANALYSIS_QUERY_SOUGHT_H
#define ANALYSIS_QUERY_SOUGHT_H

#include "analysis/query/spaces.h"

/* All zeroes is one that seeks nothing. With no range and no name, any address will do. */
struct sought {
	bool loads;		/* neither is the same as both */
	bool stores;
	struct vector ranges;	/* of struct itrace_range */
	struct vector names;
	struct itrace_array objects;	/* where each has the names; the kernel is first */
	struct spaces spaces;
	struct itrace_array early;	/* by space id: vectors of the places that were seen ahead */
	struct itrace_array stored_by_kernel;	/* by thread: in its current call, to what is sought */
	const struct itrace_thread *exec_thread;	/* of the latest EXEC */
	uint64_t exec_position;
};

void sought_add_range(struct sought *sought, uint64_t start, uint64_t length);
void sought_add_name(struct sought *sought, const char *name);
/*
 * A trace without mappings tells where an object is only once its code runs, and the loader writes
 * its data before that. This finds the names in another @reader of it, with ITRACE_READ_BLOCKS
 * and ITRACE_READ_MEMORY. It stops at a mapping, and unless @to_end when each has been found once.
 */
void sought_look_ahead(struct sought *sought, struct itrace_reader *reader, bool to_end);
/* Adds ranges for the names, wherever and whenever they are. @history is @reader's. */
void sought_place(struct sought *sought, struct itrace_reader *reader,
		  struct itrace_history *history);
/* After that, any reader's events will do, from any position. */
void sought_forget_names(struct sought *sought);
/*
 * Takes in any event. Returns whether it is an INSN that accesses any byte of what is sought, or
 * a SYSRET or MEMORY by which the kernel wrote one in code that is not recorded.
 */
bool sought_add(struct sought *sought, struct itrace_reader *reader,
		const struct itrace_event *event);
/* After a seek */
void sought_restart(struct sought *sought);
/* After the last event: a name that no object has, or NULL */
const char *sought_unknown_name(struct sought *sought, struct itrace_reader *reader);
void sought_clear(struct sought *sought);

static inline bool sought_has_places(const struct sought *sought)
{
	return sought->ranges.count || sought->names.count;
}

static inline bool sought_is_set(const struct sought *sought)
{
	return sought->loads || sought->stores || sought_has_places(sought);
}

/* The ITRACE_READ_* flags that it needs */
static inline uint64_t sought_flags(const struct sought *sought)
{
	return sought_is_set(sought) ? ITRACE_READ_MEMORY : 0;
}

/* The ITRACE_FIND_* of what it takes */
static inline uint32_t sought_kinds(const struct sought *sought)
{
	return (sought->loads || !sought->stores ? ITRACE_FIND_LOAD : 0) |
	       (sought->stores || !sought->loads ? ITRACE_FIND_STORE | ITRACE_FIND_WRITE : 0);
}

static inline bool range_takes(const struct itrace_range *range, uint32_t pid, uint64_t position,
			       uint64_t address, uint64_t size)
{
	return (address - range->start < range->length || range->start - address < size) &&
	       (!range->pid || range->pid == pid) && range->from <= position &&
	       (!range->to || position < range->to);
}

#endif
