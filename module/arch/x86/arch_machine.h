/* SPDX-License-Identifier: GPL-2.0 */
/* The x86 part of a CPU's state. */
#ifndef ITRACE_X86_ARCH_MACHINE_H
#define ITRACE_X86_ARCH_MACHINE_H

#include "interp/interp.h"

struct itrace_machine {
	struct x86_cpu cpu;
	bool has_vectors;	/* the thread's vector registers are in @cpu */
};

void itrace_arch_before_batch(void);
void itrace_arch_after_batch(void);
#define itrace_arch_before_batch	itrace_arch_before_batch

#endif /* ITRACE_X86_ARCH_MACHINE_H */
