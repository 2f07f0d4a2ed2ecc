/* SPDX-License-Identifier: GPL-2.0 */
/* The loads and stores of an instruction that the processor executes. Freestanding. */
#ifndef ITRACE_ACCESS_H
#define ITRACE_ACCESS_H

#include <linux/types.h>
#include <itrace/format.h>

struct itrace_access {
	u64 addr;
	u64 size;
	u8 flags;	/* ITRACE_ACCESS_* */
	u8 value[ITRACE_VALUE_MAX];
};

/* In program order; a read-modify-write is a load and then a store. Too big for the stack. */
struct itrace_accesses {
	unsigned int count;
	bool unknown;	/* there may be others */
	struct itrace_access list[ITRACE_STEP_ACCESSES];
};

#endif /* ITRACE_ACCESS_H */
