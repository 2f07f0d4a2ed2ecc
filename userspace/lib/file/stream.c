// SPDX-License-Identifier: LGPL-2.1
#include <endian.h>
#include <limits.h>

#include "lib/file/stream.h"

#define STAMPED_VERSION	3

int put_number(struct vector *out, uint64_t number)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; number >= 0x80; number >>= 7)
		bytes[size++] = number | 0x80;
	bytes[size++] = number;
	return vector_append(out, bytes, size, 1);
}

int put_string(struct vector *out, struct bytes string)
{
	return put_number(out, string.size) ?: vector_append(out, string.data, string.size, 1);
}

bool begins_with_magic(struct bytes bytes, uint32_t magic)
{
	for (size_t i = 0; i < MIN(bytes.size, sizeof(magic)); i++) {
		if (bytes.data[i] != (uint8_t)(magic >> (8 * i)))
			return false;
	}
	return true;
}

static enum header_state parse_order(struct bytes bytes, struct chunk *chunk)
{
	struct itrace_chunk_order raw;

	if (bytes.size < CHUNK_HEADER_MAX)
		return HEADER_SHORT;
	memcpy(&raw, bytes.data + sizeof(struct itrace_chunk), sizeof(raw));
	chunk->stamp = le64toh(raw.stamp);
	chunk->instructions = le32toh(raw.instructions);
	chunk->stamped = true;
	return HEADER_VALID;
}

enum header_state chunk_parse(struct bytes bytes, struct chunk *chunk)
{
	struct itrace_chunk raw;

	if (!begins_with_magic(bytes, ITRACE_CHUNK_MAGIC))
		return HEADER_INVALID;
	if (bytes.size < sizeof(raw))
		return HEADER_SHORT;
	memcpy(&raw, bytes.data, sizeof(raw));
	*chunk = (struct chunk){
		.size = le32toh(raw.size),
		.header_size = le16toh(raw.header_size),
		.version = le16toh(raw.version),
		.flags = le16toh(raw.flags),
		.machine = le16toh(raw.machine),
		.cpu = le32toh(raw.cpu),
		.group = le32toh(raw.group),
		.pid = le32toh(raw.pid),
		.tid = le32toh(raw.tid),
		.thread = le32toh(raw.thread),
		.sequence = le32toh(raw.sequence),
		.span = le32toh(raw.span),
		.span_index = le32toh(raw.span_index),
		.time = le64toh(raw.time),
		.tsc = le64toh(raw.tsc),
		.stamp = le64toh(raw.time),
	};
	if (chunk->version > ITRACE_FORMAT_VERSION)
		return HEADER_NEWER;
	if (chunk->version == 1)
		return HEADER_OLDER;
	if (!chunk->version || chunk->header_size < sizeof(raw) ||
	    chunk->size < chunk->header_size || chunk->size > ITRACE_CHUNK_MAX)
		return HEADER_INVALID;
	if (chunk->version >= STAMPED_VERSION && chunk->header_size >= CHUNK_HEADER_MAX)
		return parse_order(bytes, chunk);
	return HEADER_VALID;
}

int refuse_older_stream(const char *name)
{
	return fail(EPROTONOSUPPORT,
		    "%s holds a stream of version 1, from before the first release; record it again",
		    name);
}

void identity_parse(struct cursor *cursor, struct identity *identity)
{
	identity->encoded.data = cursor->at;
	identity->file_size = get_number(cursor);
	identity->mtime = get_number(cursor);
	identity->build_id = get_bytes(cursor, get_at_most(cursor, ITRACE_BUILD_ID_MAX));
	identity->path = get_string(cursor);
	identity->encoded.size = cursor->at - identity->encoded.data;
}

void mapping_parse(struct cursor *cursor, struct map_record *map)
{
	map->encoded.data = cursor->at;
	map->start = get_number(cursor);
	map->length = get_number(cursor);
	map->file_offset = get_number(cursor);
	identity_parse(cursor, &map->identity);
	map->encoded.size = cursor->at - map->encoded.data;
}

void map_record_parse(struct cursor *cursor, struct map_record *map)
{
	map->slot = get_at_most(cursor, ITRACE_SPAN_MAPS - 1);
	mapping_parse(cursor, map);
}
