// SPDX-License-Identifier: LGPL-2.1
/*
 * Cuts runs into parts that lie in one function and on one side of the
 * selection, and gives each after the ENTER and LEAVE events that lead to it.
 */
#include "lib/read/reader.h"

static inline int emit_block(struct itrace_reader *reader, const struct part *part)
{
	struct itrace_event *event = &reader->decoder.event;
	const struct run *run = &reader->decoder.run;
	unsigned int first_access = accesses_before(run, part->first);
	bool taken = run->taken && run->done == run->count;

	event->type = run->repeats ? ITRACE_EVENT_REPEATS : ITRACE_EVENT_BLOCK;
	event->block.repeats = run->repeats ?: 1;
	event->block.code = &part->piece->public;
	event->block.accesses = run->accesses + first_access;
	event->block.access_count = accesses_before(run, run->done) - first_access;
	event->block.target = taken ? run->target : 0;
	event->block.taken = taken;
	event->block.accesses_unknown = run->accesses_unknown;
	event->block.access_ends = part->piece->access_ends;
	if (!run->has_sites) {
		memset(reader->access_ends, run->access_count, sizeof(reader->access_ends));
		event->block.access_ends = reader->access_ends;
	}
	return 1;
}

/* Returns 0 if no event is wanted of it. */
static inline int give_part(struct itrace_reader *reader)
{
	struct part *part = &reader->part;

	part->waiting = false;
	if (reader->flags & ITRACE_READ_NO_INSNS)
		return 0;
	if (reader->flags & ITRACE_READ_BLOCKS)
		return emit_block(reader, part);
	queue_insns(reader, part->first, reader->decoder.run.done - part->first);
	return DECODED_RUN;
}

/* Notes where a function that may be switching stacks finds what it needs for that. */
static void follow_switching(struct switching *switching, const struct run *run,
			     const struct known_block *block)
{
	unsigned int first = run->done - block->public.insn_count;
	unsigned int next = accesses_before(run, first);

	if (block->sp_source) {
		*switching = (struct switching){ .kind = block->sp_source };
		for (; next < accesses_before(run, first + block->sp_index + 1); next++) {
			if (!run->accesses[next].store)
				switching->ticket = run->accesses[next].address;
		}
	}
	for (; next < accesses_before(run, run->done); next++) {
		if (!run->accesses[next].store)
			switching->loads[switching->load_count++ % SWITCH_LOADS] =
				run->accesses[next].address;
	}
}

/* @whole is the block that @piece begins, to which the thread comes. */
static inline int follow_piece(struct itrace_reader *reader, const struct piece *piece,
			       struct known_block *whole, bool given)
{
	const struct run *run = &reader->decoder.run;
	const struct insn *last = &run->block->insns[run->done - 1];
	struct stack *stack = stack_of(&reader->stacks, reader->decoder.event.thread);
	int err;

	if (!stack)
		return out_of_memory();
	err = stack_arrive_now(&reader->stacks, stack, reader->decoder.strand, whole,
			       piece->insns[0]->ip);
	if (err)
		return err;
	if (piece->known->sp_source | stack->switching.kind)
		follow_switching(&stack->switching, run, piece->known);

	stack->last = (struct transfer){
		.kind = TRANSFER_FLOW,
		.site = &piece->known->insns[piece->public.insn_count - 1].public,
		.site_ip = last->public.ip,
		.target = insn_end(last),
	};
	if (run->taken && run->done == run->count && !run->call_left_out) {
		stack->last.kind = transfer_kind(last, run->target);
		stack->last.target = run->target;
		if (stack->last.kind >= TRANSFER_CALL)
			stack->last.slot = run_return_slot(run, stack->last.kind == TRANSFER_CALL);
	}
	stack->announcing = given;
	return 0;
}

int refine_pass_over(struct itrace_reader *reader, unsigned int count)
{
	struct run *run = &reader->decoder.run;
	const struct piece *piece, *whole;

	if (!(reader->flags & ITRACE_READ_STACKS)) {
		run->done += count;
		return 0;
	}
	piece = catalog_piece(&reader->catalog, run->block, run->done, run->done + count);
	/* What is learnt of code without symbols must not depend on where a seek ends. */
	whole = piece && run->done + count != run->count ?
		catalog_piece(&reader->catalog, run->block, run->done, run->count) : piece;
	if (!whole)
		return out_of_memory();
	run->done += piece->public.insn_count;
	return follow_piece(reader, piece, whole->known, false);
}

static inline int take_part(struct itrace_reader *reader)
{
	struct run *run = &reader->decoder.run;
	unsigned int first = run->done, count = run->count - first;
	struct part *part = &reader->part;
	bool given = !reader->selector.active ||
		     selector_takes_insns(reader, &run->block->insns[first], &count);

	if (reader->flags & ITRACE_READ_STACKS || (given && reader->flags & ITRACE_READ_BLOCKS)) {
		part->piece = catalog_piece(&reader->catalog, run->block, first, first + count);
		if (!part->piece)
			return out_of_memory();
		count = part->piece->public.insn_count;
	}
	selector_advance(&reader->selector, count);
	run->done += count;
	part->first = first;
	part->waiting = given;
	if (!(reader->flags & ITRACE_READ_STACKS) || run->repeats)
		return 0;
	return follow_piece(reader, part->piece, part->piece->known, given);
}

/* Returns 1 if the event is to be given. */
static int take_event(struct itrace_reader *reader)
{
	int err = reader->flags & ITRACE_READ_STACKS ?
		  stacks_follow_event(&reader->stacks, &reader->decoder.event) : 0;

	if (reader->decoder.event.type == ITRACE_EVENT_REGION && !reader->decoder.gives_memory)
		return err;
	return err ?: !reader->selector.active || selector_takes_event(reader);
}

int refine_next(struct itrace_reader *reader)
{
	int result = 0;

	while (!result) {
		if (stacks_have_event(&reader->stacks))
			return stacks_emit(&reader->stacks, &reader->decoder.event);
		if (reader->part.waiting) {
			result = give_part(reader);
		} else if (reader->ended || selector_is_done(&reader->selector)) {
			merge_end_progress(&reader->decoder.merge);
			if (!stacks_end_one(&reader->stacks))
				break;
		} else if (reader->decoder.run.done != reader->decoder.run.count) {
			result = take_part(reader);
		} else {
			if (reader->stop && reader->decoder.position >= reader->stop)
				break;
			result = decode_item(&reader->decoder);
			if (!result && reader->decoder.merge.paused)
				break;
			reader->ended = !result;
			if (result > 0)
				result = result == DECODED_RUN ? take_part(reader) :
								 take_event(reader);
		}
	}
	return result;
}
