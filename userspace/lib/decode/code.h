/* SPDX-License-Identifier: LGPL-2.1 */
/* Block definitions, expanded into instructions and shared by all spans and CPUs. */
#ifndef LIB_DECODE_CODE_H
#define LIB_DECODE_CODE_H

#include "lib/file/stream.h"

struct insn {
	struct itrace_insn public;
	uint8_t site_end;	/* sites of this and the block's earlier instructions */
	uint8_t store_end;	/* how many of those are stores */
	uint16_t result;	/* its result site, which is not among those; or 0 */
	uint8_t taken_kind;
	bool located;
	bool disassembled;
	bool line_sought;
	bool inlined_sought;
	char *text;
	const struct itrace_line *line;
	const struct itrace_inlined *inlined;
	struct itrace_location location;
};

/* A stretch of a block's instructions that lies in one function */
struct piece {
	struct itrace_block public;
	struct piece *next;
	struct known_block *known;
	uint8_t first;
	uint8_t limit;		/* where it was asked to end, at the latest */
	uint8_t access_ends[ITRACE_BLOCK_INSNS];	/* if its sites are recorded */
	const struct itrace_insn *insns[];
};

struct block {
	struct bytes key;
	unsigned int insn_count;
	unsigned int site_count;
	unsigned int result_count;
	const uint32_t *sites;	/* size << 1 | is_store */
	struct piece *pieces;	/* those that were asked for */
	struct op *ops;		/* NULL until it is replayed */
	struct insn insns[];
};

/* Emptied whenever it grows too large, since any block can be expanded again. */
struct code_cache {
	struct table blocks;
	size_t memory;
	uint32_t generation;	/* blocks from earlier generations are gone */
};

/* Where a block is */
struct place {
	uint64_t address;
	const struct itrace_map *map;
};

/*
 * Reads a BLOCK record from its flags on. Returns NULL if the record is
 * damaged, which marks the cursor, or if out of memory.
 */
struct block *code_expand(struct code_cache *cache, uint16_t machine, const struct place *place,
			  struct cursor *definition);
void code_clear(struct code_cache *cache);

/* The words that a span keeps: a target, then an address and a value for each site and result */
static inline size_t block_state_size(const struct block *block)
{
	return 1 + 2 * (block->site_count + block->result_count);
}

static inline uint64_t insn_end(const struct insn *insn)
{
	return insn->public.ip + insn->public.length;
}

#endif
