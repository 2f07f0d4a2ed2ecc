// SPDX-License-Identifier: LGPL-2.1
/* The vector instructions that only move bytes, or make zeros. */
#include "lib/replay/translate.h"

#define M(name)		ZYDIS_MNEMONIC_##name
#define EITHER(name)	M(name): case M(V##name)
#define XMM_SIZE	16

/* The operands, without AVX-512's mask */
struct operands {
	const ZydisDecodedOperand *to;
	const ZydisDecodedOperand *first;	/* which is @to in a form with two */
	const ZydisDecodedOperand *last;
	unsigned int selector;			/* the immediate */
};

static bool list_operands(const struct decoded *decoded, struct operands *operands)
{
	const ZydisDecodedOperand *listed[ZYDIS_MAX_OPERAND_COUNT];
	unsigned int count = 0;

	for (unsigned int i = 0; i < decoded->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			operands->selector = operand->imm.value.u;
		else if (operand->encoding != ZYDIS_OPERAND_ENCODING_MASK)
			listed[count++] = operand;
	}
	if (count < 2)
		return false;
	operands->to = listed[0];
	operands->first = listed[count - 2];
	operands->last = listed[count - 1];
	return true;
}

static unsigned int size_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return operand->size / 8;
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / 8;
}

/* Fails if either end is a register that is not followed. The rest comes from the first operand. */
static bool move(struct op *op, const struct operands *operands, unsigned int size,
		 unsigned int to_offset, unsigned int from_offset)
{
	const ZydisDecodedOperand *from = operands->last;
	struct vector_move *how = &op->move;

	how->size = size;
	how->from_offset = from_offset;
	if (vector_of(from) >= 0) {
		how->from = vector_of(from);
	} else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		how->from = VECTOR_FROM_MEMORY;
	} else {
		how->from = VECTOR_FROM_GENERAL;
		op->a = slot_of_register(from->reg.value);
		if (op->a == SLOT_ZERO)
			return false;
	}
	if (operands->to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		op->code = OP_VECTOR_STORE;
		return vector_of(from) >= 0;
	}
	op->code = OP_VECTOR_COPY;
	how->to = vector_of(operands->to);
	how->to_offset = to_offset;
	how->base = vector_of(operands->first);
	how->width = size_of(operands->to);
	return vector_of(operands->to) >= 0;
}

static bool move_and_clear(struct op *op, const struct operands *operands, unsigned int size,
			   unsigned int from_offset)
{
	bool known = move(op, operands, size, 0, from_offset);

	op->move.base = VECTOR_OF_ZEROS;
	return known;
}

static bool move_scalar(struct op *op, const struct operands *operands, unsigned int size)
{
	if (operands->last->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return move_and_clear(op, operands, size, 0);
	return move(op, operands, size, 0, 0);
}

static bool insert(struct op *op, const struct operands *operands, unsigned int size)
{
	return move(op, operands, size, operands->selector * size % size_of(operands->to), 0);
}

static bool extract(struct op *op, const struct operands *operands, unsigned int size)
{
	return move_and_clear(op, operands, size, operands->selector * size % size_of(operands->last));
}

static bool broadcast(struct op *op, const struct operands *operands, unsigned int size)
{
	bool known = move(op, operands, size, 0, 0);

	op->code = OP_VECTOR_BROADCAST;
	return known;
}

static bool translate_move(struct op *op, ZydisMnemonic mnemonic, const struct operands *operands)
{
	switch (mnemonic) {
	case EITHER(MOVAPS): case EITHER(MOVAPD): case EITHER(MOVUPS): case EITHER(MOVUPD):
	case EITHER(MOVDQA): case EITHER(MOVDQU): case EITHER(LDDQU): case EITHER(MOVNTDQA):
	case EITHER(MOVNTDQ): case EITHER(MOVNTPS): case EITHER(MOVNTPD):
	case M(VMOVDQA32): case M(VMOVDQA64):
	case M(VMOVDQU8): case M(VMOVDQU16): case M(VMOVDQU32): case M(VMOVDQU64):
		return move(op, operands, size_of(operands->to), 0, 0);
	case EITHER(MOVD):
		return move_and_clear(op, operands, 4, 0);
	case EITHER(MOVQ):
		return move_and_clear(op, operands, 8, 0);
	case EITHER(MOVSS):
		return move_scalar(op, operands, 4);
	case EITHER(MOVSD):
		return move_scalar(op, operands, 8);
	case EITHER(MOVLPS): case EITHER(MOVLPD):
		return move(op, operands, 8, 0, 0);
	case EITHER(MOVHPS): case EITHER(MOVHPD):
		return move(op, operands, 8, 8, 8);
	case EITHER(MOVHLPS):
		return move(op, operands, 8, 0, 8);
	case EITHER(MOVLHPS): case EITHER(PUNPCKLQDQ): case EITHER(UNPCKLPD):
		return size_of(operands->to) == XMM_SIZE && vector_of(operands->last) >= 0 &&
		       move(op, operands, 8, 8, 0);
	case EITHER(PINSRD):
		return insert(op, operands, 4);
	case EITHER(PINSRQ):
		return insert(op, operands, 8);
	case M(VINSERTI128): case M(VINSERTF128):
		return insert(op, operands, XMM_SIZE);
	case M(VEXTRACTI128): case M(VEXTRACTF128):
		return extract(op, operands, XMM_SIZE);
	case M(VPBROADCASTB):
		return broadcast(op, operands, 1);
	case M(VPBROADCASTW):
		return broadcast(op, operands, 2);
	case M(VPBROADCASTD): case M(VBROADCASTSS):
		return broadcast(op, operands, 4);
	case M(VPBROADCASTQ): case M(VBROADCASTSD):
		return broadcast(op, operands, 8);
	case EITHER(MOVDDUP):
		return size_of(operands->to) == XMM_SIZE && broadcast(op, operands, 8);
	case M(VBROADCASTI128): case M(VBROADCASTF128):
		return broadcast(op, operands, XMM_SIZE);
	case EITHER(PXOR): case EITHER(XORPS): case EITHER(XORPD): case M(VPXORD): case M(VPXORQ):
		if (vector_of(operands->first) != vector_of(operands->last) ||
		    !move(op, operands, size_of(operands->to), 0, 0))
			return false;
		op->move.from = VECTOR_OF_ZEROS;
		return true;
	default:
		return false;
	}
}

bool translate_vector(struct op *op, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *insn = &decoded->insn;
	struct operands operands = {};

	if (insn->mnemonic == M(VZEROUPPER) || insn->mnemonic == M(VZEROALL)) {
		op->code = OP_VECTOR_ZERO_UPPER;
		op->move.to_offset = insn->mnemonic == M(VZEROUPPER) ? XMM_SIZE : 0;
		return true;
	}
	op->move.clears_rest = insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	/* The first Xeon Phi's encoding gives the same names other meanings. */
	return insn->encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX &&
	       insn->avx.mask.reg <= ZYDIS_REGISTER_K0 && list_operands(decoded, &operands) &&
	       translate_move(op, insn->mnemonic, &operands);
}
