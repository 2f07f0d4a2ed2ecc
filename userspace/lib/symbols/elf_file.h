/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Finds the very file that a trace mapped, and reads its symbols. Each function
 * appends a table (see symtab.h) to the bytes @out. It fails with -ESTALE if the
 * file is not the one that @identity describes; itrace_error() then gives the
 * cause without naming the file.
 */
#ifndef LIB_SYMBOLS_ELF_FILE_H
#define LIB_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <sys/stat.h>

#include "lib/file/stream.h"

/* In place of a root directory's descriptor: our own root */
#define OWN_ROOT	(-1)

struct elf_file {
	int fd;
	Elf *elf;		/* NULL unless it is open */
	struct stat status;
};

/* Returns a descriptor for reading, but only of a regular file that is not empty. */
int open_regular(int root, const char *path, struct stat *status);
/* Refuses whatever is not a regular ELF file, without blocking. */
int elf_file_open(struct elf_file *file, int root, const char *path);
/* Opens it only if it is the file that @identity describes. */
int elf_file_open_as(struct elf_file *file, int root, const char *path,
		     const struct identity *identity);
void elf_file_close(struct elf_file *file);
/* Steps @section on to the next of @type that has data, and returns the data. */
Elf_Data *elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header, GElf_Word type);
/* Both fill in @header. The first gives "" and the second NULL if there is none. */
const char *elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

bool elf_has_build_id(Elf *elf, struct bytes wanted);
bool identity_is_vdso(const struct identity *identity);

/* From the identity's path under @root, or our own vdso. */
int elf_symbols(struct vector *out, const struct identity *identity, int root);
/* From @path under our own root; @root is only searched for a debug file. */
int elf_symbols_at(struct vector *out, const struct identity *identity, const char *path, int root);
/* From an image of @size bytes at @address in process @pid, or in this one if that is 0. */
int elf_symbols_in_memory(struct vector *out, const struct identity *identity, uint32_t pid,
			  uint64_t address, uint64_t size);

#endif
