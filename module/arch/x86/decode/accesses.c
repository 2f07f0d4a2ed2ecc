// SPDX-License-Identifier: GPL-2.0
/* Works out an instruction's loads and stores from the registers. */

#include <linux/compiler.h>
#include <linux/nospec.h>
#include <linux/string.h>
#include <asm/processor-flags.h>

#include "decode.h"

#define LOAD	0
#define STORE	ITRACE_ACCESS_STORE

struct lister {
	const struct x86_insn *insn;
	const struct x86_regs *regs;
	struct itrace_accesses *out;
};

static u64 gpr(const struct lister *l, unsigned int number)
{
	return l->regs->gpr[number % X86_NR_GPRS];
}

static void add_linear(const struct lister *l, u64 addr, u64 size, u8 flags)
{
	struct itrace_accesses *out = l->out;
	struct itrace_access *access;

	if (out->count >= ITRACE_STEP_ACCESSES) {
		out->unknown = true;
		return;
	}
	access = &out->list[array_index_nospec(out->count, ITRACE_STEP_ACCESSES)];
	access->addr = l->insn->long_mode ? addr : (u32)addr;
	access->size = size;
	access->flags = flags;
	out->count++;
}

static void add(const struct lister *l, unsigned int segment, u64 offset, u64 size, u8 flags)
{
	if (!l->insn->long_mode || segment >= X86_FS)
		offset += l->regs->seg_base[array_index_nospec(segment, X86_NR_SEGMENTS)];
	add_linear(l, offset, size, flags);
}

static u64 wrap(const struct lister *l, u64 offset)
{
	return offset & x86_size_mask(l->insn->address_size);
}

static u64 operand_offset(const struct lister *l)
{
	const struct x86_insn *insn = l->insn;
	u64 offset = insn->disp;

	if (insn->ip_relative)
		offset += l->regs->ip + insn->size;
	if (insn->base != X86_NO_GPR)
		offset += gpr(l, insn->base);
	if (insn->index != X86_NO_GPR)
		offset += gpr(l, insn->index) << insn->scale;
	if (insn->action == X86_DO_BIT_TEST)
		offset += x86_bit_displacement(gpr(l, insn->reg), insn->operand_size);
	if (insn->action == X86_DO_POP && insn->base == X86_RSP)
		offset += insn->operand_size;
	return wrap(l, offset);
}

static void add_operand(const struct lister *l)
{
	const struct x86_insn *insn = l->insn;
	u64 offset = operand_offset(l);

	if (insn->use & X86_USE_LOAD)
		add(l, insn->segment, offset, insn->memory_size, LOAD);
	if (insn->use & X86_USE_STORE)
		add(l, insn->segment, offset, insn->memory_size, STORE);
}

/* @count stack slots, from slot number @first above the register @base. */
static void add_slots(const struct lister *l, unsigned int base, s64 first, u64 count, u8 flags)
{
	unsigned int size = l->insn->operand_size;

	add(l, X86_SS, gpr(l, base) + first * size, count * size, flags);
}

static void add_pushes(const struct lister *l, int count)
{
	add_slots(l, X86_RSP, -count, count, STORE);
}

static void add_pops(const struct lister *l, int count)
{
	add_slots(l, X86_RSP, 0, count, LOAD);
}

static void add_enter(const struct lister *l)
{
	int level = (l->insn->imm >> 16) & 31;

	add_pushes(l, 1);
	for (int i = 1; i <= level; i++) {
		if (i < level)
			add_slots(l, X86_RBP, -i, 1, LOAD);
		add_slots(l, X86_RSP, -i - 1, 1, STORE);
	}
}

static bool uses_source(unsigned int action)
{
	return action == X86_DO_MOVS || action == X86_DO_CMPS || action == X86_DO_LODS ||
	       action == X86_DO_OUTS;
}

static bool uses_destination(unsigned int action)
{
	return action >= X86_DO_MOVS && action != X86_DO_LODS && action != X86_DO_OUTS;
}

static void add_string(const struct lister *l, u64 count)
{
	const struct x86_insn *insn = l->insn;
	bool compares = insn->action == X86_DO_CMPS || insn->action == X86_DO_SCAS;
	u64 size = count * insn->memory_size;
	u64 below = l->regs->flags & X86_EFLAGS_DF ? size - insn->memory_size : 0;

	if (!count)
		return;
	if (uses_source(insn->action))
		add(l, insn->segment, wrap(l, gpr(l, X86_RSI) - below), size, LOAD);
	if (uses_destination(insn->action))
		add(l, X86_ES, wrap(l, gpr(l, X86_RDI) - below), size, compares ? LOAD : STORE);
}

static void add_implicit(const struct lister *l)
{
	const struct x86_insn *insn = l->insn;

	switch (insn->action) {
	case X86_DO_PUSH: case X86_DO_PUSHF: case X86_DO_CALL: case X86_DO_CALL_INDIRECT:
		add_pushes(l, 1);
		break;
	case X86_DO_POP: case X86_DO_POPF: case X86_DO_RETURN:
		add_pops(l, 1);
		break;
	case X86_DO_CALL_FAR:
		add_pushes(l, 2);
		break;
	case X86_DO_RETURN_FAR:
		add_pops(l, 2);
		break;
	case X86_DO_IRET:
		add_pops(l, insn->long_mode ? 5 : 3);
		break;
	case X86_DO_PUSHA:
		add_pushes(l, 8);
		break;
	case X86_DO_POPA:
		add_pops(l, 8);
		break;
	case X86_DO_ENTER:
		add_enter(l);
		break;
	case X86_DO_LEAVE:
		add_slots(l, X86_RBP, 0, 1, LOAD);
		break;
	case X86_DO_XLAT:
		add(l, insn->segment, wrap(l, gpr(l, X86_RBX) + (u8)gpr(l, X86_RAX)), 1, LOAD);
		break;
	case X86_DO_MOVS ... X86_DO_OUTS:
		add_string(l, insn->special != X86_SPECIAL_REP || wrap(l, gpr(l, X86_RCX)));
		break;
	}
}

bool x86_may_access(const struct x86_insn *insn)
{
	return insn->use || insn->action == X86_DO_UNKNOWN || insn->action == X86_DO_XLAT ||
	       insn->action >= X86_DO_PUSH;
}

unsigned int x86_segments_used(const struct x86_insn *insn)
{
	unsigned int used = 0;

	if (insn->use & (X86_USE_LOAD | X86_USE_STORE) || insn->action == X86_DO_XLAT ||
	    uses_source(insn->action))
		used |= 1 << insn->segment;
	if (insn->long_mode)
		return used & (1 << X86_FS | 1 << X86_GS);

	if (insn->action >= X86_DO_PUSH && insn->action < X86_DO_MOVS)
		used |= 1 << X86_SS;
	if (uses_destination(insn->action))
		used |= 1 << X86_ES;
	return used;
}

enum x86_save x86_save_of(const struct x86_insn *insn)
{
	unsigned int extension = insn->reg & 7;

	if (!insn->memory || insn->encoding != X86_LEGACY || insn->map != X86_MAP_0F ||
	    insn->prefix != X86_PREFIX_NONE)
		return X86_SAVE_NONE;
	if (insn->opcode == 0xae && (extension == 4 || extension == 6))
		return X86_SAVE_STANDARD;
	if (insn->opcode == 0xae && !extension)
		return X86_SAVE_LEGACY;
	return insn->opcode == 0xc7 && extension == 4 ? X86_SAVE_COMPACTED : X86_SAVE_NONE;
}

u64 x86_effective_address(const struct x86_insn *insn, const struct x86_regs *before)
{
	return operand_offset(&(struct lister) { .insn = insn, .regs = before });
}

__flatten void x86_accesses(const struct x86_insn *insn, const struct x86_regs *before,
			    struct itrace_accesses *out)
{
	const struct lister l = { .insn = insn, .regs = before, .out = out };

	out->count = 0;
	out->unknown = insn->use & X86_USE_UNKNOWN || insn->action == X86_DO_UNKNOWN;
	if (insn->lanes.kind) {
		out->unknown = true;
	} else if (insn->action == X86_DO_POP) {
		add_implicit(&l);
		add_operand(&l);
	} else {
		add_operand(&l);
		add_implicit(&l);
	}
}

/* A bit for each element of the operand that the lanes in @mask access. */
static u64 active_elements(const struct x86_insn *insn, u64 mask)
{
	unsigned int count = insn->memory_size / insn->lanes.element_size;
	u64 elements = 0;

	if (insn->lanes.kind == X86_LANES_PACKED) {
		for (; mask; mask &= mask - 1)
			elements = elements << 1 | 1;
		return elements;
	}
	/* Both counts are powers of two. */
	for (unsigned int half = insn->lanes.count / 2; half && half >= count; half /= 2)
		mask = (mask | mask >> half) & ((1ULL << half) - 1);
	return mask;
}

static void add_runs(const struct lister *l, u64 addr, u64 elements, u8 flags)
{
	unsigned int size = l->insn->lanes.element_size;

	while (elements) {
		/* Adding the lowest bit carries through its run, to the bit after it. */
		u64 carried = elements + (elements & -elements);
		unsigned int first = __builtin_ctzll(elements);
		unsigned int end = carried ? __builtin_ctzll(carried) : 64;

		add_linear(l, addr + first * size, (end - first) * size, flags);
		elements &= carried;
	}
}

static u64 lane_index(const struct x86_lanes *lanes, const u8 *indices, unsigned int lane)
{
	s64 wide;
	s32 narrow;

	lane = array_index_nospec(lane, lanes->count);
	if (lanes->index_size == sizeof(wide)) {
		memcpy(&wide, indices + lane * sizeof(wide), sizeof(wide));
		return wide;
	}
	memcpy(&narrow, indices + lane * sizeof(narrow), sizeof(narrow));
	return narrow;
}

void x86_lane_accesses(const struct x86_insn *insn, u64 address, u64 segment_base, u64 mask,
		       const void *indices, struct itrace_accesses *out)
{
	const struct lister l = { .insn = insn, .out = out };
	const struct x86_lanes *lanes = &insn->lanes;
	u8 flags = insn->use & X86_USE_STORE ? STORE : LOAD;

	out->count = 0;
	out->unknown = false;
	mask &= ~0ULL >> ((64 - lanes->count) & 63);
	if (lanes->kind != X86_LANES_INDEXED) {
		add_runs(&l, segment_base + wrap(&l, address), active_elements(insn, mask), flags);
		return;
	}
	for (; mask; mask &= mask - 1) {
		u64 index = lane_index(lanes, indices, __builtin_ctzll(mask));

		add_linear(&l, segment_base + wrap(&l, address + (index << insn->scale)),
			   lanes->element_size, flags);
	}
}

void x86_rep_accesses(const struct x86_insn *insn, const struct x86_regs *first,
		      const struct x86_regs *last, struct itrace_accesses *out)
{
	const struct lister l = { .insn = insn, .regs = first, .out = out };

	out->count = 0;
	out->unknown = false;
	add_string(&l, wrap(&l, first->gpr[X86_RCX] - last->gpr[X86_RCX]));
}
