/* SPDX-License-Identifier: GPL-2.0 */
/* Writing one gzipped protocol buffer, a field at a time. */
#ifndef FORMATS_PROTOBUF_H
#define FORMATS_PROTOBUF_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <zlib.h>

/* All zeroes is an empty one. Running out of memory shows when the file is closed. */
struct message {
	uint8_t *bytes;		/* free() it */
	size_t size;
	size_t room;
	bool failed;
};

/* Adds an element of a packed field, or the start of any field. */
void message_varint(struct message *message, uint64_t value);
/* Leaves out a value of 0, which is the default. */
void message_number(struct message *message, unsigned int field, uint64_t value);
void message_bytes(struct message *message, unsigned int field, const void *bytes, size_t size);
/* Adds the contents of @part, and leaves those alone. */
void message_append(struct message *message, const struct message *part);
/* Makes @part a field, and empties it for its next use. */
void message_nest(struct message *message, unsigned int field, struct message *part);

struct protobuf {
	struct message top;	/* the fields that have yet to be written */
	z_stream stream;
	FILE *out;
};

int protobuf_open(struct protobuf *file, FILE *out);
/* Writes the top message's fields, if they are many. */
void protobuf_drain(struct protobuf *file);
int protobuf_close(struct protobuf *file);
void protobuf_release(struct protobuf *file);

#endif
