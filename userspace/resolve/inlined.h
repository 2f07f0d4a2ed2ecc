/* SPDX-License-Identifier: GPL-2.0 */
/* The "enter" and "leave" events that put a window around each inlined copy of a function. */
#ifndef RESOLVE_INLINED_H
#define RESOLVE_INLINED_H

#include "resolve/copies.h"

struct copy_event {
	uint64_t address;
	bool enters;		/* or leaves */
	char *tail;		/* what follows the place in its line, for the caller to free */
};

/* Appends to @events those of one host. */
void find_copy_events(struct vector *events, struct image *image, const struct host *host);

#endif
