// SPDX-License-Identifier: GPL-2.0
/*
 * Trace Event JSON: a slice for each call. A trace has no time for each
 * instruction, so every thread has a clock that counts its own instructions.
 */
#include <inttypes.h>

#include "formats/builtin.h"
#include "formats/print.h"

enum note { NOTE_START, NOTE_WRITTEN };

struct chrome {
	uint64_t shortest;
	struct itrace_array clocks;	/* of uint64_t, by thread */
	bool has_events;
};

static int chrome_begin(struct itrace_conversion *conversion)
{
	struct chrome *chrome = conversion->state;
	int err = itrace_option_count(conversion, "min", 0, UINT64_MAX, &chrome->shortest);

	if (!err)
		print(conversion->out, "{\"otherData\":{\"clock\":\"a microsecond is one instruction of its thread\"},\n\"traceEvents\":[");
	return err;
}

/* Up to the value of "name" */
static void begin_event(struct itrace_conversion *conversion, const char *phase,
			const struct itrace_thread *thread, uint64_t time)
{
	struct chrome *chrome = conversion->state;
	FILE *out = conversion->out;

	print(out, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	print(out, phase);
	print(out, "\",\"pid\":");
	print_decimal(out, thread->pid);
	print(out, ",\"tid\":");
	print_decimal(out, thread->tid);
	print(out, ",\"ts\":");
	print_decimal(out, time);
	print(out, ",\"name\":");
	chrome->has_events = true;
}

static void write_edge(struct itrace_conversion *conversion, const char *phase,
		       const struct itrace_thread *thread, uint64_t time,
		       const struct itrace_frame *frame)
{
	begin_event(conversion, phase, thread, time);
	print_json(conversion->out, frame->function->name);
	print(conversion->out, "}");
}

/* A slice's beginning waits until it is known to be long enough, as then its callers are. */
static void write_beginnings(struct itrace_conversion *conversion,
			     const struct itrace_thread *thread, const struct itrace_frame *frame)
{
	if (!frame || frame->notes[NOTE_WRITTEN])
		return;
	write_beginnings(conversion, thread, frame->caller);
	write_edge(conversion, "B", thread, frame->notes[NOTE_START], frame);
	frame->notes[NOTE_WRITTEN] = true;
}

static void write_slice(struct itrace_conversion *conversion, const struct itrace_event *event,
			uint64_t time)
{
	const struct chrome *chrome = conversion->state;

	if (time - event->frame->notes[NOTE_START] < chrome->shortest)
		return;
	write_beginnings(conversion, event->thread, event->frame);
	write_edge(conversion, "E", event->thread, time, event->frame);
}

/* Up to the inside of "args" */
static void begin_instant(struct itrace_conversion *conversion, const struct itrace_event *event,
			  uint64_t time, const char *name)
{
	const char *category = itrace_event_name(event->type);

	begin_event(conversion, "i", event->thread, time);
	print_json(conversion->out, name ?: category);
	fprintf(conversion->out, ",\"cat\":\"%s\",\"s\":\"t\",\"args\":{", category);
}

static void write_instant(struct itrace_conversion *conversion, const struct itrace_event *event,
			  uint64_t time)
{
	FILE *out = conversion->out;

	switch (event->type) {
	case ITRACE_EVENT_SYSCALL:
		begin_instant(conversion, event, time,
			      itrace_syscall_name(event->machine, event->syscall.compat,
						  event->syscall.nr));
		fprintf(out, "\"nr\":%" PRId64, event->syscall.nr);
		break;
	case ITRACE_EVENT_SIGNAL:
		begin_instant(conversion, event, time,
			      itrace_signal_name(event->machine, event->signal.number));
		fprintf(out, "\"signal\":%d", event->signal.number);
		break;
	case ITRACE_EVENT_MARKER:
		begin_instant(conversion, event, time, event->marker.name);
		print(out, "\"provider\":");
		print_json(out, event->marker.provider);
		print(out, ",\"args\":[");
		print_arguments(out, event, "null");
		print(out, "]");
		break;
	case ITRACE_EVENT_VALUE:
		begin_instant(conversion, event, time, event->value.name);
		print(out, "\"value\":");
		print_integer(out, event->value.value, event->value.is_signed);
		break;
	case ITRACE_EVENT_TAG:
		begin_instant(conversion, event, time, NULL);
		fprintf(out, "\"tag\":%" PRIu64, event->tag.value);
		break;
	case ITRACE_EVENT_WINDOW:
		begin_instant(conversion, event, time,
			      event->window.open ? "window opens" : "window closes");
		fprintf(out, "\"number\":%" PRIu64, event->window.number);
		break;
	case ITRACE_EVENT_EXEC:
		begin_instant(conversion, event, time, NULL);
		print(out, "\"path\":");
		print_json(out, event->exec.path);
		break;
	case ITRACE_EVENT_LOST:
		begin_instant(conversion, event, time, NULL);
		fprintf(out, "\"reason\":\"%s\"",
			itrace_lost_name(event->lost.reason) ?: "unknown");
		break;
	default:
		return;
	}
	print(out, "}}");
}

static int chrome_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct chrome *chrome = conversion->state;
	uint64_t *clock;

	if (!event->thread)
		return 0;
	clock = itrace_array_at(&chrome->clocks, event->thread->index, sizeof(*clock));
	if (!clock)
		return -ENOMEM;
	if (event->type == ITRACE_EVENT_BLOCK)
		*clock += event->block.code->insn_count;
	else if (event->type == ITRACE_EVENT_ENTER)
		event->frame->notes[NOTE_START] = *clock;
	else if (event->type == ITRACE_EVENT_LEAVE)
		write_slice(conversion, event, *clock);
	else
		write_instant(conversion, event, *clock);
	return 0;
}

static void write_name(struct itrace_conversion *conversion, const char *kind,
		       const struct itrace_thread *thread)
{
	begin_event(conversion, "M", thread, 0);
	fprintf(conversion->out, "\"%s\",\"args\":{\"name\":", kind);
	print_json(conversion->out, thread->name);
	print(conversion->out, "}}");
}

static int chrome_end(struct itrace_conversion *conversion)
{
	const struct chrome *chrome = conversion->state;
	const uint64_t *clocks = chrome->clocks.items;

	for (size_t i = 0; i < chrome->clocks.count; i++) {
		const struct itrace_thread *thread = itrace_thread_at(conversion->reader, i);

		if (!clocks[i])
			continue;
		write_name(conversion, "thread_name", thread);
		if (thread->pid == thread->tid)
			write_name(conversion, "process_name", thread);
	}
	print(conversion->out, "\n]}\n");
	return 0;
}

static void chrome_release(struct itrace_conversion *conversion)
{
	struct chrome *chrome = conversion->state;

	free(chrome->clocks.items);
}

static const struct itrace_format_option options[] = {
	{ "min", "N", "1", "leave out calls of fewer instructions, so that a viewer copes" },
	{}
};

const struct itrace_format format_chrome = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "chrome",
	.summary = "a timeline of calls in instructions, for Perfetto and speedscope",
	.options = options,
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_STACKS,
	.state_size = sizeof(struct chrome),
	.begin = chrome_begin,
	.event = chrome_event,
	.end = chrome_end,
	.release = chrome_release,
};
