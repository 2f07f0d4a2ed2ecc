/* SPDX-License-Identifier: GPL-2.0 */
/* The arm64 part of a CPU's state. */
#ifndef ITRACE_ARM64_ARCH_MACHINE_H
#define ITRACE_ARM64_ARCH_MACHINE_H

#include "decode.h"
#include "exclusive.h"
#include "mem.h"

/* Takes what is written to the zero register. */
#define A64_DISCARD	(A64_ZR + 1)

struct itrace_machine {
	u64 x[A64_DISCARD + 1];
	u64 pc;
	unsigned int nzcv;	/* in the low four bits */
	unsigned int btype;	/* of the branch that led to @pc, as in PSTATE */
	bool guarded;		/* the entered page is one whose branch targets are checked */
	unsigned int cost;	/* of the chain, beyond one for each instruction */
	struct a64_reservation *reservation;
	struct a64_mem mem;
};

#endif /* ITRACE_ARM64_ARCH_MACHINE_H */
