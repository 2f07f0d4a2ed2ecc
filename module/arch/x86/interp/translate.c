// SPDX-License-Identifier: GPL-2.0
/* Turns a straight run of instructions into a block of ops. */

#include <asm/cpufeature.h>

#include "arch/x86/decode/results.h"
#include "builder.h"

_Static_assert(ITRACE_BLOCK_INSNS * ITRACE_INSN_SITES <= ITRACE_BLOCK_SITES, "sites fit");

/* Whether the flags are needed before @op, given whether they are after it. */
static bool needs_flags(const struct x86_op *op, bool needed_after)
{
	switch (op->handler) {
	case OP_ADD: case OP_SUB: case OP_AND: case OP_OR: case OP_XOR: case OP_SET_STATUS:
		return false;
	case OP_MOVE: case OP_SUM: case OP_SUM_32: case OP_SIGN_EXTEND ... OP_MUL: case OP_EXTRACT:
	case OP_MERGE: case OP_INC ... OP_SWAP_BYTES: case OP_VECTOR: case OP_PAIR: case OP_SHUFFLE:
	/* If these fail, the flags are those that OP_LOAD_TO_MODIFY found. */
	case OP_STORE_MODIFIED: case OP_STORE_LOCKED:
		return needed_after;
	case OP_RESULT:
		return needed_after || op->imm;
	case OP_NATIVE:
		return needed_after || op->operation == NATIVE_RCL || op->operation == NATIVE_RCR ||
		       op->operation == NATIVE_ADCX || op->operation == NATIVE_ADOX;
	default:
		/* It reads them, ends the block, or can fail and let the processor take over. */
		return true;
	}
}

static enum x86_handler plain_handler(enum x86_native operation)
{
	switch (operation) {
	case NATIVE_ROL: case NATIVE_ROL_IMMEDIATE:
		return OP_ROL;
	case NATIVE_ROR: case NATIVE_ROR_IMMEDIATE:
		return OP_ROR;
	case NATIVE_SHL:
		return OP_SHL;
	case NATIVE_SHR:
		return OP_SHR;
	case NATIVE_SAR:
		return OP_SAR;
	case NATIVE_IMUL:
		return OP_MUL;
	default:
		return OP_NATIVE;
	}
}

static void drop_flags(struct x86_op *op)
{
	switch (op->handler) {
	case OP_ADD: case OP_INC:
		op->scale = 1;
		break;
	case OP_SUB: case OP_DEC:
		op->scale = -1;
		op->imm = -op->imm;
		break;
	case OP_AND:
		if (op->second == SLOT_ZERO) {
			op->handler = OP_MOVE;
			op->imm &= x86_size_mask(op->size);
		}
		return;
	case OP_XOR:
		if (op->first == op->second && !op->imm)
			op->handler = OP_MOVE;
		return;
	case OP_NATIVE:
		if (op->size >= 4)
			op->handler = plain_handler(op->operation);
		return;
	default:
		return;
	}
	op->handler = op->size == 4 ? OP_SUM_32 : OP_SUM;
}

static void specialize(struct x86_op *op)
{
	if (op->handler == OP_SUB && op->size >= 4)
		op->handler = op->size == 8 ? OP_SUB_8 : OP_SUB_4;
	else if (op->handler == OP_AND && op->size >= 4)
		op->handler = op->size == 8 ? OP_AND_8 : OP_AND_4;
}

/* Most flags are overwritten unread, and then a simpler op will do. */
static void simplify(const struct x86_builder *b)
{
	unsigned int count = b->nr_ops;
	bool needed = true;

	while (count--) {
		struct x86_op *op = x86_nth_op(b, count);

		if (!needed)
			drop_flags(op);
		needed = needs_flags(op, needed);
		specialize(op);
	}
}

static bool add_result(struct x86_builder *b)
{
	unsigned int result = b->options & X86_TRANSLATE_RESULTS ? x86_result(b->insn) : 0;
	struct itrace_draft *draft = b->draft;

	if (!result || result == X86_RESULT_ALL)
		return !result;
	x86_emit(b, OP_RESULT, SLOT_SINK,
		 result & ITRACE_RESULT_REGISTER ? result % X86_NR_GPRS : SLOT_ZERO, 0,
		 result & ITRACE_RESULT_FLAGS);
	draft->sites[draft->nr_sites++ % ITRACE_BLOCK_SITES] = (struct itrace_site) {
		.size = sizeof(u64), .result = result,
	};
	return true;
}

static bool add_instruction(struct x86_builder *b)
{
	struct itrace_draft *draft = b->draft;
	unsigned int nr_ops = b->nr_ops, ops_size = draft->ops_size, nr_sites = draft->nr_sites;

	if (!x86_select(b) || !add_result(b)) {
		b->nr_ops = nr_ops;
		draft->ops_size = ops_size;
		draft->nr_sites = nr_sites;
		return false;
	}
	draft->insns[draft->nr_insns++ % ITRACE_BLOCK_INSNS] = (struct itrace_block_insn) {
		.size = b->insn->size,
		.kind = b->insn->kind,
		.nr_sites = draft->nr_sites - nr_sites,
	};
	draft->code_size += b->insn->size;
	return true;
}

static bool has_room(const struct itrace_draft *draft)
{
	return draft->nr_insns < ITRACE_BLOCK_INSNS &&
	       draft->ops_size / sizeof(struct x86_op) + X86_INSN_OPS < X86_BLOCK_OPS;
}

__flatten void x86_translate(const u8 *code, unsigned int size, u64 ip, unsigned int options,
			     struct itrace_draft *draft)
{
	struct x86_insn insn;
	struct x86_builder b = { .insn = &insn, .options = options, .size = 8, .draft = draft };
	bool branches = false;

	if (size > ITRACE_BLOCK_CODE)
		size = ITRACE_BLOCK_CODE;
	/* The first 64-bit processors lack lahf, which native.h is built on. */
	if (!boot_cpu_has(X86_FEATURE_LAHF_LM))
		size = 0;

	draft->nr_insns = 0;
	draft->nr_sites = 0;
	draft->code_size = 0;
	draft->ops_size = 0;
	draft->atomic = false;
	while (!branches && !draft->atomic && has_room(draft) &&
	       !x86_decode(code + draft->code_size, size - draft->code_size, true, &insn)) {
		b.end = ip + draft->code_size + insn.size;
		if ((draft->nr_insns && x86_is_atomic(&insn)) || !add_instruction(&b))
			break;
		draft->atomic = x86_is_atomic(&insn);
		branches = itrace_kind_is_branch(insn.kind);
	}

	if (!branches)
		x86_emit(&b, draft->nr_insns ? OP_END : OP_STOP, SLOT_SINK, 0, 0, 0);
	x86_nth_op(&b, b.nr_ops - 1)->length = 0;
	simplify(&b);
}
