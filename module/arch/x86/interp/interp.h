/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interpreter for the integer instructions of 64-bit user code.
 *
 * Freestanding. It neither locks, sleeps nor allocates, and reaches memory only
 * through arch/x86/mem.h, whose rules of context are therefore its own.
 */
#ifndef ITRACE_X86_INTERP_H
#define ITRACE_X86_INTERP_H

#include "arch/x86/decode/decode.h"
#include "block.h"

struct x86_mem;

/* The status flags in a form that is cheap to produce: see flags.h. */
struct x86_lazy_flags {
	u64 result;
	u64 carries;
};

struct x86_cpu {
	struct x86_regs regs;
	struct x86_lazy_flags lazy;
	struct x86_mem *mem;
	struct itrace_datum data[ITRACE_BLOCK_SITES];
};

/* Leave calls and returns to the processor, which keeps a shadow stack. */
#define X86_TRANSLATE_NO_CALLS	(1 << 0)

/*
 * Fills in the whole draft. Stops after a branch, or before an instruction that
 * is unsupported or cut off, which may be the first.
 */
void x86_translate(const u8 *code, unsigned int size, u64 ip, unsigned int options,
		   struct itrace_draft *draft);

/* Around a batch of blocks. The status flags in regs.flags are stale in between. */
void x86_cpu_begin(struct x86_cpu *cpu);
void x86_cpu_end(struct x86_cpu *cpu);

/*
 * Returns how many instructions completed, with regs.ip at the next one and
 * cpu->data filled for their sites. One that would fault, or that cannot be
 * reproduced exactly, changes nothing. Nothing runs under alignment checking.
 */
unsigned int x86_execute(struct x86_cpu *cpu, const struct itrace_block *block);

/*
 * Does iterations of a rep movs or rep stos, but never the last, with at most
 * @budget accesses, and returns how many it made. Needs no x86_cpu_begin().
 */
unsigned int x86_rep_advance(struct x86_cpu *cpu, const struct x86_insn *insn, unsigned int budget);

#endif /* ITRACE_X86_INTERP_H */
