// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel does not tell modules which of its code must not trap. But such
 * code gives itself away: it changes what a debug exception relies on or
 * clobbers, or hands the processor to something else. That catches entering a
 * guest, suspend, kexec, firmware calls that change mode, and the idle loop.
 */

#include "unsafe.h"

#define OPCODE_HLT	0xf4

/* Descriptor tables, virtualisation and mwait are in here, among a few harmless ones. */
static bool unsafe_in_group_7(const struct itrace_executed *insn, const struct x86_insn *decoded)
{
	if (decoded->memory)
		return (decoded->reg & 7) != 7;		/* invlpg */

	switch (insn->code[insn->size - 1]) {
	case 0xc1:	/* vmcall */
	case 0xca:	/* clac */
	case 0xcb:	/* stac */
	case 0xd0:	/* xgetbv */
	case 0xd9:	/* vmmcall */
	case 0xe8:	/* serialize */
	case 0xee:	/* rdpkru */
	case 0xef:	/* wrpkru */
	case 0xf8:	/* swapgs: the exception's entry code copes with either base */
	case 0xf9:	/* rdtscp */
	case 0xfe:	/* invlpgb */
	case 0xff:	/* tlbsync */
		return decoded->prefix != X86_PREFIX_NONE;
	}
	return true;
}

static bool unsafe_two_byte(const struct itrace_executed *insn, const struct x86_insn *decoded)
{
	switch (decoded->opcode) {
	case 0x00:	/* the task register; verw and lldt are harmless */
		return (decoded->reg & 7) == 1 || (decoded->reg & 7) == 3;
	case 0x01:
		return unsafe_in_group_7(insn, decoded);
	case 0x22:	/* mov to a control register */
		return decoded->reg != 3 && decoded->reg != 4;
	case 0x07:	/* sysret */
	case 0x08:	/* invd */
	case 0x21:	/* mov from a debug register */
	case 0x23:	/* mov to a debug register */
	case 0x35:	/* sysexit */
	case 0xb2:	/* lss */
		return true;
	}
	return false;
}

bool x86_unsafe_to_step(const struct itrace_executed *insn, const struct x86_insn *decoded)
{
	if (decoded->encoding != X86_LEGACY)
		return false;
	if (decoded->map == X86_MAP_0F)
		return unsafe_two_byte(insn, decoded);
	if (decoded->map != X86_MAP_PRIMARY)
		return false;

	switch (decoded->action) {
	case X86_DO_JUMP_FAR:
	case X86_DO_CALL_FAR:
	case X86_DO_RETURN_FAR:
	case X86_DO_IRET:
		return true;
	}
	switch (decoded->opcode) {
	case 0x8e:	/* mov to ss holds back its trap */
		return (decoded->reg & 7) == X86_SS;
	case 0xfb:	/* sti: a trap would let the awaited interrupt in before the halt */
		return insn->code[1] == OPCODE_HLT;
	case 0xcd:	/* int n */
	case OPCODE_HLT:
		return true;
	}
	return false;
}
