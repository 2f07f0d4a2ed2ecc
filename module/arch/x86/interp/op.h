/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An op is one instruction, decoded for the interpreter.
 *
 * Most compute "dst = first OPERATION second", where memory may stand in for
 * either input and for the output, and an immediate for the second input.
 */
#ifndef ITRACE_X86_OP_H
#define ITRACE_X86_OP_H

#include "interp.h"

/* Which handler runs the op. */
enum x86_handler {
	/* These cannot fail. */
	OP_REGISTER,		/* an operation without memory */
	OP_MOVE,
	OP_ADDRESS,		/* lea, and loading a constant */
	OP_NOP,

	OP_LOAD,
	OP_STORE,
	OP_MEMORY,		/* an operation with memory */
	OP_PUSH,
	OP_POP,
	OP_JUMP_IF,
	OP_JUMP,
	OP_CALL,
	OP_RETURN,

	/* x86_execute_rare() */
	OP_GENERAL,		/* any operation on any operands */
	OP_PUSH_ANY,
	OP_POP_ANY,
	OP_LEAVE,
	OP_STRING,
};

enum x86_operation {
	/* In C. The first seven are numbered as in their opcodes. */
	ALU_ADD, ALU_OR, ALU_ADC, ALU_SBB, ALU_AND, ALU_SUB, ALU_XOR,
	ALU_NEG, ALU_INC, ALU_DEC, ALU_SELECT, ALU_SET,
	/* In C, and leaving the flags alone. */
	ALU_ZERO_EXTEND, ALU_SIGN_EXTEND, ALU_SHL, ALU_SHR, ALU_SAR, ALU_ROL, ALU_ROR, ALU_MUL,
	ALU_NOT, ALU_SWAP_BYTES,

	/* On the processor, since some flag or result is undefined. Groups are in opcode order. */
	NATIVE_ROL, NATIVE_ROR, NATIVE_RCL, NATIVE_RCR, NATIVE_SHL, NATIVE_SHR, NATIVE_SAL,
	NATIVE_SAR,
	NATIVE_BT, NATIVE_BTS, NATIVE_BTR, NATIVE_BTC,
	NATIVE_IMUL, NATIVE_SHLD, NATIVE_SHRD, NATIVE_BSF, NATIVE_BSR, NATIVE_TZCNT, NATIVE_LZCNT,
	NATIVE_POPCNT, NATIVE_ANDN, NATIVE_BLSR, NATIVE_BLSMSK, NATIVE_BLSI, NATIVE_BEXTR,
	NATIVE_BZHI, NATIVE_PDEP, NATIVE_PEXT,

	/* With two outputs, so for OP_GENERAL only. */
	PAIR_MUL, PAIR_IMUL, PAIR_DIV, PAIR_IDIV, PAIR_MULX, PAIR_XCHG, PAIR_XADD, PAIR_CMPXCHG,
};

#define OP_LOADS_FIRST		(1 << 0)
#define OP_LOADS_SECOND		(1 << 1)
#define OP_STORES		(1 << 2)
#define OP_DISCARDS		(1 << 3)	/* only the flags are kept */
#define OP_TESTS_PARITY		(1 << 4)
#define OP_BIT_STRING		(1 << 5)	/* the second input moves the address */
#define OP_LOADS		(OP_LOADS_FIRST | OP_LOADS_SECOND)
#define OP_ACCESSES		(OP_LOADS | OP_STORES)

#define ADDRESS_32		(1 << 0)
#define ADDRESS_FS		(1 << 1)
#define ADDRESS_GS		(1 << 2)

/* Added to a register's number for ah, ch, dh and bh. For OP_GENERAL only. */
#define HIGH_BYTE		X86_NR_GPRS

/* The masks are 0 or -1, and spare the handlers a branch. */
struct x86_op {
	u64 disp;		/* or a direct branch's target */
	s32 imm;		/* 0 if there is a second register */
	u16 truth;		/* of a condition: see x86_condition() */
	u8 handler;
	u8 operation;
	u8 flags;		/* OP_* */
	u8 offset;		/* of the instruction in its block */

	u8 size;
	u8 source_size;		/* of the memory operand, or of what is extended */
	u8 shift;		/* 64 minus the bits of the result */
	s8 merge_mask;		/* whether the rest of @dst is kept */
	u8 dst, first, second, third;
	s8 second_mask;

	u8 base, index;
	s8 base_mask;
	u8 scale;		/* a factor; 0 without an index */
	u8 address;		/* ADDRESS_* */
};

/* Returns false if the instruction is unsupported. @end is the address after it. */
bool x86_select_op(const struct x86_insn *insn, u64 end, struct x86_op *op);

bool x86_execute_rare(struct x86_cpu *cpu, const struct x86_op *op, struct itrace_datum *data);

/* A NATIVE_* operation. Takes and returns whole registers, and updates the flags. */
u64 x86_native(struct x86_cpu *cpu, const struct x86_op *op, u64 first, u64 second);

/* PAIR_MUL to PAIR_IDIV, on rax and rdx. Returns false in place of a divide error. */
bool x86_native_pair(struct x86_cpu *cpu, const struct x86_op *op, u64 source);

#endif /* ITRACE_X86_OP_H */
