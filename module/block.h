/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Blocks: straight runs of instructions, decoded once and cached.
 *
 * Freestanding, so that it also builds on the host. A cache belongs to one CPU
 * and is used with interrupts off; nothing here locks or allocates.
 */
#ifndef ITRACE_BLOCK_H
#define ITRACE_BLOCK_H

#include <linux/types.h>
#include <itrace/format.h>

#define ITRACE_BLOCK_CODE	128	/* bytes of code in a block */
#define ITRACE_BLOCK_OPS	2048	/* bytes of interpreter data in a block */

struct itrace_block_insn {
	u8 size;
	u8 kind;	/* enum itrace_insn_kind */
	u8 nr_sites;
};

/* A load or store that its instruction makes every time it completes. */
struct itrace_site {
	u8 size;	/* 1, 2, 4 or 8 */
	bool store;
};

/* What one site did. Only the low bytes of @value, up to the site's size, count. */
struct itrace_datum {
	u64 addr;
	u64 value;
};

/* A block being put together, with room for the largest. */
struct itrace_draft {
	unsigned int nr_insns, nr_sites, code_size, ops_size;
	u8 code[ITRACE_BLOCK_CODE];
	struct itrace_block_insn insns[ITRACE_BLOCK_INSNS];
	struct itrace_site sites[ITRACE_BLOCK_SITES];
	u64 ops[ITRACE_BLOCK_OPS / sizeof(u64)];	/* copied, so no pointers into itself */
};

/* Blocks at one address are told apart by ITRACE_BLOCK_* flags and these. */
#define ITRACE_VARIANT_FLAGS	0xff
#define ITRACE_VARIANT_STEPPED	(1 << 8)	/* one instruction, left to the processor */
#define ITRACE_VARIANT_ARCH	(1 << 9)	/* and the bits above it */

struct itrace_block {
	u64 ip;
	u64 layout;		/* of the address space: see itrace_space_layout() */
	u16 variant;
	u8 nr_insns, nr_sites, code_size;
	u8 nr_stores;
	u8 last_kind;
	bool excluded;		/* by the ranges that are part of @layout */

	/* What the reader knows of the block. Valid while @span is being written. */
	u32 id;
	u64 span;
	u64 target;
	struct itrace_datum *previous;

	const u8 *code;		/* 8-byte aligned */
	const struct itrace_block_insn *insns;
	const struct itrace_site *sites;
	u64 ops[];
};

#define ITRACE_CACHE_BITS	13
#define ITRACE_CACHE_WAYS	2
#define ITRACE_CACHE_ARENA	(4 << 20)

/* All zeros is an empty cache. */
struct itrace_cache {
	struct itrace_block *sets[1 << ITRACE_CACHE_BITS][ITRACE_CACHE_WAYS];
	struct itrace_draft draft;
	size_t used;
	u64 arena[ITRACE_CACHE_ARENA / sizeof(u64)];
};

static inline bool itrace_kind_is_branch(unsigned int kind)
{
	return kind >= ITRACE_INSN_JUMP && kind <= ITRACE_INSN_RETURN;
}

static inline bool itrace_branch_taken(unsigned int kind, u64 end, u64 next_ip)
{
	if (kind == ITRACE_INSN_JUMP_CONDITIONAL)
		return next_ip != end;
	return itrace_kind_is_branch(kind);
}

static inline struct itrace_block **itrace_cache_set(struct itrace_cache *cache, u64 ip, u64 layout)
{
	return cache->sets[(ip + (layout << 20)) * 0x9e3779b97f4a7c15ULL >> (64 - ITRACE_CACHE_BITS)];
}

static inline bool itrace_block_is(const struct itrace_block *block, u64 ip, u64 layout,
				   unsigned int variant)
{
	return block && block->ip == ip && block->layout == layout && block->variant == variant;
}

/* The caller must compare the block's code with what is in memory now. */
static inline struct itrace_block *itrace_cache_find(struct itrace_cache *cache, u64 ip, u64 layout,
						     unsigned int variant)
{
	struct itrace_block **set = itrace_cache_set(cache, ip, layout);

	if (itrace_block_is(set[0], ip, layout, variant))
		return set[0];
	return itrace_block_is(set[1], ip, layout, variant) ? set[1] : NULL;
}

/* Turns cache->draft into a block. Invalidates every block found before. */
struct itrace_block *itrace_cache_add(struct itrace_cache *cache, u64 ip, u64 layout,
				      unsigned int variant);

#endif /* ITRACE_BLOCK_H */
