// SPDX-License-Identifier: GPL-2.0
/*
 * rep, masked accesses, gathers and scatters log their registers, from which the rest follows.
 * An instruction that is irregular only for its results has no accesses.
 */

#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/string.h>
#include <asm/processor-flags.h>

#include "compile.h"

#define IN_REP(c, member)	x86_in_entry(c, offsetof(struct x86_rep_entry, member))
#define IN_LANES(c, member)	x86_in_entry(c, offsetof(struct x86_lanes_entry, member))

static void log_rep_point(struct itrace_compiler *c, struct x86_operand point)
{
	x86_put_store(&c->assembler, point, X86_RCX, 8);
	x86_put_store(&c->assembler, x86_plus(point, 8), X86_RSI, 8);
	x86_put_store(&c->assembler, x86_plus(point, 16), X86_RDI, 8);
}

static void copy_string(struct itrace_compiler *c, struct x86_operand to, struct x86_operand first,
			unsigned int count)
{
	struct x86_assembler *a = &c->assembler;

	x86_put_move(a, X86_RCX, count);
	x86_put_load(a, X86_RSI, first, 8);
	x86_put_memory(a, X86_LEA, X86_RDI, x86_plus(to, ITRACE_VALUE_MAX));
	x86_put_plain(a, X86_F3 | x86_sized(0xa5, c->plan->insn.memory_size), 0);
}

/* As after a step, they are read at the end, and only if they are few. */
static void log_rep_values(struct itrace_compiler *c)
{
	const struct x86_insn *insn = &c->plan->insn;
	unsigned int count = x86_temp(c, 0), action = insn->action;
	struct x86_assembler *a = &c->assembler;
	const unsigned int not = 2;
	u32 many;

	x86_spill(c, X86_RCX);
	x86_spill(c, X86_RSI);
	x86_spill(c, X86_RDI);
	x86_put_registers(a, X86_W | 0xf7, not, X86_RCX);
	x86_put_load(a, count, IN_REP(c, first.cx), 8);
	x86_put_memory(a, X86_LEA, count, x86_indexed(X86_RCX, count, 1, 1));
	x86_put_memory(a, X86_LEA, X86_RCX,
		       x86_indexed(X86_NO_GPR, count, insn->memory_size, -ITRACE_VALUE_MAX - 1));
	x86_keep_sign(c);
	many = x86_put_short_jump(a, X86_JRCXZ, 0);
	if (action == X86_DO_CMPS || action == X86_DO_LODS)
		copy_string(c, IN_REP(c, source), IN_REP(c, first.si), count);
	if (action != X86_DO_LODS)
		copy_string(c, IN_REP(c, target), IN_REP(c, first.di), count);
	x86_land(a, many);
	x86_reload(c, X86_RCX);
	x86_reload(c, X86_RSI);
	x86_reload(c, X86_RDI);
}

static void emit_interruptible(struct itrace_compiler *c, bool interruptible)
{
	c->assembler.now.begun = interruptible;
	x86_emit_original(c);
	c->assembler.now.begun = false;
}

static void emit_rep(struct itrace_compiler *c)
{
	log_rep_point(c, IN_REP(c, first));
	emit_interruptible(c, true);
	c->assembler.now.owes = true;
	log_rep_point(c, IN_REP(c, last));
	if (x86_logs_values(c))
		log_rep_values(c);
}

/* Copies the active elements one by one, as the others may not be there. */
static void copy_lanes(struct itrace_compiler *c)
{
	const unsigned int bsf = X86_W | X86_0F | 0xbc, btr = X86_W | X86_0F | 0xb3, and = 4;
	const struct x86_insn *insn = &c->plan->insn;
	unsigned int size = insn->lanes.element_size;
	bool packed = insn->lanes.kind == X86_LANES_PACKED;
	unsigned int mask = x86_temp(c, 0), lane = x86_temp(c, 1), value = x86_temp(c, 2);
	unsigned int address = c->altered ? c->operand.base : x86_temp(c, 3);
	unsigned int element = packed ? x86_temp(c, c->altered ? 3 : 4) : lane;
	struct x86_assembler *a = &c->assembler;
	struct x86_operand to = IN_LANES(c, values);
	u32 again, none;

	x86_save_flags(c, value);
	x86_put_load(a, address, IN_LANES(c, address), 8);
	x86_put_constant(a, mask, ~0ULL >> (64 - insn->lanes.count));
	x86_put_memory(a, X86_W | 0x23, mask, IN_LANES(c, mask));
	x86_put_constant(a, element, ~0ULL);

	again = a->at;
	x86_put_registers(a, bsf, lane, mask);
	none = x86_put_short_jump(a, X86_JZ, 0);
	x86_put_registers(a, btr, lane, mask);
	if (packed) {
		x86_put_memory(a, X86_LEA, element, x86_at(element, 1));
	} else {
		x86_put_registers(a, 0x83, and, element);
		x86_put_number(a, insn->memory_size / size - 1, 1);
	}
	x86_put_load(a, value, x86_indexed(address, element, size, 0), size);
	x86_put_store(a, x86_indexed(to.base, element, size, to.disp), value, size);
	x86_put_short_jump(a, X86_JMP_SHORT, again);
	x86_land(a, none);
	x86_restore_flags(c, value);
}

static void log_vector(struct itrace_compiler *c, struct x86_operand to, unsigned int reg,
		       unsigned int lane_size)
{
	const struct x86_insn *insn = &c->plan->insn;

	x86_put_vector_store(&c->assembler, to, reg, max(16U, insn->lanes.count * lane_size),
			     insn->encoding != X86_LEGACY);
}

static void emit_lanes(struct itrace_compiler *c)
{
	const struct x86_plan *plan = c->plan;
	const struct x86_lanes *lanes = &plan->insn.lanes;
	unsigned int method = x86_logs_values(c) ? plan->method : X86_AS_IS;
	bool indexed = lanes->kind == X86_LANES_INDEXED;
	struct x86_assembler *a = &c->assembler;
	unsigned int temp = x86_temp(c, 0);

	x86_emit_address(c, temp, c->operand);
	x86_put_store(a, IN_LANES(c, address), temp, 8);
	x86_put_mask(a, temp, &plan->insn);
	x86_put_store(a, IN_LANES(c, mask), temp, 8);
	if (indexed)
		log_vector(c, IN_LANES(c, indices), lanes->index, lanes->index_size);

	if (method == X86_LOAD_COPY) {
		copy_lanes(c);
		x86_emit_on(c, IN_LANES(c, values));
		a->now.done++;
		return;
	}
	if (method == X86_FROM_VECTOR)
		log_vector(c, IN_LANES(c, values), plan->reg, lanes->element_size);
	else if (method == X86_STORE_TWICE)
		x86_emit_on(c, IN_LANES(c, values));
	emit_interruptible(c, indexed);
	a->now.owes = method == X86_TO_VECTOR || method == X86_OBSERVE;
	if (method == X86_TO_VECTOR)
		log_vector(c, IN_LANES(c, values), plan->reg, lanes->element_size);
	else if (method == X86_OBSERVE)
		copy_lanes(c);
}

void x86_emit_irregular(struct itrace_compiler *c)
{
	x86_emit_addresses(c);
	if (c->plan->insn.lanes.kind)
		emit_lanes(c);
	else if (c->plan->insn.special == X86_SPECIAL_REP)
		emit_rep(c);
	else
		x86_emit_original(c);
	c->assembler.now.owes = false;
}

static void set_value(struct itrace_access *access, const u8 *values, u64 offset, size_t size)
{
	if (access->size > ITRACE_VALUE_MAX || offset > size - access->size)
		return;
	memcpy(access->value, values + array_index_nospec(offset, size), access->size);
	access->flags |= ITRACE_ACCESS_VALUE;
}

static void rep_accesses(const struct x86_insn *insn, const struct x86_rep_entry *entry,
			 bool values, struct itrace_accesses *accesses)
{
	struct x86_regs first = {}, last = {};
	unsigned int i;

	first.gpr[X86_RCX] = entry->first.cx;
	first.gpr[X86_RSI] = entry->first.si;
	first.gpr[X86_RDI] = entry->first.di;
	last.gpr[X86_RCX] = entry->last.cx;
	if (entry->last.si < entry->first.si || entry->last.di < entry->first.di)
		first.flags = X86_EFLAGS_DF;
	x86_rep_accesses(insn, &first, &last, accesses);

	for (i = 0; values && i < accesses->count; i++) {
		struct itrace_access *access = &accesses->list[i];
		/* What a move loaded is what it stored. */
		bool source = insn->action == X86_DO_LODS || (insn->action == X86_DO_CMPS && !i);
		u64 below = first.flags ? access->size - insn->memory_size : 0;

		set_value(access, source ? entry->source : entry->target, ITRACE_VALUE_MAX - below,
			  sizeof(entry->target));
	}
}

static void lane_accesses(const struct x86_insn *insn, const struct x86_lanes_entry *entry,
			  bool values, struct itrace_accesses *accesses)
{
	u64 left = entry->mask;
	unsigned int i;

	x86_lane_accesses(insn, entry->address, 0, entry->mask, entry->indices, accesses);
	for (i = 0; values && i < accesses->count && left; i++) {
		struct itrace_access *access = &accesses->list[i];
		u64 offset = access->addr - entry->address;

		if (insn->lanes.kind == X86_LANES_INDEXED) {
			offset = __builtin_ctzll(left) * access->size;
			left &= left - 1;
		}
		set_value(access, entry->values, offset, sizeof(entry->values));
	}
}

void itrace_compiler_accesses(const struct itrace_block *block, const u8 *entry,
			      struct itrace_accesses *accesses)
{
	const struct itrace_copy *copy = itrace_copy_of(block);
	bool values = copy->options & ITRACE_CHUNK_VALUES;
	struct x86_insn insn;
	union {
		struct x86_rep_entry rep;
		struct x86_lanes_entry lanes;
	} ours;

	memcpy(&ours, entry, min_t(size_t, sizeof(ours), itrace_entry_size(block->head)));
	barrier();
	x86_decode(block->code, block->code_size, true, &insn);
	accesses->count = 0;
	accesses->unknown = false;
	if (insn.lanes.kind)
		lane_accesses(&insn, &ours.lanes, values, accesses);
	else if (insn.special == X86_SPECIAL_REP)
		rep_accesses(&insn, &ours.rep, values, accesses);
}
