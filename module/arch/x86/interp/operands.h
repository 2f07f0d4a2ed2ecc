/* SPDX-License-Identifier: GPL-2.0 */
/* An op's registers and memory. Register numbers are masked, for speculation's sake. */
#ifndef ITRACE_X86_OPERANDS_H
#define ITRACE_X86_OPERANDS_H

#include <linux/compiler.h>

#include "arch/x86/mem.h"
#include "op.h"

static __always_inline u64 *op_register(struct x86_cpu *cpu, unsigned int number)
{
	return &cpu->regs.gpr[number % X86_NR_GPRS];
}

static __always_inline u64 op_second(struct x86_cpu *cpu, const struct x86_op *op)
{
	return (*op_register(cpu, op->second) & (s64)op->second_mask) | (s64)op->imm;
}

static __always_inline void op_write(struct x86_cpu *cpu, const struct x86_op *op,
				     unsigned int number, u64 value)
{
	u64 *reg = op_register(cpu, number), mask = ~0ULL >> op->shift;

	*reg = (*reg & ~mask & (s64)op->merge_mask) | (value & mask);
}

/* @extra is added before the address wraps. */
static __always_inline u64 op_address(struct x86_cpu *cpu, const struct x86_op *op, u64 extra)
{
	u64 addr = op->disp + extra + (*op_register(cpu, op->base) & (s64)op->base_mask) +
		   *op_register(cpu, op->index) * op->scale;

	if (likely(!op->address))
		return addr;
	if (op->address & ADDRESS_32)
		addr = (u32)addr;
	if (op->address & ADDRESS_FS)
		addr += cpu->regs.seg_base[X86_FS];
	if (op->address & ADDRESS_GS)
		addr += cpu->regs.seg_base[X86_GS];
	return addr;
}

/* Each size gets its own copy of the access. */
#define SIZED_ACCESS(access, mem, addr, size, value)		\
	((size) == 8 ? access(mem, addr, 8, value) :		\
	 (size) == 4 ? access(mem, addr, 4, value) :		\
	 (size) == 1 ? access(mem, addr, 1, value) : access(mem, addr, 2, value))

/* The value is left in @datum. */
static __always_inline bool site_load(struct x86_cpu *cpu, u64 addr, unsigned int size,
				      struct itrace_datum *datum)
{
	datum->addr = addr;
	return likely(SIZED_ACCESS(x86_mem_load, cpu->mem, addr, size, &datum->value));
}

static __always_inline bool site_store(struct x86_cpu *cpu, u64 addr, unsigned int size, u64 value,
				       struct itrace_datum *datum)
{
	datum->addr = addr;
	datum->value = value;
	return likely(SIZED_ACCESS(x86_mem_store, cpu->mem, addr, size, value));
}

/* Replaces the input that is in memory, if either is. */
static __always_inline bool op_load_input(struct x86_cpu *cpu, const struct x86_op *op, u64 addr,
					  u64 *first, u64 *second, struct itrace_datum **data)
{
	if (!(op->flags & OP_LOADS))
		return true;
	if (!site_load(cpu, addr, op->source_size, *data))
		return false;
	if (op->flags & OP_LOADS_FIRST)
		*first = (*data)->value;
	else
		*second = (*data)->value;
	++*data;
	return true;
}

static __always_inline bool stack_push(struct x86_cpu *cpu, unsigned int size, u64 value,
				       struct itrace_datum *datum)
{
	u64 top = cpu->regs.gpr[X86_RSP] - size;

	if (!site_store(cpu, top, size, value, datum))
		return false;
	cpu->regs.gpr[X86_RSP] = top;
	return true;
}

#endif /* ITRACE_X86_OPERANDS_H */
