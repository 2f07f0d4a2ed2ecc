/* SPDX-License-Identifier: GPL-2.0 */
/* A heap block, and the stacks that allocated and freed it. Both are shared, and never change. */
#ifndef ANALYSIS_HEAP_BLOCK_H
#define ANALYSIS_HEAP_BLOCK_H

#include "support/need.h"

#define HEAP_STACK_MAX	24

/* An instruction, and the function that it ran in. That is never an inlined one. */
struct heap_call {
	const struct itrace_function *function;
	const struct itrace_insn *insn;		/* NULL if unknown */
};

/* The innermost calls of a stack, innermost first. There is at least one. */
struct heap_stack {
	struct bytes calls;
	uint64_t users;
};

static inline size_t heap_stack_depth(const struct heap_stack *stack)
{
	return stack->calls.size / sizeof(struct heap_call);
}

static inline const struct heap_call *heap_stack_calls(const struct heap_stack *stack)
{
	return (const struct heap_call *)stack->calls.data;
}

/* When and where a thread did something */
struct heap_moment {
	struct heap_stack *stack;	/* NULL if it has not happened */
	const struct itrace_thread *thread;
	uint64_t position;
	uint64_t stretch;		/* as from itrace_stretch_begin() */
};

struct heap_block {
	uint64_t start;
	uint64_t size;
	uint64_t users;
	/* Their stacks begin at the call, past the allocator's and the C++ operators' frames. */
	struct heap_moment freed;
	struct heap_moment allocated;
};

/* The call that allocated @block */
static inline const struct heap_call *heap_site(const struct heap_block *block)
{
	return heap_stack_calls(block->allocated.stack);
}

#endif
