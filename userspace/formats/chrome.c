// SPDX-License-Identifier: GPL-2.0
/*
 * Trace Event JSON: a slice for each call. A trace has no time for each
 * instruction, so every thread has a clock that counts its own instructions,
 * or the cycles that were measured for them.
 */
#include <string.h>

#include "formats/builtin.h"
#include "formats/cycles.h"
#include "formats/frames.h"

/* A frame's notes begin with its thread's clocks at ENTER. */
enum note { NOTE_INSTRUCTIONS, NOTE_CYCLES, NOTE_CLOCKS, NOTE_WRITTEN = NOTE_CLOCKS };

struct clocks {
	uint64_t of[NOTE_CLOCKS];
};

struct chrome {
	uint64_t shortest;
	enum note clock;		/* the one that is shown */
	struct itrace_array clocks;	/* by thread */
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
	chrome->clock = itrace_option(conversion, "cycles") ? NOTE_CYCLES : NOTE_INSTRUCTIONS;
	json->out = conversion->out;
	json_open(json, NULL, '{');
	json_open(json, "otherData", '{');
	json_string(json, "clock", chrome->clock == NOTE_CYCLES ?
		    "a microsecond is one cycle of its thread" :
		    "a microsecond is one instruction of its thread");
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

static void begin_edge(struct json *json, const char *phase, const struct itrace_thread *thread,
		       uint64_t time, const struct itrace_frame *frame)
{
	begin_event(json, phase, thread, time, frame->function->name);
	if (frame->inlined)
		json_string(json, "cat", "inlined");
}

/* A slice's beginning waits until it is known to be long enough, as then its callers are. */
static void write_beginnings(struct chrome *chrome, const struct itrace_thread *thread,
			     const struct itrace_frame *frame)
{
	if (!frame || frame->notes[NOTE_WRITTEN])
		return;
	write_beginnings(chrome, thread, frame->caller);
	begin_edge(&chrome->json, "B", thread, frame->notes[chrome->clock], frame);
	json_close(&chrome->json, "}");
	frame->notes[NOTE_WRITTEN] = true;
}

static void write_slice(struct chrome *chrome, const struct itrace_event *event, const uint64_t *now)
{
	const uint64_t *start = event->frame->notes;
	struct json *json = &chrome->json;

	if (now[NOTE_INSTRUCTIONS] - start[NOTE_INSTRUCTIONS] < chrome->shortest)
		return;
	write_beginnings(chrome, event->thread, event->frame);
	begin_edge(json, "E", event->thread, now[chrome->clock], event->frame);
	if (has_cycles(event)) {
		json_open(json, "args", '{');
		json_unsigned(json, "instructions", now[NOTE_INSTRUCTIONS] - start[NOTE_INSTRUCTIONS]);
		json_unsigned(json, "cycles", now[NOTE_CYCLES] - start[NOTE_CYCLES]);
		json_close(json, "}");
	}
	json_close(json, "}");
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
	struct clocks *now;

	if (!event->thread)
		return 0;
	if (chrome->clock == NOTE_CYCLES && !has_cycles(event))
		return itrace_fail(ENODATA, NO_CYCLES);
	now = itrace_array_at(&chrome->clocks, event->thread->index, sizeof(*now));
	if (!now)
		return -ENOMEM;
	if (event->type == ITRACE_EVENT_BLOCK) {
		now->of[NOTE_INSTRUCTIONS] += event->block.code->insn_count;
		now->of[NOTE_CYCLES] += block_cycles(conversion->reader, event);
	} else if (event->type == ITRACE_EVENT_ENTER) {
		memcpy(event->frame->notes, now->of, sizeof(now->of));
	} else if (event->type == ITRACE_EVENT_LEAVE) {
		write_slice(chrome, event, now->of);
	} else {
		write_instant(&chrome->json, event, now->of[chrome->clock]);
	}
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
	const struct clocks *clocks = chrome->clocks.items;
	char grain[CYCLES_GRAIN_MAX];

	for (size_t i = 0; i < chrome->clocks.count; i++) {
		const struct itrace_thread *thread = itrace_thread_at(conversion->reader, i);

		if (!clocks[i].of[NOTE_INSTRUCTIONS])
			continue;
		write_name(&chrome->json, "thread_name", thread);
		if (thread->pid == thread->tid)
			write_name(&chrome->json, "process_name", thread);
	}
	json_close(&chrome->json, "\n]");
	if (itrace_totals(conversion->reader)->cycle_counts)
		json_string(&chrome->json, "cycles", cycles_grain(conversion->reader, grain));
	json_close(&chrome->json, "}\n");
	return 0;
}

static void chrome_release(struct itrace_conversion *conversion)
{
	struct chrome *chrome = conversion->state;

	free(chrome->clocks.items);
}

static const struct itrace_format_option options[] = {
	{ "min", "N", "1", "leave out calls of fewer instructions, so that a viewer copes" },
	{ "cycles", NULL, NULL, "let time be the cycles of an imported trace" },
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
