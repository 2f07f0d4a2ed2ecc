// SPDX-License-Identifier: GPL-2.0
/*
 * What a mask does to the memory operand of each vector instruction. One that is
 * left out has a lane for each element, of 4 or 8 bytes, or 2 if its width says so.
 */

#include "tables.h"

#define B		ELEMENT_1
#define W		ELEMENT_2
#define BW		ELEMENT_1_OR_2
#define WHOLE		SHAPE_WHOLE
#define RESIZES(at) \
	[at] = B, B, B, W, W, ELEMENT_4

static const u8 evex_0f[256] = {
	[0x12 ... 0x16] = WHOLE,
	[0x60 ... 0x63] = WHOLE, B, W,
	[0x67 ... 0x6d] = WHOLE,
	[0x70] = WHOLE, W,
	[0x74] = B, W,
	[0xc6] = WHOLE,
	[0xd1 ... 0xd3] = WHOLE,
	[0xd5] = W,
	[0xd8] = B, W, B,
	[0xdc] = B, W, B,
	[0xe0] = B, WHOLE, WHOLE, W, W, W,
	[0xe8] = B, W, W,
	[0xec] = B, W, W,
	[0xf1 ... 0xf3] = WHOLE,
	[0xf5] = WHOLE,
	[0xf8] = B, W,
	[0xfc] = B, W,
};

static const u8 evex_0f38[256] = {
	[0x00 ... 0x04] = WHOLE,
	[0x0b] = W, WHOLE, WHOLE,
	[0x10 ... 0x13] = W,
	[0x16] = WHOLE,
	[0x18 ... 0x1b] = SHAPE_REPEATED, B, W,
	RESIZES(0x20), BW,
	[0x2b] = WHOLE,
	RESIZES(0x30), WHOLE,
	[0x38] = B,
	[0x3a] = W,
	[0x3c] = B,
	[0x3e] = W,
	[0x54] = BW,
	[0x58 ... 0x5b] = SHAPE_REPEATED,
	[0x62 ... 0x63] = SHAPE_PACKED | BW,
	[0x66] = BW,
	[0x70] = W,
	[0x72] = W,
	[0x75 ... 0x77] = WHOLE, SHAPE_REPEATED | B, SHAPE_REPEATED | W,
	[0x7d ... 0x83] = WHOLE,
	[0x88 ... 0x8b] = SHAPE_PACKED,
	[0x8d] = WHOLE,
	[0x8f] = B,
	[0x90 ... 0x93] = SHAPE_INDEXED,
	[0xa0 ... 0xa3] = SHAPE_INDEXED,
	[0xc4] = WHOLE,
	[0xcf] = B,
};

/* The extractions suppress no fault either, but they store only where the mask says. */
static const u8 evex_0f3a[256] = {
	[0x00 ... 0x05] = WHOLE,
	[0x0f] = WHOLE,
	[0x18] = WHOLE,
	[0x1a] = WHOLE,
	[0x1d] = W,
	[0x23] = WHOLE,
	[0x38] = WHOLE,
	[0x3a] = WHOLE,
	[0x3e ... 0x3f] = BW,
	[0x42 ... 0x43] = WHOLE,
	[0x70] = W,
	[0x72] = W,
	[0xce ... 0xcf] = WHOLE,
};

static u8 evex_rule(const struct x86_insn *insn)
{
	u8 opcode = insn->opcode;

	/* Where the prefix selects another kind of instruction. */
	switch (insn->prefix << 12 | insn->map << 8 | opcode) {
	case 0x316f: case 0x317f:
		return BW;			/* vmovdqu8, vmovdqu16 */
	case 0x2210 ... 0x2215:
		opcode += 0x10;			/* vpmovus* are like vpmovs* */
		break;
	case 0x2272:
		return ELEMENT_4;		/* vcvtneps2bf16 */
	case 0x3272:
		return WHOLE;			/* vcvtne2ps2bf16 */
	}

	switch (insn->map) {
	case X86_MAP_0F:
		return evex_0f[opcode];
	case X86_MAP_0F38:
		return evex_0f38[opcode];
	case X86_MAP_0F3A:
		return evex_0f3a[opcode];
	default:
		return SHAPE_PLAIN;
	}
}

u8 x86_lane_rule(const struct x86_insn *insn)
{
	if (insn->encoding == X86_EVEX)
		return evex_rule(insn);

	switch (insn->map << 8 | insn->opcode) {
	case 0x1f7:
		return BY_SIGNS | B;		/* maskmovq, maskmovdqu */
	case 0x22c: case 0x22e:
		return BY_SIGNS | ELEMENT_4;	/* vmaskmovps */
	case 0x22d: case 0x22f:
		return BY_SIGNS | ELEMENT_8;	/* vmaskmovpd */
	case 0x28c: case 0x28e:
		return BY_SIGNS;		/* vpmaskmov */
	case 0x290 ... 0x293:
		return BY_SIGNS | SHAPE_INDEXED;
	default:
		return SHAPE_WHOLE;
	}
}
