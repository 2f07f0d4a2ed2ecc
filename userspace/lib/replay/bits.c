// SPDX-License-Identifier: LGPL-2.1
/* Ops that test, count and rearrange bits. */
#include "lib/replay/execute.h"

/* Castagnoli's, with the lowest power in the top bit */
#define CRC32C_POLYNOMIAL	0x82f63b78

static uint64_t test_bit(struct machine *machine, const struct op *op, uint64_t value,
			 uint64_t number)
{
	uint64_t bit = UINT64_C(1) << number % width_of(op);

	machine_set_flags(machine, FLAG_CF, value & bit ? FLAG_CF : 0);
	if (op->code == OP_BTS)
		return value | bit;
	return op->code == OP_BTR ? value & ~bit : value ^ bit;
}

static uint32_t crc32c(uint32_t crc, uint64_t data, unsigned int bits)
{
	for (; bits; bits--, data >>= 1)
		crc = crc >> 1 ^ (-((crc ^ data) & 1) & CRC32C_POLYNOMIAL);
	return crc;
}

static uint64_t low_bits(uint64_t value, uint8_t count)
{
	return count < 64 ? value & ~(UINT64_MAX << count) : value;
}

/* Between the low bits and those that are set in @mask */
static uint64_t move_bits(uint64_t value, uint64_t mask, bool deposit)
{
	uint64_t result = 0;

	for (uint64_t packed = 1; mask; mask &= mask - 1, packed <<= 1) {
		uint64_t spread = mask & -mask;

		if (value & (deposit ? packed : spread))
			result |= deposit ? spread : packed;
	}
	return result;
}

/* The BMI instructions that set flags */
static uint64_t manipulate(const struct op *op, uint64_t a, uint64_t b, bool *carry)
{
	switch (op->code) {
	case OP_ANDN:
		return ~a & b;
	case OP_BEXTR:
		return (uint8_t)b < 64 ? low_bits(a >> (uint8_t)b, b >> 8) : 0;
	case OP_BLSI:
		*carry = a;
		return a & -a;
	case OP_BLSMSK:
		*carry = !a;
		return a ^ (a - 1);
	case OP_BLSR:
		*carry = !a;
		return a & (a - 1);
	default:
		*carry = (uint8_t)b >= width_of(op);
		return low_bits(a, b);
	}
}

void execute_bits(struct machine *machine, const struct op *op, uint64_t a, uint64_t b)
{
	bool carry = false;
	uint64_t result;

	a = cut(a, op->spare_bits);
	switch (op->code) {
	case OP_BT ... OP_BTC:
		result = test_bit(machine, op, a, b);
		break;
	case OP_BSWAP:
		result = __builtin_bswap64(a) >> op->spare_bits;
		break;
	case OP_POPCNT:
		result = __builtin_popcountll(a);
		machine_set_flags(machine, STATUS_FLAGS, a ? 0 : FLAG_ZF);
		break;
	case OP_CRC32:
		result = crc32c(a, b, 64 - op->source_spare_bits);
		break;
	case OP_PDEP:
	case OP_PEXT:
		result = move_bits(a, cut(b, op->spare_bits), op->code == OP_PDEP);
		break;
	default:
		result = manipulate(op, a, b, &carry);
		set_status(machine, op, result, carry, false);
	}
	put(machine, op, result);
}
