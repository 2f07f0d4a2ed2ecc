/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file that a traced process has mapped, or may map. Addresses are as linked. */
#ifndef RESOLVE_IMAGE_H
#define RESOLVE_IMAGE_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "lib/symbols/elf_file.h"
#include "support/list.h"

struct image {
	struct elf_file file;
	GElf_Ehdr header;
	char *path;		/* as its process knows it, without symbolic links */
	char *alias;		/* the path by which it was asked for */
	char *soname;		/* or NULL */
	char *interpreter;	/* or NULL */
	const char *rpath;	/* or NULL */
	const char *runpath;	/* or NULL */
	struct vector needed;	/* of char * */
	struct vector segments;	/* of GElf_Phdr: the loaded ones */
	pid_t pid;		/* a process whose root may hold the debug file, or 0 */
	bool examined;		/* the rules that wait for objects have seen it */
	bool prepared;		/* it has the holds that it needs */

	/* Filled in when first asked for */
	bool debug_sought, symbols_read, markers_read, dwarf_sought, cfi_sought, handlers_read;
	struct elf_file debug;
	struct debug_info *info;
	Dwarf_CFI *cfi;
	struct vector handlers;
	struct vector symbols;
	struct vector markers;
	struct table copies;
	struct table copy_numbers;
	uint64_t copy_count;
};

/*
 * The same file gives the same image, which lasts. @source is opened, and @path
 * names it; NULL means where @source leads. Returns NULL, with the cause in
 * itrace_error(), for what is not a readable ELF file.
 */
struct image *image_get(const char *source, const char *path, pid_t pid);
/* Its separate debug file, else its MiniDebugInfo, or NULL */
Elf *image_debug(struct image *image);
/* Its own DWARF or that of its debug file, or NULL */
Dwarf *image_dwarf(struct image *image);

/* Whether @object is its path, its file name or soname, the stem of those, or a glob of them. */
bool image_is(const struct image *image, const char *object);
/* Whether it starts running by itself: a static program or a dynamic linker. */
bool image_stands_alone(const struct image *image);
/* Finds @address in the file, in a segment with the PF_ bits @flags. */
bool image_offset(const struct image *image, uint64_t address, unsigned int flags,
		  uint64_t *offset);
/* Reads up to @size bytes of the segment at @address. Returns how many. */
size_t image_read(const struct image *image, uint64_t address, void *data, size_t size);

static inline bool is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

#endif
