/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of an x86-64 instruction before it runs, and what one run of it adds. */
#ifndef ANALYSIS_ORIGIN_OPERATION_H
#define ANALYSIS_ORIGIN_OPERATION_H

#include "analysis/origin/slot.h"
#include "lib/arch/x86.h"

/* In a set of registers, the vectors follow those of <itrace/registers.h> from this bit on. */
#define WRITES_VECTORS	32

#define XMM_SIZE	16
#define ZMM_SIZE	64

struct operation {
	const struct itrace_insn *insn;
	uint64_t writes;	/* the registers that it may change */
	uint32_t wanted;	/* those whose values are needed to see what it did */
	uint16_t times_shown;	/* for the history at hand */
	bool saves_vectors;
	struct decoded *decoded;	/* NULL until operation_decode() */
};

/* All zeroes is an empty one. */
struct operations {
	struct itrace_array by_block;
};

struct kept_access {
	uint64_t address;
	uint64_t size;
	uint64_t value;		/* beyond 8 bytes, their offset in the execution's */
	bool store;
	bool known;
};

struct execution {
	struct operation *operation;
	const struct kept_access *accesses;
	size_t access_count;
	const uint8_t *bytes;
	uint32_t known;		/* a bit for each of @values, which are those before it */
	uint64_t values[ITRACE_X86_REGISTERS];
};

/* One for each instruction of @block, which is the current event's */
struct operation *operations_of(struct operations *operations, struct itrace_reader *reader,
				const struct itrace_block *block);
void operations_clear(struct operations *operations);
/* NULL if it is no 64-bit instruction that Zydis knows */
const struct decoded *operation_decode(struct operation *operation);

static inline bool is_masked(const struct decoded *decoded)
{
	return decoded->insn.avx.mask.mode == ZYDIS_MASK_MODE_MERGING ||
	       decoded->insn.avx.mask.mode == ZYDIS_MASK_MODE_ZEROING;
}

/* Zydis does not list the registers that xrstor and fxrstor write. */
bool restores_vectors(const struct decoded *decoded);

/* Of a general or vector register, or else one of no kind */
struct slot slot_named(ZydisRegister reg);
/* From the execution's registers. False if they do not tell, as for one relative to rip. */
bool effective_address(const struct execution *execution, const ZydisDecodedOperand *operand,
		       uint64_t *address);
/* What a general register held before it, or what it loaded from or with @stored stored to memory */
struct held execution_held(const struct execution *execution, struct slot slot, bool stored);

#endif
