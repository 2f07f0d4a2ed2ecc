// SPDX-License-Identifier: GPL-2.0
/*
 * Memory operands of the instructions that a prefix selects: none, 66, F3, F2.
 *
 * The legacy, VEX and EVEX forms of an opcode share a row, since they differ
 * only in the vector's length. What is left out is unknown.
 */

#include "tables.h"

#define X		LD(FULL)
#define PH		LD(FULL_PH)
#define P66(operand)	{ 0, operand }
#define MMX		{ LD(8), X }
#define MMX_SHIFT	{ LD(8), LD(16) }
#define PACKED		{ X, X }
#define FLOAT		{ X, X, LD(4), LD(8) }
#define FLOAT_PH	{ PH, 0, LD(2) }
#define RESIZE(width)	{ 0, LD(width), ST(width) }

/* Runs of opcodes, from @at. */
#define RESIZES(at) \
	[at] = RESIZE(HALF), RESIZE(QUARTER), RESIZE(EIGHTH), \
	RESIZE(HALF), RESIZE(QUARTER), RESIZE(HALF)
#define TWO(at, a, b) \
	[at] = P66(a), P66(b)
#define FMA4(at) \
	[at] = P66(X), P66(X), P66(LD(4)), P66(LD(8))
#define LANES(at) \
	[at] = P66(LD(16)), P66(ST(16)), P66(LD(32)), P66(ST(32))
#define FMA(at, packed, scalar) \
	[at] = P66(packed), P66(packed), P66(packed), P66(scalar), P66(packed), P66(scalar), \
	P66(packed), P66(scalar), P66(packed), P66(scalar)

typedef u8 operand_map[256][X86_NR_PREFIXES];

static const operand_map map_0f = {
	[0x10] = FLOAT, { ST(FULL), ST(FULL), ST(4), ST(8) },
	[0x12] = { LD(8), LD(8), X, LD(DUP) }, { ST(8), ST(8) }, PACKED, PACKED,
	[0x16] = { LD(8), LD(8), X }, { ST(8), ST(8) },
	[0x28] = PACKED, { ST(FULL), ST(FULL) },
	[0x2a] = { LD(8), LD(8), LD(Y), LD(Y) }, { ST(FULL), ST(FULL), ST(4), ST(8) },
	[0x2c ... 0x2d] = { LD(8), LD(16), LD(4), LD(8) },
	[0x2e ... 0x2f] = { LD(4), LD(8) },
	[0x51 ... 0x59] = FLOAT,
	[0x5a] = { LD(HALF), X, LD(4), LD(8) }, { X, X, X },
	[0x5c ... 0x5f] = FLOAT,
	[0x60 ... 0x62] = { LD(4), X },
	[0x63 ... 0x6d] = MMX,
	[0x6e] = { LD(Y), LD(Y) },
	[0x6f ... 0x70] = { LD(8), X, X, X },
	[0x71 ... 0x76] = MMX,
	[0x78 ... 0x79] = { X, LD(WIDEN), LD(4), LD(8) },
	[0x7a] = { 0, LD(WIDEN), LD(WIDEN), X }, { 0, LD(WIDEN), LD(Y), LD(Y) },
	[0x7c ... 0x7d] = { 0, X, 0, X },
	[0x7e] = { ST(Y), ST(Y), LD(8) }, { ST(8), ST(FULL), ST(FULL), ST(FULL) },
	[0x90] = { LD(MASK), LD(MASK) }, { ST(MASK), ST(MASK) },
	[0xc2] = FLOAT,
	[0xc4] = { LD(2), LD(2) },
	[0xc6] = PACKED,
	[0xd0] = { 0, X, 0, X },
	[0xd1 ... 0xd3] = MMX_SHIFT, MMX, MMX, P66(ST(8)),
	[0xd8 ... 0xe0] = MMX, MMX_SHIFT, MMX_SHIFT,
	[0xe3 ... 0xe5] = MMX, { 0, X, LD(WIDEN), X }, { ST(8), ST(FULL) },
	[0xe8 ... 0xef] = MMX, { 0, 0, 0, X },
	[0xf1 ... 0xf3] = MMX_SHIFT,
	[0xf4 ... 0xf6] = MMX, { ST(8), ST(16) },
	[0xf8 ... 0xfe] = MMX,
};

static const operand_map map_0f38 = {
	[0x00 ... 0x0f] = MMX,
	[0x10] = { 0, X, ST(HALF) }, { 0, X, ST(QUARTER) }, { 0, X, ST(EIGHTH) }, RESIZE(HALF),
	[0x14] = { 0, X, ST(QUARTER) }, { 0, X, ST(HALF) }, P66(X), P66(X),
	[0x18] = P66(LD(4)), P66(LD(8)), P66(LD(16)), P66(LD(32)),	/* broadcasts */
	[0x1c ... 0x1f] = MMX,
	RESIZES(0x20),
	[0x26 ... 0x27] = { 0, X, X },
	[0x28 ... 0x2b] = P66(X),
	TWO(0x2c, X, LD(SCALAR)), TWO(0x2e, ST(FULL), ST(FULL)),	/* vscalef, vmaskmov */
	RESIZES(0x30),
	[0x36 ... 0x42] = P66(X), P66(LD(SCALAR)),
	[0x44 ... 0x47] = P66(X),
	TWO(0x4c, X, LD(SCALAR)), TWO(0x4e, X, LD(SCALAR)),
	[0x50 ... 0x51] = { X, X, X, X },
	[0x52 ... 0x53] = { 0, X, X }, P66(X), P66(X),
	[0x58] = P66(LD(4)), P66(LD(8)), P66(LD(16)), P66(LD(32)),
	TWO(0x62, X, ST(FULL)),
	[0x64 ... 0x66] = P66(X),
	[0x68] = { 0, 0, 0, X },
	[0x70 ... 0x73] = { 0, X, X, X },
	[0x75 ... 0x77] = P66(X), P66(LD(1)), P66(LD(2)),
	[0x7d ... 0x7f] = P66(X),
	[0x83] = P66(X),
	TWO(0x88, X, X), TWO(0x8a, ST(FULL), ST(FULL)),			/* expand, compress */
	TWO(0x8c, X, X), TWO(0x8e, ST(FULL), X),
	[0x90 ... 0x93] = P66(LD(SCALAR)),				/* gathers */
	FMA(0x96, X, LD(SCALAR)),
	[0xa0 ... 0xa3] = P66(ST(SCALAR)),				/* scatters */
	FMA(0xa6, X, LD(SCALAR)),
	[0xb4 ... 0xb5] = P66(X),
	FMA(0xb6, X, LD(SCALAR)),
	[0xc4] = P66(X),
	[0xc8 ... 0xca] = PACKED, { X, LD(SCALAR) }, PACKED, { X, LD(SCALAR) },	/* SHA, ER */
	[0xcf] = P66(X),
	[0xdb ... 0xdf] = P66(X),					/* AES */
	[0xf0] = { LD(V), LD(V), 0, LD(1) }, { ST(V), ST(V), 0, LD(V) },	/* movbe, crc32 */
	[0xf2 ... 0xf3] = { LD(Y) },					/* BMI, ADX */
	[0xf5] = { LD(Y), 0, LD(Y), LD(Y) }, { 0, LD(Y), LD(Y), LD(Y) },
	[0xf7] = { LD(Y), LD(Y), LD(Y), LD(Y) },
	[0xf9] = { ST(Y) },
};

static const operand_map map_0f3a = {
	[0x00 ... 0x06] = P66(X),
	[0x08] = { PH, X }, P66(X), { LD(2), LD(4) }, P66(LD(8)),	/* rounding */
	[0x0c ... 0x0f] = MMX,
	[0x14] = P66(ST(1)), P66(ST(2)), P66(ST(Y)), P66(ST(4)), LANES(0x18),
	[0x1d] = P66(ST(HALF)), P66(X), P66(X),
	[0x20] = P66(LD(1)), P66(LD(4)), P66(LD(Y)), P66(X),
	[0x25] = P66(X), { PH, X }, { LD(2), LD(SCALAR) },
	LANES(0x38),
	[0x3e ... 0x4c] = P66(X),
	TWO(0x50, X, LD(SCALAR)),
	TWO(0x54, X, LD(SCALAR)), { PH, X }, { LD(2), LD(SCALAR) },
	[0x5c ... 0x63] = P66(X),
	[0x66] = { PH, X }, { LD(2), LD(SCALAR) }, FMA4(0x68), FMA4(0x6c),
	[0x70 ... 0x73] = P66(X),
	FMA4(0x78), FMA4(0x7c),
	[0xc2] = FLOAT_PH,
	[0xcc] = { X },
	[0xce ... 0xcf] = P66(X),
	[0xdf] = P66(X),
	[0xf0] = { 0, 0, 0, LD(Y) },
};

/* Maps 5 and 6 hold AVX512-FP16. */
static const operand_map map_5 = {
	[0x10] = { 0, 0, LD(2) }, { 0, 0, ST(2) },
	[0x1d] = { LD(4), X },
	[0x2a] = { 0, 0, LD(Y) },
	[0x2c ... 0x2f] = { LD(2), 0, LD(2) },
	[0x51] = FLOAT_PH,
	[0x58 ... 0x59] = FLOAT_PH,
	[0x5a] = { LD(QUARTER_PH), X, LD(2), LD(8) }, { X, LD(HALF_PH), LD(HALF_PH) },
	[0x5c ... 0x5f] = FLOAT_PH,
	[0x6e] = P66(LD(2)),
	[0x78 ... 0x79] = { LD(HALF_PH), LD(QUARTER_PH), LD(2) },
	[0x7a] = { 0, LD(QUARTER_PH), 0, X }, { 0, LD(QUARTER_PH), LD(Y) },
	[0x7c] = { PH, PH }, { PH, PH, PH, PH }, P66(ST(2)),
};

static const operand_map map_6 = {
	[0x13] = { LD(2), LD(HALF_PH) },
	TWO(0x2c, PH, LD(2)),
	TWO(0x42, PH, LD(2)),
	TWO(0x4c, PH, LD(2)), TWO(0x4e, PH, LD(2)),
	[0x56] = { 0, 0, X, X }, { 0, 0, LD(4), LD(4) },
	FMA(0x96, PH, LD(2)),
	FMA(0xa6, PH, LD(2)),
	FMA(0xb6, PH, LD(2)),
	[0xd6] = { 0, 0, X, X }, { 0, 0, LD(4), LD(4) },
};

u8 x86_operand_by_prefix(const struct x86_insn *insn)
{
	unsigned int prefix = insn->prefix % X86_NR_PREFIXES;
	u8 opcode = insn->opcode;

	switch (insn->map) {
	case X86_MAP_0F:
		return map_0f[opcode][prefix];
	case X86_MAP_0F38:
		if (insn->encoding == X86_VEX && opcode == 0x2d)
			opcode = 0x2c;		/* vmaskmovpd is no scalar */
		return map_0f38[opcode][prefix];
	case X86_MAP_0F3A:
		return map_0f3a[opcode][prefix];
	case X86_MAP_5:
		return map_5[opcode][prefix];
	case X86_MAP_6:
		return map_6[opcode][prefix];
	default:
		return WIDTH_UNKNOWN;
	}
}
