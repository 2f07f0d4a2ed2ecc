/* SPDX-License-Identifier: LGPL-2.1 */
/* An object's functions, and where its file's bytes are linked. */
#ifndef LIB_SYMBOLS_SYMTAB_H
#define LIB_SYMBOLS_SYMTAB_H

#include <libelf.h>

#include "lib/file/stream.h"

/*
 * The one form of a table is that of a SYMBOLS section. ELF files are turned
 * into it, so symbols from the trace and from the disk cannot differ.
 */
struct symtab {
	struct vector segments;	/* of struct itrace_segment */
	struct vector symbols;	/* of struct itrace_symbol, in order and not overlapping */
};

/* The names point into the cursor's data. Damage marks the cursor and is not an error. */
int symtab_parse(struct symtab *symtab, struct cursor *cursor);
void symtab_destroy(struct symtab *symtab);
bool symtab_address(const struct symtab *symtab, uint64_t file_offset, uint64_t *address);
const struct itrace_symbol *symtab_find(const struct symtab *symtab, uint64_t address);
const struct itrace_symbol *symtab_after(const struct symtab *symtab, uint64_t address);

/* Appends one symbol. @end is where the previous one ended, at first 0. */
int symtab_put_symbol(struct vector *out, uint64_t *end, uint64_t address, uint64_t length,
		      const char *name, size_t name_length, const char *suffix);
/*
 * Appends two tables of @elf to the bytes @out: of its functions, and of its
 * variables. @debug is its separate debug file, or NULL.
 */
int symtab_encode_elf(struct vector *out, Elf *elf, Elf *debug);
/*
 * Appends one of those tables for an object that is gone. A debug file lacks the code, so the
 * segments and stubs are those of the table @known.
 */
int symtab_encode_debug(struct vector *out, const struct symtab *known, Elf *debug, bool data);

#endif
