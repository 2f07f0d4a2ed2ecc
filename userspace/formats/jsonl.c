// SPDX-License-Identifier: GPL-2.0
/* A JSON object for each event, for scripts. */
#include <sys/wait.h>

#include "formats/builtin.h"
#include "formats/frames.h"
#include "formats/jsonl.h"

/* Leaves the key out if there is no @name. */
static inline void put_name(struct json *json, const char *key, const char *name)
{
	if (name)
		json_string(json, key, name);
}

static void put_place(struct json *json, struct itrace_reader *reader,
		      const struct itrace_insn *insn, const struct jsonl_style *style)
{
	const struct itrace_location *location = itrace_locate(reader, insn);
	const struct itrace_line *line;

	json_bool(json, "kernel", insn->flags & ITRACE_BLOCK_KERNEL);
	put_name(json, "sym", location->symbol ? location->symbol->name : NULL);
	put_name(json, "object", location->object ? location->object->path : NULL);
	if (style->demangle && location->symbol)
		put_name(json, "function", itrace_demangle(reader, location->symbol->name));
	line = style->lines ? itrace_line_of(reader, insn) : NULL;
	if (line) {
		put_name(json, "file", line->file);
		json_unsigned(json, "line", line->number);
	}
	if (style->stack)
		json_stack(json, "stack", reader, insn);
}

static void put_accesses(struct json *json, const struct itrace_event *event)
{
	json_open(json, "mem", '[');
	for (size_t i = 0; i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		json_open(json, NULL, '{');
		json_string(json, "op", access->store ? "w" : "r");
		json_hex(json, "addr", access->address);
		json_unsigned(json, "size", access->size);
		if (access->bytes)
			json_access_value(json, "value", access);
		json_close(json, "}");
	}
	json_close(json, "]");
	if (event->insn.accesses_unknown)
		json_bool(json, "mem_unknown", true);
}

static void put_write(struct json *json, const struct itrace_write *write)
{
	struct itrace_access store = store_of(write);

	json_hex(json, "addr", write->address);
	json_unsigned(json, "size", write->length);
	if (write->known && write->known == write->length)
		json_access_value(json, "value", &store);
	else if (write->known)
		json_bytes(json, "first_bytes", write->bytes, write->known);
}

static void put_call_writes(struct json *json, const struct itrace_event *event)
{
	bool unknown = false;

	json_open(json, "mem", '[');
	for (size_t i = 0; i < event->syscall.write_count; i++) {
		const struct itrace_write *write = &event->syscall.writes[i];

		unknown |= !write->length;
		if (!write->length)
			continue;
		json_open(json, NULL, '{');
		json_string(json, "op", "w");
		put_write(json, write);
		if (write->cause == ITRACE_MEMORY_PERHAPS)
			json_bool(json, "perhaps", true);
		json_close(json, "}");
	}
	json_close(json, "]");
	if (unknown)
		json_bool(json, "mem_unknown", true);
}

static void put_syscall(struct json *json, const struct itrace_event *event)
{
	bool is_call = event->type == ITRACE_EVENT_SYSCALL;

	if (is_call || event->syscall.nr != -1)
		json_signed(json, "nr", event->syscall.nr);
	put_name(json, "name",
		 itrace_syscall_name(event->machine, event->syscall.compat, event->syscall.nr));
	if (event->syscall.compat)
		json_bool(json, "compat", true);
	if (!is_call) {
		json_signed(json, "result", event->syscall.result);
		if (event->syscall.write_count)
			put_call_writes(json, event);
		return;
	}
	json_open(json, "args", '[');
	for (size_t i = 0; i < 6; i++)
		json_hex(json, NULL, event->syscall.args[i]);
	json_close(json, "]");
}

static void put_signal(struct json *json, const struct itrace_event *event, int number)
{
	json_signed(json, "signal", number);
	put_name(json, "name", itrace_signal_name(event->machine, number));
}

static void put_map(struct json *json, const struct itrace_map *map)
{
	json_hex(json, "start", map->start);
	json_hex(json, "end", map->start + map->length);
	json_hex(json, "offset", map->file_offset);
	if (!map->object)
		return;
	put_name(json, "object", map->object->path);
	if (map->object->build_id_size)
		json_bytes(json, "build_id", map->object->build_id, map->object->build_id_size);
}

static void put_region(struct json *json, const struct itrace_event *event)
{
	const struct itrace_mapping *mapping = &event->region.mapping;

	put_map(json, &(struct itrace_map){
		0, mapping->start, mapping->length, mapping->file_offset, mapping->object
	});
	json_unsigned(json, "flags", mapping->flags);
	json_unsigned(json, "cause", event->region.cause);
}

static void put_marker(struct json *json, const struct itrace_event *event)
{
	put_name(json, "provider", event->marker.provider);
	put_name(json, "name", event->marker.name);
	json_arguments(json, "args", event);
	json_hex(json, "ip", event->marker.ip);
}

static void put_variable(struct json *json, const struct itrace_event *event)
{
	put_name(json, "name", event->value.name);
	json_hex(json, "addr", event->value.address);
	json_unsigned(json, "size", event->value.size);
	json_integer(json, "value", event->value.value, event->value.is_signed);
	json_bool(json, "stored", event->value.stored);
}

static void put_details(struct json *json, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_MAP:
		put_map(json, event->map);
		break;
	case ITRACE_EVENT_COMM:
		put_name(json, "name", event->comm.name);
		break;
	case ITRACE_EVENT_START:
		if (event->start.parent_pid) {
			json_unsigned(json, "parent_pid", event->start.parent_pid);
			json_unsigned(json, "parent_tid", event->start.parent_tid);
		}
		break;
	case ITRACE_EVENT_EXIT:
		if (WIFSIGNALED(event->exit.status))
			put_signal(json, event, WTERMSIG(event->exit.status));
		else
			json_unsigned(json, "code", WEXITSTATUS(event->exit.status));
		break;
	case ITRACE_EVENT_FORK:
		json_unsigned(json, "child_pid", event->fork.child_pid);
		json_unsigned(json, "child_tid", event->fork.child_tid);
		break;
	case ITRACE_EVENT_EXEC:
		put_name(json, "path", event->exec.path);
		break;
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_SYSRET:
		put_syscall(json, event);
		break;
	case ITRACE_EVENT_SIGNAL:
		put_signal(json, event, event->signal.number);
		json_signed(json, "code", event->signal.code);
		json_hex(json, "handler", event->signal.handler);
		break;
	case ITRACE_EVENT_FAULT:
		json_hex(json, "ip", event->fault.ip);
		json_hex(json, "addr", event->fault.address);
		break;
	case ITRACE_EVENT_RESUME:
		json_hex(json, "ip", event->resume.ip);
		break;
	case ITRACE_EVENT_SWITCH:
		json_bool(json, "runnable", event->sched.runnable);
		break;
	case ITRACE_EVENT_LOST:
		put_name(json, "reason", itrace_lost_name(event->lost.reason) ?: "unknown");
		break;
	case ITRACE_EVENT_PASSED:
		put_name(json, "reason", itrace_passed_name(event->passed.reason) ?: "unknown");
		break;
	case ITRACE_EVENT_WINDOW:
		json_bool(json, "open", event->window.open);
		json_unsigned(json, "number", event->window.number);
		break;
	case ITRACE_EVENT_SKIPPED:
		json_unsigned(json, "count", event->skipped.count);
		break;
	case ITRACE_EVENT_MARKER:
		put_marker(json, event);
		break;
	case ITRACE_EVENT_TAG:
		json_unsigned(json, "tag", event->tag.value);
		break;
	case ITRACE_EVENT_VALUE:
		put_variable(json, event);
		break;
	case ITRACE_EVENT_CYCLES:
		json_unsigned(json, "cycles", event->cycles.count);
		json_unsigned(json, "instructions", event->cycles.instructions);
		break;
	case ITRACE_EVENT_MEMORY:
		put_name(json, "cause", itrace_memory_name(event->memory.cause) ?: "unknown");
		put_write(json, &event->memory);
		break;
	case ITRACE_EVENT_REGION:
		put_region(json, event);
		break;
	default:
		break;
	}
	json_unsigned(json, "cpu", event->cpu);
	json_unsigned(json, "time", event->time);
}

void jsonl_open_event(struct json *json, struct itrace_reader *reader,
		      const struct itrace_event *event, const struct jsonl_style *style)
{
	json_open(json, NULL, '{');
	json_string(json, "type", itrace_event_name(event->type));
	json_unsigned(json, "pid", event->pid);
	json_unsigned(json, "tid", event->tid);

	if (event->type == ITRACE_EVENT_INSN) {
		json_hex(json, "ip", event->insn.code->ip);
		json_bytes(json, "bytes", event->insn.code->bytes, event->insn.code->length);
		put_place(json, reader, event->insn.code, style);
		put_accesses(json, event);
		if (event->insn.taken)
			json_hex(json, "target", event->insn.target);
	} else if (event->type == ITRACE_EVENT_BRANCH) {
		json_hex(json, "from", event->insn.code->ip);
		json_hex(json, "to", event->insn.target);
		put_place(json, reader, event->insn.code, style);
	} else {
		const struct itrace_gap *gap = itrace_gap_ended(reader);

		put_details(json, event);
		if (event->type == ITRACE_EVENT_FAULT && style->stack)
			json_stack(json, "stack", reader, event->fault.code);
		if (gap)
			json_unsigned(json, "lost_ns", gap->ns);
	}
}

static int jsonl_begin(struct itrace_conversion *conversion)
{
	struct jsonl_style *jsonl = conversion->state;

	jsonl->demangle = itrace_option(conversion, "demangle");
	jsonl->lines = itrace_option(conversion, "lines");
	jsonl->stack = itrace_option(conversion, "stack");
	return itrace_set_flags(conversion->reader,
				(jsonl->stack ? ITRACE_READ_STACKS : 0) |
				(itrace_option(conversion, "memory") ? ITRACE_READ_MEMORY : 0));
}

static int jsonl_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct json *json = &(struct json){ .out = conversion->out };

	if (event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE)
		return 0;
	jsonl_open_event(json, conversion->reader, event, conversion->state);
	json_close(json, "}\n");
	return 0;
}

static const struct itrace_format_option options[] = {
	{ "demangle", NULL, NULL, "add \"function\", which is \"sym\" as in the source" },
	{ "lines", NULL, NULL, "add \"file\" and \"line\"" },
	{ "stack", NULL, NULL, "add \"stack\" to instructions, branches and faults" },
	{ "memory", NULL, NULL, "add \"memory\" and \"region\" events" },
	{}
};

const struct itrace_format format_jsonl = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "jsonl",
	.summary = "a JSON object for each event, one a line",
	.options = options,
	.state_size = sizeof(struct jsonl_style),
	.begin = jsonl_begin,
	.event = jsonl_event,
};
