// SPDX-License-Identifier: GPL-2.0
#include "analysis/heap/block.h"

struct heap_stack *heap_stack_take(struct heap_pool *pool, const struct itrace_frame *frame,
				   const struct itrace_insn *insn)
{
	struct heap_call calls[HEAP_STACK_MAX];
	struct heap_stack *stack;
	size_t depth = 0;

	for (; frame && depth < HEAP_STACK_MAX; frame = frame->caller) {
		if (frame->inlined)
			continue;
		calls[depth++] = (struct heap_call){ frame->function, insn };
		insn = frame->site;
	}
	stack = need(table_get(&pool->stacks, calls, depth * sizeof(*calls), sizeof(*stack)));
	stack->users++;
	return stack;
}

void heap_stack_put(struct heap_pool *pool, struct heap_stack *stack)
{
	if (stack && !--stack->users)
		table_remove(&pool->stacks, stack);
}

struct heap_block *heap_block_make(struct heap_pool *pool, const struct heap_block *model)
{
	struct heap_block *block = need(malloc(sizeof(*block)));

	*block = *model;
	block->users = 1;
	block->allocated.stack->users++;
	if (is_freed(block)) {
		block->freed.stack->users++;
		pool->freed++;
	} else {
		pool->live++;
	}
	return block;
}

void heap_block_destroy(struct heap_pool *pool, struct heap_block *block)
{
	if (is_freed(block))
		pool->freed--;
	else
		pool->live--;
	heap_stack_put(pool, block->allocated.stack);
	heap_stack_put(pool, block->freed.stack);
	free(block);
}
