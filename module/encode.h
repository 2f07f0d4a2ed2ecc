/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Numbers and runs as the stream holds them. Freestanding. Each function
 * writes at @pos, where the caller has made room, and returns the new end.
 */
#ifndef ITRACE_ENCODE_H
#define ITRACE_ENCODE_H

#include <linux/string.h>

#include "block.h"

#define ITRACE_NUMBER_MAX	10	/* bytes */
#define ITRACE_TYPED_MAX	3	/* bytes of type and length */

static inline u8 *itrace_put(u8 *pos, u64 number)
{
	while (number >= 0x80) {
		*pos++ = number | 0x80;
		number >>= 7;
	}
	*pos++ = number;
	return pos;
}

static inline u64 itrace_zigzag(s64 number)
{
	return (u64)number << 1 ^ (number >> 63);
}

static inline u8 *itrace_put_signed(u8 *pos, s64 number)
{
	return itrace_put(pos, itrace_zigzag(number));
}

static inline u8 *itrace_put_bytes(u8 *pos, const void *bytes, size_t size)
{
	pos = itrace_put(pos, size);
	memcpy(pos, bytes, size);
	return pos + size;
}

/* Returns where the payload goes. */
static inline u8 *itrace_begin_typed(u8 *pos, enum itrace_record_type type)
{
	return itrace_put(pos, type << ITRACE_FORM_BITS | ITRACE_FORM_TYPED) + 1;
}

/* One byte was left for the length. The few payloads that need two are moved up. */
static inline u8 *itrace_end_typed(u8 *payload, u8 *end)
{
	size_t size = end - payload;

	if (size >= 0x80)
		memmove(payload + 1, payload, size);
	return itrace_put(payload - 1, size) + size;
}

/* Bounds a run of @block, whole or partial. */
static inline size_t itrace_run_max(const struct itrace_block *block)
{
	return 2 * ITRACE_NUMBER_MAX * (block->nr_sites + 1);
}

static inline u8 *itrace_put_sites(u8 *pos, struct itrace_block *block, unsigned int count,
				   const struct itrace_datum *data, unsigned int chunk_flags)
{
	const struct itrace_site *sites = block->sites;
	struct itrace_datum *previous = block->previous;
	unsigned int i;

	if (!(chunk_flags & ITRACE_CHUNK_ACCESSES))
		return pos;
	for (i = 0; i < count; i++) {
		pos = itrace_put_signed(pos, data[i].addr - previous[i].addr);
		previous[i].addr = data[i].addr;
		if (chunk_flags & ITRACE_CHUNK_VALUES) {
			unsigned int unused = 64 - 8 * sites[i].size;
			s64 change = (data[i].value - previous[i].value) << unused;

			pos = itrace_put_signed(pos, change >> unused);
			previous[i].value = data[i].value;
		}
	}
	return pos;
}

static inline u8 *itrace_put_run(u8 *pos, struct itrace_block *block, bool taken, u64 next_ip,
				 const struct itrace_datum *data, unsigned int chunk_flags)
{
	u64 head = block->id << ITRACE_FORM_BITS;

	if (!taken || next_ip == block->target) {
		pos = itrace_put(pos, head | (taken ? ITRACE_FORM_RUN_TAKEN : ITRACE_FORM_RUN));
	} else {
		pos = itrace_put(pos, head | ITRACE_FORM_RUN_TARGET);
		pos = itrace_put_signed(pos, next_ip - block->target);
		block->target = next_ip;
	}
	return itrace_put_sites(pos, block, block->nr_sites, data, chunk_flags);
}

#endif /* ITRACE_ENCODE_H */
