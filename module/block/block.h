/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Blocks: straight runs of instructions, decoded once and cached.
 *
 * Freestanding, so that it also builds on the host. A cache belongs to one CPU
 * and is used with interrupts off; nothing here locks or allocates.
 */
#ifndef ITRACE_BLOCK_H
#define ITRACE_BLOCK_H

#include <linux/compiler.h>
#include <linux/limits.h>
#include <linux/types.h>
#include <itrace/format.h>

#define ITRACE_BLOCK_CODE	128	/* bytes of code in a block */
#define ITRACE_BLOCK_OPS	4096	/* bytes of interpreter data in a block */

/* Code is kept, and compared with memory, in aligned grains: these never straddle a page. */
#define ITRACE_CODE_GRAIN	16

/* The most that an interpreted instruction may access: sites, and bytes in all of them. */
#define ITRACE_INSN_SITES	2
#define ITRACE_INSN_DATA	40

struct itrace_block_insn {
	u8 size;
	u8 kind;	/* enum itrace_insn_kind */
	u8 nr_sites;
};

/* A load or store that its instruction makes every time it completes, or else its result. */
struct itrace_site {
	u8 size;	/* a power of two, if it is less than 8 */
	bool store;
	u8 result;	/* the low byte of an ITRACE_RESULT, or 0 */
};

/* What a site last did. Only the low bytes of @value, up to the site's size, count. */
struct itrace_datum {
	u64 addr;
	u64 value;
};

/* A block being put together, with room for the largest. */
struct itrace_draft {
	unsigned int nr_insns, nr_sites, code_size, ops_size;
	bool atomic;
	u8 grains[ITRACE_BLOCK_CODE + ITRACE_CODE_GRAIN];	/* see itrace_draft_code() */
	struct itrace_block_insn insns[ITRACE_BLOCK_INSNS];
	struct itrace_site sites[ITRACE_BLOCK_SITES];
	u64 ops[ITRACE_BLOCK_OPS / sizeof(u64)];	/* copied, so no pointers into itself */
};

/* Blocks at one address are told apart by ITRACE_BLOCK_* flags and these. */
#define ITRACE_VARIANT_FLAGS	0xff
#define ITRACE_VARIANT_STEPPED	(1 << 8)	/* one instruction, left to the processor */
#define ITRACE_VARIANT_RESULTS	(1 << 9)	/* it has result sites */
#define ITRACE_VARIANT_ARCH	(1 << 10)	/* and the bits above it */

/* Four counts in one word, so that a block's run is counted by one addition. */
#define ITRACE_TALLY_INSN	(1ULL << 0)
#define ITRACE_TALLY_LOAD	(1ULL << 16)
#define ITRACE_TALLY_STORE	(1ULL << 32)
#define ITRACE_TALLY_BRANCH	(1ULL << 48)

/* The span of a block that the ranges, which are part of its layout, leave out. */
#define ITRACE_SPAN_EXCLUDED	U64_MAX

struct itrace_block {
	/* All that counting and encoding a run need comes first, in one cache line. */
	u64 ip;
	u64 untaken_ip;		/* where it leads if no branch is taken, or U64_MAX */
	u64 tally;		/* of a whole run, but for the branch */
	/* What the reader knows of the block. Valid while @span is being written. */
	u64 span;
	u64 target;
	struct itrace_datum *previous;	/* the sites follow these */
	u32 id;
	u32 head;		/* see compiled/area.h */
	u16 variant;
	u8 nr_insns, nr_sites, code_size;
	u8 last_kind;
	u8 heat;		/* see engine/heat.c */
	bool atomic;		/* it is one such instruction, which runs between two stamps */

	u64 layout;		/* of the address space: see itrace_mappings_layout() */
	/* Guesses at what follows, if no branch is taken and if one is. Never NULL. */
	struct itrace_block *links[2];
	struct itrace_block *older;	/* in its bucket */
	const u8 *code;		/* within its grains, which are 8-byte aligned */
	const struct itrace_block_insn *insns;
	const struct itrace_site *sites;
	u64 ops[];
};

#define ITRACE_BLOCK_LARGEST	(sizeof(struct itrace_block) + sizeof(struct itrace_draft) + \
				 ITRACE_BLOCK_SITES * sizeof(struct itrace_datum))

/* Blocks lie in extents, so the cache grows without moving or losing any. */
#define ITRACE_EXTENT_SIZE	(2UL << 20)
#define ITRACE_CACHE_EXTENTS	64
/* The program chooses its addresses, so the search of a bucket has to be bounded. */
#define ITRACE_BUCKET_DEPTH	6

/* Starts as all zeros, and needs an index and an extent. */
struct itrace_cache {
	struct itrace_block **buckets;
	unsigned int shift;	/* from a hash to a bucket's number */
	size_t size, used;	/* of all the extents, as if they were one */
	void *extents[ITRACE_CACHE_EXTENTS];
	struct itrace_draft draft;
};

static inline u8 *itrace_draft_code(struct itrace_draft *draft, u64 ip)
{
	return draft->grains + ip % ITRACE_CODE_GRAIN;
}

/* The size of the grains that hold @size bytes at @ip. */
static __always_inline unsigned int itrace_grains_size(u64 ip, unsigned int size)
{
	return (ip % ITRACE_CODE_GRAIN + size + ITRACE_CODE_GRAIN - 1) & -ITRACE_CODE_GRAIN;
}

/* That a value takes in a journal or a log. */
static __always_inline unsigned int itrace_value_words(unsigned int size)
{
	return (size + sizeof(u64) - 1) / sizeof(u64);
}

static __always_inline unsigned int itrace_tallied(u64 tally, u64 unit)
{
	return (u16)(tally / unit);
}

static __always_inline bool itrace_kind_is_branch(unsigned int kind)
{
	return kind >= ITRACE_INSN_JUMP && kind <= ITRACE_INSN_RETURN;
}

static inline bool itrace_kind_is_indirect(unsigned int kind)
{
	return kind == ITRACE_INSN_JUMP_INDIRECT || kind == ITRACE_INSN_CALL_INDIRECT ||
	       kind == ITRACE_INSN_RETURN;
}

static inline bool itrace_branch_taken(unsigned int kind, u64 end, u64 next_ip)
{
	if (kind == ITRACE_INSN_JUMP_CONDITIONAL)
		return next_ip != end;
	return itrace_kind_is_branch(kind);
}

static __always_inline struct itrace_block **
itrace_cache_bucket(const struct itrace_cache *cache, u64 ip, u64 layout)
{
	u64 hash = (ip + (layout << 20)) * 0x9e3779b97f4a7c15ULL;

	return &cache->buckets[hash >> cache->shift];
}

/* Where the block's bucket points to it, or NULL. */
static __always_inline struct itrace_block **
itrace_cache_search(const struct itrace_cache *cache, u64 ip, u64 layout, unsigned int variant)
{
	struct itrace_block **at = itrace_cache_bucket(cache, ip, layout);
	unsigned int depth;

	for (depth = 0; *at && depth < ITRACE_BUCKET_DEPTH; depth++, at = &(*at)->older)
		if ((*at)->ip == ip && (*at)->layout == layout && (*at)->variant == variant)
			return at;
	return NULL;
}

/* The caller must compare the block's code with what is in memory now. */
static __always_inline struct itrace_block *
itrace_cache_find(const struct itrace_cache *cache, u64 ip, u64 layout, unsigned int variant)
{
	struct itrace_block **at = itrace_cache_search(cache, ip, layout, variant);

	return at ? *at : NULL;
}

/* Makes a block of @draft at @block, and returns the bytes that it takes. */
size_t itrace_block_build(struct itrace_block *block, const struct itrace_draft *draft, u64 ip,
			  u64 layout, unsigned int variant);

/* Empties the cache. @buckets are all NULL, and their @count is a power of two. */
void itrace_cache_set_index(struct itrace_cache *cache, struct itrace_block **buckets, size_t count);
void itrace_cache_add_extent(struct itrace_cache *cache, void *extent);

/* Turns cache->draft into a block. Invalidates every block found before. */
struct itrace_block *itrace_cache_add(struct itrace_cache *cache, u64 ip, u64 layout,
				      unsigned int variant);

/* These two are of the block's first @count instructions. */
unsigned int itrace_block_sites(const struct itrace_block *block, unsigned int count);
u64 itrace_block_tally(const struct itrace_block *block, unsigned int count);

#endif /* ITRACE_BLOCK_H */
