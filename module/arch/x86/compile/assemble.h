/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes x86-64 instructions, each with a note of how to get from there to the
 * program's own state. The notes are not kept: to find one, the code is written again.
 */
#ifndef ITRACE_X86_ASSEMBLE_H
#define ITRACE_X86_ASSEMBLE_H

#include "arch/x86/decode/decode.h"

/* Slots hold the state from before an instruction, or that which it is about to commit. */
enum x86_bank { X86_BEFORE, X86_AFTER, X86_NR_BANKS, X86_LIVE = X86_NR_BANKS };

enum x86_next { X86_NEXT_IN_LINE, X86_NEXT_TAKEN, X86_NEXT_SOUGHT };

struct x86_position {
	u16 in_bank[X86_NR_BANKS];	/* registers; X86_AFTER goes first */
	u8 flags;		/* enum x86_bank */
	u8 moved, holder;	/* a register whose value is in another, or X86_NO_GPR */
	u8 log;			/* the register that points to the block's entry */
	bool advanced;		/* or rather to the end of that */
	u8 done;		/* instructions of the block */
	u8 next;		/* enum x86_next */
	bool owes;		/* the last of them has yet to log something */
	bool begun;		/* the next one may have done part of its work */
	bool swapped;		/* it is done if ZF is set, with @swaps in X86_AFTER */
	u16 swaps;
	bool stale;
};

struct x86_assembler {
	u8 *code;		/* of the area */
	u32 at, limit;		/* nothing is written from @limit on */
	u32 probe;		/* the instruction whose position is to be @found */
	struct x86_position now, found;
};

struct x86_operand {
	s32 disp;
	u8 base, index, scale;	/* as in struct x86_insn */
	u8 segment;		/* X86_FS, X86_GS or 0 */
	bool narrow;		/* the address has 32 bits */
	bool in_area;		/* @disp is from the start of the area's code */
};

/* An opcode is its last byte, and these. */
#define X86_0F		0x100
#define X86_66		0x200
#define X86_F3		0x400
#define X86_LOCK	0x800
#define X86_W		0x1000

#define X86_LEA		(X86_W | 0x8d)
#define X86_JRCXZ	0xe3
#define X86_JZ		0x74
#define X86_JMP_SHORT	0xeb
#define X86_JMP		0xe9
#define X86_INT3	0xcc

static inline struct x86_operand x86_at(unsigned int base, s32 disp)
{
	return (struct x86_operand) { .disp = disp, .base = base, .index = X86_NO_GPR };
}

static inline struct x86_operand x86_indexed(unsigned int base, unsigned int index,
					     unsigned int size, s32 disp)
{
	return (struct x86_operand) {
		.disp = disp, .base = base, .index = index, .scale = __builtin_ctz(size),
	};
}

static inline struct x86_operand x86_in_area(s32 offset)
{
	return (struct x86_operand) { .disp = offset, .in_area = true };
}

static inline struct x86_operand x86_plus(struct x86_operand operand, s32 offset)
{
	operand.disp += offset;
	return operand;
}

/* The opcode for @size bytes, given that for four. That for one byte must be just below. */
static inline unsigned int x86_sized(unsigned int opcode, unsigned int size)
{
	return size == 1 ? opcode - 1 : opcode | (size == 2 ? X86_66 : size == 8 ? X86_W : 0);
}

/* Adds to the last instruction, least significant byte first. */
void x86_put_number(struct x86_assembler *a, u64 number, unsigned int size);

/* Each of the rest begins an instruction. Byte registers are rax to rbx, or r8 to r15. */
void x86_put_bytes(struct x86_assembler *a, const u8 *code, unsigned int size);
/* @reg is added to the opcode. */
void x86_put_plain(struct x86_assembler *a, unsigned int opcode, unsigned int reg);
void x86_put_registers(struct x86_assembler *a, unsigned int opcode, unsigned int reg,
		       unsigned int rm);
void x86_put_memory(struct x86_assembler *a, unsigned int opcode, unsigned int reg,
		    struct x86_operand operand);

void x86_put_move(struct x86_assembler *a, unsigned int to, unsigned int from);
void x86_put_constant(struct x86_assembler *a, unsigned int to, u64 number);
/* Zero-extends. */
void x86_put_load(struct x86_assembler *a, unsigned int to, struct x86_operand from,
		  unsigned int size);
void x86_put_store(struct x86_assembler *a, struct x86_operand to, unsigned int from,
		   unsigned int size);

/* In a legacy encoding unless @vex, or unless the register or its @size needs EVEX. */
void x86_put_vector_store(struct x86_assembler *a, struct x86_operand to, unsigned int from,
			  unsigned int size, bool vex);
/* Reads the mask of @insn's lanes into a general register. */
void x86_put_mask(struct x86_assembler *a, unsigned int to, const struct x86_insn *insn);

/* The program's instruction, with another memory operand and perhaps another @reg. */
void x86_put_altered(struct x86_assembler *a, const u8 *code, const struct x86_insn *insn,
		     unsigned int reg, struct x86_operand operand, bool lock);

/* These two return where the displacement is. Without @to, the second needs an x86_land(). */
u32 x86_put_jump(struct x86_assembler *a, unsigned int opcode, u32 to);
u32 x86_put_short_jump(struct x86_assembler *a, unsigned int opcode, u32 to);
void x86_land(struct x86_assembler *a, u32 jump);

#endif /* ITRACE_X86_ASSEMBLE_H */
