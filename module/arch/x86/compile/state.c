// SPDX-License-Identifier: GPL-2.0
/* Logs what is no access: results, all the registers, and the time. */

#include <linux/string.h>

#include "compile.h"

#define IN_LOGGED(c, at, member) \
	x86_in_entry(c, (at) + offsetof(struct x86_logged_registers, member))

/* In the form of x86_flags_as_result(). Spoils rax. */
static void log_status(struct itrace_compiler *c, struct x86_operand to)
{
	const unsigned int lahf = 0x9f, movzx = X86_0F | 0xb6, seto = X86_0F | 0x90, ah = 4;
	struct x86_assembler *a = &c->assembler;

	x86_put_plain(a, lahf, 0);
	x86_put_registers(a, movzx, X86_RAX, ah);
	x86_put_store(a, to, X86_RAX, 8);
	x86_put_memory(a, seto, 0, x86_plus(to, 1));
}

static void log_constant(struct itrace_compiler *c, struct x86_operand to, s32 number)
{
	x86_put_memory(&c->assembler, X86_W | 0xc7, 0, to);
	x86_put_number(&c->assembler, number, 4);
}

void x86_emit_result(struct itrace_compiler *c)
{
	struct x86_operand flags = x86_in_entry(c, c->plan->result_at);
	struct x86_operand value = x86_plus(flags, sizeof(u64));
	unsigned int result = c->plan->result;

	if (result & ITRACE_RESULT_REGISTER)
		x86_put_store(&c->assembler, value, result % X86_NR_GPRS, 8);
	else
		log_constant(c, value, 0);
	if (!(result & ITRACE_RESULT_FLAGS)) {
		log_constant(c, flags, 0);
		return;
	}
	x86_move_aside(c, X86_RAX, x86_temp(c, 0));
	log_status(c, flags);
	x86_move_back(c);
}

void x86_settle_result(const struct x86_plan *plan, u8 *entry, const struct x86_regs *regs)
{
	u64 *data = (u64 *)(entry + plan->result_at);

	data[0] = plan->result & ITRACE_RESULT_FLAGS ? x86_flags_as_result(regs->flags) : 0;
	data[1] = plan->result & ITRACE_RESULT_REGISTER ? regs->gpr[plan->result % X86_NR_GPRS] : 0;
}

void x86_emit_registers(struct itrace_compiler *c, unsigned int at)
{
	unsigned int reg, temp = x86_temp(c, 0);
	struct x86_assembler *a = &c->assembler;
	const unsigned int lodsb = 0xac;

	for (reg = 0; reg < X86_NR_GPRS; reg++) {
		bool lent = a->now.in_bank[X86_BEFORE] & 1 << reg;

		if (lent)
			x86_put_load(a, temp, x86_slot_of(reg), 8);
		x86_put_store(a, x86_plus(IN_LOGGED(c, at, gpr), reg * sizeof(u64)),
			      lent ? temp : reg, 8);
	}
	x86_move_aside(c, X86_RAX, temp);
	log_status(c, IN_LOGGED(c, at, status));
	/*
	 * Without the stack, only a string instruction shows the direction flag. From a
	 * multiple of 256, it leaves 1 or -1 in the low byte of rsi.
	 */
	_Static_assert((offsetof(struct x86_slots, scratch) - ITRACE_AREA_DATA) % 256 == 0, "");
	x86_spill(c, X86_RSI);
	x86_put_memory(a, X86_LEA, X86_RSI, X86_SLOT(scratch));
	x86_put_plain(a, lodsb, 0);
	x86_put_store(a, IN_LOGGED(c, at, direction), X86_RSI, 1);
	x86_reload(c, X86_RSI);
	x86_move_back(c);
}

void x86_settle_registers(u8 *to, const struct x86_regs *regs)
{
	struct x86_logged_registers *logged = (void *)to;

	memcpy(logged->gpr, regs->gpr, sizeof(logged->gpr));
	logged->status = x86_flags_as_result(regs->flags);
	logged->direction = regs->flags & X86_EFLAGS_DF ? -1 : 1;
}

void itrace_compiler_registers(const u8 *from, struct itrace_registers *registers)
{
	const struct x86_logged_registers *logged = (const void *)from;
	u64 *flags = &registers->values[ITRACE_X86_FLAGS];
	u16 status = READ_ONCE(logged->status);

	memcpy(registers->values, logged->gpr, sizeof(logged->gpr));
	*flags = x86_with_status(*flags & ~(u64)X86_EFLAGS_DF,
				 (u8)status | (status & X86_RESULT_OVERFLOW ? X86_EFLAGS_OF : 0));
	if (READ_ONCE(logged->direction) < 0)
		*flags |= X86_EFLAGS_DF;
}

/* The high half comes last, so a time that is half written is still later than any. */
void x86_emit_time(struct itrace_compiler *c, bool after)
{
	const unsigned int xchg = X86_W | 0x87, fence = X86_0F | 0xae, loads = 5;
	struct x86_operand times = x86_in_entry(c, c->places.times);
	struct x86_operand to = x86_plus(times, after * sizeof(u64));
	const unsigned int rdtsc = X86_0F | 0x31;
	struct x86_assembler *a = &c->assembler;

	x86_spill(c, X86_RDX);
	if (after) {
		x86_spill(c, X86_RAX);
	} else {
		log_constant(c, x86_plus(times, sizeof(u64)), -1);
		/* This spill waits until other processors can see the earlier stores. */
		x86_put_memory(a, xchg, X86_RAX, x86_slot_of(X86_RAX));
		a->now.in_bank[X86_BEFORE] |= 1 << X86_RAX;
	}
	x86_put_registers(a, fence, loads, 0);
	x86_put_plain(a, rdtsc, 0);
	x86_put_store(a, to, X86_RAX, 4);
	x86_put_store(a, x86_plus(to, 4), X86_RDX, 4);
	x86_reload(c, X86_RAX);
	x86_reload(c, X86_RDX);
}
