/* SPDX-License-Identifier: GPL-2.0 */
/* The library's vectors, for code that dies when memory runs out. */
#ifndef SUPPORT_LIST_H
#define SUPPORT_LIST_H

#include "support/message.h"
#include "support/need.h"

/* @item is a pointer, and gives the type. The vector must not grow meanwhile. */
#define for_each_item(item, vector) \
	for (item = (vector)->items; item && item < (typeof(item))(vector)->items + (vector)->count; item++)

/* In a sorted vector of items that begin with an address: how many are not above @address */
static inline size_t count_up_to(const struct vector *vector, size_t size, uint64_t address)
{
	size_t low = 0, high = vector->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)((const char *)vector->items + middle * size) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
