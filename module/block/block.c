// SPDX-License-Identifier: GPL-2.0
/* The block cache: an arena that is filled in order and emptied all at once. */

#include <linux/string.h>

#include "block/block.h"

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

unsigned int itrace_block_sites(const struct itrace_block *block, unsigned int count)
{
	unsigned int i, sites = 0;

	for (i = 0; i < count; i++)
		sites += block->insns[i].nr_sites;
	return sites;
}

u64 itrace_block_tally(const struct itrace_block *block, unsigned int count)
{
	unsigned int i, sites = itrace_block_sites(block, count);
	u64 tally = count * ITRACE_TALLY_INSN;

	for (i = 0; i < sites; i++)
		if (!block->sites[i].result)
			tally += block->sites[i].store ? ITRACE_TALLY_STORE : ITRACE_TALLY_LOAD;
	return tally;
}

static void make_room(struct itrace_cache *cache)
{
	size_t left = ITRACE_EXTENT_SIZE - cache->used % ITRACE_EXTENT_SIZE;

	if (left > ITRACE_BLOCK_LARGEST)
		return;
	cache->used += left;
	if (cache->used == cache->size) {
		cache->used = 0;
		memset(cache->buckets, 0, sizeof(*cache->buckets) << (64 - cache->shift));
	}
}

static void *take(u8 **at, size_t size)
{
	void *start = *at;

	*at += (size + sizeof(u64) - 1) & ~(sizeof(u64) - 1);
	return start;
}

static void *take_copy(u8 **at, const void *from, size_t size)
{
	return memcpy(take(at, size), from, size);
}

size_t itrace_block_build(struct itrace_block *block, const struct itrace_draft *draft, u64 ip,
			  u64 layout, unsigned int variant)
{
	u8 *at = (u8 *)block->ops;

	*block = (struct itrace_block) {
		.ip = ip,
		.untaken_ip = ip + draft->code_size,
		.layout = layout,
		.links = { block, block },
		.variant = variant,
		.nr_insns = draft->nr_insns,
		.nr_sites = draft->nr_sites,
		.code_size = draft->code_size,
		.atomic = draft->atomic,
	};
	if (draft->nr_insns)
		block->last_kind = draft->insns[draft->nr_insns - 1].kind;
	if (itrace_branch_taken(block->last_kind, block->untaken_ip, block->untaken_ip))
		block->untaken_ip = U64_MAX;
	take_copy(&at, draft->ops, draft->ops_size);
	block->previous = take(&at, draft->nr_sites * sizeof(*block->previous));
	block->sites = take_copy(&at, draft->sites, draft->nr_sites * sizeof(*block->sites));
	block->code = take_copy(&at, draft->grains, itrace_grains_size(ip, draft->code_size)) +
		      ip % ITRACE_CODE_GRAIN;
	block->insns = take_copy(&at, draft->insns, draft->nr_insns * sizeof(*block->insns));
	block->tally = itrace_block_tally(block, block->nr_insns);
	return at - (u8 *)block;
}

struct itrace_block *itrace_cache_add(struct itrace_cache *cache, u64 ip, u64 layout,
				      unsigned int variant)
{
	struct itrace_block **bucket = itrace_cache_bucket(cache, ip, layout);
	struct itrace_block *block, **replaced;

	make_room(cache);
	replaced = itrace_cache_search(cache, ip, layout, variant);
	if (replaced)
		*replaced = (*replaced)->older;

	block = cache->extents[cache->used / ITRACE_EXTENT_SIZE] + cache->used % ITRACE_EXTENT_SIZE;
	cache->used += itrace_block_build(block, &cache->draft, ip, layout, variant);
	block->older = *bucket;
	*bucket = block;
	return block;
}
