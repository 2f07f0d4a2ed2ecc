/* SPDX-License-Identifier: GPL-2.0 */
/* The command and its analyses are of no use in part, so they end when memory runs out. */
#ifndef SUPPORT_NEED_H
#define SUPPORT_NEED_H

#include "lib/base/util.h"

/* Returns @memory unless it is NULL. */
void *need(void *memory);
/* sprintf() into new memory */
char *text_of(const char *format, ...) __printf(1, 2);

#define new_items(type, count)		((type *)need(calloc((count) ?: 1, sizeof(type))))
/* Returns the new last item, zeroed. */
#define append(vector, type)		((type *)need(vector_extend(vector, 1, sizeof(type))))
#define item_at(array, index, type)	((type *)need(itrace_array_at(array, index, sizeof(type))))
#define entry_for(table, key, type) \
	((type *)need(itrace_table_get(table, key, sizeof(*(key)), sizeof(type))))

static inline double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

#endif
