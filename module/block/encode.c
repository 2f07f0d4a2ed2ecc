// SPDX-License-Identifier: GPL-2.0
/* The records that hold instructions. Freestanding. */

#include <linux/minmax.h>

#include "block/runs.h"

u8 *itrace_put_block(u8 *pos, struct itrace_block *block, u32 id, unsigned int slot)
{
	u8 *payload = itrace_begin_typed(pos, ITRACE_REC_BLOCK);
	const struct itrace_site *site = block->sites;
	const u8 *code = block->code;
	unsigned int i, j;

	block->id = id;
	block->target = block->ip + block->code_size;
	memset(block->previous, 0, block->nr_sites * sizeof(*block->previous));

	pos = itrace_put(payload, id);
	pos = itrace_put(pos, slot);
	pos = itrace_put(pos, block->ip);
	pos = itrace_put(pos, block->variant & ITRACE_VARIANT_FLAGS);
	pos = itrace_put(pos, block->nr_insns);
	for (i = 0; i < block->nr_insns; i++) {
		const struct itrace_block_insn *insn = &block->insns[i];

		pos = itrace_put(pos, insn->kind);
		pos = itrace_put_bytes(pos, code, insn->size);
		pos = itrace_put(pos, insn->nr_sites);
		for (j = 0; j < insn->nr_sites; j++, site++)
			pos = itrace_put(pos, site->result ? ITRACE_RESULT | site->result :
							     site->size << 1 | site->store);
		code += insn->size;
	}
	return itrace_end_typed(payload, pos);
}

void itrace_put_partial(struct itrace_encoder *e, struct itrace_block *block, unsigned int count,
			const u64 *data)
{
	u8 *payload = itrace_begin_typed(e->pos, ITRACE_REC_PARTIAL);

	e->instructions += count;
	e->pos = itrace_put(payload, block->id);
	e->pos = itrace_put(e->pos, count);
	if (e->flags & ITRACE_CHUNK_ACCESSES)
		itrace_put_sites(e, block, itrace_block_sites(block, count), data, e->flags);
	e->pos = itrace_end_typed(payload, e->pos);
}

void itrace_put_journal(struct itrace_encoder *encoder, const struct itrace_journal *journal)
{
	struct itrace_block *const *at, *const *end = journal->end;
	u64 last_ip = journal->stuck ? (*end)->ip : journal->ip;
	struct itrace_encoder e = *encoder;
	const u64 *data = journal->data;

	for (at = journal->blocks; at < end; at++) {
		u64 next_ip = at + 1 < end ? at[1]->ip : last_ip;

		data = itrace_put_run(&e, *at, next_ip != (*at)->untaken_ip, next_ip, data, e.flags);
	}
	e.instructions += itrace_tallied(journal->tally, ITRACE_TALLY_INSN) - journal->nr_partial;
	*encoder = e;
	if (journal->nr_partial)
		itrace_put_partial(encoder, *end, journal->nr_partial, data);
}

static void put_access(struct itrace_encoder *e, const struct itrace_access *access)
{
	u8 flags = access->flags;

	if (!(e->flags & ITRACE_CHUNK_VALUES))
		flags &= ~ITRACE_ACCESS_VALUE;
	e->pos = itrace_put(e->pos, access->size << 2 | flags);
	e->pos = itrace_put_signed(e->pos, access->addr - e->step_addr);
	e->step_addr = access->addr;
	if (!(flags & ITRACE_ACCESS_VALUE))
		return;
	/* There is room for the widest value, and a constant size needs no call. */
	if (access->size <= sizeof(u64))
		memcpy(e->pos, access->value, sizeof(u64));
	else
		memcpy(e->pos, access->value, access->size);
	e->pos += access->size;
}

static u8 *put_list(u8 *pos, u32 which, const struct itrace_registers *registers)
{
	for (pos = itrace_put(pos, which); which; which &= which - 1)
		pos = itrace_put(pos, registers->values[__builtin_ctz(which)]);
	return pos;
}

void itrace_put_step(struct itrace_encoder *e, const struct itrace_executed *insn, u32 id)
{
	bool taken = itrace_branch_taken(insn->kind, insn->ip + insn->size, insn->next_ip);
	bool with_accesses = e->flags & ITRACE_CHUNK_ACCESSES;
	bool lists = e->flags & ITRACE_CHUNK_VALUES && insn->after.known &&
		     !(insn->flags & ITRACE_BLOCK_KERNEL);
	unsigned int i, count = with_accesses ? insn->accesses.count : 0;
	u8 *payload = itrace_begin_typed(e->pos, ITRACE_REC_STEP);
	u8 *pos = itrace_put(payload, id);

	pos = itrace_put(pos, (taken ? ITRACE_STEP_TAKEN : 0) |
			      (insn->interpreted ? ITRACE_STEP_INTERPRETED : 0) |
			      (lists ? ITRACE_STEP_REGISTERS : 0) |
			      (with_accesses && insn->accesses.unknown ? ITRACE_STEP_UNKNOWN : 0));
	if (taken)
		pos = itrace_put_signed(pos, insn->next_ip - (insn->ip + insn->size));
	e->pos = itrace_put(pos, count);
	for (i = 0; i < count; i++)
		put_access(e, &insn->accesses.list[i]);
	/* The flags are always there, as the reader may hold some to be undefined. */
	if (lists)
		e->pos = put_list(e->pos, itrace_registers_changed(&insn->before, &insn->after) |
					  1 << ITRACE_X86_FLAGS, &insn->after);
	e->pos = itrace_end_typed(payload, e->pos);
	e->instructions++;
}

void itrace_put_stamp(struct itrace_encoder *e, u64 time, u64 ended)
{
	u64 from = max(time, e->stamp), stamp = ended ? max(ended, from + 1) : from;
	u8 *payload = itrace_begin_typed(e->pos, ITRACE_REC_STAMP);
	u8 *pos = itrace_put(payload, stamp - e->stamp);

	e->pos = itrace_end_typed(payload, itrace_put(pos, stamp - from));
	e->stamp = stamp;
}

static void put_registers(struct itrace_encoder *e, enum itrace_registers_cause cause, u32 which,
			  const struct itrace_registers *registers)
{
	u8 *payload = itrace_begin_typed(e->pos, ITRACE_REC_REGISTERS);

	e->pos = itrace_end_typed(payload, put_list(itrace_put(payload, cause), which, registers));
}

bool itrace_put_registers(struct itrace_encoder *e, const struct itrace_registers *old,
			  const struct itrace_registers *now, bool repeat)
{
	u32 changed = itrace_registers_changed(old, now);

	if (changed)
		put_registers(e, ITRACE_REGISTERS_CHANGED, changed, now);
	if (changed == ITRACE_ALL_REGISTERS)
		return true;
	if (repeat)
		put_registers(e, ITRACE_REGISTERS_REPEATED, ITRACE_ALL_REGISTERS, now);
	return repeat;
}
