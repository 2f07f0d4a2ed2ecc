// SPDX-License-Identifier: GPL-2.0
/* Turns a straight run of instructions into a block of ops. */

#include <linux/string.h>
#include <asm/cpufeature.h>

#include "op.h"

#define SITES_PER_OP	2

_Static_assert(ITRACE_BLOCK_INSNS * sizeof(struct x86_op) <= ITRACE_BLOCK_OPS, "ops fit");
_Static_assert(ITRACE_BLOCK_INSNS * SITES_PER_OP <= ITRACE_BLOCK_SITES, "sites fit");

static void add_site(struct itrace_draft *draft, unsigned int size, bool store)
{
	draft->sites[draft->nr_sites++ % ITRACE_BLOCK_SITES] = (struct itrace_site) { size, store };
}

/* No op stores before it loads. */
static void add_sites(struct itrace_draft *draft, const struct x86_op *op)
{
	unsigned int handler = op->handler;

	if (op->flags & OP_LOADS || handler == OP_POP || handler == OP_POP_ANY ||
	    handler == OP_LEAVE)
		add_site(draft, op->source_size, false);
	if (op->flags & OP_STORES || handler == OP_PUSH || handler == OP_PUSH_ANY ||
	    handler == OP_CALL)
		add_site(draft, op->size, true);
}

/* Whether the flags are needed before @op, given whether they are after it. */
static bool needs_flags(const struct x86_op *op, bool needed_after)
{
	/* Where an op can fail, the processor may take over. */
	if (op->handler > OP_NOP)
		return true;
	if (op->handler != OP_REGISTER)
		return needed_after;

	switch (op->operation) {
	case ALU_ADD: case ALU_OR: case ALU_AND: case ALU_SUB: case ALU_XOR: case ALU_NEG:
		return false;
	case ALU_ADC: case ALU_SBB: case ALU_SELECT: case ALU_SET: case NATIVE_RCL: case NATIVE_RCR:
		return true;
	default:
		return needed_after;
	}
}

static enum x86_operation without_flags(enum x86_operation operation)
{
	switch (operation) {
	case NATIVE_ROL:
		return ALU_ROL;
	case NATIVE_ROR:
		return ALU_ROR;
	case NATIVE_SHL:
		return ALU_SHL;
	case NATIVE_SHR:
		return ALU_SHR;
	case NATIVE_SAR:
		return ALU_SAR;
	case NATIVE_IMUL:
		return ALU_MUL;
	default:
		return operation;
	}
}

/* The flags of most shifts and multiplications are overwritten unread; those can be plain C. */
static void settle_native_ops(struct x86_op *ops, unsigned int count)
{
	bool needed = true;

	while (count--) {
		struct x86_op *op = &ops[count % ITRACE_BLOCK_INSNS];

		if (op->size >= 4 && !needed)
			op->operation = without_flags(op->operation);
		/* The processor decides too whether a register's upper half is cleared. */
		if (op->size >= 4 && op->operation >= NATIVE_ROL && op->operation < PAIR_MUL)
			op->shift = 0;
		needed = needs_flags(op, needed);
	}
}

static bool allowed(const struct x86_op *op, unsigned int options)
{
	return !(options & X86_TRANSLATE_NO_CALLS) ||
	       (op->handler != OP_CALL && op->handler != OP_RETURN);
}

void x86_translate(const u8 *code, unsigned int size, u64 ip, unsigned int options,
		   struct itrace_draft *draft)
{
	struct x86_op *ops = (struct x86_op *)draft->ops;
	unsigned int count = 0, offset = 0;
	struct x86_insn insn;

	if (size > ITRACE_BLOCK_CODE)
		size = ITRACE_BLOCK_CODE;
	/* The first 64-bit processors lack lahf, which native.c is built on. */
	if (!boot_cpu_has(X86_FEATURE_LAHF_LM))
		size = 0;

	draft->nr_sites = 0;
	while (count < ITRACE_BLOCK_INSNS && !x86_decode(code + offset, size - offset, true, &insn)) {
		unsigned int slot = count % ITRACE_BLOCK_INSNS, earlier_sites = draft->nr_sites;
		struct x86_op *op = &ops[slot];

		if (!x86_select_op(&insn, ip + offset + insn.size, op) || !allowed(op, options))
			break;
		op->offset = offset;
		add_sites(draft, op);
		draft->insns[slot] = (struct itrace_block_insn) {
			.size = insn.size,
			.kind = insn.kind,
			.nr_sites = draft->nr_sites - earlier_sites,
		};
		count++;
		offset += insn.size;
		if (itrace_kind_is_branch(insn.kind))
			break;
	}

	settle_native_ops(ops, count);
	draft->nr_insns = count;
	draft->ops_size = count * sizeof(*ops);
	draft->code_size = offset;
	memcpy(draft->code, code, offset);
}
