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
	struct heap_block *block;	/* NULL if none is near, or it was freed too long ago */
	uint64_t count;
	uint64_t last_position;
};

#endif
