// SPDX-License-Identifier: LGPL-2.1
/* Multiplication, division, and additions that use one flag. */
#include "lib/replay/execute.h"

static __uint128_t product_of(const struct op *op, uint64_t a, uint64_t b, bool is_signed)
{
	if (is_signed)
		return (__int128_t)extend(a, op->spare_bits) * extend(b, op->spare_bits);
	return (__uint128_t)cut(a, op->spare_bits) * cut(b, op->spare_bits);
}

/* In al and ah, or else in the accumulator and rdx */
static void put_pair(struct machine *machine, const struct op *op, uint64_t low, uint64_t high)
{
	bool bytes = width_of(op) == 8;

	put_in(machine, op, ITRACE_X86_RAX, 0, low);
	put_in(machine, op, bytes ? ITRACE_X86_RAX : ITRACE_X86_RDX, bytes ? 8 : 0, high);
}

static void multiply(struct machine *machine, const struct op *op, uint64_t a, uint64_t b)
{
	bool is_signed = op->code != OP_MUL_WIDE;
	__uint128_t product = product_of(op, a, b, is_signed);
	bool overflow = product != product_of(op, product, 1, is_signed);

	set_status(machine, op, product, overflow, overflow);
	if (op->code == OP_IMUL)
		put(machine, op, product);
	else
		put_pair(machine, op, product, product >> width_of(op));
}

static enum outcome divide(struct machine *machine, const struct op *op, uint64_t low, uint64_t b)
{
	uint64_t high = width_of(op) == 8 ? low >> 8 : machine->slots[ITRACE_X86_RDX];
	bool is_signed = op->code == OP_IDIV;
	bool negative = is_signed && top_bit(op, high), by_negative = is_signed && top_bit(op, b);
	uint64_t divisor = cut(by_negative ? -b : b, op->spare_bits), remainder;
	uint64_t most = UINT64_MAX >> (op->spare_bits + is_signed);
	__uint128_t dividend = product_of(op, high, 1, is_signed) << width_of(op) |
			       cut(low, op->spare_bits);
	__uint128_t quotient;

	if (!divisor)
		return OUTCOME_FAULT;
	dividend = negative ? -dividend : dividend;
	quotient = dividend / divisor;
	remainder = dividend - quotient * divisor;
	if (quotient > most + (negative != by_negative))
		return OUTCOME_FAULT;
	put_pair(machine, op, negative != by_negative ? -quotient : quotient,
		 negative ? -remainder : remainder);
	return OUTCOME_KNOWN;
}

static void add_with_flag(struct machine *machine, const struct op *op, uint64_t a, uint64_t b,
			  uint64_t flag)
{
	__uint128_t sum = (__uint128_t)cut(a, op->spare_bits) + cut(b, op->spare_bits) +
			  !!(machine_flags(machine) & flag);

	machine_set_flags(machine, flag, sum >> width_of(op) ? flag : 0);
	put(machine, op, sum);
}

enum outcome execute_arithmetic(struct machine *machine, const struct op *op, uint64_t a,
				uint64_t b)
{
	switch (op->code) {
	case OP_MULX:
		put_in(machine, op, op->c, 0, a * b);
		put(machine, op, product_of(op, a, b, false) >> width_of(op));
		break;
	case OP_DIV:
	case OP_IDIV:
		return divide(machine, op, a, b);
	case OP_ADCX:
	case OP_ADOX:
		add_with_flag(machine, op, a, b, op->code == OP_ADCX ? FLAG_CF : FLAG_OF);
		break;
	default:
		multiply(machine, op, a, b);
	}
	return OUTCOME_KNOWN;
}
