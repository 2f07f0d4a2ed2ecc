/* SPDX-License-Identifier: GPL-2.0 */
/* Where a value is kept: some bytes of a register or of memory. */
#ifndef ANALYSIS_ORIGIN_SLOT_H
#define ANALYSIS_ORIGIN_SLOT_H

#include <itrace/history.h>

#include "support/need.h"

enum slot_kind {
	SLOT_NONE,
	SLOT_REGISTER,
	SLOT_VECTOR,
	SLOT_MEMORY,
};

struct slot {
	enum slot_kind kind;
	unsigned int number;	/* of a register, as in <itrace/registers.h> */
	uint64_t start;		/* an address, or an offset in the register */
	uint64_t size;
};

/* The first 8 bytes of what a slot holds, at most */
struct held {
	bool known;
	uint64_t number;
};

static inline struct slot register_slot(unsigned int number)
{
	return (struct slot){ SLOT_REGISTER, number, 0, sizeof(uint64_t) };
}

static inline struct slot memory_slot(uint64_t address, uint64_t size)
{
	return (struct slot){ SLOT_MEMORY, 0, address, size };
}

static inline bool slot_is(struct slot slot, unsigned int number)
{
	return slot.kind == SLOT_REGISTER && slot.number == number;
}

static inline bool slots_overlap(struct slot a, struct slot b)
{
	return a.kind == b.kind && a.number == b.number && a.size && b.size &&
	       (a.start - b.start < b.size || b.start - a.start < a.size);
}

/* The bytes of @slot that @other has too. They must overlap. */
static inline struct slot slot_within(struct slot slot, struct slot other)
{
	uint64_t start = MAX(slot.start, other.start);

	slot.size = MIN(slot.size - (start - slot.start), other.size - (start - other.start));
	slot.start = start;
	return slot;
}

static inline uint64_t low_bytes(uint64_t number, uint64_t size)
{
	return size < sizeof(number) ? number & ((1ULL << 8 * size) - 1) : number;
}

/* What @part holds, if @whole holds @held */
static inline struct held held_within(struct held held, struct slot whole, struct slot part)
{
	uint64_t offset = part.start - whole.start;

	if (!held.known || offset + MIN(part.size, sizeof(uint64_t)) > sizeof(uint64_t))
		return (struct held){};
	return (struct held){ true, low_bytes(held.number >> 8 * offset, part.size) };
}

#endif
