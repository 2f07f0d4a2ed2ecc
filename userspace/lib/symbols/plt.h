/* SPDX-License-Identifier: LGPL-2.1 */
/* The stubs by which an ELF file calls functions whose addresses the loader fills in. */
#ifndef LIB_SYMBOLS_PLT_H
#define LIB_SYMBOLS_PLT_H

#include "lib/symbols/elf_file.h"

struct plt_entry {
	uint64_t address;
	uint64_t size;
	const char *name;	/* NULL for an indirect function of the file itself */
	uint64_t resolver;	/* of that function */
};

/* Fills the empty @entries. */
int plt_entries(struct vector *entries, Elf *elf);

#endif
