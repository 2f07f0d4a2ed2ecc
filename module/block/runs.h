/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Encodes a block's run, for the loops that take many from a journal or a log.
 * Freestanding. @data may change meanwhile, and @flags is best a constant.
 */
#ifndef ITRACE_RUNS_H
#define ITRACE_RUNS_H

#include "block/encode.h"

/* As itrace_put(), but with no branch to mispredict. Writes four bytes. */
static __always_inline u8 *itrace_put_head(u8 *pos, u32 number)
{
	u32 second = number >= 1 << 7, third = number >= 1 << 14;

	_Static_assert(2 * ITRACE_SPAN_BLOCKS << ITRACE_FORM_BITS <= 1 << 21,
		       "three bytes will do");
	number += number & -(1 << 7);
	number += number & -(1 << 15);
	number |= second << 7 | third << 15;
	__builtin_memcpy(pos, &number, sizeof(number));
	return pos + 1 + second + third;
}

/* As itrace_put_signed(), with one branch for the lengths that are usual. */
static __always_inline u8 *itrace_put_change(u8 *pos, s64 change)
{
	u64 number = itrace_zigzag(change);

	if (likely(number < 1 << 7)) {
		*pos = number;
		return pos + 1;
	}
	return number < 1 << 21 ? itrace_put_head(pos, number) : itrace_put(pos, number);
}

/* Returns the end of @data. */
static __always_inline const u64 *itrace_put_sites(struct itrace_encoder *e,
						   struct itrace_block *block, unsigned int count,
						   const u64 *data, unsigned int flags)
{
	struct itrace_datum *previous = block->previous;
	const struct itrace_site *site = (const void *)(previous + block->nr_sites);
	const struct itrace_site *end = site + count;

	for (; site < end; site++, previous++) {
		unsigned int size = site->size, unused = 64 - 8 * size;
		u64 addr = READ_ONCE(*data);

		data++;
		e->pos = itrace_put_change(e->pos, addr - previous->addr);
		previous->addr = addr;
		if (!(flags & ITRACE_CHUNK_VALUES)) {
			data += itrace_value_words(size);
		} else if (unlikely(size > sizeof(u64))) {
			unsigned int i;

			for (i = 0; i < size; i += sizeof(u64))
				__builtin_memcpy(e->pos + i, data++, sizeof(u64));
			e->pos += size;
		} else {
			u64 value = READ_ONCE(*data);
			s64 change = (value - previous->value) << unused;

			data++;
			e->pos = itrace_put_change(e->pos, change >> unused);
			previous->value = value;
		}
	}
	return data;
}

static __always_inline const u64 *itrace_put_run(struct itrace_encoder *e,
						 struct itrace_block *block, bool taken,
						 u64 next_ip, const u64 *data, unsigned int flags)
{
	u32 head = itrace_zigzag((s64)block->id - e->next_id) << ITRACE_FORM_BITS;

	e->next_id = block->id + 1;
	if (likely((taken ? next_ip : block->target) == block->target)) {
		e->pos = itrace_put_head(e->pos, head | (ITRACE_FORM_RUN + taken));
	} else {
		e->pos = itrace_put_head(e->pos, head | ITRACE_FORM_RUN_TARGET);
		e->pos = itrace_put_signed(e->pos, next_ip - block->target);
		block->target = next_ip;
	}
	if (!(flags & ITRACE_CHUNK_ACCESSES))
		return data;
	return itrace_put_sites(e, block, block->nr_sites, data, flags);
}

#endif /* ITRACE_RUNS_H */
