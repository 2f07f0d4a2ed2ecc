// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/own_stacks.h"
#include "lib/history/touch.h"

#define PIECE		1024
#define RED_ZONE	128
/* How far a stack is taken to reach from where it was first seen */
#define REACH_BELOW	(8 * MIB)
#define REACH_ABOVE	(64 * 1024)

struct stack_piece {
	uint64_t address;
	uint8_t bytes[PIECE];
	bool known[PIECE];
};

struct own_stack {
	uint64_t top;		/* or 0 */
	struct itrace_table pieces;
	struct stack_piece *latest;
};

static struct own_stack *stack_of(struct own_stacks *stacks, const struct itrace_thread *thread)
{
	return item_at(&stacks->threads, thread->index, struct own_stack);
}

static void forget(struct own_stack *stack)
{
	itrace_table_clear(&stack->pieces);
	*stack = (struct own_stack){};
}

/* @bytes is NULL if they are unknown. */
static void write_bytes(struct own_stack *stack, uint64_t address, uint64_t size,
			const uint8_t *bytes)
{
	uint64_t at = MAX(address, stack->top - MIN(stack->top, REACH_BELOW));
	uint64_t end = MIN(address + size, stack->top);

	for (size_t part; at < end; at += part) {
		uint64_t offset = at % PIECE, start = at - offset;

		if (!stack->latest || stack->latest->address != start)
			stack->latest = entry_for(&stack->pieces, &start, struct stack_piece);
		part = MIN(PIECE - offset, end - at);
		memset(stack->latest->known + offset, !!bytes, part);
		if (bytes)
			memcpy(stack->latest->bytes + offset, bytes + (at - address), part);
	}
}

static void follow_write(struct own_stack *stack, const struct itrace_write *write)
{
	if (write->cause == ITRACE_MEMORY_STACK && !stack->top)
		stack->top = write->address + REACH_ABOVE;
	if (!write->length)
		forget(stack);
	write_bytes(stack, write->address, write->length, NULL);
	write_bytes(stack, write->address, write->known, write->bytes);
}

void own_stacks_follow(struct own_stacks *stacks, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_ENTER:
	case ITRACE_EVENT_LEAVE:
		return;
	case ITRACE_EVENT_MEMORY:
		stacks->is_needed |= !event->memory.length;
		if (stacks->is_needed && event->thread)
			follow_write(stack_of(stacks, event->thread), &event->memory);
		break;
	case ITRACE_EVENT_WINDOW:
	case ITRACE_EVENT_SKIPPED:
	case ITRACE_EVENT_LOST:
	case ITRACE_EVENT_STOP:
		stacks->is_needed = true;
		/* fall through */
	case ITRACE_EVENT_EXEC:
	case ITRACE_EVENT_EXIT:
		if (event->thread)
			forget(stack_of(stacks, event->thread));
		break;
	default:
		break;
	}
	stacks->is_announced = announces_stores(event);
}

void own_stacks_access(struct own_stacks *stacks, struct itrace_reader *reader,
		       const struct itrace_event *block, const struct itrace_access *accesses,
		       size_t count)
{
	static const struct itrace_reg rsp = { .number = ITRACE_X86_RSP, .size = sizeof(uint64_t) };
	struct own_stack *stack = stack_of(stacks, block->thread);
	uint64_t sp;

	if (!stack->top && itrace_reg_value(itrace_regs_before(reader), &rsp, &sp))
		stack->top = sp + REACH_ABOVE;
	for (size_t i = 0; i < count; i++) {
		if (accesses[i].store || accesses[i].bytes)
			write_bytes(stack, accesses[i].address, accesses[i].size, accesses[i].bytes);
	}
}

void own_stacks_end_block(struct own_stacks *stacks, const struct itrace_event *block)
{
	if (block->block.accesses_unknown && !stacks->is_announced &&
	    may_store_unlisted(block->block.code->insns[0]))
		forget(stack_of(stacks, block->thread));
	stacks->is_announced = false;
}

bool own_stacks_read(struct own_stacks *stacks, const struct itrace_thread *thread, uint64_t sp,
		     uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	const struct own_stack *stack = stack_of(stacks, thread);
	const struct stack_piece *piece = NULL;

	/* Other things may lie below the stack pointer. */
	if (address < sp - RED_ZONE)
		return false;
	for (size_t i = 0; i < size; i++) {
		uint64_t offset = (address + i) % PIECE, start = address + i - offset;

		if (!i || !offset)
			piece = itrace_table_find(&stack->pieces, &start, sizeof(start));
		if (!known[i] && piece && piece->known[offset]) {
			bytes[i] = piece->bytes[offset];
			known[i] = true;
		}
	}
	return !memchr(known, 0, size);
}

void own_stacks_clear(struct own_stacks *stacks)
{
	for (size_t i = 0; i < stacks->threads.count; i++)
		forget((struct own_stack *)stacks->threads.items + i);
	free(stacks->threads.items);
}
