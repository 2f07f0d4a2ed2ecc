/* SPDX-License-Identifier: GPL-2.0 */
/* Operations with one result. Bits above the op's size are arbitrary, in and out. */
#ifndef ITRACE_X86_ALU_H
#define ITRACE_X86_ALU_H

#include <linux/swab.h>

#include "flags.h"

/* Shifts and rotations come here only for sizes 4 and 8, and ALU_SAR for cwd too. */
static __always_inline u64 alu_without_flags(const struct x86_op *op, u64 a, u64 b)
{
	unsigned int shift = op->shift, last_bit = 63 - shift, count = b & last_bit;
	u64 clean = a << shift >> shift;

	switch (op->operation) {
	case ALU_ZERO_EXTEND:
		return b & x86_size_mask(op->source_size);
	case ALU_SIGN_EXTEND:
		return x86_sign_extend(b, op->source_size);
	case ALU_SHL:
		return a << count;
	case ALU_SHR:
		return clean >> count;
	case ALU_SAR:
		return x86_sign_extend(a, op->size) >> count;
	case ALU_ROL:
		return a << count | clean >> (-count & last_bit);
	case ALU_ROR:
		return clean >> count | a << (-count & last_bit);
	case ALU_MUL:
		return a * b;
	case ALU_NOT:
		return ~a;
	default:
		return swab64(b) >> shift;
	}
}

static __always_inline u64 alu_reading_flags(struct x86_lazy_flags *lazy, const struct x86_op *op,
					     u64 a, u64 b)
{
	u64 carry = lazy_carry(lazy);

	switch (op->operation) {
	case ALU_SELECT:
		return x86_condition(lazy, op) ? b : a;
	case ALU_SET:
		return x86_condition(lazy, op);
	case ALU_ADC:
		return lazy_add(lazy, a, b, carry, op->shift);
	case ALU_SBB:
		return lazy_subtract(lazy, a, b, carry, op->shift);
	case ALU_INC:
		a = lazy_add(lazy, a, 1, 0, op->shift);
		break;
	default:
		a = lazy_subtract(lazy, a, 1, 0, op->shift);
		break;
	}
	lazy_set_carry(lazy, carry);
	return a;
}

/* Tests come in order of frequency: the kernel is built without jump tables. */
static __always_inline u64 alu(struct x86_cpu *cpu, const struct x86_op *op, u64 a, u64 b)
{
	struct x86_lazy_flags *lazy = &cpu->lazy;
	unsigned int operation = op->operation;

	if (operation == ALU_SUB)
		return lazy_subtract(lazy, a, b, 0, op->shift);
	if (operation == ALU_ADD)
		return lazy_add(lazy, a, b, 0, op->shift);
	/* The manuals leave AF undefined after these three; Intel and AMD both clear it. */
	if (operation == ALU_AND)
		return lazy_record(lazy, a & b, 0, op->shift);
	if (operation == ALU_XOR)
		return lazy_record(lazy, a ^ b, 0, op->shift);
	if (operation >= NATIVE_ROL)
		return x86_native(cpu, op, a, b);
	if (operation >= ALU_ZERO_EXTEND)
		return alu_without_flags(op, a, b);
	if (operation == ALU_OR)
		return lazy_record(lazy, a | b, 0, op->shift);
	if (operation == ALU_NEG)
		return lazy_subtract(lazy, 0, a, 0, op->shift);
	return alu_reading_flags(lazy, op, a, b);
}

#endif /* ITRACE_X86_ALU_H */
