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
	const struct heap_call *site;	/* see allocation_site(); NULL until that is asked */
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
	uint64_t stretch;		/* tells it from the thread's other stretches */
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

/* All zeroes is an empty one. */
struct heap_pool {
	struct table stacks;
	uint64_t live;		/* how many blocks there are of each kind */
	uint64_t freed;
};

/* The stack of @insn, which ran in @frame. It has a new user. */
struct heap_stack *heap_stack_take(struct heap_pool *pool, const struct itrace_frame *frame,
				   const struct itrace_insn *insn);
/* Here and below, NULL is let be. */
void heap_stack_put(struct heap_pool *pool, struct heap_stack *stack);

/* A copy of @model, with one user */
struct heap_block *heap_block_make(struct heap_pool *pool, const struct heap_block *model);
void heap_block_destroy(struct heap_pool *pool, struct heap_block *block);

static inline struct heap_block *heap_block_get(struct heap_block *block)
{
	if (block)
		block->users++;
	return block;
}

static inline void heap_block_put(struct heap_pool *pool, struct heap_block *block)
{
	if (block && !--block->users)
		heap_block_destroy(pool, block);
}

static inline bool is_live(const struct heap_block *block)
{
	return block && block->allocated.stack && !block->freed.stack;
}

static inline bool is_freed(const struct heap_block *block)
{
	return block && block->freed.stack;
}

/* Even an empty block has an address of its own. */
static inline uint64_t block_end(const struct heap_block *block)
{
	return block->start + (block->size ?: 1);
}

#endif
