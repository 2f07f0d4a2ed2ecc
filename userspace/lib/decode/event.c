// SPDX-License-Identifier: LGPL-2.1
/* The records that are not instructions. */
#include "lib/decode/generated.h"
#include "lib/decode/records.h"

int emit_lost(struct decoder *decoder, struct strand *strand, uint32_t reason, uint64_t since)
{
	struct itrace_counts *counts = strand ? &strand->thread->counts : &decoder->cpu_counts;
	struct itrace_event *event = &decoder->event;

	decoder->gaps.ended = 0;
	event->type = ITRACE_EVENT_LOST;
	event->lost.reason = reason;
	event->thread = strand ? &strand->thread->public : NULL;
	event->pid = strand ? event->thread->pid : 0;
	event->tid = strand ? event->thread->tid : 0;
	counts->lost++;
	counts->overwritten += reason == ITRACE_LOST_OVERWRITTEN;
	/* A child that got away leaves its parent's own system call whole. */
	if (strand && reason != ITRACE_LOST_CHILD) {
		strand->measured.instructions = 0;
		strand->in_syscall = false;
		strand->writes.count = 0;
	}
	return gap_begin(&decoder->gaps, strand, reason, since, event->time) ?: 1;
}

static int decode_map(struct decoder *decoder, struct cursor *record)
{
	struct map_record map;

	map_record_parse(record, &map);
	if (record->bad)
		return 0;
	decoder->event.map = objects_get_map(&decoder->objects, &map, decoder->chunk.pid);
	if (!decoder->event.map)
		return out_of_memory();
	return span_define_map(decoder->span, map.slot, decoder->event.map) ?:
	       emit(decoder, record, ITRACE_EVENT_MAP);
}

static int decode_block(struct decoder *decoder, struct cursor *record)
{
	const struct vector *slots = &decoder->span->slots;
	int err = span_define_block(&decoder->spans, decoder->span, record);

	if (!err && !record->bad)
		generated_observe(decoder, ((struct slot *)slots->items)[slots->count - 1].block);
	return err;
}

static int decode_comm(struct decoder *decoder, struct cursor *record)
{
	struct thread *thread = decoder->strand->thread;
	struct bytes name = get_string(record);
	int changed = record->bad ? 0 : thread_rename(thread, name);

	if (changed <= 0)
		return changed;
	decoder->event.comm.name = thread->public.name;
	return emit(decoder, record, ITRACE_EVENT_COMM);
}

static int decode_exec(struct decoder *decoder, struct cursor *record)
{
	decoder->event.exec.path = get_text(decoder, record);
	if (!decoder->event.exec.path)
		return out_of_memory();
	decoder->strand->value_epoch++;
	generated_inherit(decoder, 0);
	return emit(decoder, record, ITRACE_EVENT_EXEC);
}

static void describe_syscall(struct itrace_event *event, const struct strand *strand)
{
	memset(&event->syscall, 0, sizeof(event->syscall));
	event->syscall.nr = -1;
	if (!strand->in_syscall)
		return;
	event->syscall.nr = strand->syscall_nr;
	event->syscall.compat = strand->syscall_compat;
	memcpy(event->syscall.args, strand->syscall_args, sizeof(event->syscall.args));
}

static int decode_syscall(struct decoder *decoder, struct cursor *record)
{
	struct strand *strand = decoder->strand;

	strand->syscall_nr = get_signed(record);
	strand->syscall_compat = get_number(record);
	for (size_t i = 0; i < ARRAY_SIZE(strand->syscall_args); i++)
		strand->syscall_args[i] = get_number(record);
	strand->in_syscall = true;
	if (decoder->chunk.stamped && record->at != record->end && get_number(record) == 1)
		return 0;
	strand->writes.count = 0;
	strand->thread->counts.syscalls += !record->bad;
	describe_syscall(&decoder->event, strand);
	return emit(decoder, record, ITRACE_EVENT_SYSCALL);
}

static int decode_lost(struct decoder *decoder, struct cursor *record)
{
	uint32_t reason = get_at_most(record, UINT32_MAX);
	struct strand *strand = decoder->strand;
	struct group *group = decoder->group;
	uint64_t since = decoder->event.time;

	if (record->bad)
		return 0;
	if (reason == ITRACE_LOST_FULL && !strand) {
		group->overflowed = true;
		group->overflow_time = since;
	} else if (reason == ITRACE_LOST_FULL && group->overflowed &&
		   group->overflow_time >= strand->seen_before) {
		/* The mark itself found no room until now. */
		since = strand->seen_before;
	}
	return emit_lost(decoder, strand, reason, since);
}

static int decode_cycles(struct decoder *decoder, struct cursor *record)
{
	struct thread *thread = decoder->strand->thread;
	struct cycle_count measured = { .cycles = get_number(record) };

	measured.instructions = get_at_most(record, UINT32_MAX);
	measured.first = thread_decoded(thread);
	if (record->bad)
		return 0;
	decoder->strand->measured = measured;
	thread->counts.cycles += measured.cycles;
	thread->counts.cycle_counts++;
	thread->counts.measured += measured.instructions;
	decoder->event.cycles.count = measured.cycles;
	decoder->event.cycles.instructions = measured.instructions;
	return emit(decoder, record, ITRACE_EVENT_CYCLES);
}

/* From just after the record's time */
static int decode_timed(struct decoder *decoder, uint64_t type, struct cursor *record)
{
	struct itrace_event *event = &decoder->event;

	switch (type) {
	case ITRACE_REC_START:
		event->start.parent_pid = get_number(record);
		event->start.parent_tid = get_number(record);
		if (event->start.parent_pid && event->start.parent_pid != event->pid)
			generated_inherit(decoder, event->start.parent_pid);
		return emit(decoder, record, ITRACE_EVENT_START);
	case ITRACE_REC_STOP:
		decoder->strand->ended = true;
		return emit(decoder, record, ITRACE_EVENT_STOP);
	case ITRACE_REC_EXIT:
		decoder->strand->ended = true;
		event->exit.status = get_number(record);
		return emit(decoder, record, ITRACE_EVENT_EXIT);
	case ITRACE_REC_FORK:
		event->fork.child_pid = get_number(record);
		event->fork.child_tid = get_number(record);
		event->fork.shares_memory = decoder->chunk.stamped && record->at != record->end &&
					    get_number(record);
		return emit(decoder, record, ITRACE_EVENT_FORK);
	case ITRACE_REC_EXEC:
		return decode_exec(decoder, record);
	case ITRACE_REC_SYSCALL:
		return decode_syscall(decoder, record);
	case ITRACE_REC_SYSRET:
		describe_syscall(event, decoder->strand);
		decoder->strand->in_syscall = false;
		event->syscall.result = get_signed(record);
		give_call_writes(decoder->strand, event);
		return emit(decoder, record, ITRACE_EVENT_SYSRET);
	case ITRACE_REC_SIGNAL:
		event->signal.number = get_number(record);
		event->signal.code = get_signed(record);
		event->signal.handler = get_number(record);
		return emit(decoder, record, ITRACE_EVENT_SIGNAL);
	case ITRACE_REC_FAULT:
		event->fault.ip = get_number(record);
		event->fault.address = get_number(record);
		event->fault.code = NULL;
		return emit(decoder, record, ITRACE_EVENT_FAULT);
	case ITRACE_REC_RESUME:
		event->resume.ip = get_number(record);
		return emit(decoder, record, ITRACE_EVENT_RESUME);
	case ITRACE_REC_SWITCH:
		event->sched.runnable = get_number(record);
		return emit(decoder, record, ITRACE_EVENT_SWITCH);
	case ITRACE_REC_PASSED:
		event->passed.reason = get_number(record);
		return emit(decoder, record, ITRACE_EVENT_PASSED);
	case ITRACE_REC_LOST:
		return decode_lost(decoder, record);
	default:
		return decode_scope(decoder, type, record);
	}
}

static int decode_with_time(struct decoder *decoder, uint64_t type, struct cursor *record)
{
	uint64_t time = decoder->chunk.time + get_number(record);
	int result;

	decoder->event.time = time;
	generated_advance(decoder);
	decoder->gaps.ended = 0;
	result = decode_timed(decoder, type, record);
	if (record->bad)
		return result;
	decoder->gaps.latest_time = MAX(decoder->gaps.latest_time, time);
	if (decoder->strand)
		decoder->strand->seen_time = time;
	if (result > 0 && ends_gap(&decoder->event))
		gap_end(&decoder->gaps, decoder->strand, time);
	return result;
}

int decode_event(struct decoder *decoder, uint64_t type, struct cursor *record)
{
	if (!decoder->strand && type != ITRACE_REC_LOST)
		return 0;

	switch (type) {
	case ITRACE_REC_MAP:
		return decode_map(decoder, record);
	case ITRACE_REC_BLOCK:
		return decode_block(decoder, record);
	case ITRACE_REC_PARTIAL:
		return decode_partial(decoder, record);
	case ITRACE_REC_STEP:
		return decode_step(decoder, record);
	case ITRACE_REC_STAMP:
		return decode_stamp(decoder, record);
	case ITRACE_REC_COMM:
		return decode_comm(decoder, record);
	case ITRACE_REC_CYCLES:
		return decode_cycles(decoder, record);
	case ITRACE_REC_REGISTERS:
		return decode_registers(decoder, record);
	case ITRACE_REC_MEMORY:
		return decode_memory(decoder, record);
	case ITRACE_REC_REGION:
		return decode_region(decoder, record);
	case ITRACE_REC_START ... ITRACE_REC_VALUE:
		return decode_with_time(decoder, type, record);
	default:
		return 0;
	}
}
