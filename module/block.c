// SPDX-License-Identifier: GPL-2.0
/* The block cache: an arena that is filled in order and emptied all at once. */

#include <linux/string.h>

#include "block.h"

#define LARGEST_BLOCK	(sizeof(struct itrace_block) + sizeof(struct itrace_draft) + \
			 ITRACE_BLOCK_SITES * sizeof(struct itrace_datum))

static void *take(struct itrace_cache *cache, size_t size)
{
	void *start = (u8 *)cache->arena + cache->used;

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
	struct itrace_block **set = itrace_cache_set(cache, ip, layout);
	const struct itrace_draft *draft = &cache->draft;
	struct itrace_block *block;
	unsigned int i;

	if (cache->used > sizeof(cache->arena) - LARGEST_BLOCK) {
		memset(cache->sets, 0, sizeof(cache->sets));
		cache->used = 0;
	}

	block = take(cache, sizeof(*block));
	*block = (struct itrace_block) {
		.ip = ip,
		.layout = layout,
		.variant = variant,
		.nr_insns = draft->nr_insns,
		.nr_sites = draft->nr_sites,
		.code_size = draft->code_size,
	};
	if (draft->nr_insns)
		block->last_kind = draft->insns[draft->nr_insns - 1].kind;
	for (i = 0; i < draft->nr_sites; i++)
		block->nr_stores += draft->sites[i].store;
	take_copy(cache, draft->ops, draft->ops_size);
	block->code = take_copy(cache, draft->code, draft->code_size);
	block->previous = take(cache, draft->nr_sites * sizeof(*block->previous));
	block->sites = take_copy(cache, draft->sites, draft->nr_sites * sizeof(*block->sites));
	block->insns = take_copy(cache, draft->insns, draft->nr_insns * sizeof(*block->insns));

	if (!itrace_block_is(set[0], ip, layout, variant))
		set[1] = set[0];
	set[0] = block;
	return block;
}
