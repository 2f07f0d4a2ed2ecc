// SPDX-License-Identifier: GPL-2.0
/* Turns code into a block. Branches, loads, stores and system instructions are chosen here. */

#include <asm/cpufeature.h>

#include "machine.h"
#include "op.h"

#define A64_IP0		16
#define A64_IP1		17

static_assert(ITRACE_BLOCK_INSNS * sizeof(struct a64_op) <= ITRACE_BLOCK_OPS);
static_assert(ITRACE_BLOCK_INSNS * ITRACE_INSN_SITES <= ITRACE_BLOCK_SITES);

static bool do_nothing(struct a64_op *op)
{
	op->handler = A64_OP_ADD_CONSTANT;
	op->d = A64_DISCARD;
	return true;
}

static bool jump_register(const struct a64_insn *insn, struct a64_op *op)
{
	bool from_veneer = op->n == A64_IP0 || op->n == A64_IP1;

	op->handler = A64_OP_JUMP_REGISTER;
	if (insn->kind == ITRACE_INSN_CALL_INDIRECT) {
		op->btype[0] = PSR_BTYPE_C >> PSR_BTYPE_SHIFT;
		op->btype[1] = op->btype[0];
	} else if (insn->kind == ITRACE_INSN_JUMP_INDIRECT) {
		op->btype[0] = PSR_BTYPE_JC >> PSR_BTYPE_SHIFT;
		op->btype[1] = from_veneer ? op->btype[0] : PSR_BTYPE_J >> PSR_BTYPE_SHIFT;
	}
	/* The others authenticate, with keys that the kernel has replaced by its own. */
	return (insn->word & 0xff9ffc1f) == 0xd61f0000;
}

static bool jump_if(u32 word, u64 ip, struct a64_op *op)
{
	op->imm = ip + a64_signed_field(word, 23, 5) * A64_INSN_SIZE;
	if (a64_bit(word, 30)) {
		op->handler = A64_OP_JUMP_IF;
		op->condition = a64_condition(a64_field(word, 3, 0));
		return !a64_bit(word, 4);
	}

	op->handler = A64_OP_JUMP_IF_ZERO;
	op->n = a64_zr_field(word, 0);
	op->is_signed = a64_bit(word, 24);
	op->left = op->unused;
	if (a64_bit(word, 25)) {
		op->imm = ip + a64_signed_field(word, 18, 5) * A64_INSN_SIZE;
		op->left = 63 - (32 * a64_bit(word, 31) + a64_field(word, 23, 19));
		op->right = 63;
	}
	return true;
}

static bool select_branch(const struct a64_insn *insn, u64 ip, struct a64_op *op)
{
	bool calls = insn->kind == ITRACE_INSN_CALL || insn->kind == ITRACE_INSN_CALL_INDIRECT;

	op->d = calls ? A64_LR : A64_DISCARD;
	if (insn->kind == ITRACE_INSN_JUMP_CONDITIONAL)
		return jump_if(insn->word, ip, op) && op->imm < TASK_SIZE_64;
	if (insn->kind != ITRACE_INSN_JUMP && insn->kind != ITRACE_INSN_CALL)
		return jump_register(insn, op);
	op->handler = A64_OP_JUMP;
	op->imm = ip + a64_signed_field(insn->word, 25, 0) * A64_INSN_SIZE;
	return op->imm < TASK_SIZE_64;
}

static bool select_transfer(const struct a64_transfer *transfer, u64 ip, struct a64_op *op)
{
	bool load = transfer->type == A64_LOAD;

	if (transfer->type == A64_PREFETCH)
		return do_nothing(op);
	if ((!load && transfer->type != A64_STORE) || transfer->vector || transfer->doubtful)
		return false;

	if (transfer->exclusive || transfer->ordered)
		op->handler = load ? A64_OP_LOAD_ORDERED : A64_OP_STORE_ORDERED;
	else
		op->handler = load ? A64_OP_LOAD : A64_OP_STORE;
	op->d = load ? a64_target(transfer->data[0]) : transfer->data[0];
	op->a = load ? a64_target(transfer->data[1]) : transfer->data[1];
	op->n = transfer->base;
	op->m = transfer->index;
	op->modifier = transfer->extend == A64_UXTX ? A64_LSL : A64_EXTEND + transfer->extend;
	op->amount = transfer->shift;
	op->imm = (transfer->literal ? ip : 0) + transfer->offset;
	op->unused = transfer->narrow ? 32 : 0;
	op->is_signed = transfer->is_signed;
	op->size = transfer->size;
	op->pair = transfer->count == 2;
	op->exclusive = transfer->exclusive;
	op->writeback = transfer->writeback;
	op->status = a64_target(transfer->status);
	return true;
}

/* xpaclri, and those that sign or authenticate x17 or the return address. */
static bool is_authentication_hint(u32 word)
{
	return word == A64_HINT(7) || (word & ~(6 << 5)) == A64_HINT(8) ||
	       (word & ~(7 << 5)) == A64_HINT(24);
}

static bool select_system(u32 word, struct a64_op *op)
{
	if (word == A64_HINT(0) || a64_is_bti(word) ||
	    (is_authentication_hint(word) && !system_supports_address_auth()))
		return do_nothing(op);

	op->unused = 0;
	if ((word & ~0x1f) == 0xd53bd040)
		op->handler = A64_OP_THREAD_POINTER;
	else if ((word & 0xfffff0ff) == 0xd50330bf)
		op->handler = A64_OP_BARRIER;
	else if (a64_is_clrex(word))
		op->handler = A64_OP_CLEAR_EXCLUSIVE;
	else
		return false;
	return true;
}

static bool select_op(const struct a64_insn *insn, u64 ip, struct a64_op *op)
{
	u32 word = insn->word;

	*op = (struct a64_op) {
		.d = a64_target(a64_zr_field(word, 0)),
		.n = a64_zr_field(word, 5),
		.a = a64_zr_field(word, 10),
		.m = a64_zr_field(word, 16),
		.unused = a64_bit(word, 31) ? 0 : 32,
	};
	if (itrace_kind_is_branch(insn->kind))
		return select_branch(insn, ip, op);
	if (insn->transfer.type != A64_NO_TRANSFER)
		return select_transfer(&insn->transfer, ip, op);
	if ((word & 0x1c000000) == 0x10000000)
		return word != A64_TAG_NOP && a64_select_immediate(word, ip, op);
	if ((word & 0x0e000000) == 0x0a000000)
		return a64_select_register(word, op);
	return select_system(word, op);
}

static void append(struct itrace_draft *draft, const struct a64_insn *insn)
{
	const struct a64_transfer *transfer = &insn->transfer;
	unsigned int i, sites = transfer->type > A64_PREFETCH ? transfer->count : 0;

	draft->insns[draft->nr_insns++] = (struct itrace_block_insn) {
		.size = A64_INSN_SIZE,
		.kind = insn->kind,
		.nr_sites = sites,
	};
	for (i = 0; i < sites; i++)
		draft->sites[draft->nr_sites++] = (struct itrace_site) {
			.size = transfer->size,
			.store = transfer->type == A64_STORE,
		};
}

void itrace_machine_translate(const u8 *code, unsigned int size, u64 ip, unsigned int variant,
			      struct itrace_draft *draft)
{
	unsigned int count = min_t(unsigned int, size / A64_INSN_SIZE, ITRACE_BLOCK_INSNS);
	struct a64_op *ops = (struct a64_op *)draft->ops;

	draft->nr_insns = 0;
	draft->nr_sites = 0;
	draft->atomic = false;
	while (draft->nr_insns < count && !draft->atomic) {
		unsigned int offset = draft->nr_insns * A64_INSN_SIZE;
		struct a64_insn insn;
		u32 word;

		memcpy(&word, code + offset, sizeof(word));
		a64_decode(word, &insn);
		if ((offset && a64_is_atomic(&insn.transfer)) ||
		    !select_op(&insn, ip + offset, &ops[draft->nr_insns]))
			break;
		draft->atomic = a64_is_atomic(&insn.transfer);
		append(draft, &insn);
		if (itrace_kind_is_branch(insn.kind))
			break;
	}
	draft->code_size = draft->nr_insns * A64_INSN_SIZE;
	draft->ops_size = draft->nr_insns * sizeof(*ops);
}
