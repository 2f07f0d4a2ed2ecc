// SPDX-License-Identifier: GPL-2.0
/* The block cache: an arena that is filled in order and emptied all at once. */

#include <linux/string.h>

#include "block/block.h"

#define LARGEST_BLOCK	(sizeof(struct itrace_block) + sizeof(struct itrace_draft) + \
			 ITRACE_BLOCK_SITES * sizeof(struct itrace_datum))

void itrace_cache_set_index(struct itrace_cache *cache, struct itrace_block **buckets, size_t count)
{
	cache->buckets = buckets;
	cache->shift = __builtin_clzll(count - 1);
	cache->used = 0;
}

void itrace_cache_add_extent(struct itrace_cache *cache, void *extent)
{
	cache->extents[cache->size / ITRACE_EXTENT_SIZE] = extent;
	cache->size += ITRACE_EXTENT_SIZE;
}

u64 itrace_block_tally(const struct itrace_block *block, unsigned int count)
{
	u64 tally = count * ITRACE_TALLY_INSN;
	unsigned int i, sites = 0;

	for (i = 0; i < count; i++)
		sites += block->insns[i].nr_sites;
	for (i = 0; i < sites; i++)
		tally += block->sites[i].store ? ITRACE_TALLY_STORE : ITRACE_TALLY_LOAD;
	return tally;
}

static void make_room(struct itrace_cache *cache)
{
	size_t left = ITRACE_EXTENT_SIZE - cache->used % ITRACE_EXTENT_SIZE;

	if (left > LARGEST_BLOCK)
		return;
	cache->used += left;
	if (cache->used == cache->size) {
		cache->used = 0;
		memset(cache->buckets, 0, sizeof(*cache->buckets) << (64 - cache->shift));
	}
}

static void *take(struct itrace_cache *cache, size_t size)
{
	void *start = cache->extents[cache->used / ITRACE_EXTENT_SIZE] +
		      cache->used % ITRACE_EXTENT_SIZE;

	cache->used += (size + sizeof(u64) - 1) & ~(sizeof(u64) - 1);
	return start;
}

static void *take_copy(struct itrace_cache *cache, const void *from, size_t size)
{
	return memcpy(take(cache, size), from, size);
}

struct itrace_block *itrace_cache_add(struct itrace_cache *cache, u64 ip, u64 layout,
				      unsigned int variant)
{
	struct itrace_block **bucket = itrace_cache_bucket(cache, ip, layout);
	const struct itrace_draft *draft = &cache->draft;
	struct itrace_block *block, **replaced;

	make_room(cache);
	replaced = itrace_cache_search(cache, ip, layout, variant);
	if (replaced)
		*replaced = (*replaced)->older;

	block = take(cache, sizeof(*block));
	*block = (struct itrace_block) {
		.ip = ip,
		.layout = layout,
		.links = { block, block },
		.older = *bucket,
		.variant = variant,
		.nr_insns = draft->nr_insns,
		.nr_sites = draft->nr_sites,
		.code_size = draft->code_size,
	};
	*bucket = block;
	if (draft->nr_insns)
		block->last_kind = draft->insns[draft->nr_insns - 1].kind;
	take_copy(cache, draft->ops, draft->ops_size);
	block->code = take_copy(cache, draft->grains, itrace_grains_size(ip, draft->code_size)) +
		      ip % ITRACE_CODE_GRAIN;
	block->previous = take(cache, draft->nr_sites * sizeof(*block->previous));
	block->sites = take_copy(cache, draft->sites, draft->nr_sites * sizeof(*block->sites));
	block->insns = take_copy(cache, draft->insns, draft->nr_insns * sizeof(*block->insns));
	block->tally = itrace_block_tally(block, block->nr_insns);
	return block;
}
