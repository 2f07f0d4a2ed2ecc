/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lazy status flags. An operation leaves its sign-extended result, which gives
 * ZF, SF and PF, and the carries out of three of its bits, which give CF, OF
 * and AF. Two more bits invert SF and PF, so that every combination of flags
 * has a form, and reading them never depends on which operation came last.
 */
#ifndef ITRACE_X86_FLAGS_H
#define ITRACE_X86_FLAGS_H

#include <linux/compiler.h>
#include <asm/processor-flags.h>

#include "arch/x86/decode/results.h"
#include "op.h"

#define LAZY_CARRY		(1ULL << 63)	/* out of the top bit */
#define LAZY_CARRY_IN		(1ULL << 62)	/* into it */
#define LAZY_INVERT_SIGN	(1ULL << 61)
#define LAZY_HALF_CARRY		(1ULL << 3)
#define LAZY_INVERT_PARITY	(1ULL << 0)

/* For each flag, the set of the 16 values of lazy_state() in which it is 1. */
#define STATES_SF	0xaaaa
#define STATES_CF	0xf0f0
#define STATES_OF	(0xcccc ^ STATES_CF)
#define STATES_ZF	0xff00
/* The same for the two values of lazy_parity(). */
#define STATES_PF	0x2

static __always_inline unsigned int lazy_state(const struct x86_lazy_flags *lazy)
{
	return ((lazy->carries >> 61) ^ (lazy->result >> 63)) | (lazy->result == 0) << 3;
}

static __always_inline unsigned int lazy_parity(const struct x86_lazy_flags *lazy)
{
	const unsigned int even_nibbles = 0x9669;

	return ((even_nibbles >> ((lazy->result ^ lazy->result >> 4) & 15)) ^ lazy->carries) & 1;
}

static __always_inline u64 lazy_carry(const struct x86_lazy_flags *lazy)
{
	return lazy->carries >> 63;
}

static __always_inline bool x86_condition(const struct x86_lazy_flags *lazy,
					  const struct x86_op *op)
{
	if (unlikely(op->flags & OP_TESTS_PARITY))
		return (op->truth >> lazy_parity(lazy)) & 1;
	return (op->truth >> lazy_state(lazy)) & 1;
}

/* @carries has, for each bit of @result, the carry or borrow out of it. */
static __always_inline u64 lazy_record(struct x86_lazy_flags *lazy, u64 result, u64 carries,
				       unsigned int shift)
{
	lazy->result = (s64)(result << shift) >> shift;
	lazy->carries = ((carries << shift) & (LAZY_CARRY | LAZY_CARRY_IN)) |
			(carries & LAZY_HALF_CARRY);
	return result;
}

static __always_inline u64 lazy_add(struct x86_lazy_flags *lazy, u64 a, u64 b, u64 carry,
				    unsigned int shift)
{
	u64 sum = a + b + carry;

	return lazy_record(lazy, sum, (a & b) | ((a | b) & ~sum), shift);
}

static __always_inline u64 lazy_subtract(struct x86_lazy_flags *lazy, u64 a, u64 b, u64 borrow,
					 unsigned int shift)
{
	u64 difference = a - b - borrow;

	return lazy_record(lazy, difference, (~a & b) | ((~a | b) & difference), shift);
}

/* Changing both carries together leaves OF as it is. */
static __always_inline void lazy_set_carry(struct x86_lazy_flags *lazy, u64 carry)
{
	lazy->carries ^= -(lazy_carry(lazy) ^ carry) & (LAZY_CARRY | LAZY_CARRY_IN);
}

static __always_inline u64 lazy_to_flags(const struct x86_lazy_flags *lazy)
{
	unsigned int state = lazy_state(lazy);

	return lazy_carry(lazy) * X86_EFLAGS_CF | lazy_parity(lazy) * X86_EFLAGS_PF |
	       (lazy->carries & LAZY_HALF_CARRY ? X86_EFLAGS_AF : 0) |
	       ((STATES_ZF >> state) & 1) * X86_EFLAGS_ZF |
	       ((STATES_SF >> state) & 1) * X86_EFLAGS_SF |
	       ((STATES_OF >> state) & 1) * X86_EFLAGS_OF;
}

static __always_inline void lazy_from_flags(struct x86_lazy_flags *lazy, u64 flags)
{
	/* Either result is positive, with even parity. */
	lazy->result = flags & X86_EFLAGS_ZF ? 0 : 0x100;
	lazy->carries = (flags & X86_EFLAGS_OF ? LAZY_CARRY_IN : 0) |
			(flags & X86_EFLAGS_SF ? LAZY_INVERT_SIGN : 0) |
			(flags & X86_EFLAGS_AF ? LAZY_HALF_CARRY : 0) |
			(flags & X86_EFLAGS_PF ? 0 : LAZY_INVERT_PARITY);
	lazy_set_carry(lazy, flags & X86_EFLAGS_CF);
}

#endif /* ITRACE_X86_FLAGS_H */
