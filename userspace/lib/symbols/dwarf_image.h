/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A file's DWARF sections, unpacked into an ELF image of their own for libdw. Older versions of
 * that know neither zstd nor packages, and in a copy we can mend what the linker has left.
 */
#ifndef LIB_SYMBOLS_DWARF_IMAGE_H
#define LIB_SYMBOLS_DWARF_IMAGE_H

#include <elfutils/libdw.h>

#include "lib/symbols/elf_file.h"

enum dwarf_section {
	DWARF_INFO, DWARF_TYPES, DWARF_ABBREV, DWARF_STR, DWARF_STR_OFFSETS, DWARF_LINE,
	DWARF_LINE_STR, DWARF_ADDR, DWARF_ARANGES, DWARF_RANGES, DWARF_RNGLISTS, DWARF_LOC,
	DWARF_LOCLISTS, DWARF_FRAME, DWARF_CU_INDEX, DWARF_SECTIONS
};

/* The room for headers at the start of an image, and that of the zeroes after each section */
#define DWARF_IMAGE_HEADERS	2048
#define DWARF_IMAGE_PADDING	32

struct dwarf_layout {
	uint16_t machine;
	bool is_32bit;
	bool is_split;		/* the sections' names end in .dwo */
	struct {
		uint64_t offset;
		uint64_t size;
	} sections[DWARF_SECTIONS];
};

struct dwarf_image {
	struct dwarf_layout layout;
	uint8_t *data;
	size_t size;
	Elf *elf;
	Dwarf *dwarf;
};

/* Fills the zeroed @image, which must be closed even if this fails. */
int dwarf_image_read(struct dwarf_image *image, const struct elf_file *file, bool split);
int dwarf_image_replace(struct dwarf_image *image, enum dwarf_section section, struct bytes bytes);
/* Hands it to libdw. */
int dwarf_image_begin(struct dwarf_image *image);
void dwarf_image_close(struct dwarf_image *image);

struct bytes dwarf_image_section(const struct dwarf_image *image, enum dwarf_section section);
/* Fills in DWARF_IMAGE_HEADERS bytes. */
void dwarf_layout_headers(const struct dwarf_layout *layout, uint8_t *headers);

#endif
