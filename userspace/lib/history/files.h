/* SPDX-License-Identifier: LGPL-2.1 */
/* What a mapping holds before anything is written to it. */
#ifndef LIB_HISTORY_FILES_H
#define LIB_HISTORY_FILES_H

#include "lib/symbols/object.h"

#define FILES_OPEN	16

/* All zeroes but for @objects is one that has opened none. */
struct files {
	struct objects *objects;
	struct open_file {
		const struct itrace_object *object;
		int fd;		/* -1 unless the very file that was mapped is here */
	} open[FILES_OPEN];
	size_t next;
};

/*
 * A REGION lacks its file's build id if the first page was not cached. This gives the object that
 * is the same but for having one, if there is just one such, and else @object, which may be NULL.
 */
const struct itrace_object *files_identify(struct objects *objects,
					   const struct itrace_object *object);
/* Fills in @size bytes from @address on, which are in one page of @mapping, if it can. */
bool files_read(struct files *files, const struct itrace_mapping *mapping, uint64_t address,
		size_t size, uint8_t *bytes);
void files_destroy(struct files *files);

#endif
