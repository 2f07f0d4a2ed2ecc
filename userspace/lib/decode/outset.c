// SPDX-License-Identifier: LGPL-2.1
#include <endian.h>

#include "lib/decode/thread.h"

#define STACK_COPY_MAX	(4 * MIB)
#define PIECES_MAX	256

struct stack_piece {
	uint64_t start;
	uint64_t size;
};

void outset_clear(struct outset *outset)
{
	free(outset->pieces.items);
	free(outset->bytes.items);
	*outset = (struct outset){};
}

static struct outset *outset_now(struct strand *strand)
{
	struct outset *outset = &strand->outset;

	if (outset->instructions != strand->thread->counts.instructions)
		outset_clear(outset);
	outset->instructions = strand->thread->counts.instructions;
	return outset;
}

void outset_add_registers(struct strand *strand, const struct register_list *list)
{
	struct register_list *known = &outset_now(strand)->registers;

	known->listed |= list->listed;
	for (uint32_t left = list->listed; left; left &= left - 1)
		known->values[__builtin_ctz(left)] = list->values[__builtin_ctz(left)];
}

static int add_piece(struct outset *outset, uint64_t address, struct bytes bytes)
{
	struct stack_piece *last = NULL;

	if (!bytes.size || outset->bytes.count >= STACK_COPY_MAX || outset->pieces.count == PIECES_MAX)
		return 0;
	if (outset->pieces.count)
		last = (struct stack_piece *)outset->pieces.items + outset->pieces.count - 1;
	if (!last || address != last->start + last->size) {
		last = vector_extend(&outset->pieces, 1, sizeof(*last));
		if (!last)
			return out_of_memory();
		*last = (struct stack_piece){ .start = address };
	}
	if (vector_append(&outset->bytes, bytes.data, bytes.size, 1))
		return out_of_memory();
	last->size += bytes.size;
	return 0;
}

int outset_add_stack(struct strand *strand, uint64_t address, struct bytes bytes)
{
	struct outset *outset = outset_now(strand);

	/* A lower address begins another copy. */
	if (address < outset->copy_end) {
		outset->pieces.count = 0;
		outset->bytes.count = 0;
	}
	outset->copy_end = address + bytes.size;
	return add_piece(outset, address, bytes);
}

int outset_add_signal_frame(struct strand *strand, uint64_t address, struct bytes bytes)
{
	struct outset *outset = outset_now(strand);

	return outset->bytes.count ? add_piece(outset, address, bytes) : 0;
}

bool outset_read(const struct outset *outset, uint64_t address, uint64_t *value)
{
	const struct stack_piece *pieces = outset->pieces.items;
	const uint8_t *bytes = outset->bytes.items;

	for (size_t i = 0; i < outset->pieces.count; bytes += pieces[i++].size) {
		uint64_t offset = address - pieces[i].start;

		if (offset < pieces[i].size && pieces[i].size - offset >= sizeof(*value)) {
			memcpy(value, bytes + offset, sizeof(*value));
			*value = le64toh(*value);
			return true;
		}
	}
	return false;
}
