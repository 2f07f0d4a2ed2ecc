/* SPDX-License-Identifier: LGPL-2.1 */
/* DWARF 5's supplementary files, which "dwz -5" makes. */
#ifndef LIB_SYMBOLS_SUPPLEMENT_H
#define LIB_SYMBOLS_SUPPLEMENT_H

#include "lib/symbols/dwarf_image.h"

/* What a file says of the one that it shares DWARF in, or that one of itself */
struct supplement {
	const char *path;	/* NULL if it names none */
	struct bytes id;
};

struct supplement supplement_of(Elf *elf);
/*
 * Older versions of libdw follow a reference to such a file into the referring one. This
 * gives them the GNU form of the same meaning. It comes before dwarf_image_begin().
 */
int supplement_use_gnu_forms(struct dwarf_image *image);

#endif
