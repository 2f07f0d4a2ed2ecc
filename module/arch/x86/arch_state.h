/* SPDX-License-Identifier: GPL-2.0 */
/* The x86 part of a thread's state. */
#ifndef ITRACE_X86_ARCH_STATE_H
#define ITRACE_X86_ARCH_STATE_H

#include "block/registers.h"
#include "decode/decode.h"

#define ITRACE_ARCH_LISTS_REGISTERS

/* Signal handlers may nest this deep, each within a rep, a gather or a scatter. */
#define X86_OPEN_REPS	8

struct x86_rep_point {
	u64 cx, si, di;
	u64 ax, flags;	/* which lods, cmps and scas change on the way */
};

/* A rep, gather or scatter that has begun and not ended. */
struct x86_rep {
	u64 ip, sp;	/* ip is 0 in a free slot */
	struct x86_rep_point first, last;	/* first.cx is a gather's or scatter's mask */
	struct x86_lanes lanes;
	u16 lanes_left;
};

struct x86_kernel_state {
	struct x86_insn insn;
	struct x86_regs before;	/* the instruction, or the first iteration of a rep */
	bool in_rep;		/* the latest step was an iteration, and not the last */
	unsigned long faults;
	unsigned int nmis;
	u64 after_sti;			/* where the last sti ended */
};

struct itrace_arch_state {
	bool own_trap_flag;	/* TF is set in the user registers, and we set it */
	bool decoded;		/* @insn is the pending instruction */
	bool values;		/* are wanted of it */
	struct x86_insn insn;
	struct itrace_registers before;

	struct x86_rep *rep;	/* of the latest step, if that left one open */
	struct x86_rep reps[X86_OPEN_REPS];
	unsigned int evictions;

	/* Where the thread last was in a copy, and whether at a read-modify-write. */
	u64 copy_ip;
	bool copy_modifies;

	struct x86_kernel_state kernel;
};

#endif /* ITRACE_X86_ARCH_STATE_H */
