// SPDX-License-Identifier: LGPL-2.1
/* The public face of the catalog and the stacks. */
#include "lib/read/reader.h"

const struct itrace_block *itrace_block_at(const struct itrace_reader *reader, size_t index)
{
	struct known_block *const *blocks = reader->catalog.blocks.items;

	return index < reader->catalog.blocks.count ? &blocks[index]->public : NULL;
}

const struct itrace_function *itrace_function_at(const struct itrace_reader *reader, size_t index)
{
	const struct itrace_table *functions = &reader->catalog.functions;

	if (index >= functions->count)
		return NULL;
	return &((struct function *)functions->entries[index])->public;
}

const struct itrace_frame *itrace_stack(const struct itrace_reader *reader)
{
	const struct itrace_event *event = &reader->decoder.event;
	const struct stack *stack = reader->stacks.current;

	if (event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE)
		return event->frame;
	if (!stack || stack->thread != event->thread || !stack->top)
		return NULL;
	return &stack->top->tip->public;
}

const struct itrace_insn *itrace_last_insn(const struct itrace_reader *reader)
{
	const struct stack *stack = reader->stacks.current;

	return stack && stack->thread == reader->decoder.event.thread ? stack->last.site : NULL;
}

const struct itrace_path *itrace_path_of(struct itrace_reader *reader,
					 const struct itrace_frame *frame, bool sites)
{
	return stacks_path_of(&reader->stacks, frame, sites);
}

const struct itrace_path *itrace_path_at(const struct itrace_reader *reader, size_t index)
{
	return stacks_path_at(&reader->stacks, index);
}
