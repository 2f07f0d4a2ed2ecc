/* SPDX-License-Identifier: GPL-2.0 */
/* A function's scopes and their variables, read from its DWARF as far as they are asked for. */
#ifndef ANALYSIS_VALUES_ROUTINE_H
#define ANALYSIS_VALUES_ROUTINE_H

#include "analysis/values/die.h"
#include "analysis/values/units.h"

/* Linked addresses */
struct extent {
	uint64_t start;
	uint64_t end;
};

enum local_kind { LOCAL_VARIABLE, LOCAL_PARAMETER, LOCAL_RESULT };

struct local {
	Dwarf_Die die;
	enum local_kind kind;
	char *name;		/* a parameter's is unique in its function */
	const struct type *type;
	struct vector passed;	/* of Dwarf_Op: where the ABI has a parameter or a result */
};

/* A function, an inlined call, or a block in one */
struct block {
	Dwarf_Die die;
	bool is_inlined;
	bool is_read;
	bool is_variadic;
	struct vector extents;
	struct vector blocks;
	struct vector locals;	/* in the order of the source */
};

struct routine {
	const void *key;
	struct debug_object *object;
	bool is_described;	/* not only named, as it is by -g1 */
	bool is_optimised;
	bool is_by_gcc;
	uint64_t entry;
	uint64_t body;		/* where its prologue ends */
	struct block outermost;
};

/* The scopes of one frame at one address, outermost first */
struct nest {
	struct routine *routine;
	struct extent extent;	/* in which they are the same */
	uint64_t entry;		/* at which the values that were passed are wanted */
	size_t count;
	struct block *blocks[DIE_DEPTH_MAX];
};

/* In the frame of @inlined, or with NULL in the function's own. False without DWARF. */
bool nest_at(struct inspector *inspector, const struct itrace_location *location,
	     const struct itrace_inlined *inlined, struct nest *nest);
/* The innermost whose name is the first @length bytes of @name, or NULL */
const struct local *nest_find(const struct nest *nest, const char *name, size_t length);
void routines_clear(struct inspector *inspector);

/* Makes @extent lie wholly on @address's side of @boundary. */
static inline void extent_cut(struct extent *extent, uint64_t address, uint64_t boundary)
{
	if (boundary <= address)
		extent->start = MAX(extent->start, boundary);
	else
		extent->end = MIN(extent->end, boundary);
}

#endif
