// SPDX-License-Identifier: LGPL-2.1
#include <endian.h>
#include <zlib.h>

#include "lib/file/slice.h"

/* Only raw streams come to more. The smaller the slices, the closer a seek's first guess. */
#define SLICE_SIZE_MAX	MIB

static struct slice *last_of(const struct vector *slices, size_t extent)
{
	struct slice *last = slices->count ? (struct slice *)slices->items + slices->count - 1 : NULL;

	return last && last->extent == extent ? last : NULL;
}

int slices_add(struct vector *slices, size_t extent, const struct chunk *chunk)
{
	struct slice *slice = last_of(slices, extent);
	struct order order = order_of(chunk);

	if (!chunk->stamped || (slice && !slice_precedes(slice, &order)))
		return 0;
	if (!slice || !chunk->span_index || slice->size >= SLICE_SIZE_MAX) {
		uint64_t offset = slice ? slice->offset + slice->size : 0;

		slice = vector_extend(slices, 1, sizeof(*slice));
		if (!slice)
			return out_of_memory();
		*slice = (struct slice){ .first = order, .offset = offset, .extent = extent };
	}
	slice->last_stamp = chunk->stamp;
	slice->last_time = chunk->time;
	slice->instructions += chunk->instructions;
	slice->size += chunk->size;
	return 1;
}

int slices_add_all(struct vector *slices, size_t extent, struct bytes chunks, bool may_be_cut)
{
	int result = 1;

	while (chunks.size && result > 0) {
		struct chunk chunk;
		enum header_state state = chunk_parse(chunks, &chunk);

		if (state == HEADER_SHORT || (state == HEADER_VALID && chunk.size > chunks.size))
			return may_be_cut;
		if (state != HEADER_VALID)
			return 0;
		result = slices_add(slices, extent, &chunk);
		chunks.data += chunk.size;
		chunks.size -= chunk.size;
	}
	return result;
}

bool slices_equal(const struct slice *a, const struct slice *b)
{
	return !memcmp(a, b, offsetof(struct slice, extent));
}

uint64_t slices_instructions(const struct vector *slices, size_t first)
{
	uint64_t sum = 0;

	for (size_t i = first; i < slices->count; i++)
		sum += ((const struct slice *)slices->items)[i].instructions;
	return sum;
}

static int put_slice(struct vector *out, const struct slice *slice)
{
	const uint64_t fields[] = {
		slice->size, slice->instructions, slice->first.span, slice->first.span_index,
		slice->first.stamp, slice->last_stamp - slice->first.stamp,
		slice->first.time, slice->last_time - slice->first.time,
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields) && !err; i++)
		err = put_number(out, fields[i]);
	return err;
}

int summary_encode(struct vector *summary, const struct vector *slices, uint64_t before)
{
	const struct slice *all = slices->items;
	int err = put_number(summary, before) ?: put_number(summary, all->first.group) ?:
		  put_number(summary, all->first.cpu);
	uint32_t crc;

	for (size_t i = 0; i < slices->count && !err; i++)
		err = put_slice(summary, &all[i]);
	if (err)
		return err;
	crc = htole32(crc32(0, summary->items, summary->count));
	return vector_append(summary, &crc, sizeof(crc), 1);
}

/* Replaces @slice with the one after it. */
static void get_slice(struct cursor *cursor, uint64_t section_size, struct slice *slice)
{
	slice->offset += slice->size;
	slice->size = get_at_most(cursor, section_size - slice->offset);
	/* Every chunk could claim as many as its header has room for. */
	slice->instructions = get_at_most(cursor, slice->size * UINT32_MAX);
	slice->first.span = get_at_most(cursor, UINT32_MAX);
	slice->first.span_index = get_at_most(cursor, UINT32_MAX);
	slice->first.stamp = get_number(cursor);
	slice->last_stamp = slice->first.stamp + get_at_most(cursor, ~slice->first.stamp);
	slice->first.time = get_number(cursor);
	slice->last_time = slice->first.time + get_at_most(cursor, ~slice->first.time);
	if (!slice->size)
		cursor_reject(cursor);
}

int summary_parse(struct bytes summary, size_t extent, uint64_t size, struct vector *slices,
		  uint64_t *before)
{
	struct cursor rest = cursor_over(summary);
	struct bytes fields = get_bytes(&rest, summary.size - sizeof(uint32_t));
	struct cursor cursor = cursor_over(fields);
	struct slice slice = { .extent = extent };
	size_t count = slices->count;

	if (get_fixed(&rest, sizeof(uint32_t)) != crc32(0, fields.data, fields.size) || rest.bad)
		return 0;
	*before = get_number(&cursor);
	slice.first.group = get_at_most(&cursor, UINT32_MAX);
	slice.first.cpu = get_at_most(&cursor, UINT32_MAX);
	while (!cursor.bad && slice.offset + slice.size < size) {
		get_slice(&cursor, size, &slice);
		if (vector_append(slices, &slice, 1, sizeof(slice)))
			return out_of_memory();
	}
	if (cursor.bad)
		slices->count = count;
	return !cursor.bad;
}
