// SPDX-License-Identifier: LGPL-2.1
#include <elf.h>

#include "lib/decode/records.h"

#define FIRST_VERSION_WITH_REGISTERS	3
/* For a handler that stands for the default action, or for ignoring the signal */
#define SPECIAL_HANDLER_MAX		1

const char *why_no_registers(const struct decoder *decoder)
{
	const struct chunk *chunk = &decoder->chunk;

	if (chunk->machine != EM_X86_64)
		return "there are no registers yet for any architecture but x86-64";
	if (!(chunk->flags & ITRACE_CHUNK_ACCESSES))
		return "a branch trace has no registers; record again in step mode";
	if (!(chunk->flags & ITRACE_CHUNK_VALUES))
		return "a trace without values has no registers; record again without --no-values";
	if (chunk->version < FIRST_VERSION_WITH_REGISTERS)
		return "the trace is from a release that recorded no registers; record again";
	return NULL;
}

void replayed_forget(struct replayed *replayed)
{
	if (!replayed)
		return;
	machine_forget(&replayed->machine);
	replayed->ip_known = false;
}

/* NULL if out of memory */
static inline struct replayed *replayed_of(struct strand *strand)
{
	struct replayed *replayed = strand->replayed;

	if (!replayed) {
		replayed = calloc(1, sizeof(*replayed));
		if (!replayed)
			return NULL;
		replayed->machine.vectors = replayed->vectors;
		replayed_forget(replayed);
		strand->replayed = replayed;
	}
	replayed->thread = &strand->thread->public;
	strand->thread->replayed = replayed;
	return replayed;
}

static __attribute__((noinline)) int translate_block(struct decoder *decoder, struct block *block)
{
	unsigned int site = 0;

	block->ops = calloc(block->insn_count, sizeof(*block->ops));
	if (!block->ops)
		return out_of_memory();
	decoder->spans.code.memory += block->insn_count * sizeof(*block->ops);
	for (unsigned int i = 0; i < block->insn_count; i++) {
		const struct insn *insn = &block->insns[i];
		uint32_t first = site < insn->site_end ? block->sites[site] : 0;

		op_translate(&block->ops[i], &insn->public);
		op_bind(&block->ops[i], first ? site : 0, first >> 1, first & 1, insn->result);
		site = insn->site_end;
	}
	return 0;
}

static inline uint64_t ip_after(const struct run *run, unsigned int index)
{
	return run->taken && index == run->count - 1 ? run->target :
						       insn_end(&run->block->insns[index]);
}

static inline struct evidence evidence_of(const struct run *run, unsigned int index)
{
	const struct insn *insn = &run->block->insns[index];
	unsigned int first = index ? insn[-1].site_end : 0;

	return (struct evidence){
		.accesses = run->accesses + first,
		.access_count = run->has_sites ? insn->site_end - first : run->access_count,
		.accesses_unknown = run->accesses_unknown,
		.stepped = run->stepped,
		.result_site = run->has_sites ? insn->result : 0,
		.result = &run->results[index],
		.list = !run->has_sites && run->has_list ? &run->list : NULL,
		.next_ip = ip_after(run, index),
	};
}

static __attribute__((noinline)) void replay_one(struct machine *machine, const struct run *run,
						 unsigned int index)
{
	struct evidence evidence = evidence_of(run, index);

	replay_carefully(machine, &run->block->ops[index], &evidence);
}

inline void replay_run(struct machine *machine, const struct run *run, unsigned int first,
		       unsigned int end)
{
	const struct op *ops = run->block->ops;

	for (unsigned int i = first; i < end; i++) {
		if (run->has_sites)
			i = replay_quickly(machine, ops + i, ops + end, run->accesses) - ops;
		if (i < end)
			replay_one(machine, run, i);
	}
}

static __attribute__((noinline)) void check_run(struct replay *replay, const struct run *run,
						unsigned int end)
{
	for (unsigned int i = replay->done; i < end; i++) {
		struct evidence evidence = evidence_of(run, i);

		check_instruction(replay->checker, &replay->running->machine, &run->block->ops[i],
				  run->block->insns[i].public.ip, &evidence);
	}
}

inline void registers_advance(struct decoder *decoder, unsigned int index)
{
	struct replay *replay = &decoder->replay;

	if (!replay->running || index <= replay->done)
		return;
	if (replay->checker)
		check_run(replay, &decoder->run, index);
	else
		replay_run(&replay->running->machine, &decoder->run, replay->done, index);
	replay->done = index;
}

void registers_catch_up(struct decoder *decoder)
{
	struct replay *replay = &decoder->replay;
	const struct run *run = &decoder->run;

	if (replay->running) {
		registers_advance(decoder, run->count);
		replay->running->ip = ip_after(run, run->count - 1);
		replay->running->ip_known = true;
		if (run->block->ops[run->count - 1].code == OP_SYSCALL)
			replay->running->hidden = SYSCALL_PARTS;
		replay->running = NULL;
		return;
	}
	if (replay->losing_vectors)
		machine_forget_vectors(&replay->losing_vectors->machine);
	replayed_forget(replay->losing_all);
	replay->losing_vectors = NULL;
	replay->losing_all = NULL;
}

static int follow_run(struct decoder *decoder, struct replayed *replayed)
{
	struct block *block = decoder->run.block;
	uint16_t flags = block->insns[0].public.flags;

	if (flags & ITRACE_BLOCK_KERNEL)
		return 0;
	replayed->is_32bit = flags & ITRACE_BLOCK_32BIT;
	if (replayed->is_32bit || why_no_registers(decoder)) {
		replayed_forget(replayed);
		return 0;
	}
	if (!block->ops && translate_block(decoder, block))
		return -ENOMEM;
	replayed->hidden = 0;
	decoder->replay.running = replayed;
	decoder->replay.done = 0;
	decoder->replay.runs++;
	return 0;
}

static void follow_event(struct replay *replay, struct replayed *replayed,
			 const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_LOST:
		if (event->lost.reason != ITRACE_LOST_CHILD)
			replayed_forget(replayed);
		break;
	case ITRACE_EVENT_START:
	case ITRACE_EVENT_EXEC:
	case ITRACE_EVENT_SKIPPED:
		replayed_forget(replayed);
		break;
	case ITRACE_EVENT_WINDOW:
		replay->losing_all = event->window.open ? NULL : replayed;
		break;
	case ITRACE_EVENT_RESUME:
		machine_forget_vectors(&replayed->machine);
		replayed->hidden = ALL_PARTS;
		replayed->ip = event->resume.ip;
		replayed->ip_known = true;
		break;
	case ITRACE_EVENT_FAULT:
		replayed->hidden = 0;
		replayed->ip = event->fault.ip;
		replayed->ip_known = true;
		break;
	case ITRACE_EVENT_SIGNAL:
		replayed->hidden = 0;
		replay->losing_vectors = event->signal.handler > SPECIAL_HANDLER_MAX ? replayed : NULL;
		break;
	default:
		break;
	}
}

int registers_follow(struct decoder *decoder, bool is_run)
{
	struct replayed *replayed;

	if (!decoder->strand)
		return 0;
	replayed = replayed_of(decoder->strand);
	if (!replayed)
		return out_of_memory();
	if (is_run)
		return follow_run(decoder, replayed);
	/* At the trace's end, LOST events are not of the last chunk's thread. */
	if (decoder->event.thread == replayed->thread)
		follow_event(&decoder->replay, replayed, &decoder->event);
	return 0;
}

int decode_registers(struct decoder *decoder, struct cursor *record)
{
	uint64_t cause = get_number(record);
	struct register_list list;
	struct replayed *replayed;

	get_register_list(record, &list);
	if (!record->bad && decoder->finds_callers)
		outset_add_registers(decoder->strand, &list);
	if (record->bad || !decoder->replay.enabled || why_no_registers(decoder))
		return 0;
	replayed = replayed_of(decoder->strand);
	if (!replayed)
		return out_of_memory();
	if (cause == ITRACE_REGISTERS_REPEATED && decoder->replay.checker)
		check_list(decoder->replay.checker, &replayed->machine, &list);
	/* All of them come after code that was not recorded. */
	if (cause != ITRACE_REGISTERS_REPEATED && list.listed == ALL_REGISTERS)
		machine_forget_vectors(&replayed->machine);
	machine_take_list(&replayed->machine, &list);
	decoder->strand->lacks_registers &= list.listed != ALL_REGISTERS;
	replayed->hidden = 0;
	return 0;
}
