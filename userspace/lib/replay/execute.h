/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * What the files that carry out ops share. Their operands @a and @b may have any
 * bits above the operation's width. The op's own sets of parts have been applied.
 */
#ifndef LIB_REPLAY_EXECUTE_H
#define LIB_REPLAY_EXECUTE_H

#include "lib/replay/machine.h"

enum outcome execute_shift(struct machine *machine, const struct op *op, uint64_t a, uint64_t b);
enum outcome execute_arithmetic(struct machine *machine, const struct op *op, uint64_t a,
				uint64_t b);
void execute_bits(struct machine *machine, const struct op *op, uint64_t a, uint64_t b);
void execute_special(struct machine *machine, const struct op *op, uint64_t a, uint64_t b);
enum outcome execute_cmpxchg_pair(struct machine *machine, const struct op *op,
				  const struct evidence *evidence);
enum outcome execute_string(struct machine *machine, const struct op *op,
			    const struct evidence *evidence);
/* @access is the op's own if it has a memory operand, or else NULL if that cannot be trusted. */
void execute_vector(struct machine *machine, const struct op *op, const struct itrace_access *access);

static inline unsigned int width_of(const struct op *op)
{
	return 64 - op->spare_bits;
}

static inline uint64_t cut(uint64_t value, unsigned int spare_bits)
{
	return value << spare_bits >> spare_bits;
}

static inline int64_t extend(uint64_t value, unsigned int spare_bits)
{
	return (int64_t)(value << spare_bits) >> spare_bits;
}

static inline bool top_bit(const struct op *op, uint64_t value)
{
	return value << op->spare_bits >> 63;
}

static inline void put(struct machine *machine, const struct op *op, uint64_t value)
{
	uint64_t *to = &machine->slots[op->to];

	*to = (*to & op->kept) | cut(value, op->spare_bits) << op->to_shift;
}

/* A write of 8 or 16 bits keeps the rest of the register, and one of 32 clears it. */
static inline uint64_t kept_bits(unsigned int spare_bits, unsigned int shift)
{
	return spare_bits > 32 ? ~(UINT64_MAX >> spare_bits << shift) : 0;
}

static inline void put_in(struct machine *machine, const struct op *op, unsigned int slot,
			  unsigned int shift, uint64_t value)
{
	machine->slots[slot] = (machine->slots[slot] & kept_bits(op->spare_bits, shift)) |
			       cut(value, op->spare_bits) << shift;
}

static inline void set_carries(struct machine *machine, const struct op *op, uint64_t result,
			       uint64_t carries)
{
	machine->result = extend(result, op->spare_bits);
	machine->carries = (carries << op->spare_bits & UINT64_C(3) << 62) | (carries & 8);
	machine->lazy = true;
}

/* ZF, SF and PF follow from @result, and AF is cleared. */
static inline void set_status(struct machine *machine, const struct op *op, uint64_t result,
			      bool carry, bool overflow)
{
	machine->result = extend(result, op->spare_bits);
	machine->carries = (uint64_t)carry << 63 | (uint64_t)(carry ^ overflow) << 62;
	machine->lazy = true;
}

static inline uint64_t add(struct machine *machine, const struct op *op, uint64_t a, uint64_t b,
			   bool carry)
{
	uint64_t sum = a + b + carry;

	set_carries(machine, op, sum, (a & b) | ((a | b) & ~sum));
	return sum;
}

static inline uint64_t subtract(struct machine *machine, const struct op *op, uint64_t a,
				uint64_t b, bool borrow)
{
	uint64_t difference = a - b - borrow;

	set_carries(machine, op, difference, (~a & b) | ((~a | b) & difference));
	return difference;
}

static inline bool carry_flag(const struct machine *machine)
{
	return machine->lazy ? machine->carries >> 63 : machine->slots[ITRACE_X86_FLAGS] & FLAG_CF;
}

static inline bool condition_holds(const struct machine *machine, unsigned int condition)
{
	uint64_t flags = machine_flags(machine);
	uint64_t tested = condition_parts(condition) >> FLAG_PARTS_SHIFT;

	/* The signed comparisons ask whether SF and OF differ. */
	if (condition >= 12)
		flags = (flags & ~FLAG_OF) ^ (flags & FLAG_OF ? FLAG_SF : 0);
	return !!(flags & tested) ^ (condition & 1);
}

static inline uint64_t wrap_address(const struct memory *memory, uint64_t offset)
{
	return memory->narrow ? (uint32_t)offset : offset;
}

static inline uint64_t unwrapped_offset(const struct machine *machine, const struct memory *memory)
{
	return memory->displacement + machine->slots[memory->base] +
	       machine->slots[memory->index] * memory->scale;
}

#endif
