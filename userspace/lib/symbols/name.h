/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The names that people call symbols by, in recording and in reading:
 * [FILE:]NAME[+0xOFFSET][@OBJECT] or addr:ADDRESS[@OBJECT], where NAME may be a glob.
 */
#ifndef LIB_SYMBOLS_NAME_H
#define LIB_SYMBOLS_NAME_H

#include "lib/symbols/symbol.h"

#define STUB_SUFFIX	"@plt"

/* A name as it was typed, ready for comparing */
struct wanted_name {
	char *text;		/* untouched */
	char *whole;		/* unescaped. A symbol may be called so, whatever else it looks like. */
	char *source;		/* FILE, or NULL */
	char *name;		/* simplified; empty for an address */
	char *identifier;	/* a part that its mangled form must hold */
	char *glob;		/* for fnmatch(), or NULL if NAME has no wildcard */
	char *object;		/* or NULL */
	bool has_offset;
	uint64_t offset;	/* or the address */
};

int wanted_name_parse(struct wanted_name *wanted, const char *text);
void wanted_name_destroy(struct wanted_name *wanted);
/* Steps @list past its next name, and returns that, to be freed. Empty at the end of the list. */
char *name_list_next(const char **list);
/* The "@" before OBJECT, or NULL */
const char *name_object_part(const char *text);

/*
 * Needs only a symbol's name and source, and leaves the object and the offset to the
 * caller. The name may be demangled already. Without memory, nothing matches.
 */
bool symbol_is(const struct symbol *symbol, const struct wanted_name *wanted);
/* For a name as the source has it, with or without parameters */
bool source_name_is(const char *name, const struct wanted_name *wanted);
/* Whether @object is the @path, its file name, the stem of either, or a glob of them */
bool object_name_is(const char *path, const char *object);

/* Demangled, and without the suffix of a compiler's clone, to be freed. NULL if out of memory. */
char *symbol_plain_name(const struct symbol *symbol, bool parameters);
/* Drops what people leave out of a name: spaces, anonymous namespaces, ABI tags and the like. */
char *simplify_name(char *name);

static inline bool wanted_is_address(const struct wanted_name *wanted)
{
	return wanted->has_offset && !*wanted->name;
}

#endif
