/* SPDX-License-Identifier: GPL-2.0 */
/* The loops of the code that ran. They need neither symbols nor debugging information. */
#ifndef ANALYSIS_PROFILE_LOOPS_H
#define ANALYSIS_PROFILE_LOOPS_H

#include "analysis/profile/flow.h"

struct loop {
	const struct site *head;
	const struct loop *outer;	/* or NULL */
	uint64_t entries;
	uint64_t iterations;
	/* Of its instructions outside inner loops, and of all. Callees are in neither. */
	struct costs own;
	struct costs all;
	struct vector sites;		/* of struct site *: its own, in order of address */
};

/* Of struct loop *, with the most of @cost of its own first */
struct vector loops_find(const struct sites *sites, struct flow *flow, enum cost cost);
void loops_clear(struct vector *loops);

#endif
