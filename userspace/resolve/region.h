/* SPDX-License-Identifier: GPL-2.0 */
/* Where the window of an inlined copy opens and closes. */
#ifndef RESOLVE_REGION_H
#define RESOLVE_REGION_H

#include "resolve/copies.h"
#include "resolve/flow.h"

struct border {
	const struct node *node;
	const struct copy *copy;
	bool enters;		/* or leaves */
};

/* Appends to @borders those of all the host's copies. @flow is the host's. */
void find_borders(struct vector *borders, const struct flow *flow, const struct host *host);

#endif
