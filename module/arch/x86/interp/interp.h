/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interpreter for the integer, SSE and AVX instructions of 64-bit user code.
 *
 * Freestanding. It neither locks, sleeps nor allocates, and reaches memory only
 * through arch/x86/mem.h, whose rules of context are therefore its own.
 */
#ifndef ITRACE_X86_INTERP_H
#define ITRACE_X86_INTERP_H

#include "arch/x86/decode/decode.h"
#include "arch/x86/mem.h"
#include "block/journal.h"

#define X86_NR_VECTORS		16
#define SLOTS_PER_VECTOR	4
#define X86_VECTOR_SLOTS	(X86_NR_VECTORS * SLOTS_PER_VECTOR)

/* Repeats assembly, in which \n is a vector register's number. */
#define X86_EACH_VECTOR(text) \
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n\t" text "\n\t.endr"

/* Ops work on 64-bit slots. The first are struct x86_regs, so a register's number is its slot. */
enum x86_slot {
	SLOT_FS = offsetof(struct x86_regs, seg_base[X86_FS]) / sizeof(u64),
	SLOT_GS,
	SLOT_ZERO = sizeof(struct x86_regs) / sizeof(u64),	/* a whole vector of zeros */
	SLOT_ONES = SLOT_ZERO + SLOTS_PER_VECTOR,
	SLOT_DIRECTION,		/* of string instructions: 1 or -1 */
	SLOT_SINK,		/* never read */
	SLOT_TEMPORARIES = 32,	/* each instruction starts afresh with these */
	SLOT_VECTORS = 64,
	/*
	 * Every byte is a valid number, even for a vector: no op needs a mask
	 * against speculation.
	 */
	NR_SLOTS = 256 + SLOTS_PER_VECTOR,
};

/* The status flags in a form that is cheap to produce: see flags.h. */
struct x86_lazy_flags {
	u64 result;
	u64 carries;
};

struct x86_cpu {
	union {
		struct x86_regs regs;
		u64 slots[NR_SLOTS];
	};
	struct x86_lazy_flags lazy;
	struct x86_lazy_flags before_store;	/* of a read-modify-write, which may yet fail */
	struct x86_mem mem;
	bool outrun;	/* a locked one has failed, as another thread wrote there first */
};

/* Leave calls and returns to the processor, which keeps a shadow stack. */
#define X86_TRANSLATE_NO_CALLS		(1 << 0)
/*
 * Leave the vector unit alone. Otherwise the processor must have AVX2, blocks use
 * ymm0 to ymm2 as scratch, and MXCSR must be the program's, and quiet.
 */
#define X86_TRANSLATE_NO_VECTORS	(1 << 1)
/* Give the instructions that need one a result site. */
#define X86_TRANSLATE_RESULTS		(1 << 2)

/* Whether the value is valid, and masks every exception. */
static __always_inline bool x86_mxcsr_is_quiet(u32 mxcsr)
{
	return (mxcsr & 0xffff1f80) == 0x1f80;
}

/* As itrace_machine_translate(). */
void x86_translate(const u8 *code, unsigned int size, u64 ip, unsigned int options,
		   struct itrace_draft *draft);

/* Around a batch of blocks. The status flags in regs.flags are stale in between. */
void x86_cpu_begin(struct x86_cpu *cpu);
void x86_cpu_end(struct x86_cpu *cpu);

/* As itrace_machine_execute(). Not for use under alignment checking. */
void x86_execute(struct x86_cpu *cpu, struct itrace_block *block, struct itrace_journal *journal);

bool x86_rep_supported(const struct x86_insn *insn);
/*
 * Does iterations of such an instruction until @budget is spent, and returns
 * what they cost. Leaves regs.ip alone, and needs no x86_cpu_begin().
 */
unsigned int x86_rep_advance(struct x86_cpu *cpu, const struct x86_insn *insn, unsigned int budget);

#endif /* ITRACE_X86_INTERP_H */
