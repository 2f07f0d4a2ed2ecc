/* SPDX-License-Identifier: GPL-2.0 */
/* What each function has to do with the heap, by its name and its object's symbols. */
#ifndef ANALYSIS_HEAP_ROLES_H
#define ANALYSIS_HEAP_ROLES_H

#include "support/need.h"

enum heap_op {
	OP_NONE,
	OP_ALLOCATE,
	OP_ALLOCATE_PAGES,	/* the size is rounded up to them */
	OP_ALLOCATE_INTO,	/* the block's address is stored where the first argument points */
	OP_NARROW,		/* it has had a larger block allocated than it was asked for */
	/* The first argument of the rest is a block. */
	OP_REALLOCATE,
	OP_FREE,
	OP_MEASURE,		/* the program may use as many bytes as it returns */
};

struct heap_role {
	bool known;
	uint8_t op;		/* enum heap_op */
	uint8_t size_args;	/* a bit for each argument that is a factor of the size */
	bool in_allocator;
	bool has_headers;	/* that allocator is glibc's */
	bool is_wrapper;	/* such as C++'s new and delete: its caller is the one to name */
	bool in_libc;		/* in glibc's shared library or dynamic linker */
	bool may_scan;		/* it may be a string function, which reads whole vectors */
};

/* All zeroes but for @reader is one that has seen nothing. */
struct heap_roles {
	struct itrace_reader *reader;
	struct itrace_array by_function;
	struct itrace_array by_object;
	bool saw_allocator;	/* code of an object that has one ran */
	const struct itrace_object *stranger;	/* its malloc() ran, and is of no known kind */
};

struct heap_role heap_role_find(struct heap_roles *roles, const struct itrace_function *function);

static inline struct heap_role role_of(struct heap_roles *roles,
				       const struct itrace_function *function)
{
	struct heap_role *role = item_at(&roles->by_function, function->index, struct heap_role);

	if (!role->known)
		*role = heap_role_find(roles, function);
	return *role;
}

/* Nameless code that is jumped to gets no frame, so only its address shows whose it is. */
bool is_nameless_allocator(struct heap_roles *roles, const struct itrace_insn *insn);
void heap_roles_clear(struct heap_roles *roles);

#endif
