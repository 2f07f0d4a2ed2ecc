// SPDX-License-Identifier: LGPL-2.1
/* From chunks to records, with a LOST event wherever some are missing. */
#include "lib/decode/crew.h"
#include "lib/decode/generated.h"
#include "lib/decode/records.h"
#include "lib/decode/seek.h"
#include "lib/symbols/demangle.h"

void decoder_close(struct decoder *decoder)
{
	merge_end_progress(&decoder->merge);
	crew_stop(decoder);
	scout_destroy(decoder->scout);
	demangled_destroy(&decoder->demangled);
	merge_destroy(&decoder->merge);
	spans_destroy(&decoder->spans);
	threads_destroy(&decoder->threads);
	kernel_destroy(&decoder->kernel);
	objects_destroy(&decoder->objects);
	free(decoder->gaps.list.items);
	free(decoder->text);
	input_close(&decoder->input);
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
	struct decoder *scout = scout_create(input);
	int result = scout ? 1 : out_of_memory();

	while (result > 0) {
		result = decode_item(scout);
		if (result == DECODED_RUN && is_kernel_call(&scout->run) &&
		    !itrace_table_get(targets, &scout->run.target, sizeof(uint64_t), sizeof(uint64_t)))
			result = out_of_memory();
	}
	scout_destroy(scout);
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

int decoder_begin(struct decoder *decoder)
{
	decoder->merge.input = &decoder->input;
	decoder->merge.bookmark_size = sizeof(struct bookmark);
	decoder->wanted = UINT64_MAX;
	return decoder_restart(decoder, 0);
}

static int open_on_input(struct decoder *decoder, const struct itrace_options *options)
{
	return objects_init(&decoder->objects, &decoder->input, options->sysroot) ?:
	       kernel_init(&decoder->kernel, &decoder->objects, options->kallsyms) ?:
	       check_kallsyms(decoder, options->kallsyms) ?: decoder_begin(decoder);
}

int decoder_open(struct decoder *decoder, const char *const *paths, size_t count,
		 const struct itrace_options *options)
{
	decoder->log = (struct log){ .warn = options->warn, .context = options->context };
	decoder->input.progress = options->progress;
	decoder->input.progress_context = options->context;
	return input_open(&decoder->input, paths, count, &decoder->log) ?:
	       open_on_input(decoder, options);
}

int decoder_open_again(struct decoder *decoder, const struct decoder *first,
		       const struct itrace_options *options)
{
	decoder->log.damages = first->input.damages;
	return input_share(&decoder->input, &first->input, &decoder->log) ?:
	       open_on_input(decoder, options);
}

/* Returns 1 with a LOST event if some of the thread's chunks are missing from here on. */
static int enter_strand(struct decoder *decoder, uint32_t reason)
{
	struct strand *strand = decoder->strand;
	bool usable = decoder->span->usable, was_in_hole = strand->in_gap;
	bool passed_over = strand->stale && usable && decoder->chunk.sequence != strand->next_sequence;
	int result = 0;

	if (strand_enter(strand, &decoder->chunk, usable) &&
	    (!passed_over || threads_miss_chunks(&decoder->threads, &decoder->chunk)))
		result = emit_lost(decoder, strand, reason, strand->seen_before);
	if (passed_over) {
		strand->window = 0;
		strand->position = 0;
		strand->lacks_registers = true;
	}
	strand->stale = decoder->catching_up;
	if (decoder->chunk.stamped && decoder->stamp != strand->stretch.stamp)
		stretch_begin(decoder, 0);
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
	if (!overwrite && !decoder->group->overflowed && !decoder->cut)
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

void describe_chunk(struct decoder *decoder, uint64_t time)
{
	const struct chunk *chunk = &decoder->chunk;
	struct itrace_event *event = &decoder->event;

	event->cpu = chunk->cpu;
	event->time = time;
	event->chunk_time = chunk->time;
	event->chunk_tsc = chunk->tsc;
	event->chunk_flags = chunk->flags;
	event->machine = chunk->machine;
	set_event_thread(decoder);
	generated_advance(decoder);
}

static int enter_chunk(struct decoder *decoder)
{
	const struct chunk *chunk = &decoder->chunk;

	decoder->span = span_of(&decoder->spans, chunk);
	decoder->group = group_of(&decoder->threads, chunk);
	decoder->strand = chunk->thread ? strand_of(&decoder->threads, chunk) : NULL;
	if (!decoder->span || !decoder->group || (chunk->thread && !decoder->strand))
		return out_of_memory();
	if (decoder->strand && !decoder->strand->last_time)
		decoder->strand->stale = decoder->cut;
	decoder->step_address = 0;
	decoder->next_id = 0;
	decoder->left = chunk->stamped ? chunk->instructions : UINT64_MAX;
	decoder->gaps.latest_time = MAX(decoder->gaps.latest_time, chunk->time);
	describe_chunk(decoder, chunk->time);
	return check_continuity(decoder);
}

int take_turn(struct decoder *decoder)
{
	const struct turn *turn = decoder->merge.current;

	if (decoder->catching_up)
		decoder->catching_up = compare_orders(&turn->order,
			&layout_cut(&decoder->input.layout, decoder->cut)->slice->first) < 0;
	if (turn->unreadable) {
		decoder->position += turn->chunk.instructions;
		return 0;
	}
	decoder->chunk = turn->chunk;
	decoder->records = turn->records;
	decoder->stamp = turn->order.stamp;
	if (!turn->begun)
		return enter_chunk(decoder);
	stretch_resume(decoder);
	return 0;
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

static inline int next_record(struct decoder *decoder)
{
	struct cursor *records = &decoder->records;
	uint64_t head = get_number(records);
	enum itrace_form form = head & ((1 << ITRACE_FORM_BITS) - 1);
	int result = 0;

	if (form != ITRACE_FORM_TYPED) {
		result = decoder->crew ? decode_digested_run(decoder) :
					 decode_run(decoder, form, head >> ITRACE_FORM_BITS);
	} else {
		struct cursor record = cursor_over(get_string(records));

		/* Type 0 is never written, but it is what zeroed-out data looks like. */
		if (head && !records->bad)
			result = decode_event(decoder, head >> ITRACE_FORM_BITS, &record);
		records->bad |= record.bad || !head;
	}
	return records->bad && result >= 0 ? abandon_span(decoder) : result;
}

int decode_record(struct decoder *decoder)
{
	return next_record(decoder);
}

/* What the header counts and the records have not given keeps its positions. */
static int leave_hole(struct decoder *decoder)
{
	if (decoder->chunk.stamped && decoder->span->usable)
		return abandon_span(decoder);
	decoder->position += decoder->chunk.stamped ? decoder->left : 0;
	decoder->left = 0;
	return 0;
}

static int finish_strands(struct decoder *decoder)
{
	struct strand **strands = decoder->threads.strands.items;

	while (decoder->strands_finished < decoder->threads.strands.count) {
		struct strand *strand = strands[decoder->strands_finished++];
		/* After a seek, what explains a missing chunk may have been passed over. */
		uint32_t reason = strand_finish(strand, decoder->cut ? NULL : &decoder->log);
		int result = reason ? emit_lost(decoder, strand, reason, strand->seen_time) : 0;

		gap_cut(&decoder->gaps, strand);
		if (result)
			return result;
	}
	merge_end_progress(&decoder->merge);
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
			result = next_record(decoder);
			if (decoder->run.count)
				return DECODED_RUN;
			if (result == DECODED_TURN) {
				stretch_put_off(decoder);
				result = 0;
			}
		} else if (decoder->left) {
			result = leave_hole(decoder);
		} else {
			if (decoder->position >= decoder->wanted)
				break;
			result = merge_next(&decoder->merge);
			if (!result)
				return decoder->merge.paused ? 0 : finish_strands(decoder);
			if (result > 0)
				result = take_turn(decoder);
		}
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
