/* SPDX-License-Identifier: GPL-2.0 */
/* The library's vectors, for code that dies when memory runs out. */
#ifndef RULES_LIST_H
#define RULES_LIST_H

#include "../../lib/util.h"
#include "../cli.h"

/* Returns the new last item, zeroed. */
#define append(vector, type)	((type *)need(vector_extend(vector, 1, sizeof(type))))

/* @item is a pointer, and gives the type. The vector must not grow meanwhile. */
#define for_each_item(item, vector) \
	for (item = (vector)->items; item && item < (typeof(item))(vector)->items + (vector)->count; item++)

#endif
