/* SPDX-License-Identifier: GPL-2.0 */
/* The opcode tables, private to the decoder. */
#ifndef ITRACE_X86_TABLES_H
#define ITRACE_X86_TABLES_H

#include "decode.h"

/* How wide a memory operand is. */
enum x86_width {
	WIDTH_UNKNOWN,
	WIDTH_1, WIDTH_2, WIDTH_4, WIDTH_8, WIDTH_16, WIDTH_32,
	WIDTH_10,
	WIDTH_V,		/* the operand size */
	WIDTH_Z,		/* the operand size, but at most 4 */
	WIDTH_Y,		/* a general register: 8 with W in long mode, else 4 */
	WIDTH_PAIR,		/* two of WIDTH_Y */
	WIDTH_BOUNDS,		/* two of WIDTH_V */
	WIDTH_FAR,		/* an offset and a selector */
	WIDTH_MOVSXD,
	WIDTH_TABLE,		/* a descriptor table's limit and base */
	WIDTH_X87_ENV,
	WIDTH_X87_STATE,
	WIDTH_SCALAR,		/* 8 with W, else 4 */
	WIDTH_MASK,		/* an opmask register */
	WIDTH_DUP,		/* movddup: 8 of a 16-byte vector, or all of a longer one */
	WIDTH_WIDEN,		/* half a vector, or all of it with EVEX.W */
	WIDTH_FULL, WIDTH_HALF, WIDTH_QUARTER, WIDTH_EIGHTH,	/* of a vector */
	WIDTH_FULL_PH, WIDTH_HALF_PH, WIDTH_QUARTER_PH,		/* of 2-byte elements */
	WIDTH_NONE,		/* only the address is used */
	WIDTH_BY_PREFIX,	/* see the vector tables */
};

/* An operand is a width and X86_USE_* flags in one byte; 0 is unknown. */
#define OPERAND_USE_SHIFT	6
#define OPERAND_WIDTH(operand)	((operand) & ((1 << OPERAND_USE_SHIFT) - 1))
#define LD(width)		(WIDTH_##width | X86_USE_LOAD << OPERAND_USE_SHIFT)
#define ST(width)		(WIDTH_##width | X86_USE_STORE << OPERAND_USE_SHIFT)
#define RMW(width)		(LD(width) | ST(width))

/* What follows the opcode: an immediate in the low bits, and flags. */
enum x86_form {
	IMM_NONE, IMM_1, IMM_2, IMM_3, IMM_4,
	IMM_Z,			/* the operand size, but at most 4 */
	IMM_V,
	IMM_FAR,
	IMM_MASK = 7,

	FORM_MODRM = 1 << 3,
	FORM_OFFSET = 1 << 4,	/* an absolute address */
	FORM_GROUP = 1 << 5,	/* the operand field is a row of x86_groups */
	FORM_NOT_64 = 1 << 6,
	FORM_INVALID = 1 << 7,
};

struct x86_opcode {
	u8 form;
	u8 operand;
	u8 action;
};

#define X86_NR_GROUPS	32

extern const struct x86_opcode x86_primary_opcodes[256];
extern const struct x86_opcode x86_0f_opcodes[256];
extern const struct x86_opcode x86_groups[X86_NR_GROUPS][8];

/* The operand of an instruction that is selected by its map, opcode and prefix. */
u8 x86_operand_by_prefix(const struct x86_insn *insn);

/* What a mask does to an operand: the size of its elements in the low bits, and a shape. */
enum x86_lane_rule {
	ELEMENT_4_OR_8,		/* by W */
	ELEMENT_1, ELEMENT_2, ELEMENT_4, ELEMENT_8,
	ELEMENT_1_OR_2,		/* by W */
	ELEMENT_MASK = 7,

	SHAPE_PLAIN = 0 << 3,	/* a lane for each element, or all for an embedded broadcast's */
	SHAPE_WHOLE = 1 << 3,	/* loaded whatever the mask: there is no fault suppression */
	SHAPE_REPEATED = 2 << 3,	/* until the vector is full */
	SHAPE_PACKED = 3 << 3,
	SHAPE_INDEXED = 4 << 3,
	SHAPE_MASK = 7 << 3,

	BY_SIGNS = 1 << 6,	/* the mask is a vector or MMX register */
};

/* For an instruction with an operand by prefix. Without BY_SIGNS, it holds for EVEX only. */
u8 x86_lane_rule(const struct x86_insn *insn);

#endif /* ITRACE_X86_TABLES_H */
