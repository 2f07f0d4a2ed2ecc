// SPDX-License-Identifier: GPL-2.0
/*
 * Logs the addresses and values of an instruction. One added or original instruction
 * commits it. Before that nothing of the program's has changed but what the position
 * can undo, and after it nothing is left to do but what x86_put_back() can.
 */

#include "compile.h"

static unsigned int hold_temp(struct itrace_compiler *c)
{
	unsigned int temp = x86_temp(c, 0);

	c->nr_held++;
	return temp;
}

static void set_base(struct itrace_compiler *c, unsigned int base)
{
	unsigned int segment = c->operand.segment;

	c->operand = x86_at(base, 0);
	c->operand.segment = segment;
	c->altered = true;
}

static void put_offset(struct itrace_compiler *c, unsigned int to, struct x86_operand operand)
{
	operand.segment = 0;
	x86_put_memory(&c->assembler, X86_LEA, to, operand);
}

void x86_emit_address(struct itrace_compiler *c, unsigned int temp, struct x86_operand operand)
{
	struct x86_assembler *a = &c->assembler;

	if (!operand.segment) {
		put_offset(c, temp, operand);
		return;
	}
	x86_put_load(a, temp,
		     x86_plus(X86_SLOT(seg_base), (operand.segment - X86_FS) * sizeof(u64)), 8);
	put_offset(c, temp, x86_indexed(operand.base, temp, 1, operand.disp));
	if (operand.index != X86_NO_GPR)
		put_offset(c, temp, x86_indexed(temp, operand.index, 1 << operand.scale, 0));
}

static unsigned int address_register(struct itrace_compiler *c, struct x86_operand operand)
{
	if (!operand.disp && !operand.segment && !operand.narrow && operand.index == X86_NO_GPR &&
	    operand.base != X86_NO_GPR)
		return operand.base;
	x86_emit_address(c, x86_temp(c, 0), operand);
	return x86_temp(c, 0);
}

/* Splits the bit's number into an operand's address and a number within that operand. */
static void locate_bit(struct itrace_compiler *c)
{
	const struct x86_insn *insn = &c->plan->insn;
	unsigned int size = insn->operand_size;
	unsigned int movsx = X86_W | (size == 2 ? X86_0F | 0xbf : size == 4 ? 0x63 : 0x8b);
	unsigned int base = c->altered ? c->operand.base : hold_temp(c), bit = hold_temp(c);
	unsigned int spare = x86_temp(c, 0);
	const unsigned int sar = 7, and = 4;
	struct x86_assembler *a = &c->assembler;
	struct x86_operand moved = x86_indexed(base, bit, size, 0);

	x86_save_flags(c, spare);
	put_offset(c, base, c->operand);
	x86_put_registers(a, movsx, bit, insn->reg);
	x86_put_registers(a, X86_W | 0xc1, sar, bit);
	x86_put_number(a, __builtin_ctz(8 * size), 1);
	moved.narrow = insn->address_size != 8;
	put_offset(c, base, moved);
	x86_put_move(a, bit, insn->reg);
	x86_put_registers(a, 0x83, and, bit);
	x86_put_number(a, 8 * size - 1, 1);
	x86_restore_flags(c, spare);
	set_base(c, base);
	c->reg = bit;
}

/* Only the log needs this operand: xlat has none that could be altered. */
static void locate_entry(struct itrace_compiler *c)
{
	const unsigned int movzx = X86_0F | 0xb6;

	c->operand.base = X86_RBX;
	c->operand.index = hold_temp(c);
	x86_put_registers(&c->assembler, movzx, c->operand.index, X86_RAX);
}

void x86_emit_addresses(struct itrace_compiler *c)
{
	const struct x86_plan *plan = c->plan;
	const struct x86_insn *insn = &plan->insn;
	unsigned int i, address = X86_NO_GPR;

	c->operand = x86_explicit_operand(insn);
	c->reg = insn->reg;
	c->altered = false;
	if (x86_has_fixed_address(insn)) {
		set_base(c, hold_temp(c));
		x86_put_constant(&c->assembler, c->operand.base, x86_fixed_address(plan));
	}
	if (!(c->options & ITRACE_CHUNK_ACCESSES))
		return;
	if (insn->action == X86_DO_BIT_TEST && insn->memory)
		locate_bit(c);
	else if (insn->action == X86_DO_XLAT)
		locate_entry(c);

	for (i = 0; i < plan->nr_sites; i++) {
		const struct x86_planned_site *site = &plan->sites[i];
		struct x86_operand operand = site->explicit && c->nr_held ? c->operand :
									    site->operand;

		if (!i || !site->explicit || !site[-1].explicit)
			address = address_register(c, operand);
		x86_put_store(&c->assembler, x86_in_entry(c, site->at), address, 8);
	}
}

static void put_on(struct itrace_compiler *c, struct x86_operand operand, bool lock)
{
	x86_put_altered(&c->assembler, c->plan->code, &c->plan->insn, c->reg, operand, lock);
}

void x86_emit_on(struct itrace_compiler *c, struct x86_operand operand)
{
	put_on(c, operand, false);
}

void x86_emit_original(struct itrace_compiler *c)
{
	const struct x86_plan *plan = c->plan;

	if (c->altered)
		put_on(c, c->operand, plan->insn.lock);
	else
		x86_put_bytes(&c->assembler, plan->code, plan->insn.size);
	c->assembler.now.done++;
}

static unsigned int piece_size(unsigned int left)
{
	return left >= 8 ? 8 : 1 << (31 - __builtin_clz(left));
}

/* To @also as well, unless that is NULL. */
static void copy_value(struct itrace_compiler *c, struct x86_operand to,
		       const struct x86_operand *also, struct x86_operand from, unsigned int size,
		       unsigned int temp)
{
	struct x86_assembler *a = &c->assembler;
	unsigned int at;

	for (at = 0; at < size; at += piece_size(size - at)) {
		x86_put_load(a, temp, x86_plus(from, at), piece_size(size - at));
		x86_put_store(a, x86_plus(to, at), temp, 8);
		if (also)
			x86_put_store(a, x86_plus(*also, at), temp, 8);
	}
}

static void emit_load_copy(struct itrace_compiler *c)
{
	const struct x86_insn *insn = &c->plan->insn;
	struct x86_operand value = x86_value(c, 0), copy = value;
	struct x86_assembler *a = &c->assembler;
	unsigned int temp = x86_temp(c, 0);
	bool apart = true;

	if (x86_names_high_byte(insn)) {
		copy = X86_SLOT(scratch);
	} else if (insn->encoding == X86_LEGACY && insn->memory_size == 16) {
		/* Most of these fault unless they are aligned. */
		copy = x86_at(x86_temp(c, 1), 0);
		x86_put_memory(a, X86_LEA, copy.base, X86_SLOT(scratch));
		x86_put_memory(a, x86_sized(0x8b, 1), copy.base,
			       x86_in_entry(c, c->plan->sites->at));
	} else {
		apart = false;
	}
	copy_value(c, value, apart ? &copy : NULL, c->operand, insn->memory_size, temp);
	x86_emit_on(c, copy);
	a->now.done++;
}

static void emit_store_twice(struct itrace_compiler *c)
{
	if (x86_names_high_byte(&c->plan->insn)) {
		x86_emit_on(c, X86_SLOT(scratch));
		copy_value(c, x86_value(c, 0), NULL, X86_SLOT(scratch), 1, x86_temp(c, 0));
	} else {
		x86_emit_on(c, x86_value(c, 0));
	}
	x86_emit_original(c);
}

/* Logs both values, and leaves the new one in @temp. */
static void modify_copy(struct itrace_compiler *c, unsigned int temp)
{
	bool apart = x86_names_high_byte(&c->plan->insn);
	struct x86_operand copy = apart ? X86_SLOT(scratch) : x86_value(c, 1);
	unsigned int size = c->plan->insn.memory_size;

	copy_value(c, x86_value(c, 0), &copy, c->operand, size, temp);
	x86_emit_on(c, copy);
	x86_put_load(&c->assembler, temp, copy, size);
	if (apart)
		x86_put_store(&c->assembler, x86_value(c, 1), temp, 8);
}

static void emit_modify_copy(struct itrace_compiler *c)
{
	struct x86_assembler *a = &c->assembler;
	unsigned int temp = x86_temp(c, 0);

	x86_save_flags(c, temp);
	modify_copy(c, temp);
	x86_put_store(a, c->operand, temp, c->plan->insn.memory_size);
	a->now.flags = X86_LIVE;
	a->now.done++;
}

static void load_bank(struct itrace_compiler *c, enum x86_bank bank, unsigned int reg)
{
	struct x86_operand slots = x86_plus(X86_SLOT(gpr), bank * X86_NR_GPRS * sizeof(u64));

	x86_flags_from_bank(c, bank);
	x86_put_load(&c->assembler, X86_RAX, slots, 8);
	if (reg != X86_RAX)
		x86_put_load(&c->assembler, reg, x86_plus(slots, reg * sizeof(u64)), 8);
}

static void emit_swap_copy(struct itrace_compiler *c)
{
	const struct x86_insn *insn = &c->plan->insn;
	bool xchg = insn->map == X86_MAP_PRIMARY && (insn->opcode & ~1) == 0x86;
	bool xadd = insn->map == X86_MAP_0F && (insn->opcode & ~1) == 0xc0;
	unsigned int reg = !xchg && !xadd ? X86_RAX :
					    insn->reg & (x86_names_high_byte(insn) ? 3 : 15);
	unsigned int cmpxchg = x86_sized(X86_0F | 0xb1, insn->memory_size);
	unsigned int temp = x86_temp(c, 0), address = x86_temp(c, 1);
	unsigned int swaps = 1 << reg | 1 << X86_RAX;
	struct x86_assembler *a = &c->assembler;
	struct x86_position before;
	u32 again, done;

	x86_save_flags(c, temp);
	x86_spill(c, X86_RAX);
	if (reg != X86_RAX)
		x86_spill(c, reg);
	x86_put_load(a, address, x86_in_entry(c, c->plan->sites->at), 8);
	again = a->at;
	before = a->now;

	modify_copy(c, temp);
	x86_put_store(a, X86_SLOT(gpr[X86_AFTER]), X86_RAX, 8);
	x86_put_store(a, x86_plus(X86_SLOT(gpr[X86_AFTER]), reg * sizeof(u64)), reg, 8);
	x86_flags_to_bank(c, X86_AFTER);
	x86_put_load(a, X86_RAX, x86_value(c, 0), 8);
	x86_put_memory(a, insn->lock || xchg ? X86_LOCK | cmpxchg : cmpxchg, temp,
		       x86_at(address, 0));

	a->now.swapped = true;
	a->now.swaps = swaps;
	done = x86_put_short_jump(a, X86_JZ, 0);
	a->now = before;
	load_bank(c, X86_BEFORE, reg);
	x86_put_jump(a, X86_JMP, again);

	x86_land(a, done);
	a->now.done++;
	a->now.in_bank[X86_BEFORE] &= ~swaps;
	a->now.in_bank[X86_AFTER] = swaps;
	a->now.flags = X86_AFTER;
	load_bank(c, X86_AFTER, reg);
	a->now.in_bank[X86_AFTER] = 0;
	a->now.flags = X86_LIVE;
}

/* What was loaded is in rdx:rax now. If it was as expected, rcx:rbx was stored in its place. */
static void log_pair(struct itrace_compiler *c, unsigned int temp)
{
	static const u8 loaded[] = { X86_RAX, X86_RDX }, offered[] = { X86_RBX, X86_RCX };
	unsigned int i, half = c->plan->insn.memory_size / 2;
	const unsigned int cmovz = X86_W | X86_0F | 0x44;
	struct x86_assembler *a = &c->assembler;

	for (i = 0; i < 2; i++) {
		x86_put_store(a, x86_plus(x86_value(c, 0), i * half), loaded[i], half);
		x86_put_move(a, temp, loaded[i]);
		x86_put_registers(a, cmovz, temp, offered[i]);
		x86_put_store(a, x86_plus(x86_value(c, 1), i * half), temp, half);
	}
}

static void emit_push_copy(struct itrace_compiler *c)
{
	unsigned int size = c->plan->insn.memory_size, temp = x86_temp(c, 0);
	struct x86_operand stored = x86_value(c, 1);

	copy_value(c, x86_value(c, 0), &stored, c->operand, size, temp);
	x86_put_plain(&c->assembler, size == 2 ? X86_66 | 0x50 : 0x50, temp);
	c->assembler.now.done++;
}

static void observe(struct itrace_compiler *c, bool stores)
{
	unsigned int i, temp = x86_temp(c, 0), address = x86_temp(c, 1);

	for (i = 0; i < c->plan->nr_sites; i++) {
		const struct x86_planned_site *site = &c->plan->sites[i];

		if (site->store != stores)
			continue;
		x86_put_load(&c->assembler, address, x86_in_entry(c, site->at), 8);
		copy_value(c, x86_value(c, i), NULL, x86_at(address, 0), site->size, temp);
	}
}

static void log_register(struct itrace_compiler *c)
{
	const struct x86_plan *plan = c->plan;

	if (plan->method == X86_FROM_VECTOR || plan->method == X86_TO_VECTOR)
		x86_put_vector_store(&c->assembler, x86_value(c, 0), plan->reg, plan->sites->size,
				     plan->insn.encoding != X86_LEGACY);
	else
		x86_put_store(&c->assembler, x86_value(c, 0), plan->reg, 8);
}

static void emit_with_values(struct itrace_compiler *c)
{
	struct x86_assembler *a = &c->assembler;

	switch (c->plan->method) {
	case X86_FROM_REGISTER: case X86_FROM_VECTOR:
		log_register(c);
		x86_emit_original(c);
		break;
	case X86_FROM_IMMEDIATE:
		x86_put_memory(a, X86_W | 0xc7, 0, x86_value(c, 0));
		x86_put_number(a, c->plan->insn.imm, 4);
		x86_emit_original(c);
		break;
	case X86_TO_REGISTER: case X86_TO_VECTOR:
		x86_emit_original(c);
		a->now.owes = true;
		log_register(c);
		break;
	case X86_LOAD_COPY:
		emit_load_copy(c);
		break;
	case X86_STORE_TWICE:
		emit_store_twice(c);
		break;
	case X86_MODIFY_COPY:
		emit_modify_copy(c);
		break;
	case X86_SWAP_COPY:
		emit_swap_copy(c);
		break;
	case X86_SWAP_PAIR:
		x86_emit_original(c);
		a->now.owes = true;
		log_pair(c, x86_temp(c, 0));
		break;
	case X86_PUSH_COPY:
		emit_push_copy(c);
		break;
	default:
		observe(c, false);
		x86_emit_original(c);
		a->now.owes = true;
		observe(c, true);
	}
	a->now.owes = false;
}

void x86_emit_accesses(struct itrace_compiler *c)
{
	const struct x86_plan *plan = c->plan;
	const struct x86_insn *insn = &plan->insn;

	if (insn->ip_relative && insn->encoding == X86_LEGACY && insn->map == X86_MAP_PRIMARY &&
	    insn->opcode == 0x8d && insn->operand_size == 8) {
		x86_put_constant(&c->assembler, insn->reg, x86_fixed_address(plan));
		c->assembler.now.done++;
		return;
	}
	x86_emit_addresses(c);
	if (plan->nr_sites && x86_logs_values(c))
		emit_with_values(c);
	else
		x86_emit_original(c);
}
