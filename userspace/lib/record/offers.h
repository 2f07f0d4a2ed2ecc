/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * A thread that takes the files which the module offers in a group's "objects".
 * The stream's maps go through it too, so that draining a buffer never waits
 * for a file system, whose server may be waiting for room in that buffer.
 */
#ifndef LIB_RECORD_OFFERS_H
#define LIB_RECORD_OFFERS_H

#include "lib/file/stream.h"

struct offers;

/* @map is a MAP record's payload, and @file a descriptor of the mapped file or -1. */
typedef int take_map_fn(void *context, uint32_t pid, struct cursor *map, int file);

int offers_start(struct offers **offers, const char *group, take_map_fn *take, void *context);
/* Has the thread take a map of the stream. From any thread. */
void offers_add(struct offers *offers, uint32_t pid, const struct cursor *map);
/* Waits until all that has come is taken, and frees @offers, which may be NULL. */
void offers_finish(struct offers *offers);

#endif
