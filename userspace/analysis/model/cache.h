/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One core's caches: I1 and D1, with LL behind both. Each allocates on a write,
 * evicts the least recently used line, and is indexed by the virtual address.
 */
#ifndef ANALYSIS_MODEL_CACHE_H
#define ANALYSIS_MODEL_CACHE_H

#include "analysis/query/spaces.h"

/* Odd and without a pattern, so that no two spaces' lines get the same tags */
#define SPACE_STRIDE	0x9e3779b97f4a7c15

enum cache_level { CACHE_I1, CACHE_D1, CACHE_LL, CACHE_LEVELS };

struct geometry {
	uint64_t size;
	uint32_t ways;
	uint32_t line;
};

struct cache {
	struct geometry geometry;
	unsigned int line_bits;
	uint64_t sets;
	uint64_t last_tag;	/* the latest, which needs no looking up */
	uint64_t *tags;		/* of each set, the most recently used first */
};

struct misses {
	uint64_t first;		/* in I1 or D1 */
	uint64_t last;
};

/* Returns NULL if it can be modelled, or else why not. */
const char *geometry_problem(const struct geometry *geometry);
/* That of this machine's first CPU. False if the kernel does not tell it. */
bool geometry_of_machine(struct geometry *geometry, enum cache_level level);

void cache_init(struct cache *cache, const struct geometry *geometry);
void cache_destroy(struct cache *cache);

/* For cache_access() */
struct misses cache_look_up(struct cache *first, struct cache *last, uint64_t salt,
			    uint64_t address, uint64_t size);

/*
 * An access up to a line long misses once at most, though it may span two lines.
 * A longer one misses for each line. @space, from 1, tells processes apart.
 */
static inline struct misses cache_access(struct cache *first, struct cache *last, uint64_t space,
					 uint64_t address, uint64_t size)
{
	uint64_t salt = is_kernel_address(address) ? 0 : space * SPACE_STRIDE;
	uint64_t line = address >> first->line_bits;

	if (line + salt == first->last_tag && line == (address + size - 1) >> first->line_bits &&
	    size <= first->geometry.line)
		return (struct misses){};
	return cache_look_up(first, last, salt, address, size);
}

#endif
