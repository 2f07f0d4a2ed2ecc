// SPDX-License-Identifier: LGPL-2.1
/* Shifts and rotations, whose count decides which flags they define. It is in operand c. */
#include "lib/replay/execute.h"

static void define_flags(struct machine *machine, unsigned int count, uint32_t written,
			 uint32_t undefined)
{
	machine->unknown &= ~FLAG_PARTS(written);
	machine->unknown |= FLAG_PARTS(undefined | (count == 1 ? 0 : FLAG_OF));
}

static uint64_t rotate_left(const struct op *op, uint64_t value, unsigned int count)
{
	count %= width_of(op);
	return count ? value << count | value >> (width_of(op) - count) : value;
}

static uint64_t rotate_right(const struct op *op, uint64_t value, unsigned int count)
{
	return rotate_left(op, value, width_of(op) - count % width_of(op));
}

/* @incoming is what a double shift takes its new bits from. */
static uint64_t shift(struct machine *machine, const struct op *op, uint64_t value,
		      uint64_t incoming, unsigned int count)
{
	bool overlong = (op->code == OP_SHL || op->code == OP_SHR) && count >= width_of(op);
	uint64_t result;
	bool carry;

	if (op->code == OP_SHL || op->code == OP_SHLD) {
		carry = top_bit(op, value << (count - 1));
		result = value << count | incoming << op->spare_bits >> (64 - count);
	} else if (op->code == OP_SAR) {
		carry = extend(value, op->spare_bits) >> (count - 1) & 1;
		result = extend(value, op->spare_bits) >> count;
	} else {
		carry = value >> (count - 1) & 1;
		result = value >> count | (overlong ? 0 : incoming << (width_of(op) - count));
	}
	set_status(machine, op, result, carry, top_bit(op, result ^ value));
	define_flags(machine, count, STATUS_FLAGS, FLAG_AF | (overlong ? FLAG_CF : 0));
	return result;
}

static uint64_t rotate_through_carry(const struct op *op, uint64_t value, unsigned int count,
				     bool *carry)
{
	for (count %= width_of(op) + 1; count; count--) {
		uint64_t incoming = *carry;

		*carry = op->code == OP_RCL ? top_bit(op, value) : value & 1;
		value = op->code == OP_RCL ? value << 1 | incoming :
					     value >> 1 | incoming << (width_of(op) - 1);
	}
	return value;
}

static uint64_t rotate(struct machine *machine, const struct op *op, uint64_t value,
		       unsigned int count)
{
	bool carry = carry_flag(machine);
	uint64_t result;

	if (op->code == OP_ROL) {
		result = rotate_left(op, value, count);
		carry = result & 1;
	} else if (op->code == OP_ROR) {
		result = rotate_right(op, value, count);
		carry = top_bit(op, result);
	} else {
		result = rotate_through_carry(op, value, count, &carry);
	}
	machine_set_flags(machine, FLAG_CF | FLAG_OF,
			  carry * FLAG_CF | top_bit(op, result ^ value) * FLAG_OF);
	define_flags(machine, count, FLAG_CF | FLAG_OF, 0);
	return result;
}

enum outcome execute_shift(struct machine *machine, const struct op *op, uint64_t a, uint64_t b)
{
	unsigned int count = machine->slots[op->c] % (op->spare_bits ? 32 : 64);
	uint64_t value = cut(a, op->spare_bits);

	switch (op->code) {
	case OP_SHL ... OP_SHRD:
		if (op->code >= OP_SHLD && count > width_of(op))
			return OUTCOME_UNKNOWN;
		value = count ? shift(machine, op, value, b, count) : value;
		break;
	case OP_ROL ... OP_RCR:
		value = count ? rotate(machine, op, value, count) : value;
		break;
	case OP_SHLX:
		value <<= count;
		break;
	case OP_SHRX:
		value >>= count;
		break;
	case OP_SARX:
		value = extend(value, op->spare_bits) >> count;
		break;
	default:
		value = rotate_right(op, value, count);
	}
	put(machine, op, value);
	return OUTCOME_KNOWN;
}
