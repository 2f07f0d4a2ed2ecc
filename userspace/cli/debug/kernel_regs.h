/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace has no registers in kernel code. But each push, pop, call and return shows the stack
 * pointer by its access, and pushes and pops show the registers that calls preserve. With those
 * gdb can tell frames apart, and unwind.
 */
#ifndef CLI_DEBUG_KERNEL_REGS_H
#define CLI_DEBUG_KERNEL_REGS_H

#include <itrace/itrace.h>

#define GENERAL_REGISTERS	16

struct inferred {
	uint32_t known;		/* a bit for each */
	uint64_t values[GENERAL_REGISTERS];
};

/* All zeroes at first, and after a seek */
struct kernel_regs {
	uint32_t tid;
	struct inferred before;	/* the last instruction */
	struct inferred after;
};

/* Takes in each event. */
void kernel_regs_follow(struct kernel_regs *regs, const struct itrace_event *event);
void inferred_add_to(const struct inferred *inferred, struct itrace_regs *regs);

#endif
