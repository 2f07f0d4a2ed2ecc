/* SPDX-License-Identifier: GPL-2.0 */
/* Variables with a fixed address, from the symbol table and from DWARF. */
#ifndef RESOLVE_GLOBALS_H
#define RESOLVE_GLOBALS_H

#include "resolve/symbols.h"

struct global {
	struct image *image;
	uint64_t address;
	uint64_t size;		/* 0 if unknown */
	const char *source;	/* the file of a static one, or NULL */
	const char *exported;	/* its dynamic symbol, or NULL */
	bool local;
	bool thread_local;
	bool typed;		/* DWARF has described it */
	bool is_signed;
};

/*
 * Appends the variables that have the name to @found; a global hides statics.
 * @thorough asks DWARF for a name that no symbol has, which can take long.
 */
void globals_find(struct vector *found, struct image *image, const struct wanted_name *wanted,
		    bool thorough);
/* Fills in what DWARF knows of its type. */
void global_describe(struct global *variable, const struct wanted_name *wanted);
/* Whether DWARF says that the file compiled to the code at @site defines or imports @symbol */
bool unit_has_variable(struct image *image, uint64_t site, const struct symbol *symbol);

#endif
