/* SPDX-License-Identifier: LGPL-2.1 */
/* What one CPU's current span has defined. */
#ifndef LIB_DECODE_SPAN_H
#define LIB_DECODE_SPAN_H

#include "lib/decode/code.h"

/* A definition without its address, so that processes share it wherever they load their code */
struct shape {
	struct bytes key;
	size_t users;
};

/* Kept small: there are up to ITRACE_SPAN_BLOCKS for each CPU. */
struct slot {
	struct block *block;	/* while @generation is the cache's */
	struct shape *shape;
	struct place place;
	uint32_t generation;
	uint32_t state;		/* index in the span's states */
};

struct span {
	struct bytes key;
	bool seen;
	bool usable;		/* every chunk so far was decoded */
	uint16_t machine;
	uint32_t number;
	uint32_t next_index;
	struct vector maps;	/* of const struct itrace_map *, by slot */
	struct vector slots;	/* by block id */
	/* Of uint64_t. For each block its remembered target, then each site's address and value. */
	struct vector states;
};

struct spans {
	struct table by_cpu;
	struct table shapes;
	struct code_cache code;
	size_t memory;
};

/* NULL if out of memory */
struct span *span_of(struct spans *spans, const struct chunk *chunk);
/* All but the expanded code */
void spans_forget(struct spans *spans);
void spans_destroy(struct spans *spans);

/* Moves on to @chunk. Returns whether it comes straight after the CPU's previous one. */
bool span_enter(struct spans *spans, struct span *span, const struct chunk *chunk);
int span_define_map(struct span *span, unsigned int slot, const struct itrace_map *map);
/* Damage marks the cursor and is not an error. */
int span_define_block(struct spans *spans, struct span *span, struct cursor *record);

struct block *span_expand_again(struct spans *spans, const struct span *span, struct slot *slot);

/* NULL if out of memory */
static inline struct block *span_block(struct spans *spans, const struct span *span,
				       struct slot *slot)
{
	if (slot->generation == spans->code.generation)
		return slot->block;
	return span_expand_again(spans, span, slot);
}

#endif
