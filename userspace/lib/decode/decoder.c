// SPDX-License-Identifier: LGPL-2.1
/* From chunks to records, with a LOST event wherever some are missing. */
#include "lib/decode/generated.h"
#include "lib/decode/records.h"
#include "lib/symbols/demangle.h"

static void stop_decoding(struct decoder *decoder)
{
	demangled_destroy(&decoder->demangled);
	merge_destroy(&decoder->merge);
	spans_destroy(&decoder->spans);
	threads_destroy(&decoder->threads);
	kernel_destroy(&decoder->kernel);
	objects_destroy(&decoder->objects);
	free(decoder->gaps.list.items);
	free(decoder->text);
}

static bool is_kernel_call(const struct run *run)
{
	const struct itrace_insn *last = &run->block->insns[run->count - 1].public;

	return run->taken && (last->flags & ITRACE_BLOCK_KERNEL) &&
	       (last->kind == ITRACE_INSN_CALL || last->kind == ITRACE_INSN_CALL_INDIRECT);
}

/* Goes through the whole of @input in silence. */
static int find_kernel_calls(const struct input *input, struct itrace_table *targets)
{
	struct decoder *scout = calloc(1, sizeof(*scout));
	int result;

	if (!scout)
		return out_of_memory();
	scout->input = *input;
	scout->input.log = &scout->log;
	merge_init(&scout->merge, &scout->input);
	result = objects_init(&scout->objects, &scout->input, NULL) ?: 1;
	while (result > 0) {
		result = decode_item(scout);
		if (result == DECODED_RUN && is_kernel_call(&scout->run) &&
		    !itrace_table_get(targets, &scout->run.target, sizeof(uint64_t), sizeof(uint64_t)))
			result = out_of_memory();
	}
	stop_decoding(scout);
	free(scout);
	return result;
}

/* Before any name is given, since a wrong one cannot be taken back */
static int check_kallsyms(struct decoder *decoder, const char *path)
{
	struct itrace_table targets = {};
	int err;

	if (!kernel_needs_calls(&decoder->kernel))
		return 0;
	err = find_kernel_calls(&decoder->input, &targets);
	if (!err)
		kernel_judge_by_calls(&decoder->kernel, &targets, path);
	itrace_table_clear(&targets);
	return err;
}

int decoder_open(struct decoder *decoder, const char *const *paths, size_t count,
		 const struct itrace_options *options)
{
	int err;

	decoder->event.size = sizeof(decoder->event);
	decoder->log = (struct log){ .warn = options->warn, .context = options->context };
	err = input_open(&decoder->input, paths, count, &decoder->log) ?:
	      objects_init(&decoder->objects, &decoder->input, options->sysroot) ?:
	      kernel_init(&decoder->kernel, &decoder->objects, options->kallsyms) ?:
	      check_kallsyms(decoder, options->kallsyms);
	if (!err)
		merge_init(&decoder->merge, &decoder->input);
	return err;
}

void decoder_close(struct decoder *decoder)
{
	stop_decoding(decoder);
	input_close(&decoder->input);
}

/* Returns 1 with a LOST event if some of the thread's chunks are missing from here on. */
static int enter_strand(struct decoder *decoder, uint32_t reason)
{
	struct strand *strand = decoder->strand;
	bool usable = decoder->span->usable, was_in_hole = strand->in_gap;
	int result = 0;

	if (strand_enter(strand, &decoder->chunk, usable))
		result = emit_lost(decoder, strand, reason, strand->seen_before);
	if (usable && (result || was_in_hole))
		gap_end(&decoder->gaps, strand, decoder->chunk.time);
	return result;
}

/* Returns 1 with a LOST event if something is missing before the chunk. */
static int check_continuity(struct decoder *decoder)
{
	const struct chunk *chunk = &decoder->chunk;
	bool overwrite = chunk->flags & (ITRACE_CHUNK_OVERWRITE | ITRACE_CHUNK_OVERRUN);
	uint32_t reason = overwrite ? ITRACE_LOST_OVERWRITTEN : ITRACE_LOST_MISSING;
	struct span *span = decoder->span;
	bool first = !span->seen;
	bool follows = span_enter(&decoder->spans, span, chunk);
	int result;

	if (overwrite && !(follows && span->usable))
		decoder->group->overwritten_until = chunk->time;
	if (!decoder->strand)
		return 0;
	if (!span->usable)
		decoder->records.at = decoder->records.end;
	result = enter_strand(decoder, reason);
	if (result || follows || first || !span->usable)
		return result;

	/* Whole spans are gone, and with them maybe whole threads. */
	if (!overwrite && !decoder->group->overflowed)
		log_damage(&decoder->log, "the trace lacks chunks of CPU %u", chunk->cpu);
	return emit_lost(decoder, NULL, reason, 0);
}

static void set_event_thread(struct decoder *decoder)
{
	struct itrace_event *event = &decoder->event;

	event->thread = decoder->strand ? &decoder->strand->thread->public : NULL;
	event->pid = decoder->chunk.pid;
	event->tid = decoder->chunk.tid;
}

static int enter_chunk(struct decoder *decoder)
{
	const struct chunk *chunk = &decoder->chunk;
	struct itrace_event *event = &decoder->event;

	decoder->span = span_of(&decoder->spans, chunk);
	decoder->group = group_of(&decoder->threads, chunk);
	decoder->strand = chunk->thread ? strand_of(&decoder->threads, chunk) : NULL;
	if (!decoder->span || !decoder->group || (chunk->thread && !decoder->strand))
		return out_of_memory();
	decoder->step_address = 0;
	decoder->next_id = 0;
	decoder->gaps.latest_time = MAX(decoder->gaps.latest_time, chunk->time);

	event->cpu = chunk->cpu;
	event->time = chunk->time;
	event->chunk_time = chunk->time;
	event->chunk_tsc = chunk->tsc;
	event->chunk_flags = chunk->flags;
	event->machine = chunk->machine;
	set_event_thread(decoder);
	generated_advance(decoder);
	return check_continuity(decoder);
}

/* Later records depend on the damaged one, so the rest of the span goes with it. */
static int abandon_span(struct decoder *decoder)
{
	log_damage(&decoder->log, "a record in chunk %u of span %u of CPU %u is damaged",
		   decoder->chunk.span_index, decoder->chunk.span, decoder->chunk.cpu);
	decoder->records = (struct cursor){};
	decoder->span->usable = false;
	if (decoder->strand)
		decoder->strand->in_gap = true;
	return emit_lost(decoder, decoder->strand, ITRACE_LOST_DAMAGED,
			 decoder->strand ? decoder->strand->seen_time : 0);
}

static int decode_record(struct decoder *decoder)
{
	struct cursor *records = &decoder->records;
	uint64_t head = get_number(records);
	enum itrace_form form = head & ((1 << ITRACE_FORM_BITS) - 1);
	int result = 0;

	if (form != ITRACE_FORM_TYPED) {
		result = decode_run(decoder, form, head >> ITRACE_FORM_BITS);
	} else {
		struct cursor record = cursor_over(get_string(records));

		/* Type 0 is never written, but it is what zeroed-out data looks like. */
		if (head && !records->bad)
			result = decode_event(decoder, head >> ITRACE_FORM_BITS, &record);
		records->bad |= record.bad || !head;
	}
	return records->bad && result >= 0 ? abandon_span(decoder) : result;
}

static int finish_strands(struct decoder *decoder)
{
	struct strand **strands = decoder->threads.strands.items;

	while (decoder->strands_finished < decoder->threads.strands.count) {
		struct strand *strand = strands[decoder->strands_finished++];
		uint32_t reason = strand_finish(strand, &decoder->log);
		int result = reason ? emit_lost(decoder, strand, reason, strand->seen_time) : 0;

		gap_cut(&decoder->gaps, strand);
		if (result)
			return result;
	}
	return 0;
}

static inline int next_item(struct decoder *decoder)
{
	int result = 0;

	if (!decoder->event.thread)
		set_event_thread(decoder);
	decoder->run.count = 0;
	decoder->run.done = 0;
	while (!result) {
		if (decoder->records.at != decoder->records.end) {
			result = decode_record(decoder);
			if (decoder->run.count)
				return DECODED_RUN;
			continue;
		}
		result = merge_next(&decoder->merge, &decoder->chunk, &decoder->records);
		if (!result)
			return finish_strands(decoder);
		if (result > 0)
			result = enter_chunk(decoder);
	}
	return result;
}

int decode_item(struct decoder *decoder)
{
	int result;

	if (decoder->replay.enabled)
		registers_catch_up(decoder);
	result = next_item(decoder);
	if (decoder->replay.enabled && result > 0)
		return registers_follow(decoder, result == DECODED_RUN) ?: result;
	return result;
}

const struct itrace_location *decoder_locate(struct decoder *decoder,
					     const struct itrace_insn *public)
{
	struct insn *insn = (struct insn *)public;

	if (insn->located)
		return &insn->location;
	insn->located = true;
	if (public->flags & ITRACE_BLOCK_KERNEL)
		insn->located = kernel_locate(&decoder->kernel, public->ip, decoder->event.time,
					      &insn->location);
	else
		objects_locate(&decoder->objects, public->map, public->ip, &insn->location);
	return &insn->location;
}
