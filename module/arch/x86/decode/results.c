// SPDX-License-Identifier: GPL-2.0
/*
 * A reader replays integer instructions. It is told what comes from other state than
 * theirs, and what differs between processors.
 */

#include "results.h"
#include "tables.h"

#define FLAGS		ITRACE_RESULT_FLAGS
#define TO(reg)		(ITRACE_RESULT_REGISTER | (reg))

static unsigned int to_rm(const struct x86_insn *insn)
{
	return insn->memory ? 0 : TO(insn->rm);
}

static unsigned int primary_result(const struct x86_insn *insn)
{
	unsigned int digit = insn->reg & 7;

	switch (insn->opcode) {
	case 0x8c:				/* from a segment register */
		return to_rm(insn);
	case 0x9f:				/* lahf shows undefined flags */
		return TO(X86_RAX);
	case 0xa6: case 0xa7: case 0xac ... 0xaf:	/* a long one has no values */
		return insn->special == X86_SPECIAL_REP ? X86_RESULT_ALL : 0;
	case 0xdb: case 0xdf:			/* fnstsw, fcomi */
		if (insn->memory)
			return 0;
		if (insn->opcode == 0xdf && digit == 4)
			return TO(X86_RAX);
		return digit == 5 || digit == 6 ? FLAGS : 0;
	default:
		return 0;
	}
}

static unsigned int integer_0f_result(const struct x86_insn *insn)
{
	bool f3 = insn->prefix == X86_PREFIX_F3, narrow = insn->operand_size == 2;
	unsigned int digit = insn->reg & 7;

	switch (insn->opcode) {
	case 0x01:				/* xgetbv, rdpkru */
		return X86_RESULT_ALL;
	case 0x1e:				/* rdssp */
		return f3 && digit == 1 ? to_rm(insn) : 0;
	case 0xa4: case 0xa5: case 0xac: case 0xad:	/* shld, shrd */
		if (!narrow)
			return 0;
		return insn->memory ? X86_RESULT_ALL : TO(insn->rm) | FLAGS;
	case 0xae:				/* rdfsbase, rdgsbase */
		return f3 && digit < 2 ? to_rm(insn) : 0;
	case 0xbc: case 0xbd:			/* bsf, bsr, tzcnt, lzcnt */
		return TO(insn->reg) | FLAGS;
	case 0xc7:				/* rdpid, rdrand, rdseed */
		return insn->memory ? 0 : TO(insn->rm) | (f3 && digit == 7 ? 0 : FLAGS);
	case 0xc8 ... 0xcf:			/* bswap */
		return narrow ? TO(insn->rm) : 0;
	default:
		return 0;
	}
}

/* TBM and LWP are among vector instructions. */
static unsigned int xop_result(const struct x86_insn *insn)
{
	switch (insn->map << 8 | insn->opcode) {
	case 0x901: case 0x902:
		return TO(insn->vvvv) | FLAGS;
	case 0xa10:
		return TO(insn->reg) | FLAGS;
	case 0x800 ... 0x8ff: case 0x980 ... 0x9ff:
		return 0;
	default:
		return X86_RESULT_ALL;
	}
}

static unsigned int vector_result(const struct x86_insn *insn)
{
	bool scalar = insn->prefix >= X86_PREFIX_F3;

	switch (insn->map << 8 | insn->opcode) {
	case 0x12c: case 0x12d: case 0x178: case 0x179:
	case 0x52c: case 0x52d: case 0x578: case 0x579:
		if (scalar)
			return TO(insn->reg);	/* conversions to an integer */
		break;
	case 0x150: case 0x193: case 0x1c5: case 0x1d7:
		return TO(insn->reg);
	case 0x17e: case 0x314 ... 0x317: case 0x57e:
		if (!scalar)
			return to_rm(insn);
		break;
	case 0x12e: case 0x12f: case 0x198: case 0x199: case 0x20e: case 0x20f: case 0x217:
	case 0x360: case 0x362: case 0x52e: case 0x52f:
		return FLAGS;
	case 0x361: case 0x363:
		return TO(X86_RCX) | FLAGS;
	case 0x2f0 ... 0x2ff: case 0x3f0:
		if (insn->encoding == X86_EVEX)
			return X86_RESULT_ALL;	/* APX's forms of integer instructions */
		break;
	/* Known, though they have no memory operand. */
	case 0x141 ... 0x14b: case 0x177: case 0x192: case 0x1ae: case 0x1d6: case 0x228 ... 0x22a:
	case 0x238 ... 0x23a: case 0x25c: case 0x25e: case 0x26c: case 0x27a ... 0x27c:
	case 0x330 ... 0x333:
		return 0;
	}
	return x86_operand_by_prefix(insn) == WIDTH_UNKNOWN ? X86_RESULT_ALL : 0;
}

unsigned int x86_result(const struct x86_insn *insn)
{
	if (insn->encoding == X86_XOP)
		return xop_result(insn);
	if (insn->encoding != X86_LEGACY || insn->map > X86_MAP_0F)
		return vector_result(insn);
	if (insn->map == X86_MAP_PRIMARY)
		return primary_result(insn);
	return x86_0f_opcodes[insn->opcode].operand == WIDTH_BY_PREFIX ? vector_result(insn) :
									 integer_0f_result(insn);
}
