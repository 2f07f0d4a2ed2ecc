/* SPDX-License-Identifier: LGPL-2.1 */
/* The folder in which indexes are kept, and what tells one trace's from another's. */
#ifndef LIB_HISTORY_CACHE_H
#define LIB_HISTORY_CACHE_H

#include "lib/file/input.h"

/* Ends the name of an index that is being written */
#define CACHE_DRAFT	".draft"

/* Opens @path, or with NULL the user's own, and makes it if need be. -1 if there is none. */
int cache_open(const char *path);
/* Deletes the indexes that were used longest ago, if there are too many, but not @kept. */
void cache_trim(int folder, const char *kept);

/*
 * Appends what changes when one of the files does, or this library. Returns 1, or 0 if they
 * will not be met again, as a pipe's will not.
 */
int cache_key(struct vector *key, const struct input *input);

#endif
