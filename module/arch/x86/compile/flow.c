// SPDX-License-Identifier: GPL-2.0
/*
 * How copies are entered and left. Tests use jrcxz, which needs no flags.
 *
 *	int3 for each of: entry refused, retired, not taken, taken
 * entry:
 *	room in the log?  stack pointer in bounds?
 *	the entry's head, then the instructions
 *	advance the log
 *	branch, at first to the int3s above
 */

#include <linux/minmax.h>
#include <linux/string.h>

#include "compile.h"

enum stub { STUB_REFUSED, STUB_RETIRED, STUB_IN_LINE, STUB_TAKEN, NR_STUBS };

#define GATE_SIZE	48

static void put_stub(struct itrace_compiler *c, struct x86_position position)
{
	c->assembler.now = position;
	x86_put_plain(&c->assembler, X86_INT3, 0);
}

static void put_stubs(struct itrace_compiler *c)
{
	struct x86_position refused = x86_home(), after = x86_home();

	refused.moved = X86_RCX;
	refused.holder = X86_TEMP_HOME;
	put_stub(c, refused);
	put_stub(c, x86_home());
	after.done = c->count;
	after.advanced = true;
	put_stub(c, after);
	after.next = X86_NEXT_TAKEN;
	put_stub(c, after);
	c->assembler.now = x86_home();
}

/* rcx becomes the stack pointer plus what is in @slot. */
static void put_distance(struct x86_assembler *a, struct x86_operand slot)
{
	x86_put_load(a, X86_RCX, slot, 8);
	x86_put_memory(a, X86_LEA, X86_RCX, x86_indexed(X86_RSP, X86_RCX, 1, 0));
}

void x86_emit_entry(struct itrace_compiler *c, struct itrace_copy *copy, u32 head)
{
	const unsigned int bswap = X86_0F | 0xc8, movzx = X86_0F | 0xb6, ch = 5, not = 2;
	struct x86_assembler *a = &c->assembler;
	u32 refused = copy->start + STUB_REFUSED;

	put_stubs(c);
	copy->entry = a->at;
	c->borrowed = a->now.in_bank[X86_BEFORE];

	/* The third byte of the distance from the log's end is zero only past that end. */
	x86_move_aside(c, X86_RCX, X86_TEMP_HOME);
	x86_put_memory(a, 0x8d, X86_RCX, x86_at(X86_LOG_HOME, -(u32)c->log_end));
	x86_put_plain(a, bswap, X86_RCX);
	x86_put_registers(a, movzx, X86_RCX, ch);
	x86_put_short_jump(a, X86_JRCXZ, refused);
	if (c->options & ITRACE_COPY_BOUNDED) {
		put_distance(a, X86_SLOT(minus_past_ceiling));
		x86_keep_sign(c);
		x86_put_short_jump(a, X86_JRCXZ, refused);
		put_distance(a, X86_SLOT(minus_floor));
		x86_put_registers(a, X86_W | 0xf7, not, X86_RCX);
		x86_keep_sign(c);
		x86_put_short_jump(a, X86_JRCXZ, refused);
	}
	x86_move_back(c);

	x86_put_memory(a, 0xc7, 0, x86_in_entry(c, 0));
	x86_put_number(a, head, 4);
}

static bool may_store(const struct x86_plan *plan)
{
	return plan->nr_sites && plan->sites[plan->nr_sites - 1].store;
}

void x86_emit_guard(struct itrace_compiler *c, const struct itrace_block *block)
{
	unsigned int size = min(8U, 1U << (31 - __builtin_clz(block->code_size)));
	unsigned int at = c->plan->end - c->plan->insn.size - block->ip, temp;
	const struct x86_plan *last = c->plan;
	struct x86_assembler *a = &c->assembler;

	if (c->plan > c->plans && !may_store(c->plan - 1))
		return;
	while (last < c->plans + c->count - 1 && !may_store(last))
		last++;

	temp = x86_temp(c, 0);
	x86_spill(c, X86_RCX);
	for (; at < last->end - block->ip; at += size) {
		unsigned int from = min(at, block->code_size - size);
		u64 bytes = 0;

		memcpy(&bytes, block->code + from, size);
		x86_put_constant(a, temp, block->ip + from);
		x86_put_load(a, temp, x86_at(temp, 0), size);
		x86_put_constant(a, X86_RCX, -bytes);
		x86_put_memory(a, X86_LEA, X86_RCX, x86_indexed(X86_RCX, temp, 1, 0));
		x86_put_short_jump(a, X86_JRCXZ, a->at + 3);
		a->now.stale = true;
		x86_put_plain(a, X86_INT3, 0);
		a->now.stale = false;
	}
	x86_reload(c, X86_RCX);
}

static void advance(struct itrace_compiler *c)
{
	struct x86_assembler *a = &c->assembler;

	x86_go_home(c);
	x86_put_memory(a, X86_LEA, X86_LOG_HOME, x86_in_entry(c, c->entry_size));
	a->now.advanced = true;
}

static void put_exit(struct itrace_compiler *c, struct itrace_copy *copy, unsigned int opcode,
		     bool taken)
{
	struct itrace_exit *exit = &copy->exits[taken];

	exit->target = c->plan->end + (taken ? c->plan->insn.imm : 0);
	exit->at = x86_put_jump(&c->assembler, opcode, copy->start + STUB_IN_LINE + taken);
}

static void emit_conditional(struct itrace_compiler *c, struct itrace_copy *copy)
{
	const struct x86_insn *insn = &c->plan->insn;
	bool only_short = insn->map == X86_MAP_PRIMARY && insn->opcode >= 0xe0;
	struct x86_assembler *a = &c->assembler;

	advance(c);
	if (only_short) {
		x86_put_bytes(a, c->plan->code, insn->size - 1);
		x86_put_number(a, 5, 1);
	} else {
		put_exit(c, copy, X86_0F | 0x80 | (insn->opcode & 15), true);
	}
	a->now.done++;
	put_exit(c, copy, X86_JMP, false);
	a->now.next = X86_NEXT_TAKEN;
	if (only_short)
		put_exit(c, copy, X86_JMP, true);
}

static void push_return_address(struct itrace_compiler *c)
{
	struct x86_assembler *a = &c->assembler;
	unsigned int temp = x86_temp(c, 0);

	x86_put_constant(a, temp, c->plan->end);
	if (x86_logs_values(c))
		x86_put_store(a, x86_value(c, c->plan->nr_sites - 1), temp, 8);
	x86_put_plain(a, 0x50, temp);
}

static void emit_indirect(struct itrace_compiler *c)
{
	const struct x86_insn *insn = &c->plan->insn;
	bool returns = insn->action == X86_DO_RETURN;
	const unsigned int movzx = X86_0F | 0xb7, jmp = 4;
	struct x86_assembler *a = &c->assembler;
	unsigned int target = x86_temp(c, 0);

	if (returns || insn->memory) {
		x86_put_load(a, target, returns ? x86_at(X86_RSP, 0) : c->operand, 8);
		if (x86_logs_values(c))
			x86_put_store(a, x86_value(c, 0), target, 8);
	} else {
		x86_put_move(a, target, insn->rm);
	}
	x86_put_store(a, X86_SLOT(target), target, 8);
	x86_spill(c, X86_RCX);
	x86_put_memory(a, 0x8d, X86_RCX, x86_indexed(X86_NO_GPR, target, sizeof(u64), 0));
	if (returns)
		x86_put_memory(a, X86_LEA, X86_RSP, x86_at(X86_RSP, sizeof(u64) + (u16)insn->imm));
	else if (insn->action == X86_DO_CALL_INDIRECT)
		push_return_address(c);
	a->now.done++;
	a->now.next = X86_NEXT_SOUGHT;

	advance(c);
	x86_put_registers(a, movzx, X86_RCX, X86_RCX);
	x86_put_memory(a, X86_LEA, X86_TEMP_HOME, x86_in_area(0));
	x86_put_memory(a, 0xff, jmp, x86_indexed(X86_TEMP_HOME, X86_RCX, 1, 0));
}

void x86_emit_exits(struct itrace_compiler *c, struct itrace_copy *copy)
{
	unsigned int action = c->plan->insn.action;
	struct x86_assembler *a = &c->assembler;

	if (c->plan->method != X86_BRANCH) {
		advance(c);
		put_exit(c, copy, X86_JMP, false);
		return;
	}
	x86_emit_addresses(c);
	if (action == X86_DO_JUMP_CONDITIONAL) {
		emit_conditional(c, copy);
	} else if (action == X86_DO_JUMP || action == X86_DO_CALL) {
		if (action == X86_DO_CALL)
			push_return_address(c);
		a->now.done++;
		a->now.next = X86_NEXT_TAKEN;
		advance(c);
		put_exit(c, copy, X86_JMP, true);
	} else {
		emit_indirect(c);
	}
}

struct x86_position x86_seeking(void)
{
	struct x86_position position = x86_home();

	position.in_bank[X86_BEFORE] |= 1 << X86_RCX;
	position.next = X86_NEXT_SOUGHT;
	return position;
}

/* Every chain ends at one int3, which is the first gate. */
void itrace_compiler_begin(struct itrace_area *area)
{
	u64 *entry = (u64 *)area->code;

	area->code_used = X86_TABLE_SIZE;
	area->gates = area->code_size - GATE_SIZE;
	area->code[area->gates] = X86_INT3;
	while (entry < (u64 *)(area->code + X86_TABLE_SIZE))
		*entry++ = area->address + area->gates;
}

bool itrace_compiler_gate(struct itrace_area *area, const struct itrace_block *block)
{
	u64 *entry = (u64 *)(area->code + (u16)(block->ip * sizeof(u64)));
	struct itrace_compiler *c = area->compiler;
	struct x86_assembler *a = &c->assembler;
	u32 found;

	if (area->gates - area->code_used < GATE_SIZE)
		return false;
	*a = (struct x86_assembler) {
		.code = area->code, .at = area->gates - GATE_SIZE, .limit = area->gates,
	};
	area->gates = a->at;

	x86_put_load(a, X86_RCX, X86_SLOT(target), 8);
	x86_put_constant(a, X86_TEMP_HOME, -block->ip);
	x86_put_memory(a, X86_LEA, X86_RCX, x86_indexed(X86_RCX, X86_TEMP_HOME, 1, 0));
	found = x86_put_short_jump(a, X86_JRCXZ, 0);
	x86_put_jump(a, X86_JMP, *entry - area->address);
	x86_land(a, found);
	x86_reload(c, X86_RCX);
	x86_put_jump(a, X86_JMP, itrace_copy_of(block)->entry);
	*entry = area->address + area->gates;
	return true;
}

void itrace_compiler_link(struct itrace_area *area, const struct itrace_exit *exit, u32 to)
{
	/* With the next copy's stubs as its displacement, this is a nop of nine bytes. */
	static const u8 over_stubs[] = { 0x66, 0x0f, 0x1f, 0x84, 0x00 };
	s32 distance = to - (exit->at + sizeof(distance));
	u8 *field = area->code + exit->at;

	if (distance == NR_STUBS && field[-1] == X86_JMP)
		memcpy(field - 1, over_stubs, sizeof(over_stubs));
	else
		memcpy(field, &distance, sizeof(distance));
}

u32 itrace_compiler_divert_entry(struct itrace_area *area, const struct itrace_copy *copy)
{
	struct x86_assembler a = {
		.code = area->code, .at = copy->entry, .limit = area->code_used,
	};

	return x86_put_jump(&a, X86_JMP, copy->start + STUB_RETIRED);
}
