/* SPDX-License-Identifier: GPL-2.0 */
/* A variable, or a part of one, at one moment: where it is, what it holds, and that as text. */
#ifndef ANALYSIS_VALUES_DATUM_H
#define ANALYSIS_VALUES_DATUM_H

#include "analysis/values/types.h"

#define TEXT_UNKNOWN		"<unknown>"
#define TEXT_OPTIMISED_OUT	"<optimised out>"
#define FRAGMENTS_MAX		8
#define FRAGMENT_BYTES		16
#define SHORT_TEXT_MAX		64
#define UP_TO_NUL		UINT64_MAX

/* A process's memory at that moment. @read fills in @size of @bytes and of @known. */
struct memory_source {
	void (*read)(void *context, uint64_t address, size_t size, uint8_t *bytes, bool *known);
	void *context;
};

enum fragment_kind {
	FRAGMENT_GONE,		/* optimised out */
	FRAGMENT_UNKNOWN,	/* the trace does not tell where it is */
	FRAGMENT_MEMORY,
	FRAGMENT_REGISTER,
	FRAGMENT_VALUE,		/* a constant, or worked out from other things */
};

struct fragment {
	enum fragment_kind kind;
	uint64_t size;
	uint64_t address;		/* MEMORY */
	struct itrace_reg reg;		/* REGISTER */
	uint16_t known;			/* REGISTER and VALUE: a bit for each of @bytes */
	uint8_t bytes[FRAGMENT_BYTES];
};

struct datum {
	const char *name;		/* of its variable */
	const struct type *type;
	struct memory_source memory;
	uint8_t bit_offset;		/* as in struct member */
	uint8_t bit_size;
	size_t fragment_count;
	struct fragment fragments[FRAGMENTS_MAX];	/* in order; what they leave is gone */
};

void datum_in_memory(struct datum *datum, const struct type *type, struct memory_source memory,
		     uint64_t address);
/* In these three, @part may be @whole. */
void datum_member(const struct datum *whole, const struct member *member, struct datum *part);
/* Of an array, or of what a pointer leads to */
void datum_element(const struct datum *whole, uint64_t index, struct datum *part);
/* What a pointer or a reference leads to */
void datum_target(const struct datum *whole, struct datum *part);

/* The length of the variable's name with which a path such as "req->head.ids[2]" begins */
size_t path_name_length(const char *path);
/* Follows the @rest of a path. Fails with -ENOENT or -EINVAL, naming the step. */
int datum_follow(struct datum *datum, const char *rest);

/* Whether any of its first bytes is known, as many as a short text has */
bool datum_is_partly_known(const struct datum *datum);
/* Whether all of it is optimised out */
bool datum_is_gone(const struct datum *datum);
/* Fills in @size of @bytes and of @known, from its start. Returns whether all are known. */
bool datum_read(const struct datum *datum, size_t size, uint8_t *bytes, bool *known);
/* Of an integer, enum, pointer or the like, of up to 8 bytes. False if it is not known. */
bool datum_number(const struct datum *datum, uint64_t *number);

/* Both print one line's worth that is safe for a terminal. The first cuts long values short. */
void datum_print(FILE *out, const struct datum *datum);
void datum_print_whole(FILE *out, const struct datum *datum);
/*
 * Prints the text at @address in quotes, cut short as by datum_print(). It has @length bytes, or
 * with UP_TO_NUL ends there. Returns false, having printed nothing, if its start is unknown.
 */
bool memory_print_text(FILE *out, struct memory_source memory, uint64_t address, uint64_t length);

#endif
