/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Numbers and runs as the stream holds them. Freestanding. Each function
 * writes at @pos, where the caller has made room, and returns the new end.
 */
#ifndef ITRACE_ENCODE_H
#define ITRACE_ENCODE_H

#include <linux/string.h>

#include "block/journal.h"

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

/* Bounds the runs, whole or partial, of as many blocks as hold one instruction. */
static inline size_t itrace_insn_max(unsigned int chunk_flags)
{
	size_t head = ITRACE_TYPED_MAX + ITRACE_NUMBER_MAX;

	if (!(chunk_flags & ITRACE_CHUNK_ACCESSES))
		return head;
	return head + ITRACE_INSN_SITES * ITRACE_NUMBER_MAX + ITRACE_INSN_DATA;
}

/* Every block in @journal must have been defined. @next_id is 0 at a chunk's start. */
u8 *itrace_put_journal(u8 *pos, const struct itrace_journal *journal, unsigned int chunk_flags,
		       u32 *next_id);

#endif /* ITRACE_ENCODE_H */
