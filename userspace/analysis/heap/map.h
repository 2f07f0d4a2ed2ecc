/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The block at each address of a process, in granules of 8 bytes. It is a tree like a page
 * table's, so a block of any size takes a few nodes, and a fork shares them until they change.
 */
#ifndef ANALYSIS_HEAP_MAP_H
#define ANALYSIS_HEAP_MAP_H

#include "analysis/heap/block.h"

#define GRANULE_SHIFT	3
#define GRANULE		(1 << GRANULE_SHIFT)
#define NODE_SHIFT	6
#define LEAF_SHIFT	(GRANULE_SHIFT + NODE_SHIFT)
#define ADDRESS_BITS	57
#define SHORTCUTS	1024
/* A slot holds NULL, a block, or a node's address plus this. */
#define NODE_TAG	1

/* All zeroes but for @pool is an empty one. */
struct heap_map {
	struct heap_pool *pool;
	void *root;
	uint64_t low;		/* it holds nothing outside these */
	uint64_t high;
	uint64_t generation;	/* of the shortcuts that hold */
	struct shortcut {
		uint64_t leaf;
		uint64_t generation;
		void *const *slots;
		uint64_t mask;		/* 0 where one slot stands for the whole leaf */
	} shortcuts[SHORTCUTS];
};

struct heap_block *heap_map_walk(struct heap_map *map, uint64_t address);

static inline struct heap_block *heap_map_at(struct heap_map *map, uint64_t address)
{
	const struct shortcut *shortcut = &map->shortcuts[(address >> LEAF_SHIFT) % SHORTCUTS];

	if (address - map->low >= map->high - map->low)
		return NULL;
	if (shortcut->leaf == address >> LEAF_SHIFT && shortcut->generation == map->generation) {
		void *slot = shortcut->slots[address >> GRANULE_SHIFT & shortcut->mask];

		if (!((uintptr_t)slot & NODE_TAG))
			return slot;
	}
	return heap_map_walk(map, address);
}

/* Puts @block, or NULL, in every granule that the range touches. */
void heap_map_set(struct heap_map *map, uint64_t start, uint64_t end, struct heap_block *block);
/* Puts @block in those granules that still hold @old. */
void heap_map_replace(struct heap_map *map, struct heap_block *old, struct heap_block *block);
/* Drops the blocks that were freed before @position. Maps that share nodes need it together. */
void heap_map_sweep(struct heap_map *map, uint64_t position);
/* @to must be empty. */
void heap_map_share(struct heap_map *to, const struct heap_map *from);
void heap_map_clear(struct heap_map *map);

#endif
