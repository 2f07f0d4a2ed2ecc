/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Numbers and runs as the stream holds them. Freestanding. Each function
 * writes at @pos, where the caller has made room, and returns the new end.
 */
#ifndef ITRACE_ENCODE_H
#define ITRACE_ENCODE_H

#include <linux/string.h>

#include "block/executed.h"
#include "block/journal.h"

#define ITRACE_NUMBER_MAX	10	/* bytes */
#define ITRACE_TYPED_MAX	3	/* bytes of type and length */
#define ITRACE_LIST_MAX		(3 + ITRACE_REGISTERS * ITRACE_NUMBER_MAX)
#define ITRACE_STAMP_MAX	(ITRACE_TYPED_MAX + 2 * ITRACE_NUMBER_MAX)
/* Of those that have changed, and then of all. */
#define ITRACE_REGISTERS_MAX	(2 * (ITRACE_TYPED_MAX + 1 + ITRACE_LIST_MAX))
/* What may have to come just before an instruction, in its span: stamps and registers. */
#define ITRACE_CONTEXT_MAX	(2 * ITRACE_STAMP_MAX + ITRACE_REGISTERS_MAX)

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

/* These bound a BLOCK record and a STEP record. */
static inline size_t itrace_block_max(const struct itrace_block *block)
{
	return ITRACE_TYPED_MAX + 5 * ITRACE_NUMBER_MAX + 3 * block->nr_insns + block->code_size +
	       2 * block->nr_sites;
}

static inline size_t itrace_step_max(unsigned int accesses)
{
	return ITRACE_TYPED_MAX + 4 * ITRACE_NUMBER_MAX + ITRACE_LIST_MAX +
	       accesses * (2 * ITRACE_NUMBER_MAX + ITRACE_VALUE_MAX);
}

/* Defines @block as @id, in the map of @slot. The rest need their blocks to be defined. */
u8 *itrace_put_block(u8 *pos, struct itrace_block *block, u32 id, unsigned int slot);

/* What is kept from one record of a chunk to the next. The last three start as 0. */
struct itrace_encoder {
	u8 *pos;
	unsigned int flags;	/* ITRACE_CHUNK_* */
	u64 stamp;		/* the latest, which the next chunk carries on */
	u32 instructions;
	u32 next_id;		/* the one after that of the last run */
	u64 step_addr;		/* of the last STEP access */
};

void itrace_put_journal(struct itrace_encoder *e, const struct itrace_journal *journal);
/* The first @count instructions of @block, with @data as in a journal. */
void itrace_put_partial(struct itrace_encoder *e, struct itrace_block *block, unsigned int count,
			const u64 *data);
void itrace_put_step(struct itrace_encoder *e, const struct itrace_executed *insn, u32 id);

/*
 * Begins a stretch at @time, or as soon after as lets no stamp fall. Unless @ended
 * is 0, an atomic instruction comes next, which ran between the two.
 */
void itrace_put_stamp(struct itrace_encoder *e, u64 time, u64 ended);
/*
 * Brings a reader who has @old up to @now, and lists all registers if it is to @repeat them.
 * Returns whether all were listed, for either reason.
 */
bool itrace_put_registers(struct itrace_encoder *e, const struct itrace_registers *old,
			  const struct itrace_registers *now, bool repeat);

#endif /* ITRACE_ENCODE_H */
