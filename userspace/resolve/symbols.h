/* SPDX-License-Identifier: GPL-2.0 */
/* An image's symbols, aliases and all, and the names that people call them by. */
#ifndef RESOLVE_SYMBOLS_H
#define RESOLVE_SYMBOLS_H

#include "resolve/image.h"

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_INDIRECT, SYMBOL_VARIABLE, SYMBOL_THREAD_LOCAL };

struct symbol {
	uint64_t address;
	uint64_t size;
	uint64_t entry;		/* the first address that all of a function's callers reach */
	char *name;		/* without a version */
	const char *version;	/* or NULL */
	const char *source;	/* the file of a local symbol, or NULL */
	uint64_t section_start, section_end;
	enum symbol_kind kind;
	bool exported;
	bool local;
};

/* A name as it was typed, ready for comparing */
struct wanted_name {
	char *source;		/* FILE of FILE:NAME, or NULL */
	char *name;
	char *identifier;	/* a part that its mangled form must hold */
};

/* Of struct symbol, by address */
const struct vector *image_symbols(struct image *image);
bool image_has_version(struct image *image, const char *version);

static inline bool symbol_is_code(const struct symbol *symbol)
{
	return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_INDIRECT;
}

/* A part that the compiler has moved away, which is jumped to and never called */
static inline bool symbol_is_cold(const struct symbol *symbol)
{
	return strstr(symbol->name, ".cold");
}

/* The last symbol of code at or before @address, or NULL */
const struct symbol *function_before(struct image *image, uint64_t address);
/* Where a function ends. A label without a size reaches the next symbol. */
uint64_t symbol_end(struct image *image, const struct symbol *symbol);
/* Demangled, and without the suffix of a compiler's clone. The caller frees it. */
char *symbol_plain_name(const struct symbol *symbol, bool parameters);

void wanted_name_parse(struct wanted_name *wanted, const char *text);
bool symbol_is(const struct symbol *symbol, const struct wanted_name *wanted);
/* For a name as the source has it, with or without parameters */
bool source_name_is(const char *name, const struct wanted_name *wanted);
/* Drops what people leave out of a name: spaces, anonymous namespaces, ABI tags and the like. */
char *simplify_name(char *name);

#endif
