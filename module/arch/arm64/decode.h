/* SPDX-License-Identifier: GPL-2.0 */
/* What an A64 instruction does to the flow of control and to memory. */
#ifndef ITRACE_ARM64_DECODE_H
#define ITRACE_ARM64_DECODE_H

#include <linux/bitops.h>
#include <linux/types.h>

#define A64_INSN_SIZE	4

/* movz xzr, #0x5449, as in <itrace/app.h>. The tag is in x0. */
#define A64_TAG_NOP	0xd28a893f

/* Register numbers. In an instruction, 31 stands for one of the two, depending on the field. */
#define A64_LR		30
#define A64_SP		31
#define A64_ZR		32

enum a64_transfer_type {
	A64_NO_TRANSFER,
	A64_PREFETCH,
	A64_LOAD,
	A64_STORE,
	A64_UPDATE,	/* an atomic operation, or swp: loads into @data */
	A64_COMPARE,	/* cas: compares with @data and loads into it */
	A64_ZERO_BLOCK,	/* dc zva */
	A64_SCALABLE,	/* see sve.h */
	A64_UNKNOWN,	/* it may access memory, or be undefined */
};

enum a64_writeback { A64_NO_WRITEBACK, A64_PRE_INDEX, A64_POST_INDEX };

/* As encoded. The low two bits are the logarithm of the width. */
enum a64_extend {
	A64_UXTB, A64_UXTH, A64_UXTW, A64_UXTX, A64_SXTB, A64_SXTH, A64_SXTW, A64_SXTX,
};

/* @count accesses of @size bytes each, from @base + (@index extended << @shift) + @offset up. */
struct a64_transfer {
	u8 type, size, count;
	u8 base, index, extend, shift;
	u8 writeback;
	s32 offset;		/* with A64_POST_INDEX, added only afterwards */
	u8 data[2];		/* general registers, unless @vector */
	u8 status;		/* of a store-exclusive */
	bool literal;		/* the offset counts from the instruction */
	bool vector, exclusive, ordered;
	bool is_signed, narrow;	/* how a load extends its value: @narrow is to 32 bits */
	bool doubtful;		/* whether and how it works depends on the processor */
};

struct a64_insn {
	u32 word;
	u8 kind;	/* enum itrace_insn_kind */
	struct a64_transfer transfer;
};

void a64_decode(u32 word, struct a64_insn *insn);

static __always_inline u32 a64_field(u32 word, unsigned int high, unsigned int low)
{
	return word >> low & GENMASK(high - low, 0);
}

static __always_inline s32 a64_signed_field(u32 word, unsigned int high, unsigned int low)
{
	return sign_extend32(word >> low, high - low);
}

static __always_inline bool a64_bit(u32 word, unsigned int bit)
{
	return word >> bit & 1;
}

/* The register in the field at @low, where 31 is the stack pointer, or the zero register. */
static __always_inline u8 a64_sp_field(u32 word, unsigned int low)
{
	return a64_field(word, low + 4, low);
}

static __always_inline u8 a64_zr_field(u32 word, unsigned int low)
{
	u8 number = a64_sp_field(word, low);

	return number + (number == A64_SP);
}

static __always_inline u64 a64_extended(u64 value, enum a64_extend extend)
{
	unsigned int unused = 64 - (8 << (extend & 3));

	return extend >= A64_SXTB ? (s64)(value << unused) >> unused : value << unused >> unused;
}

/* The processor ignores the top byte of a data address. */
static __always_inline u64 a64_untagged(u64 addr)
{
	return addr & GENMASK_ULL(55, 0);
}

/* Of a pair of exclusives, it is the store that takes effect. */
static inline bool a64_is_atomic(const struct a64_transfer *transfer)
{
	return transfer->type == A64_UPDATE || transfer->type == A64_COMPARE ||
	       (transfer->type == A64_STORE && transfer->exclusive);
}

static inline bool a64_is_clrex(u32 word)
{
	return (word & 0xfffff0ff) == 0xd503305f;
}

#endif /* ITRACE_ARM64_DECODE_H */
