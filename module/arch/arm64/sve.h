/* SPDX-License-Identifier: GPL-2.0 */
/* The accesses of SVE's loads and stores, which depend on a predicate and the vector length. */
#ifndef ITRACE_ARM64_SVE_H
#define ITRACE_ARM64_SVE_H

#include <linux/ptrace.h>

#include "block/access.h"

/*
 * Gives each run of active elements of a contiguous load or store, and marks
 * the others unknown. For just after the step, with interrupts off.
 */
void a64_sve_accesses(u32 word, const struct user_pt_regs *regs, struct itrace_accesses *accesses);

#endif /* ITRACE_ARM64_SVE_H */
