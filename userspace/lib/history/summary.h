/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * What the index tells of a segment, so that one which cannot matter is not decoded: who did
 * what kinds of thing, and exactly which bytes of each space were touched.
 */
#ifndef LIB_HISTORY_SUMMARY_H
#define LIB_HISTORY_SUMMARY_H

#include "lib/history/store.h"
#include "lib/history/touch.h"

/* Barriers are on none. */
enum shelf { SHELF_READ, SHELF_WRITTEN, SHELF_RUN, SHELF_CHANGED, SHELVES };

static inline enum shelf shelf_of(uint32_t kind)
{
	return kind & TOUCH_READS ? SHELF_READ : kind & TOUCH_WRITES ? SHELF_WRITTEN : SHELF_CHANGED;
}

struct part_played {
	struct actor actor;
	uint32_t kinds;		/* of its touches, with ITRACE_FIND_INSN and TOUCH_BARRIER */
};

/* Collecting one */

#define LINE	64

struct line {
	uint64_t number;
	uint32_t space;		/* 0 if the slot is free */
	uint64_t bytes[SHELF_CHANGED];	/* a bit for each */
};

/* All zeroes is an empty one. */
struct collector {
	struct itrace_table parts;
	struct line *lines;	/* a hash table */
	size_t mask;
	size_t used;
	struct vector spans;	/* what is too long for lines */
	int error;
};

/* NULL if out of memory. It lasts until the collector is saved. */
struct part_played *collector_part(struct collector *collector, struct actor actor);
void collect_slowly(struct collector *collector, uint32_t space, enum shelf shelf,
		    uint64_t address, uint64_t length);

static inline size_t slot_of_line(const struct collector *collector, uint32_t space, uint64_t number)
{
	return (number + ((uint64_t)space << 40)) * 0x9e3779b97f4a7c15 >> 32 & collector->mask;
}

/* Not for SHELF_CHANGED */
static inline void collect(struct collector *collector, uint32_t space, enum shelf shelf,
			   uint64_t address, uint64_t length)
{
	unsigned int first = address % LINE;
	struct line *line;

	if (collector->lines && length - 1 < LINE - first) {
		line = &collector->lines[slot_of_line(collector, space, address / LINE)];
		if (line->number == address / LINE && line->space == space) {
			line->bytes[shelf] |= UINT64_MAX >> (LINE - length) << first;
			return;
		}
	}
	collect_slowly(collector, space, shelf, address, length);
}

/* Leaves it empty. */
int collector_save(struct collector *collector, struct store *store, struct blob *blob);
void collector_destroy(struct collector *collector);

/* Reading one */

struct span_of_bytes {
	uint64_t start;
	uint64_t end;
	uint32_t space;
	uint32_t shelf;
};

/* All zeroes is an empty one. */
struct summary {
	struct store *store;
	struct vector parts;	/* of struct part_played */
	struct vector leaves;
	const struct leaf *open;
	struct vector spans;	/* that one's */
	struct vector data;
};

int summary_read(struct summary *summary, struct store *store, struct blob blob);
void summary_destroy(struct summary *summary);
/*
 * Returns 1 with the lowest bytes on a shelf that lie from @wanted's start to its end, or else
 * 0. It narrows @wanted to them.
 */
int summary_find(struct summary *summary, struct span_of_bytes *wanted);

#endif
