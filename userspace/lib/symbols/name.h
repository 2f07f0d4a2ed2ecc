/* SPDX-License-Identifier: LGPL-2.1 */
/* The names that people call symbols by, in recording and in reading. */
#ifndef LIB_SYMBOLS_NAME_H
#define LIB_SYMBOLS_NAME_H

#include "lib/symbols/symbol.h"

/* A name as it was typed, ready for comparing */
struct wanted_name {
	char *text;		/* untouched */
	char *source;		/* FILE of FILE:NAME, or NULL */
	char *name;
	char *identifier;	/* a part that its mangled form must hold */
};

int wanted_name_parse(struct wanted_name *wanted, const char *text);
void wanted_name_destroy(struct wanted_name *wanted);

/* These need only a symbol's name, kind and source. Without memory, nothing matches. */
bool symbol_is(const struct symbol *symbol, const struct wanted_name *wanted);
/*
 * Also takes @wanted as a glob, or as all before a "." or "(". That suits choosing
 * from a trace, but not recording, where each match costs a breakpoint or a range.
 */
bool symbol_fits(const struct symbol *symbol, const char *demangled,
		 const struct wanted_name *wanted);
/* For a name as the source has it, with or without parameters */
bool source_name_is(const char *name, const struct wanted_name *wanted);

/* Demangled, and without the suffix of a compiler's clone, to be freed. NULL if out of memory. */
char *symbol_plain_name(const struct symbol *symbol, bool parameters);
/* Drops what people leave out of a name: spaces, anonymous namespaces, ABI tags and the like. */
char *simplify_name(char *name);

#endif
