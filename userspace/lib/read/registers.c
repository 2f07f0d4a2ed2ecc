// SPDX-License-Identifier: LGPL-2.1
#include "lib/read/reader.h"

/* The instructions of the decoder's run that the current event is of, or stands before */
struct range {
	unsigned int first;
	unsigned int count;
};

static struct range event_range(const struct itrace_reader *reader)
{
	const struct decoder *decoder = &reader->decoder;
	const struct run *run = &decoder->run;

	if (!run->count)
		return (struct range){};
	switch (decoder->event.type) {
	case ITRACE_EVENT_INSN:
		return (struct range){ run->next - 1 - run->block->insns, 1 };
	case ITRACE_EVENT_BLOCK:
		return (struct range){ reader->part.first, run->done - reader->part.first };
	default:
		return (struct range){ reader->part.first, 0 };
	}
}

static const struct itrace_regs *show(struct itrace_regs *regs, const struct machine *machine,
				      uint32_t hidden, uint64_t ip, bool ip_known)
{
	machine_show(machine, hidden, regs);
	regs->values[ITRACE_X86_RIP] = ip;
	regs->known |= (uint64_t)ip_known << ITRACE_X86_RIP;
	return regs;
}

static uint64_t ip_before(const struct run *run, unsigned int index)
{
	if (index < run->count)
		return run->block->insns[index].public.ip;
	return run->taken ? run->target : insn_end(&run->block->insns[index - 1]);
}

static const struct itrace_regs *show_kernel(struct itrace_regs *regs, uint64_t ip)
{
	static const struct itrace_vector unknown[ITRACE_X86_VECTORS];

	*regs = (struct itrace_regs){
		.size = sizeof(*regs),
		.known = UINT64_C(1) << ITRACE_X86_RIP,
		.flags_unknown = UINT32_MAX,
		.values[ITRACE_X86_RIP] = ip,
		.vectors = unknown,
	};
	return regs;
}

static const struct itrace_regs *show_thread(struct itrace_reader *reader, struct itrace_regs *regs,
					     const struct itrace_thread *public)
{
	const struct thread *thread = (const void *)public - offsetof(struct thread, public);
	struct decoder *decoder = &reader->decoder;
	const struct replayed *replayed = public ? thread->replayed : NULL;

	if (!replayed || replayed->thread != public || replayed->is_32bit)
		return NULL;
	if (replayed == decoder->replay.running) {
		registers_advance(decoder, event_range(reader).first);
		return show(regs, &replayed->machine, 0,
			    ip_before(&decoder->run, decoder->replay.done), true);
	}
	if (why_no_registers(decoder))
		return NULL;
	return show(regs, &replayed->machine, replayed->hidden, replayed->ip, replayed->ip_known);
}

static void look_ahead(struct lookahead *ahead, const struct decoder *decoder, unsigned int index)
{
	const struct replay *replay = &decoder->replay;
	const struct op *ops = decoder->run.block->ops;

	if (ahead->run != replay->runs || ahead->done > index || ahead->done <= replay->done) {
		ahead->machine = replay->running->machine;
		ahead->run = replay->runs;
		ahead->done = replay->done;
	}
	for (unsigned int i = ahead->done; i < index && ahead->machine.vectors != ahead->vectors; i++) {
		if (op_changes_vectors(&ops[i]) || decoder->run.stepped)
			ahead->machine.vectors = memcpy(ahead->vectors, ahead->machine.vectors,
							sizeof(ahead->vectors));
	}
	replay_run(&ahead->machine, &decoder->run, ahead->done, index);
	ahead->done = index;
}

/* After @offset of the current event's instructions */
static const struct itrace_regs *show_event(struct itrace_reader *reader, struct itrace_regs *regs,
					    struct lookahead *ahead, unsigned int offset)
{
	struct decoder *decoder = &reader->decoder;
	const struct run *run = &decoder->run;
	struct range range = event_range(reader);
	unsigned int index = range.first + offset;

	if (range.count && run->block->insns[0].public.flags & ITRACE_BLOCK_KERNEL)
		return !decoder->replay.enabled || why_no_registers(decoder) ? NULL :
		       show_kernel(regs, ip_before(run, index));
	if (!offset)
		return show_thread(reader, regs, decoder->event.thread);
	if (!decoder->replay.running)
		return NULL;
	registers_advance(decoder, range.first);
	look_ahead(ahead, decoder, index);
	return show(regs, &ahead->machine,
		    run->block->ops[index - 1].code == OP_SYSCALL ? SYSCALL_PARTS : 0,
		    ip_before(run, index), true);
}

const struct itrace_regs *itrace_regs_before(struct itrace_reader *reader)
{
	return show_event(reader, &reader->views.before, &reader->views.ahead_within, 0);
}

const struct itrace_regs *itrace_regs_within(struct itrace_reader *reader, size_t index)
{
	if (index >= event_range(reader).count)
		return NULL;
	return show_event(reader, &reader->views.within, &reader->views.ahead_within, index);
}

const struct itrace_regs *itrace_regs_after(struct itrace_reader *reader)
{
	return show_event(reader, &reader->views.after, &reader->views.ahead_after,
			  event_range(reader).count);
}

const struct itrace_regs *itrace_regs_of(struct itrace_reader *reader,
					 const struct itrace_thread *thread)
{
	return show_thread(reader, &reader->views.of, thread);
}

int itrace_check_regs(const struct itrace_reader *reader)
{
	const struct decoder *decoder = &reader->decoder;
	const char *why = decoder->chunk.version ? why_no_registers(decoder) : NULL;
	const struct replayed *replayed = decoder->strand ? decoder->strand->replayed : NULL;

	if (!decoder->replay.enabled)
		return fail(EINVAL, "registers need ITRACE_READ_REGISTERS");
	if (!why && replayed && replayed->is_32bit)
		why = "there are no registers yet for 32-bit code";
	return why ? fail(ENODATA, "%s", why) : 0;
}

void reader_set_checker(struct itrace_reader *reader, struct checker *checker)
{
	reader->decoder.replay.checker = checker;
}

void reader_check_insn(struct itrace_reader *reader)
{
	registers_advance(&reader->decoder, event_range(reader).first + 1);
}

uint64_t reader_place(const struct itrace_reader *reader)
{
	return reader->decoder.position;
}
