// SPDX-License-Identifier: GPL-2.0
/* The handlers that are too rare to earn a place in the main loop. */

#include "alu.h"
#include "operands.h"

static u64 read_any(struct x86_cpu *cpu, unsigned int number)
{
	return *op_register(cpu, number) >> (number & HIGH_BYTE ? 8 : 0);
}

static void write_any(struct x86_cpu *cpu, const struct x86_op *op, unsigned int number, u64 value)
{
	u64 *reg = op_register(cpu, number);

	if (number & HIGH_BYTE)
		*reg = (*reg & ~0xff00ULL) | (value & 0xff) << 8;
	else
		op_write(cpu, op, number, value);
}

static noinline bool load(struct x86_cpu *cpu, const struct x86_op *op, u64 addr,
			  struct itrace_datum *datum)
{
	return site_load(cpu, addr, op->size, datum);
}

static noinline bool store(struct x86_cpu *cpu, const struct x86_op *op, u64 addr, u64 value,
			   struct itrace_datum *datum)
{
	return site_store(cpu, addr, op->size, value, datum);
}

/* An operation's outputs, held back until its store has succeeded. */
struct outcome {
	u64 result;
	bool discard;		/* a register is not written, though memory is */
	bool has_other;
	u8 other;		/* a register that is written before the result is */
	u64 other_value;
};

static struct outcome with_other(u64 result, u8 other, u64 other_value)
{
	return (struct outcome) { result, false, true, other, other_value };
}

static struct outcome multiply_wide(const struct x86_op *op, u64 a, u64 b)
{
	u64 mask = x86_size_mask(op->size);
	__uint128_t product = (__uint128_t)(a & mask) * (b & mask);

	return with_other(op->size == 8 ? product >> 64 : (u64)product >> 32, op->third, product);
}

static struct outcome compare_exchange(struct x86_cpu *cpu, const struct x86_op *op, u64 old,
				       u64 new)
{
	lazy_subtract(&cpu->lazy, cpu->regs.gpr[X86_RAX], old, 0, op->shift);
	if (!cpu->lazy.result)
		return (struct outcome) { .result = new };
	return (struct outcome) { old, true, true, X86_RAX, old };
}

static struct outcome compute(struct x86_cpu *cpu, const struct x86_op *op, u64 a, u64 b)
{
	switch (op->operation) {
	case PAIR_MULX:
		return multiply_wide(op, a, b);
	case PAIR_XCHG:
		return with_other(b, op->second, a);
	case PAIR_XADD:
		return with_other(lazy_add(&cpu->lazy, a, b, 0, op->shift), op->second, a);
	case PAIR_CMPXCHG:
		return compare_exchange(cpu, op, a, b);
	default:
		return (struct outcome) { alu(cpu, op, a, b), op->flags & OP_DISCARDS };
	}
}

static bool run_general(struct x86_cpu *cpu, const struct x86_op *op, struct itrace_datum *data)
{
	u64 first = read_any(cpu, op->first);
	u64 second = op->second_mask ? read_any(cpu, op->second) : (u64)(s64)op->imm;
	u64 addr = op_address(cpu, op, op->flags & OP_BIT_STRING ?
				       x86_bit_displacement(second, op->size) : 0);
	struct x86_lazy_flags before = cpu->lazy;
	struct outcome outcome;

	if (!op_load_input(cpu, op, addr, &first, &second, &data))
		return false;
	if (op->operation >= PAIR_MUL && op->operation <= PAIR_IDIV)
		return x86_native_pair(cpu, op, first);

	outcome = compute(cpu, op, first, second);
	if (op->flags & OP_STORES && !store(cpu, op, addr, outcome.result, data)) {
		cpu->lazy = before;
		return false;
	}
	if (outcome.has_other)
		write_any(cpu, op, outcome.other, outcome.other_value);
	if (!(op->flags & OP_STORES) && !outcome.discard)
		write_any(cpu, op, op->dst, outcome.result);
	return true;
}

static bool run_push(struct x86_cpu *cpu, const struct x86_op *op, struct itrace_datum *data)
{
	if (!(op->flags & OP_LOADS))
		return stack_push(cpu, op->size, op_second(cpu, op), data);
	return load(cpu, op, op_address(cpu, op, 0), data) &&
	       stack_push(cpu, op->size, data->value, data + 1);
}

static bool run_pop(struct x86_cpu *cpu, const struct x86_op *op, u64 top,
		    struct itrace_datum *data)
{
	if (!load(cpu, op, top, data))
		return false;
	if (op->flags & OP_STORES && !store(cpu, op, op_address(cpu, op, 0), data->value, data + 1))
		return false;
	cpu->regs.gpr[X86_RSP] = top + op->size;
	if (!(op->flags & OP_STORES))
		op_write(cpu, op, op->dst, data->value);
	return true;
}

/* movs, lods and stos. */
static bool run_string(struct x86_cpu *cpu, const struct x86_op *op, struct itrace_datum *data)
{
	s64 step = cpu->regs.flags & X86_EFLAGS_DF ? -op->size : op->size;
	u64 *gpr = cpu->regs.gpr, value = gpr[X86_RAX];

	if (op->flags & OP_LOADS) {
		if (!load(cpu, op, op_address(cpu, op, 0), data))
			return false;
		value = data++->value;
	}
	if (op->flags & OP_STORES) {
		if (!store(cpu, op, gpr[X86_RDI], value, data))
			return false;
		gpr[X86_RDI] += step;
	} else {
		op_write(cpu, op, X86_RAX, value);
	}
	if (op->flags & OP_LOADS)
		gpr[X86_RSI] += step;
	return true;
}

bool x86_execute_rare(struct x86_cpu *cpu, const struct x86_op *op, struct itrace_datum *data)
{
	switch (op->handler) {
	case OP_GENERAL:
		return run_general(cpu, op, data);
	case OP_PUSH_ANY:
		return run_push(cpu, op, data);
	case OP_POP_ANY:
		return run_pop(cpu, op, cpu->regs.gpr[X86_RSP], data);
	case OP_LEAVE:
		return run_pop(cpu, op, cpu->regs.gpr[X86_RBP], data);
	default:
		return run_string(cpu, op, data);
	}
}
