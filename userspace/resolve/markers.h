/* SPDX-License-Identifier: GPL-2.0 */
/* The SDT notes of an image. All that they hold is untrusted. */
#ifndef RESOLVE_MARKERS_H
#define RESOLVE_MARKERS_H

#include "resolve/image.h"

/* The module's limit */
#define MARKER_ARGUMENTS_MAX	12

struct marker {
	uint64_t address;
	uint64_t semaphore;	/* 0 for none */
	char *name;		/* PROVIDER:NAME */
	const char *arguments;
};

/*
 * Of struct marker, in the file's order. The notes of code that the linker dropped are left
 * out, and so are damaged ones, with a warning.
 */
const struct vector *image_markers(struct image *image);
/*
 * The arguments as the events file takes them, each after a space, to be freed.
 * One that cannot be expressed is warned of, and will be recorded as unreadable.
 */
char *marker_operands(struct image *image, const struct marker *marker);

#endif
