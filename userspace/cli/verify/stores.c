// SPDX-License-Identifier: GPL-2.0
#include <endian.h>

#include "cli/verify/stores.h"

/* The part of an access that lies in one word, at its place in that word */
struct piece {
	uint64_t number;
	uint64_t value;
	uint64_t mask;
	unsigned int shift;
	unsigned int size;
};

static inline struct piece piece_at(const struct itrace_access *access, uint64_t offset)
{
	uint64_t address = access->address + offset, value = access->value;
	unsigned int size = MIN(access->size - offset, 8 - address % 8), shift = 8 * (address % 8);
	uint64_t mask = UINT64_MAX >> (64 - 8 * size) << shift;

	if (offset) {
		memcpy(&value, access->bytes + offset, size);
		value = le64toh(value);
	}
	return (struct piece){ address / 8, value << shift & mask, mask, shift, size };
}

void stores_add(struct stores *stores, const struct itrace_access *store)
{
	struct piece piece;

	if (!store->bytes) {
		stores_forget(stores);
		return;
	}
	for (uint64_t offset = 0; offset < store->size; offset += piece.size) {
		struct stored_word *word;

		piece = piece_at(store, offset);
		word = &stores->words[piece.number % STORED_WORDS];
		if (word->number != piece.number || word->epoch != stores->epoch)
			*word = (struct stored_word){ .number = piece.number, .epoch = stores->epoch };
		word->value = (word->value & ~piece.mask) | piece.value;
		word->known |= piece.mask;
	}
}

enum recall stores_compare(const struct stores *stores, const struct itrace_access *load,
			   struct stale_load *difference)
{
	enum recall recall = RECALL_NOTHING;
	struct piece piece;

	for (uint64_t offset = 0; load->bytes && offset < load->size; offset += piece.size) {
		const struct stored_word *word;
		uint64_t wrong;

		piece = piece_at(load, offset);
		word = &stores->words[piece.number % STORED_WORDS];
		if (word->number != piece.number || word->epoch != stores->epoch ||
		    !(word->known & piece.mask))
			continue;
		recall = RECALL_SAME;
		wrong = (word->value ^ piece.value) & word->known & piece.mask;
		if (wrong) {
			*difference = (struct stale_load){
				.address = load->address + offset,
				.loaded = piece.value >> piece.shift,
				.stored = (piece.value ^ wrong) >> piece.shift,
			};
			return RECALL_DIFFERENT;
		}
	}
	return recall;
}
