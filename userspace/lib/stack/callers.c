// SPDX-License-Identifier: LGPL-2.1
/* Gives a stack the callers that were there before the trace shows the thread. */
#include <elf.h>

#include "lib/stack/stack.h"

/* Whether they go on beyond its outermost frame, as when the mappings or the copy came late */
static bool reach_further(const struct stack *stack, const struct vector *found)
{
	const struct unwound_frame *frames = found->items;

	if (found->count <= stack_frames(stack) ||
	    frames[found->count - 1].function == stack->bottom->function)
		return false;
	for (size_t i = 0; i < found->count; i++) {
		if (frames[i].function == stack->bottom->function)
			return true;
	}
	return false;
}

/* Notes what @caller, which is the top, waits for. */
static int suspend(struct stack *stack, const struct unwound_frame *caller, bool by_signal)
{
	struct interruption signal = {
		.last = { TRANSFER_FLOW, caller->site, caller->site_ip, caller->site_ip },
		.frames = stack_frames(stack),
	};

	stack->top->state.awaited = caller->return_ip;
	stack->top->state.slot = caller->slot;
	if (!by_signal || stack->signals.count == INTERRUPTIONS_MAX)
		return 0;
	return vector_append(&stack->signals, &signal, 1, sizeof(signal));
}

static int rebuild(struct stacks *stacks, struct stack *stack, const struct vector *found,
		   const struct function *top, bool resumed)
{
	const struct unwound_frame *frames = found->items;
	struct origin origin = { .kind = ITRACE_FRAME_FOUND };

	stack_cut(stacks, stack, 0);
	stack->signals.count = 0;
	for (size_t i = found->count; i--;) {
		origin.resumed = i || resumed;
		if (!stack_push(stacks, stack, i ? frames[i].function : top, &origin) ||
		    (i && suspend(stack, &frames[i], frames[i - 1].by_signal)))
			return out_of_memory();
		origin.kind = i && frames[i - 1].by_signal ? ITRACE_FRAME_SIGNAL : ITRACE_FRAME_CALL;
		origin.site = frames[i].site;
		origin.site_ip = frames[i].site_ip;
	}
	return 0;
}

static int add_callers(struct stacks *stacks, struct stack *stack, const struct outset *outset,
		       struct known_block *block, uint64_t ip)
{
	const struct vector *found = &stacks->unwinder->frames;
	int err = unwind(stacks, stack->thread->pid, outset, block, ip);
	bool was_empty;

	stack_return_to_user(stacks, stack);
	was_empty = !stack->top;
	if (!err && was_empty && found->count && !block->owner)
		block->owner = ((const struct unwound_frame *)found->items)->function;
	err = err ?: stack_arrive(stacks, stack, block, ip);
	if (err || found->count < 2 || !(was_empty || reach_further(stack, found)))
		return err;
	return rebuild(stacks, stack, found, stack->top->function,
		       !was_empty || stack->top->public.resumed) ?:
	       stack_set_inlined(stacks, stack, block->inlined, location_of(block)->address);
}

int stack_arrive_with_copy(struct stacks *stacks, struct stack *stack, struct known_block *block,
			   uint64_t ip)
{
	const struct itrace_insn *insn = &block->insns[0].public;
	struct decoder *decoder = stacks->catalog->decoder;
	struct strand *strand = decoder->strand;
	int err;

	if (insn->flags & ITRACE_BLOCK_KERNEL)
		return stack_arrive(stacks, stack, block, ip);
	if (insn->machine == EM_X86_64 && !(insn->flags & ITRACE_BLOCK_32BIT) &&
	    strand->outset.instructions == strand->thread->counts.instructions - decoder->run.count)
		err = add_callers(stacks, stack, &strand->outset, block, ip);
	else
		err = stack_arrive(stacks, stack, block, ip);
	outset_clear(&strand->outset);
	return err;
}
