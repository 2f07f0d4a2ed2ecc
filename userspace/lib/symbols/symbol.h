/* SPDX-License-Identifier: LGPL-2.1 */
/* The symbols of an ELF file, aliases and all. */
#ifndef LIB_SYMBOLS_SYMBOL_H
#define LIB_SYMBOLS_SYMBOL_H

#include "lib/symbols/elf_file.h"

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_INDIRECT, SYMBOL_VARIABLE, SYMBOL_THREAD_LOCAL };

struct symbol {
	uint64_t address;
	uint64_t size;
	uint64_t entry;		/* the first address that all of a function's callers reach */
	const char *name;
	const char *version;	/* or NULL */
	const char *source;	/* the file of a local symbol, or NULL */
	uint64_t section_start, section_end;
	enum symbol_kind kind;
	uint8_t type;		/* STT_* */
	bool in_code;		/* its section is executable */
	bool exported;
	bool local;
	bool weak;
};

/*
 * Calls @take for the code and data in the table of @type, SHT_SYMTAB or SHT_DYNSYM, until it
 * fails. @elf may be NULL. The strings are its own, so a name may end in "@" and a version.
 */
int symbols_walk(Elf *elf, GElf_Word type, int (*take)(const struct symbol *symbol, void *context),
		 void *context);
/* Returns whether @elf defines the symbol version @version, or an error. */
int symbols_have_version(Elf *elf, const char *version);

static inline bool symbol_is_code(const struct symbol *symbol)
{
	return symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_INDIRECT;
}

/* A part that the compiler has moved away, which is jumped to and never called */
static inline bool symbol_is_cold(const struct symbol *symbol)
{
	return strstr(symbol->name, ".cold");
}

#endif
