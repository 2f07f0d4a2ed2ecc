/* SPDX-License-Identifier: LGPL-2.1 */
/* Objects' files and line tables, each opened when it is first asked about. */
#ifndef LIB_READ_SOURCE_H
#define LIB_READ_SOURCE_H

#include <elfutils/libdw.h>

#include "lib/symbols/elf_file.h"

struct sources {
	struct itrace_array by_object;	/* of struct source * */
	struct table files;
	struct itrace_table lines;
	struct elf_file vmlinux;	/* if one was named, until the kernel's source takes it */
};

/* @vmlinux may be NULL. */
int sources_init(struct sources *sources, const char *vmlinux);
void sources_destroy(struct sources *sources);

/* The compilation unit that has the code at @address, or NULL. It lasts as long as the reader. */
Dwarf_Die *sources_unit_at(struct itrace_reader *reader, const struct itrace_object *object,
			   uint64_t address);
/* NULL if the object has none. Its addresses are lower than the object's by *@slide. */
struct debug_info *sources_debug_info(struct itrace_reader *reader,
				      const struct itrace_object *object, uint64_t *slide);
/* Both give NULL if the object has none here. */
const struct elf_file *sources_file(struct itrace_reader *reader, const struct itrace_object *object);
Dwarf *sources_dwarf(struct itrace_reader *reader, const struct itrace_object *object);
/* @name is as in the file table of @unit. NULL if that or @number is missing. */
const struct itrace_line *sources_line(struct sources *sources, Dwarf_Die *unit, const char *name,
				       int number);

#endif
