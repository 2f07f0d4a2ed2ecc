// SPDX-License-Identifier: LGPL-2.1
/* The records that are not instructions. */
#include "lib/read/reader.h"

char *get_text(struct itrace_reader *reader, struct cursor *record)
{
	struct bytes text = get_string(record);

	free(reader->text);
	reader->text = strndup((const char *)text.data, text.size);
	return reader->text;
}

int emit_lost(struct itrace_reader *reader, struct strand *strand, uint32_t reason, uint64_t since)
{
	struct itrace_counts *counts = strand ? &strand->thread->counts : &reader->cpu_counts;
	struct itrace_event *event = &reader->event;

	reader->gaps.ended = 0;
	event->type = ITRACE_EVENT_LOST;
	event->lost.reason = reason;
	event->thread = strand ? &strand->thread->public : NULL;
	event->pid = strand ? event->thread->pid : 0;
	event->tid = strand ? event->thread->tid : 0;
	counts->lost++;
	counts->overwritten += reason == ITRACE_LOST_OVERWRITTEN;
	/* A child that got away leaves its parent's own system call whole. */
	if (strand && reason != ITRACE_LOST_CHILD)
		strand->in_syscall = false;
	return gap_begin(&reader->gaps, strand, reason, since, event->time) ?: 1;
}

static int decode_map(struct itrace_reader *reader, struct cursor *record)
{
	struct map_record map;

	map_record_parse(record, &map);
	if (record->bad)
		return 0;
	reader->event.map = objects_get_map(&reader->objects, &map, reader->chunk.pid);
	if (!reader->event.map)
		return out_of_memory();
	return span_define_map(reader->span, map.slot, reader->event.map) ?:
	       emit(reader, record, ITRACE_EVENT_MAP);
}

static int decode_comm(struct itrace_reader *reader, struct cursor *record)
{
	struct thread *thread = reader->strand->thread;
	struct bytes name = get_string(record);
	int changed = record->bad ? 0 : thread_rename(thread, name);

	if (changed <= 0)
		return changed;
	reader->event.comm.name = thread->public.name;
	return emit(reader, record, ITRACE_EVENT_COMM);
}

static int decode_exec(struct itrace_reader *reader, struct cursor *record)
{
	reader->event.exec.path = get_text(reader, record);
	if (!reader->event.exec.path)
		return out_of_memory();
	reader->strand->value_epoch++;
	return emit(reader, record, ITRACE_EVENT_EXEC);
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

static int decode_syscall(struct itrace_reader *reader, struct cursor *record)
{
	struct strand *strand = reader->strand;

	strand->syscall_nr = get_signed(record);
	strand->syscall_compat = get_number(record);
	for (size_t i = 0; i < ARRAY_SIZE(strand->syscall_args); i++)
		strand->syscall_args[i] = get_number(record);
	strand->in_syscall = true;
	strand->thread->counts.syscalls += !record->bad;
	describe_syscall(&reader->event, strand);
	return emit(reader, record, ITRACE_EVENT_SYSCALL);
}

static int decode_lost(struct itrace_reader *reader, struct cursor *record)
{
	uint32_t reason = get_at_most(record, UINT32_MAX);
	struct strand *strand = reader->strand;
	struct group *group = reader->group;
	uint64_t since = reader->event.time;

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
	return emit_lost(reader, strand, reason, since);
}

/* A thread that is being dropped still has its switches, forks and execs recorded. */
static bool ends_gap(const struct itrace_event *event)
{
	return event->type == ITRACE_EVENT_RESUME || event->type == ITRACE_EVENT_STOP ||
	       event->type == ITRACE_EVENT_EXIT || event->type == ITRACE_EVENT_MARKER ||
	       (event->type == ITRACE_EVENT_WINDOW && !event->window.open);
}

const struct itrace_gap *itrace_gap_ended(const struct itrace_reader *reader)
{
	const struct itrace_event *event = &reader->event;

	if (!reader->gaps.ended || (event->type != ITRACE_EVENT_LOST && !ends_gap(event)))
		return NULL;
	return itrace_gap_at(reader, reader->gaps.ended - 1);
}

/* From just after the record's time */
static int decode_timed(struct itrace_reader *reader, uint64_t type, struct cursor *record)
{
	struct itrace_event *event = &reader->event;

	switch (type) {
	case ITRACE_REC_START:
		event->start.parent_pid = get_number(record);
		event->start.parent_tid = get_number(record);
		return emit(reader, record, ITRACE_EVENT_START);
	case ITRACE_REC_STOP:
		reader->strand->ended = true;
		return emit(reader, record, ITRACE_EVENT_STOP);
	case ITRACE_REC_EXIT:
		reader->strand->ended = true;
		event->exit.status = get_number(record);
		return emit(reader, record, ITRACE_EVENT_EXIT);
	case ITRACE_REC_FORK:
		event->fork.child_pid = get_number(record);
		event->fork.child_tid = get_number(record);
		return emit(reader, record, ITRACE_EVENT_FORK);
	case ITRACE_REC_EXEC:
		return decode_exec(reader, record);
	case ITRACE_REC_SYSCALL:
		return decode_syscall(reader, record);
	case ITRACE_REC_SYSRET:
		describe_syscall(event, reader->strand);
		reader->strand->in_syscall = false;
		event->syscall.result = get_signed(record);
		return emit(reader, record, ITRACE_EVENT_SYSRET);
	case ITRACE_REC_SIGNAL:
		event->signal.number = get_number(record);
		event->signal.code = get_signed(record);
		event->signal.handler = get_number(record);
		return emit(reader, record, ITRACE_EVENT_SIGNAL);
	case ITRACE_REC_FAULT:
		event->fault.ip = get_number(record);
		event->fault.address = get_number(record);
		return emit(reader, record, ITRACE_EVENT_FAULT);
	case ITRACE_REC_RESUME:
		event->resume.ip = get_number(record);
		return emit(reader, record, ITRACE_EVENT_RESUME);
	case ITRACE_REC_SWITCH:
		event->sched.runnable = get_number(record);
		return emit(reader, record, ITRACE_EVENT_SWITCH);
	case ITRACE_REC_PASSED:
		event->passed.reason = get_number(record);
		return emit(reader, record, ITRACE_EVENT_PASSED);
	case ITRACE_REC_LOST:
		return decode_lost(reader, record);
	default:
		return decode_scope(reader, type, record);
	}
}

static int decode_with_time(struct itrace_reader *reader, uint64_t type, struct cursor *record)
{
	uint64_t time = reader->chunk.time + get_number(record);
	int result;

	reader->event.time = time;
	reader->gaps.ended = 0;
	result = decode_timed(reader, type, record);
	if (record->bad)
		return result;
	reader->gaps.latest_time = MAX(reader->gaps.latest_time, time);
	if (reader->strand)
		reader->strand->seen_time = time;
	if (result > 0 && ends_gap(&reader->event))
		gap_end(&reader->gaps, reader->strand, time);
	return result;
}

int decode_event(struct itrace_reader *reader, uint64_t type, struct cursor *record)
{
	if (!reader->strand && type != ITRACE_REC_LOST)
		return 0;

	switch (type) {
	case ITRACE_REC_MAP:
		return decode_map(reader, record);
	case ITRACE_REC_BLOCK:
		return span_define_block(&reader->spans, reader->span, record);
	case ITRACE_REC_PARTIAL:
		return decode_partial(reader, record);
	case ITRACE_REC_STEP:
		return decode_step(reader, record);
	case ITRACE_REC_COMM:
		return decode_comm(reader, record);
	case ITRACE_REC_START ... ITRACE_REC_VALUE:
		return decode_with_time(reader, type, record);
	default:
		return 0;
	}
}
