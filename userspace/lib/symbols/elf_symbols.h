/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Finds the very file that a trace mapped, and reads its symbols. Each function
 * appends a table (see symtab.h) to the bytes @out. It fails with -ESTALE if the
 * file is not the one that @identity describes; itrace_error() then gives the
 * cause without naming the file.
 */
#ifndef LIB_SYMBOLS_ELF_SYMBOLS_H
#define LIB_SYMBOLS_ELF_SYMBOLS_H

#include "lib/symbols/finder.h"

bool identity_is_vdso(const struct identity *identity);

/* From the identity's path, or our own vdso. */
int elf_symbols(struct vector *out, const struct identity *identity, struct finder *finder);
/* From @path under our own root; @finder is only for a debug file. */
int elf_symbols_at(struct vector *out, const struct identity *identity, const char *path,
		   struct finder *finder);
/* From an image of @size bytes at @address in process @pid, or in this one if that is 0. */
int elf_symbols_in_memory(struct vector *out, const struct identity *identity, uint32_t pid,
			  uint64_t address, uint64_t size, struct finder *finder);

#endif
