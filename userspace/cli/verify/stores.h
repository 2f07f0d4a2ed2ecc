/* SPDX-License-Identifier: GPL-2.0 */
/* A cache of what one thread has stored since anything else happened. */
#ifndef CLI_VERIFY_STORES_H
#define CLI_VERIFY_STORES_H

#include "support/need.h"

#define STORED_WORDS	(1 << 15)

struct stored_word {
	uint64_t number;	/* its address in words */
	uint64_t epoch;
	uint64_t value;
	uint64_t known;		/* a mask of bits */
};

/* All zeroes is an empty one. */
struct stores {
	uint64_t epoch;
	struct stored_word words[STORED_WORDS];
};

/* Of up to 8 bytes */
struct stale_load {
	uint64_t address;
	uint64_t loaded;
	uint64_t stored;
};

enum recall { RECALL_NOTHING, RECALL_SAME, RECALL_DIFFERENT };

static inline void stores_forget(struct stores *stores)
{
	stores->epoch++;
}

void stores_add(struct stores *stores, const struct itrace_access *store);
enum recall stores_compare(const struct stores *stores, const struct itrace_access *load,
			   struct stale_load *difference);

#endif
