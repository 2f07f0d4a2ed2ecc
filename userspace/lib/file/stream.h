/* SPDX-License-Identifier: LGPL-2.1 */
/* The stream's building blocks: numbers, strings, chunk headers and MAP records. */
#ifndef LIB_FILE_STREAM_H
#define LIB_FILE_STREAM_H

#include "lib/base/util.h"

/* A read past the end, or of a value out of range, gives zero and sets @bad for good. */
struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool bad;
};

static inline struct cursor cursor_over(struct bytes bytes)
{
	return (struct cursor){ .at = bytes.data, .end = bytes.data + bytes.size };
}

static inline uint64_t cursor_reject(struct cursor *cursor)
{
	cursor->bad = true;
	cursor->at = cursor->end;
	return 0;
}

static inline uint64_t get_number(struct cursor *cursor)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	return cursor_reject(cursor);
}

static inline uint64_t get_at_most(struct cursor *cursor, uint64_t limit)
{
	uint64_t number = get_number(cursor);

	return number <= limit ? number : cursor_reject(cursor);
}

/* In two's complement, so that adding it to an address may wrap. */
static inline uint64_t unzigzag(uint64_t number)
{
	return (number >> 1) ^ -(number & 1);
}

static inline uint64_t get_signed(struct cursor *cursor)
{
	return unzigzag(get_number(cursor));
}

static inline struct bytes get_bytes(struct cursor *cursor, uint64_t size)
{
	struct bytes bytes = { .data = cursor->at };

	if (size > (size_t)(cursor->end - cursor->at))
		size = cursor_reject(cursor);
	bytes.size = size;
	cursor->at += size;
	return bytes;
}

/* A little-endian number of up to 8 bytes */
static inline uint64_t get_fixed(struct cursor *cursor, uint64_t size)
{
	struct bytes bytes = get_bytes(cursor, size);
	uint64_t number = 0;

	while (bytes.size)
		number = number << 8 | bytes.data[--bytes.size];
	return number;
}

static inline struct bytes get_string(struct cursor *cursor)
{
	return get_bytes(cursor, get_number(cursor));
}

int put_number(struct vector *out, uint64_t number);
int put_string(struct vector *out, struct bytes string);

#define CHUNK_HEADER_MAX	(sizeof(struct itrace_chunk) + sizeof(struct itrace_chunk_order))

/* struct itrace_chunk and struct itrace_chunk_order in host order */
struct chunk {
	uint32_t size;
	uint16_t header_size;
	uint16_t version;
	uint16_t flags;
	uint16_t machine;
	uint32_t cpu;
	uint32_t group;
	uint32_t pid;
	uint32_t tid;
	uint32_t thread;
	uint32_t sequence;
	uint32_t span;
	uint32_t span_index;
	uint64_t time;
	uint64_t tsc;
	uint64_t stamp;		/* without the second, its time */
	uint64_t instructions;
	bool stamped;		/* it has the second */
};

/* Where a chunk comes in the order of reading, or one of its stretches */
struct order {
	uint64_t stamp;
	uint32_t group;
	uint32_t cpu;
	uint64_t time;
	uint32_t span;
	uint32_t span_index;
};

static inline struct order order_of(const struct chunk *chunk)
{
	return (struct order){
		chunk->stamp, chunk->group, chunk->cpu, chunk->time, chunk->span, chunk->span_index
	};
}

static inline int compare_orders(const struct order *a, const struct order *b)
{
	return compare_numbers(a->stamp, b->stamp) ?: compare_numbers(a->group, b->group) ?:
	       compare_numbers(a->cpu, b->cpu) ?: compare_numbers(a->time, b->time) ?:
	       compare_numbers(a->span, b->span) ?: compare_numbers(a->span_index, b->span_index);
}

enum header_state {
	HEADER_VALID,
	HEADER_INVALID,
	HEADER_SHORT,	/* it begins well, but the bytes end inside it */
	HEADER_NEWER,
	HEADER_OLDER,	/* of a version that no release wrote */
};

/* Whether @bytes begin with the little-endian @magic, as far as they go. */
bool begins_with_magic(struct bytes bytes, uint32_t magic);
/* Looks at the header only: the records may go on beyond @bytes. */
enum header_state chunk_parse(struct bytes bytes, struct chunk *chunk);

/* Given the start of a whole chunk. */
static inline struct cursor chunk_records(const struct chunk *chunk, const uint8_t *start)
{
	return (struct cursor){ .at = start + chunk->header_size, .end = start + chunk->size };
}

/* What tells one version of a mapped file from every other. */
struct identity {
	struct bytes encoded;	/* the fields below as they are in the record */
	uint64_t file_size;
	uint64_t mtime;
	struct bytes build_id;
	struct bytes path;
};

struct map_record {
	struct bytes encoded;	/* all but the slot */
	unsigned int slot;
	uint64_t start;
	uint64_t length;
	uint64_t file_offset;
	struct identity identity;
};

void identity_parse(struct cursor *cursor, struct identity *identity);
/* All but the slot, as in a REGION record */
void mapping_parse(struct cursor *cursor, struct map_record *map);
void map_record_parse(struct cursor *cursor, struct map_record *map);

/* Sets the error for a stream of HEADER_OLDER in the file @name, and returns it. */
int refuse_older_stream(const char *name);

#endif
