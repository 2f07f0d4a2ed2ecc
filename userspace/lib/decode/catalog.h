/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * The blocks and functions that have run. Unlike the code cache it is never
 * emptied, and it holds an object's code once however many processes load it.
 */
#ifndef LIB_DECODE_CATALOG_H
#define LIB_DECODE_CATALOG_H

#include "lib/decode/decoder.h"

#define OTHER_STACKS	"[other stacks]"

/* Functions that the names give away as doing something to the stack */
enum role {
	ROLE_NONE,
	ROLE_STUB,		/* of a procedure linkage table, or a retpoline */
	ROLE_SETJMP,
	ROLE_UNWINDER,		/* longjmp, or a part of throwing an exception */
	ROLE_SCHEDULER,		/* leaves a goroutine's stack for that of Go's scheduler */
	ROLE_FINISHER,		/* switches away from a coroutine that has ended */
};

struct function_key {
	const struct itrace_object *object;
	const struct itrace_symbol *symbol;
	uint64_t offset;	/* 0 with a symbol */
	const void *inlined;	/* what stands for an inlined function's name, else NULL */
};

struct function {
	struct function_key key;
	struct itrace_function public;
	enum role role;
	char *made_up_name;
};

struct known_block {
	struct bytes key;
	struct itrace_block public;
	/* For code without a symbol these are learnt as it runs, and @owner is at first NULL. */
	const struct function *owner;
	bool is_entry;
	bool returned_to;
	uint8_t saved;		/* how much of that a saver has had */
	uint8_t sp_source;	/* enum sp_source, of the last instruction that has one */
	uint8_t sp_index;	/* which that is */
	const struct itrace_inlined *inlined;	/* NULL unless inlined calls have frames */
	struct insn insns[];
};

/* What had been learnt of a block without a symbol, by the place that a seek has come to */
struct lesson {
	uint64_t hash;
	const struct function *owner;
	bool is_entry;
	bool returned_to;
};

struct catalog {
	struct decoder *decoder;
	/* If it is set, blocks end where its answer changes. */
	const struct itrace_inlined *(*inlined_of)(struct itrace_reader *reader,
						   const struct itrace_insn *insn);
	struct itrace_reader *reader;
	struct table inlined_names;
	struct table by_code;
	struct vector blocks;	/* of struct known_block * */
	struct itrace_table functions;
	struct itrace_table lessons;
};

void catalog_destroy(struct catalog *catalog);

/* The same in every reader */
uint64_t catalog_hash(const struct catalog *catalog, const struct known_block *block);
/* Makes the lessons all that has been learnt. */
void catalog_relearn(struct catalog *catalog);

struct piece *catalog_add_piece(struct catalog *catalog, struct block *block,
				unsigned int first, unsigned int limit);

/* The longest piece from instruction @first that ends by @limit. NULL if out of memory. */
static inline struct piece *catalog_piece(struct catalog *catalog, struct block *block,
					  unsigned int first, unsigned int limit)
{
	for (struct piece *piece = block->pieces; piece; piece = piece->next) {
		if (piece->first == first && piece->limit == limit)
			return piece;
	}
	return catalog_add_piece(catalog, block, first, limit);
}

/* That of the location's symbol, or else one that begins there. NULL if out of memory. */
const struct function *catalog_function(struct catalog *catalog,
					const struct itrace_location *location);

/* All of @object's inlined copies of a function. @name is as linked, and is copied. Likewise. */
const struct function *catalog_inlined(struct catalog *catalog, const struct itrace_object *object,
				       const char *name, uint64_t address,
				       const struct itrace_line *declared);

/* A block for @insn, which has no length since it did not run. It gets no index. Likewise. */
struct known_block *catalog_place(struct catalog *catalog, const struct insn *insn);

static inline const struct itrace_inlined *catalog_inlined_of(const struct catalog *catalog,
							      const struct itrace_insn *insn)
{
	return catalog->inlined_of ? catalog->inlined_of(catalog->reader, insn) : NULL;
}

/* A function that stands for the callers that there was no room to tell apart. Likewise. */
const struct function *catalog_other_stacks(struct catalog *catalog);

enum role symbol_role(const struct itrace_symbol *symbol);

static inline const struct itrace_location *location_of(const struct known_block *block)
{
	return &block->insns[0].location;
}

#endif
