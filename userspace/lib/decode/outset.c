// SPDX-License-Identifier: LGPL-2.1
#include <endian.h>

#include "lib/decode/thread.h"

#define STACK_COPY_MAX	(4 * MIB)
#define RED_ZONE	128

void outset_clear(struct outset *outset)
{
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

int outset_add_stack(struct strand *strand, uint64_t address, struct bytes bytes)
{
	struct outset *outset = outset_now(strand);
	uint64_t end = outset->start + outset->bytes.count;

	/* A hole in the red zone does no harm, and a lower address begins another copy. */
	if (address > end && outset->bytes.count > RED_ZONE)
		return 0;
	if (address != end) {
		outset->start = address;
		outset->bytes.count = 0;
	}
	if (!bytes.size || outset->bytes.count >= STACK_COPY_MAX)
		return 0;
	return vector_append(&outset->bytes, bytes.data, bytes.size, 1);
}

bool outset_read(const struct outset *outset, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - outset->start;

	if (offset >= outset->bytes.count || outset->bytes.count - offset < sizeof(*value))
		return false;
	memcpy(value, (const uint8_t *)outset->bytes.items + offset, sizeof(*value));
	*value = le64toh(*value);
	return true;
}
