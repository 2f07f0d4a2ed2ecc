// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the instructions of a block. analyse_instr() decodes and computes in
 * one go, so it is asked here what an instruction is, and at each run what it does.
 */

#include <linux/ptrace.h>

#include <asm/disassemble.h>
#include <asm/sstep.h>

#include "machine.h"
#include "opcodes.h"

/* A prefixed instruction may not straddle a boundary of this size. */
#define PREFIX_BOUNDARY	64

/* analyse_instr() takes these on, but its result need not be the processor's. */
static bool is_inexact(u32 word)
{
	if (word == PPC_TAG_NOP || word == PPC_SPECULATION_BARRIER || ppc_is_hint(word))
		return true;
	if (get_op(word) == OP_19)
		return get_xop(word) == XOP_BCCTR && !(get_rt(word) & BO_KEEP_COUNTER);
	if (get_op(word) != OP_31)
		return false;

	switch (get_xop(word)) {
	case XOP_MFCR:
	case XOP_MTCRF:
		return word & CRF_ONE && hweight32(word & CRF_FIELDS) != 1;
	case XOP_MULHW:
	case XOP_MULHWU:
	case XOP_DIVW:
	case XOP_DIVWU:
	case XOP_DIVD:
	case XOP_DIVDU:
	case XOP_DIVDE:
	case XOP_DIVDEU:
		/* CR0 is undefined, at least for some operands. */
		return get_rc(word);
	case XOP_MODSW:
	case XOP_MODUW:
	case XOP_MODSD:
	case XOP_MODUD:
	case XOP_DARN:
		return true;
	default:
		return false;
	}
}

static bool divides_words(u32 word)
{
	return get_op(word) == OP_31 && (get_xop(word) == XOP_DIVW || get_xop(word) == XOP_DIVWU);
}

/* Returns PPC_DO_END for an instruction that is the processor's. */
static enum ppc_action choose(ppc_inst_t inst, struct instruction_op *op)
{
	static const struct pt_regs any_registers = { .msr = MSR_USER64 };
	u32 word = ppc_inst_val(inst);
	bool computed, narrow;

	if (is_inexact(word))
		return PPC_DO_END;
	computed = analyse_instr(op, &any_registers, inst) > 0;
	narrow = GETSIZE(op->type) <= sizeof(u64);

	switch (GETTYPE(op->type)) {
	case COMPUTE:
		if (!computed)
			return PPC_DO_END;
		return divides_words(word) ? PPC_DO_DIVIDE_WORD : PPC_DO_COMPUTE;
	case LOAD:
		return narrow ? PPC_DO_LOAD : PPC_DO_END;
	case STORE:
		return narrow ? PPC_DO_STORE : PPC_DO_END;
	case LARX:
		return narrow ? PPC_DO_LARX : PPC_DO_END;
	case BRANCH:
		return PPC_DO_BRANCH;
	case MFSPR:
	case MTSPR:
		if (op->spr != SPRN_LR && op->spr != SPRN_CTR)
			return PPC_DO_END;
		return GETTYPE(op->type) == MFSPR ? PPC_DO_MOVE_FROM : PPC_DO_MOVE_TO;
	case BARRIER:
		return word == PPC_RAW_SYNC() || word == PPC_INST_LWSYNC ||
		       word == PPC_RAW_ISYNC() ? PPC_DO_BARRIER : PPC_DO_END;
	case CACHEOP:
		/* Prefetches. */
		return (op->type & CACHEOP_MASK) == DCBT || (op->type & CACHEOP_MASK) == DCBTST ?
		       PPC_DO_NOTHING : PPC_DO_END;
	default:
		return PPC_DO_END;
	}
}

/* Returns whether the block may go on. */
static bool add_instruction(struct itrace_draft *draft, ppc_inst_t inst)
{
	struct instruction_op op = {};
	enum ppc_action action = choose(inst, &op);
	bool accesses = action == PPC_DO_LOAD || action == PPC_DO_STORE || action == PPC_DO_LARX;

	if (action == PPC_DO_END)
		return false;
	if (accesses)
		draft->sites[draft->nr_sites++] = (struct itrace_site) {
			.size = GETSIZE(op.type),
			.store = action == PPC_DO_STORE,
		};
	((u8 *)draft->ops)[draft->nr_insns] = action;
	draft->insns[draft->nr_insns++] = (struct itrace_block_insn) {
		.size = ppc_inst_len(inst),
		.kind = ppc_kind(ppc_inst_val(inst)),
		.nr_sites = accesses,
	};
	draft->code_size += ppc_inst_len(inst);
	return action != PPC_DO_BRANCH && draft->nr_insns < ITRACE_BLOCK_INSNS;
}

void itrace_machine_translate(const u8 *code, unsigned int size, u64 ip, unsigned int variant,
			      struct itrace_draft *draft)
{
	draft->nr_insns = 0;
	draft->nr_sites = 0;
	draft->code_size = 0;
	draft->atomic = false;
	while (draft->code_size + sizeof(u32) <= size) {
		const u32 *words = (const u32 *)(code + draft->code_size);
		unsigned int suffix_at = draft->code_size + sizeof(u32);

		if (get_op(*words) == OP_PREFIX &&
		    (suffix_at + sizeof(u32) > size || IS_ALIGNED(ip + suffix_at, PREFIX_BOUNDARY)))
			break;
		if (!add_instruction(draft, ppc_inst_read(words)))
			break;
	}
	((u8 *)draft->ops)[draft->nr_insns] = PPC_DO_END;
	draft->ops_size = draft->nr_insns + 1;
}
