/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * An index's file: blobs, and then a head that leads to them. Whatever refers to a blob holds
 * its checksum, so one that is damaged or misplaced fails with -EUCLEAN when it is read.
 */
#ifndef LIB_HISTORY_STORE_H
#define LIB_HISTORY_STORE_H

#include "lib/file/codec.h"

struct blob {
	uint64_t offset;
	uint32_t size;
	uint32_t checksum;
};

/* In the order in which they are tried */
enum store_place { STORE_KEPT, STORE_TEMPORARY, STORE_MEMORY };

struct store {
	int folder;		/* where it is kept, or -1. Its user closes it. */
	struct vector key;	/* all that it depends on */
	int fd;			/* -1 unless it is open */
	uint64_t size;
	bool write_failed;
	char name[32];
	char draft[64];		/* its name while it is being written, or "" */
};

void code_blob(struct codec *codec, struct blob *blob);

/* Of the kind @suffix, for the bytes @key. store_destroy() is needed after a failure too. */
int store_init(struct store *store, int folder, const struct vector *key, const char *suffix);
void store_destroy(struct store *store);

/* Opens the one that is kept and fills the empty @head, or fails. */
int store_open(struct store *store, struct vector *head);
/* Closes it, and deletes any that is kept. */
void store_discard(struct store *store);
/*
 * Makes it anew, in the first place from @place on that has room. @build puts the blobs and
 * fills the empty @head, and may be called again.
 */
int store_make(struct store *store, enum store_place place,
	       int (*build)(void *context, struct vector *head), void *context);

int store_put(struct store *store, const struct vector *data, struct blob *blob);
/* Replaces the bytes @data. */
int store_get(struct store *store, struct blob blob, struct vector *data);

#endif
