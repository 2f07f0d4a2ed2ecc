// SPDX-License-Identifier: GPL-2.0
/* Turns a journal into runs. Freestanding. */

#include "block/encode.h"

struct encoder {
	u8 *pos;
	const u64 *data;
	unsigned int flags;	/* ITRACE_CHUNK_* */
	u32 next_id;
};

static __always_inline void put_wide_value(struct encoder *e, unsigned int size)
{
	for (; size; size -= sizeof(u64), e->pos += sizeof(u64))
		__builtin_memcpy(e->pos, e->data++, sizeof(u64));
}

static __always_inline void put_sites(struct encoder *e, struct itrace_block *block,
				      unsigned int count)
{
	const struct itrace_site *site = block->sites, *end = site + count;
	struct itrace_datum *previous = block->previous;

	for (; site < end; site++, previous++) {
		unsigned int size = site->size, unused = 64 - 8 * size;
		u64 addr = *e->data++;

		e->pos = itrace_put_signed(e->pos, addr - previous->addr);
		previous->addr = addr;
		if (!(e->flags & ITRACE_CHUNK_VALUES)) {
			e->data += (size + sizeof(u64) - 1) / sizeof(u64);
		} else if (unlikely(size > sizeof(u64))) {
			put_wide_value(e, size);
		} else {
			u64 value = *e->data++;
			s64 change = (value - previous->value) << unused;

			e->pos = itrace_put_signed(e->pos, change >> unused);
			previous->value = value;
		}
	}
}

static __always_inline void put_run(struct encoder *e, struct itrace_block *block, u64 next_ip)
{
	bool taken = itrace_branch_taken(block->last_kind, block->ip + block->code_size, next_ip);
	u64 head = itrace_zigzag((s64)block->id - e->next_id) << ITRACE_FORM_BITS;

	e->next_id = block->id + 1;
	if (!taken || next_ip == block->target) {
		head |= taken ? ITRACE_FORM_RUN_TAKEN : ITRACE_FORM_RUN;
		e->pos = itrace_put(e->pos, head);
	} else {
		e->pos = itrace_put(e->pos, head | ITRACE_FORM_RUN_TARGET);
		e->pos = itrace_put_signed(e->pos, next_ip - block->target);
		block->target = next_ip;
	}
	if (e->flags & ITRACE_CHUNK_ACCESSES)
		put_sites(e, block, block->nr_sites);
}

static noinline u8 *put_partial(struct encoder e, struct itrace_block *block, unsigned int count)
{
	u8 *payload = itrace_begin_typed(e.pos, ITRACE_REC_PARTIAL);
	u64 tally = itrace_block_tally(block, count);

	e.pos = itrace_put(payload, block->id);
	e.pos = itrace_put(e.pos, count);
	if (e.flags & ITRACE_CHUNK_ACCESSES)
		put_sites(&e, block, itrace_tallied(tally, ITRACE_TALLY_LOAD) +
				     itrace_tallied(tally, ITRACE_TALLY_STORE));
	return itrace_end_typed(payload, e.pos);
}

u8 *itrace_put_journal(u8 *pos, const struct itrace_journal *journal, unsigned int chunk_flags,
		       u32 *next_id)
{
	struct itrace_block *const *at, *const *end = journal->end;
	u64 last_ip = journal->stuck ? (*end)->ip : journal->ip;
	struct encoder e = { pos, journal->data, chunk_flags, *next_id };

	for (at = journal->blocks; at < end; at++)
		put_run(&e, *at, at + 1 < end ? at[1]->ip : last_ip);
	*next_id = e.next_id;
	return journal->nr_partial ? put_partial(e, *end, journal->nr_partial) : e.pos;
}
