/* SPDX-License-Identifier: GPL-2.0 */
/* The values by which a report's rows are told apart. */
#ifndef ANALYSIS_PROFILE_KEY_VALUE_H
#define ANALYSIS_PROFILE_KEY_VALUE_H

#include "support/need.h"

#define KEYS_MAX	16

/* An address is an unsigned number that people read in hexadecimal. */
enum value_kind { VALUE_NAME, VALUE_UNSIGNED, VALUE_SIGNED, VALUE_ADDRESS, VALUE_UNKNOWN };

/* It has no padding and equal names have one address, so it can be compared as bytes. */
struct key_value {
	uintptr_t kind;		/* enum value_kind */
	const char *name;	/* of a number, that of its enumerator or NULL */
	uint64_t number;
};

/* One for each key */
struct values {
	struct key_value of[KEYS_MAX];
};

/* All the names that have been given out. All zeroes is an empty one. */
struct names {
	struct table all;
};

/* Its name lasts until names_clear(). */
struct key_value name_value(struct names *names, const char *name);
void names_clear(struct names *names);

static inline struct key_value unknown_value(void)
{
	return (struct key_value){ .kind = VALUE_UNKNOWN };
}

static inline struct key_value number_value(uint64_t number, bool is_signed)
{
	return (struct key_value){
		.kind = is_signed && (int64_t)number < 0 ? VALUE_SIGNED : VALUE_UNSIGNED,
		.number = number,
	};
}

static inline bool values_are_same(const struct key_value *a, const struct key_value *b)
{
	return a->number == b->number && a->kind == b->kind && a->name == b->name;
}

/* An order for people, which holds between two traces too */
int values_compare(const struct values *a, const struct values *b);

#endif
