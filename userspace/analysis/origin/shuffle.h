/* SPDX-License-Identifier: GPL-2.0 */
/* The x86 instructions that only move bytes, and where each byte of their result comes from. */
#ifndef ANALYSIS_ORIGIN_SHUFFLE_H
#define ANALYSIS_ORIGIN_SHUFFLE_H

#include "analysis/origin/operation.h"

struct shuffle;

/* Those that are written in assembly, but for a mask. The destination is the first. */
struct operands {
	const struct ZydisDecodedOperand_ *all[ZYDIS_MAX_OPERAND_COUNT];
	unsigned int count;	/* without a last one that only selects */
	uint64_t selector;	/* that one, or 0 */
};

/* NULL if the instruction is none of them. Else it fills in @operands. */
const struct shuffle *shuffle_of(const struct decoded *decoded, struct operands *operands);
/* The operand whose byte *@offset goes to byte @at of the result, or NULL if that is filled in */
const ZydisDecodedOperand *shuffle_source(const struct shuffle *shuffle,
					  const struct operands *operands, unsigned int at,
					  unsigned int *offset);

#endif
