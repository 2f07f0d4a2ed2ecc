/* SPDX-License-Identifier: LGPL-2.1 */
/* Opening ELF files safely, and finding their sections. */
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
	char *path;		/* under our own root */
	void *memory;		/* which holds it, if it is no file */
};

/* That of the part of @path before the file's name, with the slash */
static inline int folder_length(const char *path)
{
	return basename(path) - path;
}

/* Returns a descriptor for reading, but only of a regular file that is not empty. */
int open_regular(int root, const char *path, struct stat *status);
/* Refuses whatever is not a regular ELF file, without blocking. */
int elf_file_open(struct elf_file *file, int root, const char *path);
/* Fails with -ESTALE unless it is the file that @identity describes. */
int elf_file_check(const struct elf_file *file, const struct identity *identity);
/* Opens it only if it is. */
int elf_file_open_as(struct elf_file *file, int root, const char *path,
		     const struct identity *identity);
void elf_file_close(struct elf_file *file);
/* Steps @section on to the next of @type that has data, and returns the data. */
Elf_Data *elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header, GElf_Word type);
/* Both fill in @header. The first gives "" and the second NULL if there is none. */
const char *elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header);
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
/* Empty if there is none */
struct bytes elf_section_bytes(Elf *elf, const char *name);

/* @elf may be NULL. */
bool elf_has_dwarf(Elf *elf);
bool elf_has_build_id(Elf *elf, struct bytes wanted);

#endif
