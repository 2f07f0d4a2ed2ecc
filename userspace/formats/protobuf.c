// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/protobuf.h"

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

#define WIRE_TYPE_BITS	3
#define VARINT_MAX	10
#define BATCH_SIZE	65536
/* How zlib is asked for gzip's header and trailer */
#define GZIP_WBITS	(16 + MAX_WBITS)

static bool reserve(struct message *message, size_t size)
{
	size_t room = 2 * (message->size + size);
	uint8_t *bytes;

	if (size <= message->room - message->size)
		return true;
	bytes = realloc(message->bytes, room);
	if (!bytes) {
		message->failed = true;
		return false;
	}
	message->bytes = bytes;
	message->room = room;
	return true;
}

static void add_bytes(struct message *message, const void *bytes, size_t size)
{
	if (size && reserve(message, size)) {
		memcpy(message->bytes + message->size, bytes, size);
		message->size += size;
	}
}

void message_varint(struct message *message, uint64_t value)
{
	if (!reserve(message, VARINT_MAX))
		return;
	for (; value > 0x7f; value >>= 7)
		message->bytes[message->size++] = value | 0x80;
	message->bytes[message->size++] = value;
}

void message_number(struct message *message, unsigned int field, uint64_t value)
{
	if (value) {
		message_varint(message, field << WIRE_TYPE_BITS | WIRE_VARINT);
		message_varint(message, value);
	}
}

void message_bytes(struct message *message, unsigned int field, const void *bytes, size_t size)
{
	message_varint(message, field << WIRE_TYPE_BITS | WIRE_BYTES);
	message_varint(message, size);
	add_bytes(message, bytes, size);
}

void message_append(struct message *message, const struct message *part)
{
	add_bytes(message, part->bytes, part->size);
	message->failed |= part->failed;
}

void message_nest(struct message *message, unsigned int field, struct message *part)
{
	message_bytes(message, field, part->bytes, part->size);
	message->failed |= part->failed;
	part->size = 0;
}

int protobuf_open(struct protobuf *file, FILE *out)
{
	file->out = out;
	return deflateInit2(&file->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WBITS, MAX_MEM_LEVEL,
			    Z_DEFAULT_STRATEGY) == Z_OK ? 0 : -ENOMEM;
}

static void write_top(struct protobuf *file, int flush)
{
	uint8_t packed[BATCH_SIZE];

	file->stream.next_in = file->top.bytes;
	file->stream.avail_in = file->top.size;
	do {
		file->stream.next_out = packed;
		file->stream.avail_out = sizeof(packed);
		deflate(&file->stream, flush);
		fwrite(packed, 1, sizeof(packed) - file->stream.avail_out, file->out);
	} while (!file->stream.avail_out);
	file->top.size = 0;
}

void protobuf_drain(struct protobuf *file)
{
	if (file->top.size >= BATCH_SIZE)
		write_top(file, Z_NO_FLUSH);
}

int protobuf_close(struct protobuf *file)
{
	if (file->top.failed)
		return -ENOMEM;
	write_top(file, Z_FINISH);
	return 0;
}

void protobuf_release(struct protobuf *file)
{
	deflateEnd(&file->stream);
	free(file->top.bytes);
}
