// SPDX-License-Identifier: GPL-2.0
/* The block cache. */

#include "test.h"

#define BUCKETS		(1 << 13)

static struct itrace_cache cache;
static u64 extents[3][ITRACE_EXTENT_SIZE / sizeof(u64)];

static void empty_cache(void)
{
	static struct itrace_block *buckets[BUCKETS];

	cache.size = 0;
	itrace_cache_set_index(&cache, memset(buckets, 0, sizeof(buckets)), BUCKETS);
	itrace_cache_add_extent(&cache, extents[2]);
}

static void fill_draft(unsigned int insns, unsigned int sites, unsigned int code, unsigned int ops)
{
	struct itrace_draft *draft = &cache.draft;

	for (size_t i = 0; i < sizeof(*draft); i++)
		((u8 *)draft)[i] = random_bits();
	draft->nr_insns = insns;
	draft->nr_sites = sites;
	draft->code_size = code;
	draft->ops_size = ops;
	draft->atomic = false;
	for (unsigned int i = 0; i < insns; i++) {
		draft->insns[i].nr_sites = sites / (insns - i);
		sites -= draft->insns[i].nr_sites;
	}
	for (unsigned int i = 0; i < draft->nr_sites; i++)
		draft->sites[i].store = random_below(2);
}

static void expect_copy(const struct itrace_block *block, const struct itrace_draft *draft)
{
	const u8 *grains = block->code - block->ip % ITRACE_CODE_GRAIN;

	EXPECT(block->nr_insns == draft->nr_insns && block->nr_sites == draft->nr_sites);
	EXPECT(block->code_size == draft->code_size && (size_t)grains % sizeof(u64) == 0);
	EXPECT(block->last_kind == (draft->nr_insns ? draft->insns[draft->nr_insns - 1].kind : 0));
	EXPECT(!memcmp(grains, draft->grains, itrace_grains_size(block->ip, draft->code_size)));
	EXPECT(!memcmp(block->ops, draft->ops, draft->ops_size));
	EXPECT(!memcmp(block->insns, draft->insns, draft->nr_insns * sizeof(*block->insns)));
	EXPECT(!memcmp(block->sites, draft->sites, draft->nr_sites * sizeof(*block->sites)));
}

void test_cache_copies(void)
{
	const struct itrace_block *earlier = NULL;
	struct itrace_draft earlier_draft = {};

	empty_cache();
	for (u64 ip = 0; ip < 200; ip++) {
		struct itrace_block *block;

		fill_draft(random_below(ITRACE_BLOCK_INSNS + 1), random_below(ITRACE_BLOCK_SITES + 1),
			   random_below(ITRACE_BLOCK_CODE + 1), random_below(ITRACE_BLOCK_OPS + 1));
		block = itrace_cache_add(&cache, ip, 1, 0);
		memset(block->previous, 0xff, block->nr_sites * sizeof(*block->previous));
		expect_copy(block, &cache.draft);
		if (earlier)
			expect_copy(earlier, &earlier_draft);
		earlier = block;
		earlier_draft = cache.draft;
	}
}

static u64 next_rival(u64 ip)
{
	u64 rival = ip + 1;

	while (itrace_cache_bucket(&cache, rival, 1) != itrace_cache_bucket(&cache, ip, 1))
		rival++;
	return rival;
}

void test_cache_keys(void)
{
	const struct itrace_block *first, *latest;
	u64 ip = 0x401000, rival, layout = 2;

	empty_cache();
	rival = next_rival(ip);
	while (itrace_cache_bucket(&cache, ip, layout) != itrace_cache_bucket(&cache, ip, 1))
		layout++;

	EXPECT(!itrace_cache_find(&cache, 0, 0, 0));
	first = itrace_cache_add(&cache, ip, 1, 0);
	EXPECT(itrace_cache_find(&cache, ip, 1, 0) == first);
	EXPECT(!itrace_cache_find(&cache, rival, 1, 0));
	EXPECT(!itrace_cache_find(&cache, ip, layout, 0));
	EXPECT(!itrace_cache_find(&cache, ip, 1, ITRACE_VARIANT_STEPPED));

	/* Rewritten code replaces its own block, and so buries no other. */
	for (int i = 0; i < 2 * ITRACE_BUCKET_DEPTH; i++) {
		latest = itrace_cache_add(&cache, i % 2 ? rival : ip, i % 2 ? 1 : layout, 0);
		EXPECT(itrace_cache_find(&cache, latest->ip, latest->layout, 0) == latest);
	}
	for (int depth = 3; depth <= ITRACE_BUCKET_DEPTH; depth++) {
		EXPECT(itrace_cache_find(&cache, ip, 1, 0) == first);
		rival = next_rival(rival);
		itrace_cache_add(&cache, rival, 1, 0);
	}
	EXPECT(!itrace_cache_find(&cache, ip, 1, 0));
}

/* The extents are out of order, and the last is added while the second is in use. */
void test_cache_growth(void)
{
	u64 count;

	empty_cache();
	itrace_cache_add_extent(&cache, extents[1]);
	fill_draft(ITRACE_BLOCK_INSNS, ITRACE_BLOCK_SITES, ITRACE_BLOCK_CODE, ITRACE_BLOCK_OPS);
	for (count = 0; cache.used < ITRACE_EXTENT_SIZE * 5 / 2 && count < BUCKETS; count++) {
		itrace_cache_add(&cache, count, 1, 0);
		if (cache.used > ITRACE_EXTENT_SIZE * 3 / 2 && cache.size == 2 * ITRACE_EXTENT_SIZE)
			itrace_cache_add_extent(&cache, extents[0]);
	}
	EXPECT(count < BUCKETS);
	while (count--) {
		const struct itrace_block *block = itrace_cache_find(&cache, count, 1, 0);

		EXPECT(block);
		if (block)
			expect_copy(block, &cache.draft);
	}
}

void test_cache_overflow(void)
{
	unsigned int emptied = 0;

	empty_cache();
	fill_draft(ITRACE_BLOCK_INSNS, ITRACE_BLOCK_SITES, ITRACE_BLOCK_CODE, ITRACE_BLOCK_OPS);
	for (u64 ip = 1; ip <= 3 * cache.size / ITRACE_BLOCK_OPS; ip++) {
		size_t used = cache.used;
		const struct itrace_block *block = itrace_cache_add(&cache, ip, 1, 0);

		EXPECT(cache.used <= cache.size);
		EXPECT(itrace_cache_find(&cache, ip, 1, 0) == block);
		expect_copy(block, &cache.draft);
		if (cache.used <= used) {
			emptied++;
			EXPECT(!itrace_cache_find(&cache, ip - 1, 1, 0));
		}
	}
	EXPECT(emptied >= 3);
}
