// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a block. The frequent handlers are inlined into one loop, as retpolines
 * and return thunks make calls dear. Each does what can fail before it changes
 * a register, and makes at most one store.
 */

#include "alu.h"
#include "operands.h"

void x86_cpu_begin(struct x86_cpu *cpu)
{
	lazy_from_flags(&cpu->lazy, cpu->regs.flags);
}

void x86_cpu_end(struct x86_cpu *cpu)
{
	cpu->regs.flags = (cpu->regs.flags & ~X86_STATUS_FLAGS) | lazy_to_flags(&cpu->lazy);
}

static __always_inline void run_register(struct x86_cpu *cpu, const struct x86_op *op)
{
	u64 result = alu(cpu, op, *op_register(cpu, op->first), op_second(cpu, op));

	if (!(op->flags & OP_DISCARDS))
		op_write(cpu, op, op->dst, result);
}

static __always_inline bool run_memory(struct x86_cpu *cpu, const struct x86_op *op,
				       struct itrace_datum **data)
{
	u64 first = *op_register(cpu, op->first), second = op_second(cpu, op);
	u64 addr = op_address(cpu, op, 0), result;
	struct x86_lazy_flags before = cpu->lazy;

	if (!op_load_input(cpu, op, addr, &first, &second, data))
		return false;
	result = alu(cpu, op, first, second);
	if (!(op->flags & (OP_STORES | OP_DISCARDS))) {
		op_write(cpu, op, op->dst, result);
	} else if (op->flags & OP_STORES && !site_store(cpu, addr, op->size, result, (*data)++)) {
		cpu->lazy = before;
		return false;
	}
	return true;
}

static __always_inline bool run_load(struct x86_cpu *cpu, const struct x86_op *op,
				     struct itrace_datum *datum)
{
	if (!site_load(cpu, op_address(cpu, op, 0), op->source_size, datum))
		return false;
	op_write(cpu, op, op->dst, datum->value);
	return true;
}

static __always_inline bool run_pop(struct x86_cpu *cpu, const struct x86_op *op,
				    struct itrace_datum *datum)
{
	if (!site_load(cpu, cpu->regs.gpr[X86_RSP], 8, datum))
		return false;
	cpu->regs.gpr[X86_RSP] += 8;
	*op_register(cpu, op->dst) = datum->value;
	return true;
}

/* Jumps, calls and returns. On entry regs.ip is the address after the instruction. */
static __always_inline bool run_transfer(struct x86_cpu *cpu, const struct x86_op *op,
					 struct itrace_datum *data)
{
	u64 target = op->second_mask ? *op_register(cpu, op->second) : op->disp;

	if (op->flags & OP_LOADS) {
		if (!site_load(cpu, op_address(cpu, op, 0), 8, data))
			return false;
		target = data++->value;
	}
	if (unlikely(target >= X86_MEM_USER_END))
		return false;
	if (op->handler == OP_CALL && !stack_push(cpu, 8, cpu->regs.ip, data))
		return false;
	if (op->handler == OP_RETURN)
		cpu->regs.gpr[X86_RSP] += op->imm;
	cpu->regs.ip = target;
	return true;
}

unsigned int x86_execute(struct x86_cpu *cpu, const struct itrace_block *block)
{
	const struct x86_op *ops = (const struct x86_op *)block->ops;
	const struct x86_op *op, *end = ops + block->nr_insns;
	struct itrace_datum *data = cpu->data;

	if (unlikely(cpu->regs.flags & X86_EFLAGS_AC))
		return 0;

	cpu->regs.ip = block->ip + block->code_size;
	for (op = ops; op < end; op++) {
		unsigned int handler = op->handler;
		bool done = true;

		if (handler == OP_REGISTER) {
			run_register(cpu, op);
		} else if (handler == OP_LOAD) {
			done = run_load(cpu, op, data++);
		} else if (handler <= OP_NOP) {
			if (handler == OP_MOVE)
				op_write(cpu, op, op->dst, *op_register(cpu, op->second));
			else if (handler == OP_ADDRESS)
				op_write(cpu, op, op->dst, op_address(cpu, op, 0));
		} else if (handler == OP_JUMP_IF) {
			if (x86_condition(&cpu->lazy, op))
				cpu->regs.ip = op->disp;
		} else if (handler == OP_STORE) {
			done = site_store(cpu, op_address(cpu, op, 0), op->size, op_second(cpu, op),
					  data++);
		} else if (handler == OP_MEMORY) {
			done = run_memory(cpu, op, &data);
		} else if (handler == OP_PUSH) {
			done = stack_push(cpu, 8, op_second(cpu, op), data++);
		} else if (handler == OP_POP) {
			done = run_pop(cpu, op, data++);
		} else if (handler <= OP_RETURN) {
			done = run_transfer(cpu, op, data);
		} else {
			done = x86_execute_rare(cpu, op, data);
			data += block->insns[op - ops].nr_sites;
		}

		if (unlikely(!done)) {
			cpu->regs.ip = block->ip + op->offset;
			break;
		}
	}
	return op - ops;
}
