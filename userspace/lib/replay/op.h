/* SPDX-License-Identifier: LGPL-2.1 */
/* An x86-64 instruction in the form in which it is replayed. */
#ifndef LIB_REPLAY_OP_H
#define LIB_REPLAY_OP_H

#include "lib/replay/evidence.h"

/* Operands are slots, of which the first are the registers. */
enum slot_number {
	SLOT_LOADED = ITRACE_X86_REGISTERS,
	SLOT_IMMEDIATE,
	SLOT_STORED,
	SLOT_STORED_HIGH,	/* by cmpxchg16b */
	SLOT_UNUSED,		/* takes the result of a comparison */
	SLOT_ZERO,
	SLOTS
};

#define FLAG_CF		0x001
#define FLAG_PF		0x004
#define FLAG_AF		0x010
#define FLAG_ZF		0x040
#define FLAG_SF		0x080
#define FLAG_DF		0x400
#define FLAG_OF		0x800
#define STATUS_FLAGS	(FLAG_CF | FLAG_PF | FLAG_AF | FLAG_ZF | FLAG_SF | FLAG_OF)

/*
 * A set of a machine's parts has a bit for each register, and one for each status flag
 * and DF. The bit of the flags register stands for its other flags.
 */
#define PART(number)		(UINT32_C(1) << (number))
#define FLAG_PARTS_SHIFT	20
#define FLAG_PARTS(flags)	((uint32_t)(flags) << FLAG_PARTS_SHIFT)
#define ALL_FLAG_PARTS		(FLAG_PARTS(STATUS_FLAGS | FLAG_DF) | PART(ITRACE_X86_FLAGS))
#define ALL_PARTS		(ALL_REGISTERS | ALL_FLAG_PARTS)
/* Never known, so that an op which needs more of the trace than a loaded number is noticed */
#define PART_EVIDENCE		PART(ITRACE_X86_REGISTERS)

enum op_code {
	/* execute.c */
	OP_NOTHING, OP_MOVE, OP_MOVE_ON_STACK, OP_ZERO_EXTEND, OP_SIGN_EXTEND, OP_LEA,
	OP_ADD, OP_ADC, OP_SUB, OP_SBB, OP_INC, OP_DEC, OP_AND, OP_OR, OP_XOR, OP_SET, OP_CMOV,
	/* shift.c */
	OP_SHL, OP_SHR, OP_SAR, OP_SHLD, OP_SHRD, OP_ROL, OP_ROR, OP_RCL, OP_RCR,
	OP_SHLX, OP_SHRX, OP_SARX, OP_RORX,
	/* arithmetic.c */
	OP_IMUL, OP_MUL_WIDE, OP_IMUL_WIDE, OP_MULX, OP_DIV, OP_IDIV, OP_ADCX, OP_ADOX,
	/* bits.c */
	OP_BT, OP_BTS, OP_BTR, OP_BTC, OP_BSWAP, OP_POPCNT, OP_CRC32,
	OP_ANDN, OP_BEXTR, OP_BLSI, OP_BLSMSK, OP_BLSR, OP_BZHI, OP_PDEP, OP_PEXT,
	/* special.c */
	OP_XCHG, OP_XADD, OP_CMPXCHG, OP_ENTER, OP_LEAVE, OP_LOOP,
	OP_CHANGE_FLAGS, OP_SAHF, OP_PUSHF, OP_POPF,
	/* vector.c */
	OP_VECTOR_COPY, OP_VECTOR_BROADCAST, OP_VECTOR_STORE, OP_VECTOR_ZERO_UPPER,
	OP_VECTOR_OTHER,	/* as OP_OTHER, but it writes no part */
	/* The rest need the evidence. */
	OP_CMPXCHG_PAIR, OP_MOVS, OP_STOS, OP_LODS, OP_CMPS, OP_SCAS,
	OP_SYSCALL,
	OP_OTHER,		/* all that it writes becomes unknown */
};

enum branch {
	BRANCH_NONE,
	BRANCH_DIRECT,
	BRANCH_CONDITIONAL,
	BRANCH_IF_NO_COUNT,	/* jrcxz */
	BRANCH_LOOP,
	BRANCH_LOOP_CONDITIONAL,
	BRANCH_INDIRECT,	/* to operand b */
	BRANCH_UNKNOWN,
};

enum memory_use {
	MEMORY_LOADS = 1 << 0,
	MEMORY_STORES = 1 << 1,
	MEMORY_MASKED = 1 << 2,		/* it may use only some of the operand */
	MEMORY_BIT_STRING = 1 << 3,	/* operand b is a bit's number, which moves the address */
	MEMORY_BYTE_INDEX = 1 << 4,	/* xlat */
	MEMORY_UNKNOWN = 1 << 5,	/* the operand does not tell what it accesses */
};

/* The explicit operand. Its parts are slots. */
struct memory {
	uint64_t displacement;
	uint16_t size;
	uint8_t base;
	uint8_t index;
	uint8_t scale;
	uint8_t segment;
	uint8_t use;
	bool narrow;		/* addresses have 32 bits */
};

#define VECTOR_FROM_MEMORY	ITRACE_X86_VECTORS
#define VECTOR_FROM_GENERAL	(ITRACE_X86_VECTORS + 1)	/* operand a */
#define VECTOR_OF_ZEROS		(ITRACE_X86_VECTORS + 2)

/* Makes @width bytes of @to: those of @base, with @size bytes of @from in place of some. */
struct vector_move {
	uint8_t to;
	uint8_t base;
	uint8_t from;
	uint8_t to_offset;
	uint8_t from_offset;
	uint8_t size;
	uint8_t width;
	bool clears_rest;	/* as all but the legacy encodings do */
};

struct op {
	uint8_t code;
	uint8_t to;
	uint8_t a;
	uint8_t b;
	uint8_t c;
	/* 8 for ah, ch, dh and bh */
	uint8_t to_shift;
	uint8_t a_shift;
	uint8_t b_shift;
	uint8_t spare_bits;	/* 64 less the operation's width */
	uint8_t source_spare_bits;
	uint8_t condition;	/* as in the opcodes; for a string instruction, whether it repeats */
	uint8_t load;		/* which of its block's accesses is its first */
	/* Sets of parts */
	uint32_t needs;
	uint32_t writes;	/* whatever the operands are */
	uint32_t undefined;	/* those of @writes that the manuals leave so */
	uint32_t may_write;
	int32_t stack_change;
	uint64_t immediate;
	uint64_t kept;		/* the bits of @to that are left as they were */
	struct memory memory;

	uint8_t branch;
	uint8_t load_size;	/* how many bytes of SLOT_LOADED it uses */
	uint8_t stack_access;	/* the size of what it pushes or pops */
	uint8_t length;
	uint32_t vectors_spoiled;	/* a bit for each register, of which it spoils move.width bytes */
	union {
		struct vector_move move;
		uint64_t target;	/* of a direct branch */
	};
};

/* Any bytes will do: those that are no instruction give an op after which nothing is known. */
void op_translate(struct op *op, const struct itrace_insn *insn);

/* For replay_quickly(): the op's first access is the block's @index. Its @size is 0 if it has none. */
static inline void op_bind(struct op *op, unsigned int index, uint32_t size, bool store,
			   bool has_result)
{
	op->load = index;
	if (has_result || (store ? 0 : size) < op->load_size || (op->memory.use && !size))
		op->needs |= PART_EVIDENCE;
}

static inline bool op_changes_vectors(const struct op *op)
{
	return op->vectors_spoiled || op->code == OP_SYSCALL ||
	       (op->code >= OP_VECTOR_COPY && op->code <= OP_VECTOR_ZERO_UPPER);
}

static inline uint32_t slot_part(unsigned int slot)
{
	return slot < ITRACE_X86_REGISTERS ? PART(slot) : 0;
}

/* The flags that a condition tests */
static inline uint32_t condition_parts(unsigned int condition)
{
	static const uint16_t tested[] = {
		FLAG_OF, FLAG_CF, FLAG_ZF, FLAG_CF | FLAG_ZF,
		FLAG_SF, FLAG_PF, FLAG_SF | FLAG_OF, FLAG_SF | FLAG_OF | FLAG_ZF,
	};

	return FLAG_PARTS(tested[condition / 2]);
}

#endif
