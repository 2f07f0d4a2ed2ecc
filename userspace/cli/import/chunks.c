// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <limits.h>

#include "cli/import/chunks.h"
#include "cli/import/kcore.h"
#include "support/list.h"

#define HEADER_SIZE	(sizeof(struct itrace_chunk) + sizeof(struct itrace_chunk_order))
/* The most that is written between two looks at the chunk's room */
#define RECORDS_MAX	(PATH_MAX + 1024)
#define SPAN_SIZE	(4 * MIB)
#define SPAN_BLOCK_SIZE	1024
/* How finely the hardware's time is kept: for the order of threads, and for events' times */
#define STRETCH_NS	2000
#define CHUNK_NS	100000

uint64_t ticks_to_ns(const struct tick_scale *scale, uint64_t ticks)
{
	if (scale->mask)
		ticks = scale->base + ((ticks - scale->base) & scale->mask);
	return scale->zero + (uint64_t)((__uint128_t)ticks * scale->multiplier >> scale->shift);
}

static uint64_t ns_to_ticks(const struct tick_scale *scale, uint64_t ns)
{
	if (!scale->multiplier)
		return 0;
	return ((__uint128_t)(ns - scale->zero) << scale->shift) / scale->multiplier;
}

static inline void put(struct chunk_stream *stream, uint64_t number)
{
	uint8_t *at = stream->at;

	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	stream->at = at;
}

static inline uint64_t zigzag(uint64_t number)
{
	return number << 1 ^ -(number >> 63);
}

static void put_bytes(struct chunk_stream *stream, const void *data, size_t size)
{
	put(stream, size);
	stream->at = mempcpy(stream->at, data, size);
}

/* Returns where the payload begins, for end_record(). */
static inline uint8_t *begin_record(struct chunk_stream *stream, enum itrace_record_type type)
{
	put(stream, type << ITRACE_FORM_BITS);
	return ++stream->at;
}

static inline void end_record(struct chunk_stream *stream, uint8_t *payload)
{
	size_t size = stream->at - payload;

	payload[-1] = size;
	if (size < 0x80)
		return;
	memmove(payload + 1, payload, size);
	payload[-1] |= 0x80;
	payload[0] = size >> 7;
	stream->at++;
}

void chunks_close(struct chunk_stream *stream)
{
	struct chunk_author *author = stream->author;
	struct chunk_sink *sink = stream->sink;
	size_t size = stream->at - stream->chunk;

	if (!author)
		return;
	*(struct itrace_chunk *)stream->chunk = (struct itrace_chunk){
		.magic = htole32(ITRACE_CHUNK_MAGIC),
		.version = htole16(ITRACE_FORMAT_VERSION),
		.header_size = htole16(HEADER_SIZE),
		.size = htole32(size),
		.flags = htole16(sink->flags),
		.machine = htole16(sink->machine),
		.cpu = htole32(stream->cpu),
		.group = htole32(sink->group),
		.pid = htole32(author->pid),
		.tid = htole32(author->tid),
		.thread = htole32(author->number),
		.sequence = htole32(author->sequence++),
		.time = htole64(stream->chunk_time),
		.tsc = htole64(ns_to_ticks(&sink->scale, stream->chunk_time)),
		.span = htole32(stream->span),
		.span_index = htole32(stream->span_index++),
	};
	*(struct itrace_chunk_order *)(stream->chunk + sizeof(struct itrace_chunk)) =
		(struct itrace_chunk_order){
			.stamp = htole64(stream->chunk_stamp),
			.instructions = htole32(stream->instructions),
		};
	check(itrace_writer_write(sink->writer, stream->buffer, stream->chunk, size));
	sink->chunks++;
	sink->instructions += stream->instructions;
	stream->span_size += size;
	stream->author = NULL;
}

/* With the stream's stamp */
static void open_bare(struct chunk_stream *stream, struct chunk_author *author)
{
	chunks_close(stream);
	stream->chunk = stream->chunk ?: new_items(uint8_t, ITRACE_CHUNK_MAX);
	stream->at = stream->chunk + HEADER_SIZE;
	stream->author = author;
	stream->has_code = false;
	stream->instructions = 0;
	stream->expected_id = 0;
	stream->time = MAX(stream->time, stream->chunk_time + 1);
	stream->chunk_time = stream->time;
	stream->chunk_stamp = stream->stamp;
	author->time = stream->time;
}

void chunks_name(struct chunk_stream *stream)
{
	struct chunk_author *author = stream->author;
	uint8_t *payload = begin_record(stream, ITRACE_REC_COMM);

	put_bytes(stream, author->name, strlen(author->name));
	end_record(stream, payload);
	author->stream = stream;
	author->span = stream->span;
}

static void open_chunk(struct chunk_stream *stream, struct chunk_author *author)
{
	open_bare(stream, author);
	if (author->stream != stream || author->span != stream->span)
		chunks_name(stream);
}

static inline void make_room(struct chunk_stream *stream)
{
	if (stream->at > stream->chunk + ITRACE_CHUNK_MAX - RECORDS_MAX)
		open_chunk(stream, stream->author);
}

static void advance(struct chunk_stream *stream, struct chunk_author *author, uint64_t time)
{
	stream->time = MAX(MAX(stream->time, time), author->time + (author != stream->author));
	author->time = stream->time;
}

void chunks_begin(struct chunk_stream *stream, struct chunk_author *author, uint64_t time)
{
	uint8_t *payload;

	advance(stream, author, time);
	if (author != stream->author || stream->time - stream->chunk_time >= CHUNK_NS) {
		stream->stamp = stream->time;
		open_chunk(stream, author);
	}
	make_room(stream);
	if (stream->time - stream->stamp < STRETCH_NS)
		return;
	payload = begin_record(stream, ITRACE_REC_STAMP);
	put(stream, stream->time - stream->stamp);
	put(stream, 0);
	end_record(stream, payload);
	stream->stamp = stream->time;
}

void chunks_event(struct chunk_stream *stream, enum itrace_record_type type,
		  const uint64_t *numbers, size_t count)
{
	uint8_t *payload = begin_record(stream, type);

	put(stream, stream->time - stream->chunk_time);
	for (size_t i = 0; i < count; i++)
		put(stream, numbers[i]);
	end_record(stream, payload);
	stream->sink->gaps += type == ITRACE_REC_LOST;
}

void chunks_start(struct chunk_stream *stream, struct chunk_author *author, uint64_t time,
		  uint32_t parent_pid, uint32_t parent_tid)
{
	chunks_close(stream);
	author->number = ++stream->sink->threads;
	author->sequence = 0;
	author->next_ip = 0;
	advance(stream, author, time);
	stream->stamp = stream->time;
	open_bare(stream, author);
	chunks_event(stream, ITRACE_REC_START, (uint64_t[]){ parent_pid, parent_tid }, 2);
	chunks_name(stream);
}

void chunks_lose_cpu(struct chunk_stream *stream, uint64_t time, uint32_t reason)
{
	struct chunk_author nobody = {};

	advance(stream, &nobody, time);
	stream->stamp = stream->time;
	open_bare(stream, &nobody);
	chunks_event(stream, ITRACE_REC_LOST, (uint64_t[]){ reason }, 1);
	chunks_close(stream);
}

void chunks_exec(struct chunk_stream *stream, const char *path)
{
	uint8_t *payload = begin_record(stream, ITRACE_REC_EXEC);

	put(stream, stream->time - stream->chunk_time);
	put_bytes(stream, path, strnlen(path, PATH_MAX));
	end_record(stream, payload);
}

void chunks_cycles(struct chunk_stream *stream, uint64_t cycles, uint64_t instructions)
{
	uint8_t *payload = begin_record(stream, ITRACE_REC_CYCLES);

	put(stream, cycles);
	put(stream, instructions);
	end_record(stream, payload);
}

static unsigned int slot_of(struct chunk_stream *stream, const struct mapped *mapping)
{
	const struct vector *identity = &mapping->binary->identity;
	uint8_t *payload;

	for (unsigned int slot = 1; slot < ITRACE_SPAN_MAPS && stream->slots[slot]; slot++) {
		if (stream->slots[slot] == mapping)
			return slot;
	}
	if (stream->has_code)
		open_chunk(stream, stream->author);
	stream->last_slot = stream->last_slot % (ITRACE_SPAN_MAPS - 1) + 1;
	stream->slots[stream->last_slot] = mapping;

	payload = begin_record(stream, ITRACE_REC_MAP);
	put(stream, stream->last_slot);
	put(stream, mapping->start);
	put(stream, mapping->end - mapping->start);
	put(stream, mapping->offset);
	stream->at = mempcpy(stream->at, identity->items, identity->count);
	end_record(stream, payload);
	make_room(stream);
	return stream->last_slot;
}

static void define_block(struct chunk_stream *stream, struct code_block *block)
{
	bool in_kernel = is_kernel_address(block->place.address);
	unsigned int slot = in_kernel ? 0 : slot_of(stream, block->place.mapping);
	const struct code_shape *shape = &block->shape;
	uint8_t *payload = begin_record(stream, ITRACE_REC_BLOCK);
	const uint8_t *bytes = block->bytes;

	block->defined = true;
	block->id = stream->defined++;
	block->remembered = shape->end;
	put(stream, block->id);
	put(stream, slot);
	put(stream, block->place.address);
	put(stream, (in_kernel ? ITRACE_BLOCK_KERNEL : 0) |
		    (block->place.set == CODE_X86_32 ? ITRACE_BLOCK_32BIT : 0));
	put(stream, shape->count);
	for (unsigned int i = 0; i < shape->count; bytes += shape->lengths[i++]) {
		put(stream, i + 1 == shape->count ? shape->kind : ITRACE_INSN_OTHER);
		put_bytes(stream, bytes, shape->lengths[i]);
		put(stream, 0);
	}
	end_record(stream, payload);
}

void chunks_run(struct chunk_stream *stream, const struct chunk_run *run)
{
	struct code_block *block = run->block;
	enum itrace_form form = ITRACE_FORM_RUN;

	make_room(stream);
	if (stream->author->next_ip != block->place.address)
		chunks_event(stream, ITRACE_REC_RESUME, &block->place.address, 1);
	if (!block->defined)
		define_block(stream, block);
	stream->has_code = true;
	stream->instructions += run->count;
	stream->author->next_ip = run->taken ? run->target : code_block_address(block, run->count);

	if (run->count < block->shape.count) {
		uint8_t *payload = begin_record(stream, ITRACE_REC_PARTIAL);

		put(stream, block->id);
		put(stream, run->count);
		end_record(stream, payload);
		return;
	}
	if (run->taken)
		form = run->target == block->remembered ? ITRACE_FORM_RUN_TAKEN : ITRACE_FORM_RUN_TARGET;
	put(stream, zigzag((uint64_t)block->id - stream->expected_id) << ITRACE_FORM_BITS | form);
	stream->expected_id = block->id + 1;
	if (form == ITRACE_FORM_RUN_TARGET) {
		put(stream, zigzag(run->target - block->remembered));
		block->remembered = run->target;
	}
}

bool chunks_span_is_full(const struct chunk_stream *stream)
{
	return stream->block_count == ITRACE_SPAN_BLOCKS ||
	       stream->span_size >= MAX(SPAN_SIZE, (uint64_t)stream->defined * SPAN_BLOCK_SIZE);
}

void chunks_end_span(struct chunk_stream *stream)
{
	chunks_close(stream);
	table_clear(&stream->blocks, free);
	memset(stream->slots, 0, sizeof(stream->slots));
	stream->block_count = 0;
	stream->span += !!stream->span_index;
	stream->span_index = 0;
	stream->span_size = 0;
	stream->defined = 0;
	stream->last_slot = 0;
}

void chunks_finish(struct chunk_stream *stream)
{
	chunks_end_span(stream);
	check(itrace_writer_flush(stream->sink->writer, stream->buffer));
	free(stream->chunk);
	stream->chunk = NULL;
	stream->at = NULL;
}
