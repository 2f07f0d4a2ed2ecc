/* SPDX-License-Identifier: GPL-2.0 */
/* The inlined copies of a function, as DWARF lists them. */
#ifndef RESOLVE_COPIES_H
#define RESOLVE_COPIES_H

#include "resolve/symbols.h"

struct copy {
	Dwarf_Die die;
	bool is_recursive;	/* it holds more copies, which are not listed */
};

/* A real function that copies were put into */
struct host {
	Dwarf_Die die;
	uint64_t address;
	struct vector copies;	/* of struct copy */
};

struct copies {
	struct bytes key;
	struct vector hosts;	/* of struct host */
	bool external;		/* another object may hold the function itself */
};

/* The answer lasts. It leaves out those within the function itself, which a call covers. */
const struct copies *image_copies(struct image *image, const struct wanted_name *wanted);

#endif
