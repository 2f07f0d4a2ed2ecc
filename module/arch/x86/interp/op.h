/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An instruction becomes a few ops, each of which does one thing to slots or
 * to memory. Until its last op that can fail, only temporaries change.
 *
 *   address:  first + second * scale + imm
 *   a, b:     first, and second + imm
 *
 * Results are cut to the op's size and zero-extended; inputs need not be.
 */
#ifndef ITRACE_X86_OP_H
#define ITRACE_X86_OP_H

#include "interp.h"

/* In tiers of frequency: the kernel is built without jump tables, so dispatch is a search. */
enum x86_handler {
	OP_MOVE,		/* first & imm */
	OP_LOAD_8,
	OP_SUM,			/* the address */
	OP_SUB_8,		/* OP_SUB and OP_AND, for the two usual sizes */

	OP_SECOND_TIER,
	OP_LOAD_4 = OP_SECOND_TIER,
	OP_STORE_8,		/* stores hold third */
	OP_SUB_4,
	OP_AND_8,
	OP_AND_4,
	OP_ADD,
	OP_PUSH,		/* b */
	OP_POP,

	OP_THIRD_TIER,
	OP_JUMP_IF = OP_THIRD_TIER,	/* to imm */
	OP_JUMP,		/* to b */
	OP_CALL,
	OP_RETURN,		/* and adds imm to rsp */
	OP_SUM_32,
	OP_SUB,
	OP_AND,
	OP_XOR,
	OP_OR,
	OP_LOAD_2,
	OP_LOAD_1,
	OP_STORE_4,
	OP_STORE_1,
	OP_SIGN_EXTEND,		/* b, from @size bytes to as many as @shift leaves */
	OP_SHL,			/* from here to OP_MUL, the flags are left alone */
	OP_SHR,
	OP_SAR,
	OP_ROR,
	OP_MUL,

	OP_FOURTH_TIER,
	OP_STORE_2 = OP_FOURTH_TIER,
	OP_SELECT,		/* b if the condition holds, or else a */
	OP_SET,
	OP_EXTRACT,		/* first >> shift & imm */
	OP_MERGE,		/* first, with the bits in imm from second << shift */
	OP_LOAD_TO_MODIFY,	/* these three are of any size */
	OP_STORE_MODIFIED,	/* to the same address */
	OP_STORE_LOCKED,
	OP_ADC,
	OP_SBB,
	OP_INC,			/* adds b, and leaves CF alone */
	OP_DEC,
	OP_ROL,
	OP_MUL_HIGH,
	OP_SWAP_BYTES,		/* of b */
	OP_NATIVE,		/* enum x86_native */
	OP_NATIVE_PAIR,		/* the same, on rdx, rax and b */
	OP_RESULT,		/* notes first, and the flags unless imm is 0 */
	OP_FENCE,
	OP_JUMP_IF_PARITY,
	OP_END,			/* of a block without a branch */
	OP_STOP,		/* the only op of an empty block */

	/* A vector is named by its lowest slot. */
	OP_VECTOR_TIER,
	OP_VECTOR = OP_VECTOR_TIER,	/* enum x86_vector_operation */
	OP_PAIR,		/* a vector of the two slots */
	OP_LOAD_VECTOR,
	OP_STORE_VECTOR,
	OP_SHUFFLE,		/* followed by a pshufb control for each of first and second */
	OP_CLEAR_UPPERS,
	OP_SET_STATUS,		/* from first, in the form that native.h uses */
	OP_GET_MXCSR,
	OP_SET_MXCSR,
	OP_GET_X87_CONTROL,
};

/* Done by the processor, since some flag or result is undefined. Groups are in opcode order. */
enum x86_native {
	NATIVE_ROL, NATIVE_ROR, NATIVE_RCL, NATIVE_RCR, NATIVE_SHL, NATIVE_SHR, NATIVE_SAL,
	NATIVE_SAR,
	NATIVE_ROL_IMMEDIATE, NATIVE_ROR_IMMEDIATE,
	NATIVE_BT, NATIVE_BTS, NATIVE_BTR, NATIVE_BTC,
	NATIVE_IMUL, NATIVE_SHLD, NATIVE_SHRD, NATIVE_BSF, NATIVE_BSR, NATIVE_TZCNT, NATIVE_LZCNT,
	NATIVE_POPCNT, NATIVE_ANDN, NATIVE_BLSR, NATIVE_BLSMSK, NATIVE_BLSI, NATIVE_BEXTR,
	NATIVE_BZHI, NATIVE_PDEP, NATIVE_PEXT, NATIVE_ADCX, NATIVE_ADOX, NATIVE_CRC32,
	NATIVE_CMC, NATIVE_CLC, NATIVE_STC,

	PAIR_MUL, PAIR_IMUL, PAIR_DIV, PAIR_IDIV,
};

enum x86_vector_operation {
#define VECTOR(name, ...)	VECTOR_##name,
#define ALSO(...)
#include "vector_list.h"
};

#define OP_TESTS_PARITY		(1 << 0)
#define OP_WIDE			(1 << 1)	/* works on 32 bytes */
#define OP_WHOLE		(1 << 2)	/* writes 32, the upper perhaps as zeros */
#define OP_ALIGNED		(1 << 3)

struct x86_op {
	s64 imm;
	s32 scale;
	union {
		u16 operation;
		u16 truth;	/* of a condition: see x86_condition() */
	};
	u8 handler;
	u8 length;		/* in bytes; 0 in the last, so that no misprediction runs past it */
	u8 insn;		/* its number in the block */
	u8 dst, first, second, third;
	u8 size;
	u8 shift;		/* 64 minus the bits of the result */
	u8 flags;		/* OP_* */
};

#endif /* ITRACE_X86_OP_H */
