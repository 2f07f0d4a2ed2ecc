/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The accesses and values of an instruction that the processor steps. Values
 * come from the general registers where they can, as those are exact whatever
 * other threads do. Interrupts are off.
 */
#ifndef ITRACE_ARM64_INSPECT_H
#define ITRACE_ARM64_INSPECT_H

#include "arch.h"

/* Starts step->executed for @word, from the registers before it ran. */
void a64_inspect_before(struct itrace_step *step, u32 word, const struct user_pt_regs *regs);
/* Completes it from those after. @in_trap: the vector registers are as the step left them. */
void a64_inspect_after(struct itrace_step *step, const struct user_pt_regs *regs, bool in_trap);

/* The values of all its accesses, back to back and zero-extended. Fails if one is unknown. */
bool a64_joined_values(const struct itrace_accesses *accesses, u64 joined[2]);

#endif /* ITRACE_ARM64_INSPECT_H */
