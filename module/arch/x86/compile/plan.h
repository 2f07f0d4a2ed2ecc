/* SPDX-License-Identifier: GPL-2.0 */
/* Whether an instruction is compiled, what it accesses, and how its values reach the log. */
#ifndef ITRACE_X86_PLAN_H
#define ITRACE_X86_PLAN_H

#include "arch/x86/decode/results.h"
#include "assemble.h"
#include "block/block.h"

#define X86_BORROWABLE	0xff00	/* r8 to r15 */

/* All but the last of these log just the value that the instruction used, whoever else writes. */
enum x86_method {
	X86_AS_IS,
	X86_BRANCH,
	X86_FROM_REGISTER,	/* the register is logged, and then stored */
	X86_FROM_VECTOR,
	X86_FROM_IMMEDIATE,
	X86_TO_REGISTER,	/* the register is loaded, and then logged */
	X86_TO_VECTOR,
	X86_LOAD_COPY,		/* the instruction runs on a copy of its operand */
	X86_STORE_TWICE,	/* it runs on the log first */
	X86_MODIFY_COPY,	/* it runs on a copy, which is then stored */
	X86_SWAP_COPY,		/* likewise, but by a compare-and-swap */
	X86_SWAP_PAIR,		/* cmpxchg8b and cmpxchg16b, whose registers tell the values */
	X86_PUSH_COPY,
	X86_OBSERVE,		/* memory is read before and after, as at a step */
};

struct x86_planned_site {
	struct x86_operand operand;
	bool explicit;		/* it is the instruction's memory operand */
	u8 size;
	bool store;
	u16 at;			/* its address's place in the entry; the value follows */
};

struct x86_plan {
	struct x86_insn insn;
	const u8 *code;
	u64 end;
	u16 named;		/* see x86_high_gprs() */
	u8 method;		/* enum x86_method */
	u8 reg;			/* that the method speaks of */
	bool irregular;		/* see itrace_block_irregular() */
	u8 result;		/* see x86_result(); 0 without values */
	u16 result_at;		/* its site's place in the entry */
	u8 nr_sites;		/* of accesses; 0 for an irregular one */
	struct x86_planned_site sites[ITRACE_INSN_SITES];
};

/* @plan has its first three fields. Returns false if the instruction is not to be compiled. */
bool x86_plan(struct x86_plan *plan, bool values);

/* Without its displacement, if it has a fixed address. */
struct x86_operand x86_explicit_operand(const struct x86_insn *insn);

/* Whether the memory operand's address is a constant that a copy cannot encode as it is. */
static inline bool x86_has_fixed_address(const struct x86_insn *insn)
{
	return insn->memory && (insn->ip_relative || !insn->modrm_at);
}

static inline u64 x86_fixed_address(const struct x86_plan *plan)
{
	const struct x86_insn *insn = &plan->insn;

	return (insn->disp + (insn->ip_relative ? plan->end : 0)) &
	       x86_size_mask(insn->address_size);
}

static inline bool x86_has_result_site(const struct x86_plan *plan)
{
	return plan->result && !plan->irregular;
}

static inline bool x86_is_x87(const struct x86_insn *insn)
{
	return insn->encoding == X86_LEGACY && insn->map == X86_MAP_PRIMARY &&
	       (insn->opcode & 0xf8) == 0xd8;
}

#endif /* ITRACE_X86_PLAN_H */
