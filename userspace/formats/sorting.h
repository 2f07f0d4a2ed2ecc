/* SPDX-License-Identifier: GPL-2.0 */
/* Putting a table's entries in order. */
#ifndef FORMATS_SORTING_H
#define FORMATS_SORTING_H

#include <stdlib.h>

#include <itrace/table.h>

static inline int order(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* The entry that an argument of @compare stands for */
static inline const void *entry_at(const void *argument)
{
	return *(void *const *)argument;
}

static inline void sort_table(struct itrace_table *table,
			      int (*compare)(const void *, const void *))
{
	if (table->count)
		qsort(table->entries, table->count, sizeof(*table->entries), compare);
}

#endif
