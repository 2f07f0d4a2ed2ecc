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
};

struct function_key {
	const struct itrace_object *object;
	const struct itrace_symbol *symbol;
	uint64_t offset;	/* 0 with a symbol */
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
	struct insn insns[];
};

struct catalog {
	struct decoder *decoder;
	struct table by_code;
	struct vector blocks;	/* of struct known_block * */
	struct itrace_table functions;
};

void catalog_destroy(struct catalog *catalog);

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

/* A function that stands for the callers that there was no room to tell apart. Likewise. */
const struct function *catalog_other_stacks(struct catalog *catalog);

enum role symbol_role(const struct itrace_symbol *symbol);

static inline const struct itrace_location *location_of(const struct known_block *block)
{
	return &block->insns[0].location;
}

#endif
