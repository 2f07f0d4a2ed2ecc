// SPDX-License-Identifier: GPL-2.0
/*
 * Trace Event JSON: a slice for each call. A trace has no time for each
 * instruction, so every thread has a clock that counts its own instructions.
 */
#include "formats/builtin.h"
#include "formats/frames.h"

enum note { NOTE_START, NOTE_WRITTEN };

struct chrome {
	uint64_t shortest;
	struct itrace_array clocks;	/* of uint64_t, by thread */
	struct json json;
};

static int chrome_begin(struct itrace_conversion *conversion)
{
	struct chrome *chrome = conversion->state;
	int err = itrace_option_count(conversion, "min", 0, UINT64_MAX, &chrome->shortest) ?:
		  take_inlined_option(conversion);
	struct json *json = &chrome->json;

	if (err)
		return err;
	json->out = conversion->out;
	json_open(json, NULL, '{');
	json_open(json, "otherData", '{');
	json_string(json, "clock", "a microsecond is one instruction of its thread");
	json_close(json, "}");
	json_break(json, "\n");
	json_open(json, "traceEvents", '[');
	return 0;
}

static void begin_event(struct json *json, const char *phase, const struct itrace_thread *thread,
			uint64_t time, const char *name)
{
	json_break(json, "\n");
	json_open(json, NULL, '{');
	json_string(json, "ph", phase);
	json_unsigned(json, "pid", thread->pid);
	json_unsigned(json, "tid", thread->tid);
	json_unsigned(json, "ts", time);
	json_string(json, "name", name);
}

static void write_edge(struct json *json, const char *phase, const struct itrace_thread *thread,
		       uint64_t time, const struct itrace_frame *frame)
{
	begin_event(json, phase, thread, time, frame->function->name);
	if (frame->inlined)
		json_string(json, "cat", "inlined");
	json_close(json, "}");
}

/* A slice's beginning waits until it is known to be long enough, as then its callers are. */
static void write_beginnings(struct json *json, const struct itrace_thread *thread,
			     const struct itrace_frame *frame)
{
	if (!frame || frame->notes[NOTE_WRITTEN])
		return;
	write_beginnings(json, thread, frame->caller);
	write_edge(json, "B", thread, frame->notes[NOTE_START], frame);
	frame->notes[NOTE_WRITTEN] = true;
}

static void write_slice(struct chrome *chrome, const struct itrace_event *event, uint64_t time)
{
	if (time - event->frame->notes[NOTE_START] < chrome->shortest)
		return;
	write_beginnings(&chrome->json, event->thread, event->frame);
	write_edge(&chrome->json, "E", event->thread, time, event->frame);
}

/* Up to the inside of "args" */
static void begin_instant(struct json *json, const struct itrace_event *event, uint64_t time,
			  const char *name)
{
	const char *category = itrace_event_name(event->type);

	begin_event(json, "i", event->thread, time, name ?: category);
	json_string(json, "cat", category);
	json_string(json, "s", "t");
	json_open(json, "args", '{');
}

static void write_instant(struct json *json, const struct itrace_event *event, uint64_t time)
{
	switch (event->type) {
	case ITRACE_EVENT_SYSCALL:
		begin_instant(json, event, time,
			      itrace_syscall_name(event->machine, event->syscall.compat,
						  event->syscall.nr));
		json_signed(json, "nr", event->syscall.nr);
		break;
	case ITRACE_EVENT_SIGNAL:
		begin_instant(json, event, time,
			      itrace_signal_name(event->machine, event->signal.number));
		json_signed(json, "signal", event->signal.number);
		break;
	case ITRACE_EVENT_MARKER:
		begin_instant(json, event, time, event->marker.name);
		json_string(json, "provider", event->marker.provider);
		json_arguments(json, "args", event);
		break;
	case ITRACE_EVENT_VALUE:
		begin_instant(json, event, time, event->value.name);
		json_integer(json, "value", event->value.value, event->value.is_signed);
		break;
	case ITRACE_EVENT_TAG:
		begin_instant(json, event, time, NULL);
		json_unsigned(json, "tag", event->tag.value);
		break;
	case ITRACE_EVENT_WINDOW:
		begin_instant(json, event, time,
			      event->window.open ? "window opens" : "window closes");
		json_unsigned(json, "number", event->window.number);
		break;
	case ITRACE_EVENT_EXEC:
		begin_instant(json, event, time, NULL);
		json_string(json, "path", event->exec.path);
		break;
	case ITRACE_EVENT_LOST:
		begin_instant(json, event, time, NULL);
		json_string(json, "reason", itrace_lost_name(event->lost.reason) ?: "unknown");
		break;
	default:
		return;
	}
	json_close(json, "}}");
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
		write_slice(chrome, event, *clock);
	else
		write_instant(&chrome->json, event, *clock);
	return 0;
}

static void write_name(struct json *json, const char *kind, const struct itrace_thread *thread)
{
	begin_event(json, "M", thread, 0, kind);
	json_open(json, "args", '{');
	json_string(json, "name", thread->name);
	json_close(json, "}}");
}

static int chrome_end(struct itrace_conversion *conversion)
{
	struct chrome *chrome = conversion->state;
	const uint64_t *clocks = chrome->clocks.items;

	for (size_t i = 0; i < chrome->clocks.count; i++) {
		const struct itrace_thread *thread = itrace_thread_at(conversion->reader, i);

		if (!clocks[i])
			continue;
		write_name(&chrome->json, "thread_name", thread);
		if (thread->pid == thread->tid)
			write_name(&chrome->json, "process_name", thread);
	}
	json_close(&chrome->json, "\n]}\n");
	return 0;
}

static void chrome_release(struct itrace_conversion *conversion)
{
	struct chrome *chrome = conversion->state;

	free(chrome->clocks.items);
}

static const struct itrace_format_option options[] = {
	{ "min", "N", "1", "leave out calls of fewer instructions, so that a viewer copes" },
	NO_INLINED_OPTION,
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
