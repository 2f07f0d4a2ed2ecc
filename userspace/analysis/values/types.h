/* SPDX-License-Identifier: GPL-2.0 */
/* The types of a program's variables, without their typedefs and qualifiers. */
#ifndef ANALYSIS_VALUES_TYPES_H
#define ANALYSIS_VALUES_TYPES_H

#include <elfutils/libdw.h>

#include "support/need.h"

enum type_kind {
	TYPE_OPAQUE,		/* void, or one that is only declared or not understood */
	TYPE_INTEGER,
	TYPE_BOOL,
	TYPE_CHAR,		/* plain char; its signed and unsigned kin are integers */
	TYPE_ENUM,
	TYPE_FLOAT,
	TYPE_COMPLEX,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_ARRAY,
	TYPE_FUNCTION,
};

struct member {
	const char *name;	/* NULL for a base class, or a struct or union without a name */
	const struct type *type;
	uint64_t offset;
	uint8_t bit_offset;	/* of a bit field, within its first byte */
	uint8_t bit_size;	/* 0 unless it is one */
	bool is_tagged;		/* in a union with a tag: it holds if that is @tag, not by default */
	uint64_t tag;
};

struct type {
	struct type_key {
		const void *die;
		uintptr_t dimension;	/* which of an array's it is */
	} key;
	enum type_kind kind;
	const char *name;	/* or NULL */
	uint64_t size;
	bool is_signed;
	uint64_t length;	/* of an array; 0 if it is open or varies */
	const struct type *element;
	struct vector members;	/* of struct member */
	struct member tag;	/* of a union such as Rust's enums; else it has no type */
	bool stays_in_memory;	/* a C++ class that is not passed by copying its bytes */

	bool is_read;
	Dwarf_Die die;
	struct itrace_table *all;
};

extern const struct type type_void;

/* That of @die, such as a variable or a function; NULL if it has none. @all keeps the types. */
const struct type *type_of_die(struct itrace_table *all, Dwarf_Die *die);
void types_clear(struct itrace_table *all);

/* What a pointer or a reference leads to. Never NULL. */
const struct type *type_target(const struct type *type);
/*
 * Prints the way to the smallest part of @type that holds @size bytes at @offset, such as
 * ".slots[3].next", or nothing. Returns that part's type.
 */
const struct type *type_print_part(FILE *out, const struct type *type, uint64_t offset,
				   uint64_t size);
/* That way after a variable's @name, or failing that such as "stats+24". To be freed. */
char *type_name_part(const char *name, const struct type *type, uint64_t offset, uint64_t size);

static inline bool type_has_members(const struct type *type)
{
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

/* Of a floating-point type. DWARF tells long double from _Float128 only by name. */
static inline bool type_is_x87(const struct type *type)
{
	return !type->name || !strstr(type->name, "128");
}

#endif
