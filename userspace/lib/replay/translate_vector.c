// SPDX-License-Identifier: LGPL-2.1
/* The vector instructions that only move bytes, or make zeros. */
#include "lib/replay/translate.h"

#define M(name)		ZYDIS_MNEMONIC_##name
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

static bool broadcast(struct op *op, const struct operands *operands, unsigned int size)
{
	bool known = move(op, operands, size, 0, 0);

	op->code = OP_VECTOR_BROADCAST;
	return known;
}

static bool make_zeros(struct op *op, const struct operands *operands)
{
	if (vector_of(operands->first) != vector_of(operands->last) ||
	    !move(op, operands, size_of(operands->to), 0, 0))
		return false;
	op->move.from = VECTOR_OF_ZEROS;
	return true;
}

enum way { WHOLE, CLEARING, SCALAR, LOW, HIGH, HIGH_TO_LOW, LOW_TO_HIGH, INSERT, EXTRACT,
	   BROADCAST, DUPLICATE, XOR };

#define ONE(name, way, size)	{ M(name), M(name), way, size }
#define BOTH(name, way, size)	{ M(name), M(V##name), way, size }

static const struct form {
	ZydisMnemonic mnemonic;
	ZydisMnemonic twin;	/* in the newer encodings */
	uint8_t way;
	uint8_t size;
} forms[] = {
	BOTH(MOVAPS, WHOLE, 0), BOTH(MOVAPD, WHOLE, 0), BOTH(MOVUPS, WHOLE, 0), BOTH(MOVUPD, WHOLE, 0),
	BOTH(MOVDQA, WHOLE, 0), BOTH(MOVDQU, WHOLE, 0), BOTH(LDDQU, WHOLE, 0), BOTH(MOVNTDQA, WHOLE, 0),
	BOTH(MOVNTDQ, WHOLE, 0), BOTH(MOVNTPS, WHOLE, 0), BOTH(MOVNTPD, WHOLE, 0),
	ONE(VMOVDQA32, WHOLE, 0), ONE(VMOVDQA64, WHOLE, 0), ONE(VMOVDQU8, WHOLE, 0),
	ONE(VMOVDQU16, WHOLE, 0), ONE(VMOVDQU32, WHOLE, 0), ONE(VMOVDQU64, WHOLE, 0),
	BOTH(MOVD, CLEARING, 4), BOTH(MOVQ, CLEARING, 8), BOTH(MOVSS, SCALAR, 4), BOTH(MOVSD, SCALAR, 8),
	BOTH(MOVLPS, LOW, 8), BOTH(MOVLPD, LOW, 8), BOTH(MOVHPS, HIGH, 8), BOTH(MOVHPD, HIGH, 8),
	BOTH(MOVHLPS, HIGH_TO_LOW, 8), BOTH(MOVLHPS, LOW_TO_HIGH, 8),
	BOTH(PUNPCKLQDQ, LOW_TO_HIGH, 8), BOTH(UNPCKLPD, LOW_TO_HIGH, 8),
	BOTH(PINSRD, INSERT, 4), BOTH(PINSRQ, INSERT, 8),
	ONE(VINSERTI128, INSERT, 16), ONE(VINSERTF128, INSERT, 16),
	ONE(VEXTRACTI128, EXTRACT, 16), ONE(VEXTRACTF128, EXTRACT, 16),
	ONE(VPBROADCASTB, BROADCAST, 1), ONE(VPBROADCASTW, BROADCAST, 2),
	ONE(VPBROADCASTD, BROADCAST, 4), ONE(VPBROADCASTQ, BROADCAST, 8),
	ONE(VBROADCASTSS, BROADCAST, 4), ONE(VBROADCASTSD, BROADCAST, 8),
	ONE(VBROADCASTI128, BROADCAST, 16), ONE(VBROADCASTF128, BROADCAST, 16),
	BOTH(MOVDDUP, DUPLICATE, 8),
	BOTH(PXOR, XOR, 0), BOTH(XORPS, XOR, 0), BOTH(XORPD, XOR, 0),
	ONE(VPXORD, XOR, 0), ONE(VPXORQ, XOR, 0),
};

static bool translate_form(struct op *op, const struct form *form, const struct operands *operands)
{
	unsigned int size = form->size, width = size_of(operands->to);

	switch (form->way) {
	case WHOLE:
		return move(op, operands, width, 0, 0);
	case CLEARING:
		return move_and_clear(op, operands, size, 0);
	case SCALAR:
		return move_scalar(op, operands, size);
	case LOW:
		return move(op, operands, size, 0, 0);
	case HIGH:
		return move(op, operands, size, size, size);
	case HIGH_TO_LOW:
		return move(op, operands, size, 0, size);
	case LOW_TO_HIGH:
		return width == XMM_SIZE && vector_of(operands->last) >= 0 &&
		       move(op, operands, size, size, 0);
	case INSERT:
		return move(op, operands, size, operands->selector * size % width, 0);
	case EXTRACT:
		return move_and_clear(op, operands, size,
				      operands->selector * size % size_of(operands->last));
	case BROADCAST:
	case DUPLICATE:
		return (form->way == BROADCAST || width == XMM_SIZE) && broadcast(op, operands, size);
	default:
		return make_zeros(op, operands);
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
	if (insn->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	    insn->avx.mask.reg > ZYDIS_REGISTER_K0 || !list_operands(decoded, &operands))
		return false;
	for (const struct form *form = forms; form < forms + ARRAY_SIZE(forms); form++) {
		if (insn->mnemonic == form->mnemonic || insn->mnemonic == form->twin)
			return translate_form(op, form, &operands);
	}
	return false;
}
