// SPDX-License-Identifier: LGPL-2.1
/* The records that are not instructions. */
#include "reader.h"

char *get_text(struct itrace_reader *reader, struct cursor *record)
{
	struct bytes text = get_string(record);

	free(reader->text);
	reader->text = strndup((const char *)text.data, text.size);
	return reader->text;
}

int emit_lost(struct itrace_reader *reader, struct strand *strand, uint32_t reason)
{
	struct itrace_event *event = &reader->event;

	event->type = ITRACE_EVENT_LOST;
	event->lost.reason = reason;
	event->thread = strand ? &strand->thread->public : NULL;
	event->pid = strand ? event->thread->pid : 0;
	event->tid = strand ? event->thread->tid : 0;
	if (!strand) {
		reader->cpu_gaps++;
		return 1;
	}
	strand->thread->counts.lost++;
	/* A child that got away leaves its parent's own system call whole. */
	if (reason != ITRACE_LOST_CHILD)
		strand->in_syscall = false;
	return 1;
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

	if (record->bad)
		return 0;
	if (!reader->strand && reason == ITRACE_LOST_FULL)
		reader->group->overflowed = true;
	return emit_lost(reader, reader->strand, reason);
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
		reader->event.time = reader->chunk.time + get_number(record);
		return decode_timed(reader, type, record);
	default:
		return 0;
	}
}
