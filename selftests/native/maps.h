/* SPDX-License-Identifier: GPL-2.0 */
/* The tracee's executable mappings. */
#ifndef MAPS_H
#define MAPS_H

#include <linux/types.h>

/* Lasts for ever, since blocks point to it. */
struct map {
	u64 start, end, offset;
	u64 file_size, mtime;
	unsigned int id;
	bool steady;		/* the program cannot write to it */
	u8 *bytes;		/* of a steady one, a page at a time */
	bool *pages_read;
	struct map *next;
	char path[];
};

/* NULL if @addr may not be executed. */
struct map *map_at(u64 addr);
/* Forgets those that overlap the range, and widens it to them. Returns whether there were any. */
bool maps_forget(u64 *start, u64 *end);
/* Returns how many of the bytes are in @map, and could be read. */
size_t map_read(struct map *map, u64 addr, void *to, size_t size);

#endif
