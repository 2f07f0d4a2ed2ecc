/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's user registers, numbered as in the stream's lists. Freestanding. */
#ifndef ITRACE_BLOCK_REGISTERS_H
#define ITRACE_BLOCK_REGISTERS_H

#include <linux/types.h>
#include <itrace/format.h>

#define ITRACE_REGISTERS	ITRACE_X86_REGISTERS
#define ITRACE_ALL_REGISTERS	((1U << ITRACE_REGISTERS) - 1)

struct itrace_registers {
	bool known;	/* never on the ports, in 32-bit code or without values */
	u64 values[ITRACE_REGISTERS];
};

/* A bit for each of @now that whoever has @old lacks. */
static inline u32 itrace_registers_changed(const struct itrace_registers *old,
					   const struct itrace_registers *now)
{
	u32 i, changed = 0;

	if (!old->known)
		return ITRACE_ALL_REGISTERS;
	for (i = 0; i < ITRACE_REGISTERS; i++)
		changed |= (old->values[i] != now->values[i]) << i;
	return changed;
}

#endif /* ITRACE_BLOCK_REGISTERS_H */
