/* SPDX-License-Identifier: LGPL-2.1 */
/* Gathers the symbols of a running trace's objects, while their processes still exist. */
#ifndef LIB_RECORD_EMBED_H
#define LIB_RECORD_EMBED_H

#include "lib/file/stream.h"

#define EMBED_ROOTS_MAX	64

/* The caller serializes all use. */
struct embedder {
	struct table objects;
	struct itrace_table jits;	/* of struct jit_process */
	bool has_offers;		/* so no root has to be kept for later */
	unsigned int root_count;
	struct {
		int fd;
		dev_t device;
		ino_t inode;
	} roots[EMBED_ROOTS_MAX];
};

void embedder_destroy(struct embedder *embedder);
void embedder_add_root(struct embedder *embedder, uint32_t pid);
/*
 * Returns whether it has put the contents of a SYMBOLS section in the bytes
 * @out, which it does once for each object that it can find. @file is a
 * descriptor of the mapped file, or -1.
 */
bool embedder_add_map(struct embedder *embedder, uint32_t pid, const struct map_record *map,
		      int file, struct vector *out);

#endif
