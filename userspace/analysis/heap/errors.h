/* SPDX-License-Identifier: GPL-2.0 */
/* The heap errors that have been found. */
#ifndef ANALYSIS_HEAP_ERRORS_H
#define ANALYSIS_HEAP_ERRORS_H

#include "analysis/heap/block.h"

enum heap_error_kind {
	HEAP_USE_AFTER_FREE,
	HEAP_OVERFLOW,		/* a store outside a block */
	HEAP_DOUBLE_FREE,
	HEAP_INVALID_FREE,	/* of an address inside a block */
};

/* The first of an error's repeats at one place */
struct heap_error {
	enum heap_error_kind kind;
	struct heap_moment at;
	uint64_t address;
	uint64_t size;		/* of the access; 0 for a free or a fault */
	bool store;
	bool faulted;
	const char *syscall;	/* that made the store, or NULL */
	/* Another thread freed or allocated the memory at about that time, so it may be no error. */
	bool unordered;
	struct heap_block *block;	/* NULL if none is near */
	uint64_t count;
	uint64_t last_position;
};

/* All zeroes but for @pool is an empty one. */
struct error_log {
	struct heap_pool *pool;
	struct table rows;
	uint64_t newest;	/* no row's position is above it */
	struct vector sorted;
};

/*
 * Takes over @error's stack and block. Errors of one kind are folded if they have the same
 * @place, and their blocks were allocated and freed by the same calls.
 */
void error_log_add(struct error_log *log, const struct heap_error *error, const void *place);
/* Takes back the errors of process @pid, or with 0 of all, from @position on. */
void error_log_retract(struct error_log *log, uint32_t pid, uint64_t position);
const struct heap_error *const *error_log_sort(struct error_log *log, size_t *count);
void error_log_clear(struct error_log *log);
void heap_error_drop(struct heap_pool *pool, const struct heap_error *error);

#endif
