/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Two containers to count in. Part of <itrace/itrace.h>. All zeroes is an empty
 * one, and every call on one must give the same sizes.
 */
#ifndef ITRACE_TABLE_H
#define ITRACE_TABLE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Items by the index of a block, line, function, path, thread or object. They may move. */
struct itrace_array {
	void *items;		/* free() it */
	size_t count;		/* above every index that was asked for */
};

void *itrace_array_grow(struct itrace_array *array, size_t index, size_t item_size);

/* An item is zeroed at first. NULL if out of memory, which sets itrace_error(). */
static inline void *itrace_array_at(struct itrace_array *array, size_t index, size_t item_size)
{
	if (index < array->count)
		return (char *)array->items + index * item_size;
	return itrace_array_grow(array, index, item_size);
}

/* A hash table of entries that begin with their key and never move. */
struct itrace_table {
	void **entries;		/* in order of arrival, or as you have sorted them */
	size_t count;
	struct itrace_table_index *index;
};

/* Keys are compared as bytes, so they must have no padding. NULL if there is none. */
void *itrace_table_find(const struct itrace_table *table, const void *key, size_t key_size);
/* Finds the entry, or adds one that is zeroed after its key. NULL as for an array. */
void *itrace_table_get(struct itrace_table *table, const void *key, size_t key_size,
		       size_t entry_size);
/* Frees the entries and leaves the table empty. */
void itrace_table_clear(struct itrace_table *table);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_TABLE_H */
