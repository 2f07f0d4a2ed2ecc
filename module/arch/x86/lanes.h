/* SPDX-License-Identifier: GPL-2.0 */
/* The masks, indices and values of the current task's instructions with lanes. Interrupts are off. */
#ifndef ITRACE_X86_LANES_H
#define ITRACE_X86_LANES_H

#include "decode/decode.h"

/* A bit for each lane that the mask register selects now. */
u64 x86_active_lanes(const struct x86_lanes *lanes);

/* The accesses of the lanes in @active, without values. */
void x86_list_lanes(const struct x86_insn *insn, const struct x86_regs *before, u64 active,
		    struct itrace_accesses *accesses);

/* Adds the values to that list, for a gather or scatter that has just ended. */
void x86_read_indexed_values(const struct x86_insn *insn, u64 active,
			     struct itrace_accesses *accesses);

#endif /* ITRACE_X86_LANES_H */
