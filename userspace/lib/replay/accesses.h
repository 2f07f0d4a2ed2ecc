/* SPDX-License-Identifier: LGPL-2.1 */
/* The loads and stores that an op makes, from the registers before it. */
#ifndef LIB_REPLAY_ACCESSES_H
#define LIB_REPLAY_ACCESSES_H

#include "lib/replay/machine.h"

/* enter has the most. */
#define PREDICTED_MAX	64

struct predicted_access {
	uint64_t address;
	uint64_t size;
	bool store;
};

/* Returns how many there are, in the trace's order, or -1 if that or an address is unknown. */
int predict_accesses(const struct machine *before, const struct op *op,
		     const struct evidence *evidence, struct predicted_access list[PREDICTED_MAX]);

#endif
