/* SPDX-License-Identifier: LGPL-2.1 */
/* Numbered address ranges that overlap at will, and which of them cover an address. */
#ifndef LIB_SYMBOLS_COVER_H
#define LIB_SYMBOLS_COVER_H

#include "lib/base/util.h"

#define COVER_NONE	SIZE_MAX

/* The ranges' ends cut the addresses into cells, which are the leaves of a segment tree. */
struct cover {
	struct vector ends;	/* of uint64_t, in order */
	struct vector marks;	/* of uint64_t, in order: a node << 32 | a range that covers it */
};

/* @ranges holds a start and an end, both uint64_t, for each. They count from 0. */
int cover_init(struct cover *cover, const struct vector *ranges);
void cover_destroy(struct cover *cover);

/* From 0 up to and including the number of ends */
size_t cover_cell(const struct cover *cover, uint64_t address);
/* Of the ranges over @cell, the last one below @number and the first from it on, or COVER_NONE */
size_t cover_before(const struct cover *cover, size_t cell, size_t number);
size_t cover_from(const struct cover *cover, size_t cell, size_t number);

#endif
