// SPDX-License-Identifier: GPL-2.0
#include "analysis/heap/map.h"

#define NODE_SLOTS	(1 << NODE_SHIFT)
#define ADDRESS_END	(UINT64_C(1) << ADDRESS_BITS)

struct node {
	uint64_t users;
	void *slots[NODE_SLOTS];
};

struct change {
	struct heap_map *map;
	uint64_t start;
	uint64_t end;
	struct heap_block *block;
	const struct heap_block *only;	/* what it may replace; NULL for anything */
};

static struct node *node_in(void *slot)
{
	return (uintptr_t)slot & NODE_TAG ? slot - NODE_TAG : NULL;
}

static void *hold(void *slot)
{
	if (node_in(slot))
		node_in(slot)->users++;
	else
		heap_block_get(slot);
	return slot;
}

static void release_node(struct heap_map *map, struct node *node);

static inline void release(struct heap_map *map, void *slot)
{
	if (node_in(slot))
		release_node(map, node_in(slot));
	else
		heap_block_put(map->pool, slot);
}

static void release_node(struct heap_map *map, struct node *node)
{
	map->generation++;
	if (--node->users)
		return;
	for (int i = 0; i < NODE_SLOTS; i++)
		release(map, node->slots[i]);
	free(node);
}

static inline void assign(struct heap_map *map, void **slot, void *value)
{
	void *old = *slot;

	*slot = hold(value);
	release(map, old);
}

/* Gives @slot a node that nothing shares, with the same contents. */
static struct node *own_node(struct heap_map *map, void **slot)
{
	struct node *old = node_in(*slot), *node;

	if (old && old->users == 1)
		return old;
	node = need(malloc(sizeof(*node)));
	node->users = 0;
	for (int i = 0; i < NODE_SLOTS; i++)
		node->slots[i] = hold(old ? old->slots[i] : *slot);
	assign(map, slot, (void *)node + NODE_TAG);
	return node;
}

static bool leaves_alone(const struct change *change, void *slot)
{
	return slot == change->block || (change->only && slot != change->only && !node_in(slot));
}

/* @slot stands for the 2^@shift bytes from @base. */
static void fill(const struct change *change, void **slot, uint64_t base, unsigned int shift)
{
	uint64_t last = base + (UINT64_C(1) << shift) - 1;
	size_t from, to;
	struct node *node;

	if (leaves_alone(change, *slot))
		return;
	if (change->start <= base && change->end > last && !(change->only && node_in(*slot))) {
		assign(change->map, slot, change->block);
		return;
	}
	node = own_node(change->map, slot);
	shift -= NODE_SHIFT;
	from = (MAX(change->start, base) - base) >> shift;
	to = (MIN(change->end - 1, last) - base) >> shift;
	for (size_t i = from; i <= to; i++) {
		if (shift > GRANULE_SHIFT)
			fill(change, &node->slots[i], base + (i << shift), shift);
		else if (!leaves_alone(change, node->slots[i]))
			assign(change->map, &node->slots[i], change->block);
	}
}

void heap_map_set(struct heap_map *map, uint64_t start, uint64_t end, struct heap_block *block)
{
	struct change change = {
		.map = map,
		.start = start & -GRANULE,
		.end = roundup(MIN(end, ADDRESS_END), GRANULE),
		.block = block,
	};

	if (start >= end || start >= ADDRESS_END)
		return;
	if (block) {
		map->low = map->high ? MIN(map->low, change.start) : change.start;
		map->high = MAX(map->high, change.end);
	}
	/* A shortcut of zeroes must not hold. */
	map->generation += !map->generation;
	fill(&change, &map->root, 0, ADDRESS_BITS);
}

void heap_map_replace(struct heap_map *map, struct heap_block *old, struct heap_block *block)
{
	struct change change = { map, old->start, roundup(block_end(old), GRANULE), block, old };

	heap_block_get(old);
	fill(&change, &map->root, 0, ADDRESS_BITS);
	heap_block_put(map->pool, old);
}

struct heap_block *heap_map_walk(struct heap_map *map, uint64_t address)
{
	struct shortcut *shortcut = &map->shortcuts[(address >> LEAF_SHIFT) % SHORTCUTS];
	unsigned int shift = ADDRESS_BITS;
	void *const *slot = &map->root;
	struct node *node;

	while ((node = node_in(*slot)) && shift > LEAF_SHIFT) {
		shift -= NODE_SHIFT;
		slot = &node->slots[(address >> shift) % NODE_SLOTS];
	}
	*shortcut = (struct shortcut){
		.leaf = address >> LEAF_SHIFT,
		.generation = map->generation,
		.slots = node ? node->slots : slot,
		.mask = node ? NODE_SLOTS - 1 : 0,
	};
	return shortcut->slots[address >> GRANULE_SHIFT & shortcut->mask];
}

static void sweep(struct heap_map *map, void **slot, uint64_t position)
{
	struct node *node = node_in(*slot);
	const struct heap_block *block = *slot;
	bool holds_blocks = false;

	if (!node) {
		if (is_freed(block) && block->freed.position < position)
			assign(map, slot, NULL);
		return;
	}
	for (int i = 0; i < NODE_SLOTS; i++) {
		sweep(map, &node->slots[i], position);
		block = node->slots[i];
		holds_blocks |= node_in(node->slots[i]) || is_live(block) || is_freed(block);
	}
	if (!holds_blocks)
		assign(map, slot, NULL);
}

void heap_map_sweep(struct heap_map *map, uint64_t position)
{
	sweep(map, &map->root, position);
	map->generation++;
}

void heap_map_share(struct heap_map *to, const struct heap_map *from)
{
	to->root = hold(from->root);
	to->low = from->low;
	to->high = from->high;
	to->generation++;
}

void heap_map_clear(struct heap_map *map)
{
	assign(map, &map->root, NULL);
	map->low = 0;
	map->high = 0;
}
