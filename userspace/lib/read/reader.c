// SPDX-License-Identifier: LGPL-2.1
/* The reader's public face: from chunks to records to events. */
#include <inttypes.h>

#include "lib/read/reader.h"

#define REFINING_FLAGS	(ITRACE_READ_BLOCKS | ITRACE_READ_STACKS)
#define KNOWN_FLAGS	(ITRACE_READ_EVERY_INSN | ITRACE_READ_NO_INSNS | REFINING_FLAGS)

int itrace_set_flags(struct itrace_reader *reader, uint64_t flags)
{
	if (flags & ~(uint64_t)KNOWN_FLAGS)
		return fail(EOPNOTSUPP, "a flag needs a newer libitrace");
	if (reader->started)
		return fail(EBUSY, "flags cannot change once reading has begun");
	reader->flags = flags;
	return 0;
}

int itrace_open(struct itrace_reader **result, const char *const *paths, size_t count,
		const struct itrace_options *options)
{
	struct itrace_options known = {};
	struct itrace_reader *reader;
	int err = options ? copy_sized(&known, sizeof(known), options,
				       offsetof(struct itrace_options, kallsyms)) : 0;

	*result = NULL;
	if (err)
		return err;
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return out_of_memory();
	reader->event.size = sizeof(reader->event);
	reader->log = (struct log){ .warn = known.warn, .context = known.context };

	err = itrace_set_flags(reader, known.flags) ?:
	      input_open(&reader->input, paths, count, &reader->log) ?:
	      objects_init(&reader->objects, &reader->input) ?:
	      kernel_init(&reader->kernel, &reader->objects, known.kallsyms);
	if (err) {
		itrace_close(reader);
		return err;
	}
	merge_init(&reader->merge, &reader->input);
	*result = reader;
	return 0;
}

void itrace_close(struct itrace_reader *reader)
{
	if (!reader)
		return;
	selector_destroy(&reader->selector);
	stacks_destroy(&reader->stacks);
	catalog_destroy(&reader->catalog);
	sources_destroy(&reader->sources);
	demangled_destroy(&reader->demangled);
	merge_destroy(&reader->merge);
	spans_destroy(&reader->spans);
	threads_destroy(&reader->threads);
	kernel_destroy(&reader->kernel);
	objects_destroy(&reader->objects);
	input_close(&reader->input);
	free(reader->gaps.list.items);
	free(reader->text);
	free(reader);
}

/* Returns 1 with a LOST event if some of the thread's chunks are missing from here on. */
static int enter_strand(struct itrace_reader *reader, uint32_t reason)
{
	struct strand *strand = reader->strand;
	bool usable = reader->span->usable, was_in_hole = strand->in_gap;
	int result = 0;

	if (strand_enter(strand, &reader->chunk, usable))
		result = emit_lost(reader, strand, reason, strand->seen_before);
	if (usable && (result || was_in_hole))
		gap_end(&reader->gaps, strand, reader->chunk.time);
	return result;
}

/* Returns 1 with a LOST event if something is missing before the chunk. */
static int check_continuity(struct itrace_reader *reader)
{
	const struct chunk *chunk = &reader->chunk;
	bool overwrite = chunk->flags & (ITRACE_CHUNK_OVERWRITE | ITRACE_CHUNK_OVERRUN);
	uint32_t reason = overwrite ? ITRACE_LOST_OVERWRITTEN : ITRACE_LOST_MISSING;
	struct span *span = reader->span;
	bool first = !span->seen;
	bool follows = span_enter(&reader->spans, span, chunk);
	int result;

	if (overwrite && !(follows && span->usable))
		reader->group->overwritten_until = chunk->time;
	if (!reader->strand)
		return 0;
	if (!span->usable)
		reader->records.at = reader->records.end;
	result = enter_strand(reader, reason);
	if (result || follows || first || !span->usable)
		return result;

	/* Whole spans are gone, and with them maybe whole threads. */
	if (!overwrite && !reader->group->overflowed)
		log_damage(&reader->log, "the trace lacks chunks of CPU %u", chunk->cpu);
	return emit_lost(reader, NULL, reason, 0);
}

static void set_event_thread(struct itrace_reader *reader)
{
	struct itrace_event *event = &reader->event;

	event->thread = reader->strand ? &reader->strand->thread->public : NULL;
	event->pid = reader->chunk.pid;
	event->tid = reader->chunk.tid;
}

static int enter_chunk(struct itrace_reader *reader)
{
	const struct chunk *chunk = &reader->chunk;
	struct itrace_event *event = &reader->event;

	reader->span = span_of(&reader->spans, chunk);
	reader->group = group_of(&reader->threads, chunk);
	reader->strand = chunk->thread ? strand_of(&reader->threads, chunk) : NULL;
	if (!reader->span || !reader->group || (chunk->thread && !reader->strand))
		return out_of_memory();
	reader->step_address = 0;
	reader->next_id = 0;
	reader->gaps.latest_time = MAX(reader->gaps.latest_time, chunk->time);

	event->cpu = chunk->cpu;
	event->time = chunk->time;
	event->chunk_time = chunk->time;
	event->chunk_tsc = chunk->tsc;
	event->chunk_flags = chunk->flags;
	event->machine = chunk->machine;
	set_event_thread(reader);
	return check_continuity(reader);
}

/* Later records depend on the damaged one, so the rest of the span goes with it. */
static int abandon_span(struct itrace_reader *reader)
{
	log_damage(&reader->log, "a record in chunk %u of span %u of CPU %u is damaged",
		   reader->chunk.span_index, reader->chunk.span, reader->chunk.cpu);
	reader->records = (struct cursor){};
	reader->span->usable = false;
	if (reader->strand)
		reader->strand->in_gap = true;
	return emit_lost(reader, reader->strand, ITRACE_LOST_DAMAGED,
			 reader->strand ? reader->strand->seen_time : 0);
}

static int decode_record(struct itrace_reader *reader)
{
	struct cursor *records = &reader->records;
	uint64_t head = get_number(records);
	enum itrace_form form = head & ((1 << ITRACE_FORM_BITS) - 1);
	int result = 0;

	if (form != ITRACE_FORM_TYPED) {
		result = decode_run(reader, form, head >> ITRACE_FORM_BITS);
	} else {
		struct cursor record = cursor_over(get_string(records));

		/* Type 0 is never written, but it is what zeroed-out data looks like. */
		if (head && !records->bad)
			result = decode_event(reader, head >> ITRACE_FORM_BITS, &record);
		records->bad |= record.bad || !head;
	}
	return records->bad && result >= 0 ? abandon_span(reader) : result;
}

static int finish_strands(struct itrace_reader *reader)
{
	struct strand **strands = reader->threads.strands.items;

	while (reader->strands_finished < reader->threads.strands.count) {
		struct strand *strand = strands[reader->strands_finished++];
		uint32_t reason = strand_finish(strand, &reader->log);
		int result = reason ? emit_lost(reader, strand, reason, strand->seen_time) : 0;

		gap_cut(&reader->gaps, strand);
		if (result)
			return result;
	}
	return 0;
}

static inline int emit_insn(struct itrace_reader *reader)
{
	struct itrace_event *event = &reader->event;
	struct run *run = &reader->run;
	const struct insn *insn = run->next++;
	unsigned int access_end = run->has_sites ? insn->site_end : run->access_count;
	bool taken = insn == run->branch;

	event->type = run->type;
	event->insn.code = &insn->public;
	event->insn.accesses = run->accesses + run->next_access;
	event->insn.access_count = access_end - run->next_access;
	event->insn.accesses_unknown = run->accesses_unknown;
	event->insn.taken = taken;
	event->insn.target = taken ? run->target : 0;
	run->next_access = access_end;
	return 1;
}

int decode_item(struct itrace_reader *reader)
{
	int result = 0;

	if (!reader->event.thread)
		set_event_thread(reader);
	reader->run.count = 0;
	reader->run.done = 0;
	while (!result) {
		if (reader->records.at != reader->records.end) {
			result = decode_record(reader);
			if (reader->run.count)
				return DECODED_RUN;
			continue;
		}
		result = merge_next(&reader->merge, &reader->chunk, &reader->records);
		if (!result)
			return finish_strands(reader);
		if (result > 0)
			result = enter_chunk(reader);
	}
	return result;
}

/* Apart from itrace_next(), so that the common case there needs no stack frame. */
static __attribute__((noinline)) int decode_next(struct itrace_reader *reader)
{
	int result = reader->error;

	if (!reader->started)
		reader->refined = (reader->flags & REFINING_FLAGS) || reader->selector.active;
	reader->started = true;
	while (!result || result == DECODED_RUN) {
		if (reader->run.next != reader->run.end)
			return emit_insn(reader);
		result = reader->refined ? refine_next(reader) : decode_item(reader);
		if (!result)
			return 0;
		if (result == DECODED_RUN && !reader->refined &&
		    !(reader->flags & ITRACE_READ_NO_INSNS))
			queue_insns(reader, 0, reader->run.count);
	}
	reader->error = MIN(result, 0);
	return result;
}

int itrace_next(struct itrace_reader *reader, const struct itrace_event **event)
{
	*event = &reader->event;
	if (reader->run.next != reader->run.end)
		return emit_insn(reader);
	return decode_next(reader);
}

bool itrace_stepped(const struct itrace_reader *reader)
{
	enum itrace_event_type type = reader->event.type;

	return reader->run.stepped && (type == ITRACE_EVENT_INSN || type == ITRACE_EVENT_BRANCH ||
				       type == ITRACE_EVENT_BLOCK);
}

bool itrace_complete(const struct itrace_reader *reader)
{
	return !reader->log.damages && !reader->error;
}

const struct itrace_thread *itrace_thread_at(const struct itrace_reader *reader, size_t index)
{
	struct thread *const *threads = reader->threads.list.items;

	return index < reader->threads.list.count ? &threads[index]->public : NULL;
}

const struct itrace_object *itrace_object_at(const struct itrace_reader *reader, size_t index)
{
	return objects_at(&reader->objects, index);
}

const struct itrace_gap *itrace_gap_at(const struct itrace_reader *reader, size_t index)
{
	const struct itrace_gap *gaps = reader->gaps.list.items;

	return index < reader->gaps.list.count ? &gaps[index] : NULL;
}

const struct itrace_counts *itrace_totals(struct itrace_reader *reader)
{
	struct itrace_counts *sum = &reader->totals;

	*sum = reader->cpu_counts;
	sum->size = sizeof(*sum);
	for (size_t i = 0; i < reader->threads.list.count; i++) {
		const struct itrace_counts *counts = itrace_thread_at(reader, i)->counts;

		sum->instructions += counts->instructions;
		sum->kernel_instructions += counts->kernel_instructions;
		sum->branches += counts->branches;
		sum->loads += counts->loads;
		sum->stores += counts->stores;
		sum->syscalls += counts->syscalls;
		sum->lost += counts->lost;
		sum->skipped += counts->skipped;
		sum->windows += counts->windows;
		sum->markers += counts->markers;
		sum->lost_ns += counts->lost_ns;
		sum->overwritten += counts->overwritten;
	}
	return sum;
}
