// SPDX-License-Identifier: GPL-2.0
/*
 * The slots and the registers may hold anything. They decide only what the process
 * gets in its own registers, and which part of the log is read.
 */

#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/string.h>
#include <asm/processor-flags.h>

#include "arch/x86/user.h"
#include "compile.h"
#include "compiled/log.h"
#include "transfer.h"

#define LAHF_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
			 X86_EFLAGS_SF)

static u64 data_address(const struct itrace_area *area)
{
	return area->address - ITRACE_AREA_DATA;
}

void x86_divert(struct itrace_area *area, const struct itrace_block *block, struct x86_regs *regs,
		u32 room, u64 floor, u64 ceiling)
{
	struct x86_slots *slots = (struct x86_slots *)area->data;

	area->log_start = ITRACE_LOG_END - (room & -sizeof(u64));
	slots->gpr[X86_BEFORE][X86_LOG_HOME] = regs->gpr[X86_LOG_HOME];
	slots->gpr[X86_BEFORE][X86_TEMP_HOME] = regs->gpr[X86_TEMP_HOME];
	slots->seg_base[0] = regs->seg_base[X86_FS];
	slots->seg_base[1] = regs->seg_base[X86_GS];
	slots->minus_floor = -floor;
	slots->minus_past_ceiling = ~min_t(u64, ceiling, X86_MEM_USER_END);
	regs->gpr[X86_LOG_HOME] = data_address(area) + area->log_start;
	regs->ip = area->address + itrace_copy_of(block)->entry;
}

static void restore(struct x86_regs *regs, const struct x86_slots *slots,
		    const struct x86_position *position)
{
	unsigned int bank, reg;

	if (position->moved != X86_NO_GPR)
		regs->gpr[position->moved] = regs->gpr[position->holder];
	for (bank = 0; bank < X86_NR_BANKS; bank++) {
		u32 flags = READ_ONCE(slots->flags[bank]);

		for (reg = 0; reg < X86_NR_GPRS; reg++)
			if (position->in_bank[bank] & 1 << reg)
				regs->gpr[reg] = READ_ONCE(slots->gpr[bank][reg]);
		if (position->flags == bank)
			regs->flags = (regs->flags & ~(u64)(LAHF_FLAGS | X86_EFLAGS_OF)) |
				      (flags >> 8 & LAHF_FLAGS) | (flags & 1 ? X86_EFLAGS_OF : 0);
	}
}

static bool peek(const struct x86_thread_reader *reader, u64 addr, void *to, size_t size)
{
	return reader->peek(addr, to, size) == size;
}

static bool settle_rep(const struct x86_insn *insn, struct x86_rep_entry *entry, bool values,
		       const struct x86_regs *regs, const struct x86_thread_reader *reader)
{
	u64 size = (READ_ONCE(entry->first.cx) - regs->gpr[X86_RCX]) * insn->memory_size;
	u64 below = regs->flags & X86_EFLAGS_DF ? size - insn->memory_size : 0;
	unsigned int action = insn->action;

	entry->last.cx = regs->gpr[X86_RCX];
	entry->last.si = regs->gpr[X86_RSI];
	entry->last.di = regs->gpr[X86_RDI];
	if (!values || !size || size > ITRACE_VALUE_MAX)
		return true;
	size = array_index_nospec(size, ITRACE_VALUE_MAX + 1);
	below = array_index_nospec(below, ITRACE_VALUE_MAX);
	if ((action == X86_DO_CMPS || action == X86_DO_LODS) &&
	    !peek(reader, entry->first.si - below, entry->source + ITRACE_VALUE_MAX - below, size))
		return false;
	return action == X86_DO_LODS || peek(reader, entry->first.di - below,
					     entry->target + ITRACE_VALUE_MAX - below, size);
}

static bool settle_lanes(const struct x86_lanes *lanes, struct x86_lanes_entry *entry,
			 const struct x86_thread_reader *reader)
{
	u64 address = READ_ONCE(entry->address), mask = READ_ONCE(entry->mask);
	unsigned int i, size = lanes->element_size;

	for (i = 0; i < lanes->count; i++)
		if (mask >> i & 1 &&
		    !peek(reader, address + i * size, entry->values + i * size, size))
			return false;
	return true;
}

static void settle_pair(const struct x86_plan *plan, u8 *entry, const struct x86_regs *regs)
{
	bool swapped = regs->flags & X86_EFLAGS_ZF;
	u8 *loaded = entry + plan->sites[0].at + sizeof(u64);
	u8 *stored = entry + plan->sites[1].at + sizeof(u64);
	unsigned int half = plan->insn.memory_size / 2;

	memcpy(loaded, &regs->gpr[X86_RAX], half);
	memcpy(loaded + half, &regs->gpr[X86_RDX], half);
	memcpy(stored, &regs->gpr[swapped ? X86_RBX : X86_RAX], half);
	memcpy(stored + half, &regs->gpr[swapped ? X86_RCX : X86_RDX], half);
}

static bool settle_accesses(const struct x86_plan *plan, u8 *entry, bool values,
			    const struct x86_regs *regs, const struct x86_thread_reader *reader)
{
	const struct x86_planned_site *site = &plan->sites[plan->nr_sites ? plan->nr_sites - 1 : 0];
	const struct x86_lanes *lanes = &plan->insn.lanes;
	u64 *data;

	if (plan->insn.special == X86_SPECIAL_REP)
		return settle_rep(&plan->insn, (struct x86_rep_entry *)entry, values, regs, reader);
	if (lanes->kind && plan->method == X86_OBSERVE)
		return settle_lanes(lanes, (struct x86_lanes_entry *)entry, reader);
	if (lanes->kind) {
		reader->read_vector(plan->reg, ((struct x86_lanes_entry *)entry)->values,
				    max(16, lanes->count * lanes->element_size));
		return true;
	}
	data = (u64 *)(entry + site->at);
	if (plan->method == X86_TO_REGISTER)
		data[1] = regs->gpr[plan->reg];
	else if (plan->method == X86_TO_VECTOR)
		reader->read_vector(plan->reg, data + 1, site->size);
	else if (plan->method == X86_SWAP_PAIR)
		settle_pair(plan, entry, regs);
	else if (site->store)
		return peek(reader, READ_ONCE(*data), data + 1, site->size);
	return true;
}

/* Logs what the copy would have after @plan's instruction. Fails if memory has gone since. */
static bool settle(const struct itrace_compiler *c, const struct x86_plan *plan, u8 *entry,
		   const struct x86_regs *regs, const struct x86_thread_reader *reader)
{
	if (c->places.after)
		x86_settle_registers(entry + c->places.after, regs);
	else if (plan->result)
		x86_settle_result(plan, entry, regs);
	return (plan->result && plan->insn.special != X86_SPECIAL_REP) ||
	       settle_accesses(plan, entry, x86_logs_values(c), regs, reader);
}

static void note_unfinished(const struct itrace_compiler *c, const struct x86_position *position,
			    const u8 *entry, const struct x86_regs *regs,
			    struct x86_unfinished *unfinished)
{
	const struct x86_rep_entry *rep = (const struct x86_rep_entry *)entry;
	const struct x86_plan *plan = &c->plans[position->done];
	struct itrace_registers first;
	bool begun = position->begun;

	unfinished->modifies = plan->insn.use == (X86_USE_LOAD | X86_USE_STORE);
	unfinished->begun = begun;
	if (begun && plan->insn.lanes.kind) {
		unfinished->cx = READ_ONCE(((const struct x86_lanes_entry *)entry)->mask);
	} else if (begun) {
		unfinished->cx = READ_ONCE(rep->first.cx);
		unfinished->si = READ_ONCE(rep->first.si);
		unfinished->di = READ_ONCE(rep->first.di);
		x86_list_registers(&first, regs);
		if (c->places.before)
			itrace_compiler_registers(entry + c->places.before, &first);
		unfinished->ax = first.values[X86_RAX];
		unfinished->flags = first.values[ITRACE_X86_FLAGS];
	}
}

static u64 ip_at(const struct itrace_area *area, const struct itrace_block *block,
		 const struct x86_position *position)
{
	const struct x86_slots *slots = (const struct x86_slots *)area->data;
	const struct x86_plan *last;

	if (position->next == X86_NEXT_SOUGHT)
		return READ_ONCE(slots->target);
	if (!position->done)
		return block->ip;
	last = &area->compiler->plans[position->done - 1];
	return last->end + (position->next == X86_NEXT_TAKEN ? last->insn.imm : 0);
}

/* The processor faults at a branch to an address that is not canonical, and not after it. */
static void retract(struct itrace_area *area, struct x86_regs *regs, struct itrace_stop *stop)
{
	const struct itrace_block *block;
	struct x86_insn insn;
	unsigned int at;

	if (!itrace_log_retract(area, stop))
		return;
	block = stop->block;
	at = stop->ip - block->ip;
	x86_decode(block->code + at, block->code_size - at, true, &insn);
	regs->ip = stop->ip;
	if (insn.action == X86_DO_CALL_INDIRECT)
		regs->gpr[X86_RSP] += sizeof(u64);
	else if (insn.action == X86_DO_RETURN)
		regs->gpr[X86_RSP] -= sizeof(u64) + (u16)insn.imm;
}

void x86_put_back(struct itrace_area *area, struct x86_regs *regs,
		  const struct x86_thread_reader *reader, struct itrace_stop *stop,
		  struct x86_unfinished *unfinished)
{
	u32 offset = regs->ip - area->address;
	struct itrace_block *block = itrace_area_block_at(area, offset);
	struct x86_position position = block ? x86_locate(area, block, offset) : x86_seeking();
	const struct itrace_compiler *c = area->compiler;
	u64 entry = regs->gpr[position.log] - data_address(area);
	bool started;

	if (position.swapped && regs->flags & X86_EFLAGS_ZF) {
		position.done++;
		position.in_bank[X86_AFTER] = position.swaps;
		position.flags = X86_AFTER;
	}
	restore(regs, (const struct x86_slots *)area->data, &position);
	regs->ip = ip_at(area, block, &position);

	*unfinished = (struct x86_unfinished) {};
	*stop = (struct itrace_stop) {
		.ip = regs->ip,
		.log_end = area->log_start,
		.block = block,
		.sought = position.next == X86_NEXT_SOUGHT,
		.stale = position.stale,
	};
	if (position.advanced)
		entry -= c->entry_size;
	started = position.done || position.begun;
	/* Nothing leads past the entry of a retired copy, whose source is gone. */
	stop->spoiled = (started && !block->head) || entry < area->log_start ||
			entry % sizeof(u64) ||
			entry >= ITRACE_LOG_END + (started ? 0 : ITRACE_ENTRY_MAX);
	if (stop->spoiled)
		return;
	entry = array_index_nospec(entry, ITRACE_LOG_END + ITRACE_ENTRY_MAX);

	stop->log_end = entry;
	if (position.owes &&
	    !settle(c, &c->plans[position.done - 1], area->data + entry, regs, reader)) {
		stop->spoiled = true;
		stop->ip = block->ip;
	} else if (block && position.done == c->count) {
		stop->log_end += c->entry_size;
	} else if (block) {
		stop->nr_partial = position.done;
		note_unfinished(c, &position, area->data + entry, regs, unfinished);
	}
	if (stop->sought && stop->ip != (u64)x86_sign_extend(stop->ip, 6))
		retract(area, regs, stop);
}

bool x86_mend_x87(struct itrace_area *area, struct x86_x87_pointers *pointers)
{
	u64 value = pointers->data - data_address(area);
	const struct itrace_block *block = NULL;
	const struct x86_plan *plan;
	u32 offset = pointers->ip - area->address;
	bool mended = false;

	/* Its operand was a value in the log, which follows that operand's address. */
	if (value >= ITRACE_SLOTS_SIZE && value < ITRACE_AREA_DATA) {
		value = array_index_nospec(value, ITRACE_AREA_DATA);
		memcpy(&pointers->data, area->data + value - sizeof(u64), sizeof(u64));
		mended = true;
	}
	if (itrace_area_holds(area, pointers->ip))
		block = itrace_area_block_at(area, offset);
	if (!block)
		return mended;
	plan = &area->compiler->plans[x86_locate(area, block, offset).done % block->nr_insns];
	pointers->ip = plan->end - plan->insn.size;
	if (pointers->opcode >> 8 == (plan->insn.opcode & 7) && pointers->opcode)
		pointers->opcode = (pointers->opcode & ~0xff) | plan->code[plan->insn.modrm_at];
	return true;
}
