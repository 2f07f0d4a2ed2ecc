// SPDX-License-Identifier: GPL-2.0
#include "analysis/origin/shuffle.h"

#define LANE	16

enum shape {
	COPY,		/* the source, or its first element, and then zeros or its sign */
	SCALAR,		/* a COPY, but between vectors it replaces the first element only */
	LOW_HALF,	/* replaces the first element, or stores it */
	HIGH_HALF,	/* likewise the second */
	INSERT,		/* replaces the selected element */
	EXTRACT,
	BROADCAST,
	DUPLICATE,	/* each lane's first element */
	HIGH_TO_LOW,
	INTERLEAVE_LOW,
	INTERLEAVE_HIGH,
	SELECT_WORDS,
	SELECT_HALVES,
	ALIGN,
};

struct shuffle {
	enum shape shape;
	unsigned int element;	/* its size; 0 for the whole operand */
};

#define ONE(name, ...) \
	[ZYDIS_MNEMONIC_##name] = &(const struct shuffle){ __VA_ARGS__ }
/* With its VEX and EVEX form */
#define BOTH(name, ...)	ONE(name, __VA_ARGS__), ONE(V##name, __VA_ARGS__)

static const struct shuffle *const shuffles[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	ONE(MOV, COPY, 0), ONE(MOVNTI, COPY, 0), ONE(MOVZX, COPY, 0), ONE(MOVSX, COPY, 0),
	ONE(MOVSXD, COPY, 0), BOTH(MOVD, COPY, 4), BOTH(MOVQ, COPY, 8),
	BOTH(MOVAPS, COPY, 0), BOTH(MOVAPD, COPY, 0), BOTH(MOVUPS, COPY, 0), BOTH(MOVUPD, COPY, 0),
	BOTH(MOVDQA, COPY, 0), BOTH(MOVDQU, COPY, 0), BOTH(LDDQU, COPY, 0),
	BOTH(MOVNTDQ, COPY, 0), BOTH(MOVNTDQA, COPY, 0), BOTH(MOVNTPS, COPY, 0),
	BOTH(MOVNTPD, COPY, 0), ONE(VMOVDQA32, COPY, 0), ONE(VMOVDQA64, COPY, 0),
	ONE(VMOVDQU8, COPY, 0), ONE(VMOVDQU16, COPY, 0), ONE(VMOVDQU32, COPY, 0),
	ONE(VMOVDQU64, COPY, 0),
	BOTH(MOVSS, SCALAR, 4), BOTH(MOVSD, SCALAR, 8),
	BOTH(MOVLPS, LOW_HALF, 8), BOTH(MOVLPD, LOW_HALF, 8),
	BOTH(MOVHPS, HIGH_HALF, 8), BOTH(MOVHPD, HIGH_HALF, 8), BOTH(MOVLHPS, HIGH_HALF, 8),
	BOTH(MOVHLPS, HIGH_TO_LOW, 8),
	BOTH(PINSRB, INSERT, 1), BOTH(PINSRW, INSERT, 2), BOTH(PINSRD, INSERT, 4),
	BOTH(PINSRQ, INSERT, 8), ONE(VINSERTI128, INSERT, 16), ONE(VINSERTF128, INSERT, 16),
	ONE(VINSERTI32X4, INSERT, 16), ONE(VINSERTI64X2, INSERT, 16), ONE(VINSERTI64X4, INSERT, 32),
	BOTH(PEXTRB, EXTRACT, 1), BOTH(PEXTRW, EXTRACT, 2), BOTH(PEXTRD, EXTRACT, 4),
	BOTH(PEXTRQ, EXTRACT, 8), ONE(VEXTRACTI128, EXTRACT, 16), ONE(VEXTRACTF128, EXTRACT, 16),
	ONE(VEXTRACTI32X4, EXTRACT, 16), ONE(VEXTRACTI64X2, EXTRACT, 16),
	ONE(VEXTRACTI64X4, EXTRACT, 32),
	ONE(VPBROADCASTB, BROADCAST, 1), ONE(VPBROADCASTW, BROADCAST, 2),
	ONE(VPBROADCASTD, BROADCAST, 4), ONE(VPBROADCASTQ, BROADCAST, 8),
	ONE(VBROADCASTSS, BROADCAST, 4), ONE(VBROADCASTSD, BROADCAST, 8),
	BOTH(MOVDDUP, DUPLICATE, 8),
	BOTH(PUNPCKLBW, INTERLEAVE_LOW, 1), BOTH(PUNPCKLWD, INTERLEAVE_LOW, 2),
	BOTH(PUNPCKLDQ, INTERLEAVE_LOW, 4), BOTH(PUNPCKLQDQ, INTERLEAVE_LOW, 8),
	BOTH(UNPCKLPD, INTERLEAVE_LOW, 8), BOTH(PUNPCKHQDQ, INTERLEAVE_HIGH, 8),
	BOTH(UNPCKHPD, INTERLEAVE_HIGH, 8),
	BOTH(PSHUFD, SELECT_WORDS, 4), BOTH(SHUFPD, SELECT_HALVES, 8), BOTH(PALIGNR, ALIGN, 1),
};

const struct shuffle *shuffle_of(const struct decoded *decoded, struct operands *operands)
{
	const struct shuffle *shuffle = shuffles[decoded->insn.mnemonic];

	*operands = (struct operands){};
	for (unsigned int i = 0; shuffle && i < decoded->insn.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && shuffle->shape != COPY)
			operands->selector = operand->imm.value.u & UINT8_MAX;
		else if (operand->encoding != ZYDIS_OPERAND_ENCODING_MASK)
			operands->all[operands->count++] = operand;
	}
	return operands->count >= 2 ? shuffle : NULL;
}

static unsigned int width_of(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) / 8;
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? sizeof(uint64_t) : operand->size / 8;
}

static const ZydisDecodedOperand *extract(const struct operands *operands, unsigned int size,
					  unsigned int index, unsigned int at, unsigned int *offset)
{
	const ZydisDecodedOperand *source = operands->all[operands->count - 1];

	*offset = index * size % width_of(source) + at;
	return at < size ? source : NULL;
}

static const ZydisDecodedOperand *insert(const struct operands *operands, unsigned int size,
					 unsigned int index, unsigned int at, unsigned int *offset)
{
	unsigned int start = index * size % width_of(operands->all[0]);
	bool is_new = at - start < size;

	*offset = is_new ? at - start : at;
	return operands->all[operands->count - (is_new ? 1 : 2)];
}

const ZydisDecodedOperand *shuffle_source(const struct shuffle *shuffle,
					  const struct operands *operands, unsigned int at,
					  unsigned int *offset)
{
	/* With two operands the destination is the first source too. */
	const ZydisDecodedOperand *first = operands->all[operands->count - 2];
	const ZydisDecodedOperand *last = operands->all[operands->count - 1];
	bool stores = operands->all[0]->type == ZYDIS_OPERAND_TYPE_MEMORY;
	unsigned int size = shuffle->element ?: width_of(last);
	unsigned int lane = at - at % LANE, index = at % LANE / size, byte = at % size;

	switch (shuffle->shape) {
	case COPY:
		return extract(operands, size, 0, at, offset);
	case SCALAR:
		stores |= last->type == ZYDIS_OPERAND_TYPE_MEMORY;
		return (stores ? extract : insert)(operands, size, 0, at, offset);
	case LOW_HALF:
	case HIGH_HALF:
		return (stores ? extract : insert)(operands, size, shuffle->shape == HIGH_HALF, at,
						   offset);
	case INSERT:
		return insert(operands, size, operands->selector, at, offset);
	case EXTRACT:
		return extract(operands, size, operands->selector, at, offset);
	case BROADCAST:
		*offset = byte;
		return last;
	case DUPLICATE:
		*offset = lane + byte;
		return last;
	case HIGH_TO_LOW:
		*offset = size + byte;
		return index ? first : last;
	case INTERLEAVE_LOW:
	case INTERLEAVE_HIGH:
		*offset = lane + (shuffle->shape == INTERLEAVE_HIGH) * LANE / 2 + index / 2 * size + byte;
		return index % 2 ? last : first;
	case SELECT_WORDS:
		*offset = lane + (operands->selector >> 2 * index & 3) * size + byte;
		return last;
	case SELECT_HALVES:
		*offset = lane + (operands->selector >> at / size & 1) * size + byte;
		return index ? last : first;
	case ALIGN:
		index += operands->selector;
		*offset = lane + index % LANE;
		return index < LANE ? last : index < 2 * LANE ? first : NULL;
	}
	return NULL;
}
