/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A digest is a track's chunks as another thread has decoded them. Their runs have
 * become fixed fields, and other records are as they were, so the reader's own
 * decoder takes it in place of the chunks and gives the same events.
 */
#ifndef LIB_DECODE_DIGEST_H
#define LIB_DECODE_DIGEST_H

#include "lib/decode/decoder.h"

enum digest_kind {
	DIGEST_ALL,		/* every run, in its turn */
	DIGEST_PATH,		/* the runs that lead to something new, and counts of the rest */
	DIGEST_COUNTS,		/* no run in its turn */
};

/* What a digest is made of. Nothing in it is aligned. */
struct digest_item {
	struct chunk chunk;	/* counts the instructions of the digest's records */
	size_t size;		/* of the records or the text that follow */
	bool unreadable;	/* as in a turn */
	bool is_damage;		/* it is no chunk, but a message */
};

/* A run's shape is one word, of these bytes from the lowest on, and then STEP's stores as bits. */
enum shape_field { SHAPE_COUNT, SHAPE_ACCESSES, SHAPE_STORES, SHAPE_FLAGS, SHAPE_STORE_BITS };

#define SHAPE_STEPPED	(1 << 0)
#define SHAPE_SITES	(1 << 1)
#define SHAPE_UNKNOWN	(1 << 2)	/* its accesses are */

static inline uint64_t shape_with(enum shape_field field, uint64_t value)
{
	return value << 8 * field;
}

static inline uint8_t shape_field(uint64_t shape, enum shape_field field)
{
	return shape >> 8 * field;
}

/* Stands among the records. Its accesses follow, unless it is repeats. */
struct digested_run {
	uint8_t form;		/* ITRACE_FORM_RUN, to tell it from a typed record */
	bool taken;
	bool call_left_out;
	bool is_repeats;
	uint32_t id;
	uint64_t shape;
	union {
		uint64_t target;
		uint64_t repeats;
	};
} __attribute__((packed, may_alias));

/* Without sites, its head follows as in a STEP record, in a word. So do a wide value's bytes. */
struct digested_access {
	uint64_t address;
	uint64_t value;
} __attribute__((packed, may_alias));

struct digester;

/* @track must begin with a span, or be all of a CPU. NULL on failure. */
struct digester *digester_create(const struct input *input, const struct track *track,
				 enum digest_kind kind);
void digester_destroy(struct digester *digester);
/* Adds a few milliseconds' work to the bytes @out. Returns 1, 0 if that was all, or an error. */
int digester_step(struct digester *digester, struct vector *out);

#endif
