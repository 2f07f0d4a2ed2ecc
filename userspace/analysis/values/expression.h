/* SPDX-License-Identifier: GPL-2.0 */
/* DWARF's expressions, evaluated on what a trace knows. */
#ifndef ANALYSIS_VALUES_EXPRESSION_H
#define ANALYSIS_VALUES_EXPRESSION_H

#include "analysis/values/whereabouts.h"

struct expression {
	Dwarf_Attribute attribute;	/* that it is from; all zeroes if none */
	const Dwarf_Op *ops;
	size_t count;
};

/* How an object's thread-local variables are found from the thread pointer */
struct thread_storage {
	uint64_t size;		/* 0 if they cannot be found */
	uint64_t address;	/* of their first values, as linked */
	uint64_t offset;
	uint64_t slot;		/* the linked address of a word to add to that, or 0 */
};

/* What an expression may refer to, apart from a moment. Any part may be empty. */
struct setting {
	struct expression cfa;
	struct expression frame_base;
	struct thread_storage thread_storage;
};

/* Of one that gives a number, or a register that holds it. False if that is unknown. */
bool expression_value(const struct expression *expression, const struct setting *setting,
		      const struct moment *moment, uint64_t *value);
/* Fills in the fragments of @datum, which has its type. */
void expression_locate(const struct expression *expression, const struct setting *setting,
		       const struct moment *moment, struct datum *datum);
/* As in struct whereabouts */
uint32_t expression_registers(const struct expression *expression, const struct setting *setting);
/* Adds fragments that hold these bytes. */
void datum_add_bytes(struct datum *datum, const uint8_t *bytes, uint64_t size);

#endif
