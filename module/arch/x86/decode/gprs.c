// SPDX-License-Identifier: GPL-2.0
/* Which of r8 to r15 an instruction may use. Few use one without naming it. */

#include "tables.h"

#define HIGH_GPRS	0xff00

/* The fields that may name a general register. */
#define IN_REG		(1 << 0)
#define IN_RM		(1 << 1)
#define IN_VVVV		(1 << 2)
#define IN_ANY		(IN_REG | IN_RM | IN_VVVV)

/* Whether other code runs, such as the kernel's, a hypervisor's or an enclave's. */
static bool uses_unnamed(const struct x86_insn *insn)
{
	if (insn->action == X86_DO_UNKNOWN || insn->action == X86_DO_SYSCALL ||
	    insn->action == X86_DO_TRAP)
		return true;
	if (insn->encoding != X86_LEGACY || insn->map != X86_MAP_0F)
		return false;

	switch (insn->opcode) {
	case 0x01:
		/* All but xgetbv and rdpkru. */
		return !insn->memory && ((insn->reg & 7) != 2 || insn->rm & 7) &&
		       ((insn->reg & 7) != 5 || (insn->rm & 7) != 6 || insn->prefix);
	case 0x07: case 0x35: case 0x37: case 0xaa:
		return true;		/* sysret, sysexit, getsec, rsm */
	default:
		return false;
	}
}

static unsigned int vector_fields(const struct x86_insn *insn)
{
	bool scalar = insn->prefix >= X86_PREFIX_F3;

	switch (insn->map << 8 | insn->opcode) {
	case 0x12a: case 0x17b: case 0x52a: case 0x57b:
		if (scalar)
			return IN_RM;	/* conversions from an integer */
		break;
	case 0x12c: case 0x12d: case 0x178: case 0x179:
	case 0x52c: case 0x52d: case 0x578: case 0x579:
		if (scalar)
			return IN_REG;	/* and to one */
		break;
	case 0x17e:
		return scalar ? 0 : IN_RM;
	case 0x150: case 0x193: case 0x1c5: case 0x1d7:
		return IN_REG;
	case 0x16e: case 0x192: case 0x1c4: case 0x27a ... 0x27c:
	case 0x314 ... 0x317: case 0x320: case 0x322: case 0x56e: case 0x57e:
		return IN_RM;
	case 0x2f0 ... 0x2ff: case 0x3f0:
		return IN_ANY;		/* integer instructions */
	/* Known, though they have no memory operand: mostly those on opmasks. */
	case 0x141 ... 0x14b: case 0x177: case 0x198: case 0x199: case 0x1d6:
	case 0x228 ... 0x22a: case 0x238 ... 0x23a: case 0x330 ... 0x333:
		return 0;
	}
	return x86_operand_by_prefix(insn) == WIDTH_UNKNOWN ? IN_ANY : 0;
}

static unsigned int gpr_fields(const struct x86_insn *insn)
{
	if (insn->lanes.kind)
		return 0;
	if (insn->encoding != X86_LEGACY || insn->map > X86_MAP_0F)
		return vector_fields(insn);
	if (insn->map == X86_MAP_PRIMARY)
		return (insn->opcode & 0xf8) == 0xd8 ? 0 : IN_ANY;	/* x87 */
	return x86_0f_opcodes[insn->opcode].operand == WIDTH_BY_PREFIX ? vector_fields(insn) :
									 IN_ANY;
}

u16 x86_high_gprs(const struct x86_insn *insn)
{
	unsigned int fields = gpr_fields(insn), used = 1 << insn->base | 1 << insn->index;

	if (uses_unnamed(insn))
		return HIGH_GPRS;
	if (!insn->long_mode)
		return 0;
	if (fields & IN_REG)
		used |= 1 << insn->reg;
	if (fields & IN_RM && !insn->memory)
		used |= 1 << insn->rm;
	if (fields & IN_VVVV)
		used |= 1 << insn->vvvv;
	return used & HIGH_GPRS;
}
