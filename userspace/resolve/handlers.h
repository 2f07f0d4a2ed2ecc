/* SPDX-License-Identifier: GPL-2.0 */
/* Where exceptions land, from the tables that C++, Rust and C's cleanups share. */
#ifndef RESOLVE_HANDLERS_H
#define RESOLVE_HANDLERS_H

#include "resolve/image.h"

/* An exception from the code in this range goes on at @pad. */
struct landing {
	uint64_t start;
	uint64_t end;
	uint64_t pad;
};

/* Appends to @landings those of the function, or part of one, that begins at @start. */
void find_landings(struct vector *landings, struct image *image, uint64_t start);

#endif
