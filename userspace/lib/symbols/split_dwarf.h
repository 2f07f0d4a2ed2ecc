/* SPDX-License-Identifier: LGPL-2.1 */
/* The units that -gsplit-dwarf leaves in .dwo files, and that dwp gathers in a package. */
#ifndef LIB_SYMBOLS_SPLIT_DWARF_H
#define LIB_SYMBOLS_SPLIT_DWARF_H

#include "lib/symbols/dwarf_image.h"
#include "lib/symbols/finder.h"

/* All zeroes at first */
struct split_dwarf {
	struct itrace_table joined;	/* the skeletons that were asked for */
	bool warned;
	bool package_sought;
	int package;			/* a copy of its image, if @index has anything */
	struct dwarf_layout layout;
	struct vector index;
};

/* Where the skeletons are from */
struct split_origin {
	struct finder *finder;
	const char *object_path;
	const char *dwarf_path;
	const struct dwarf_image *image;
};

/* After this, libdw gives the split unit of @unit if that is a skeleton and it can be found. */
void split_dwarf_join(struct split_dwarf *split, const struct split_origin *origin,
		      Dwarf_Die *unit);
void split_dwarf_destroy(struct split_dwarf *split);

#endif
