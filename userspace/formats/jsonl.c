// SPDX-License-Identifier: GPL-2.0
/* A JSON object for each event, for scripts. */
#include <inttypes.h>
#include <sys/wait.h>

#include "formats/builtin.h"
#include "formats/print.h"

struct jsonl {
	bool demangle;
	bool lines;
};

static inline void put_key(FILE *out, const char *key)
{
	print(out, ",\"");
	print(out, key);
	print(out, "\":");
}

static inline void put_address(FILE *out, const char *key, uint64_t address)
{
	put_key(out, key);
	print(out, "\"");
	print_hex(out, address);
	print(out, "\"");
}

static inline void put_unsigned(FILE *out, const char *key, uint64_t number)
{
	put_key(out, key);
	print_decimal(out, number);
}

static void put_signed(FILE *out, const char *key, int64_t number)
{
	fprintf(out, ",\"%s\":%" PRId64, key, number);
}

static inline void put_bool(FILE *out, const char *key, bool value)
{
	put_key(out, key);
	print(out, value ? "true" : "false");
}

/* Leaves the key out if there is no @name. */
static inline void put_name(FILE *out, const char *key, const char *name)
{
	if (!name)
		return;
	put_key(out, key);
	print_json(out, name);
}

static void put_bytes(FILE *out, const char *key, const uint8_t *bytes, size_t size)
{
	put_key(out, key);
	print(out, "\"");
	print_bytes(out, bytes, size);
	print(out, "\"");
}

static void put_place(struct itrace_conversion *conversion, const struct itrace_insn *insn)
{
	const struct itrace_location *location = itrace_locate(conversion->reader, insn);
	const struct jsonl *jsonl = conversion->state;
	const struct itrace_line *line;
	FILE *out = conversion->out;

	put_bool(out, "kernel", insn->flags & ITRACE_BLOCK_KERNEL);
	put_name(out, "sym", location->symbol ? location->symbol->name : NULL);
	put_name(out, "object", location->object ? location->object->path : NULL);
	if (jsonl->demangle && location->symbol)
		put_name(out, "function",
			 itrace_demangle(conversion->reader, location->symbol->name));
	line = jsonl->lines ? itrace_line_of(conversion->reader, insn) : NULL;
	if (line) {
		put_name(out, "file", line->file);
		put_unsigned(out, "line", line->number);
	}
}

static void put_accesses(FILE *out, const struct itrace_event *event)
{
	print(out, ",\"mem\":[");
	for (size_t i = 0; i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		if (i)
			print(out, ",");
		print(out, access->store ? "{\"op\":\"w\"" : "{\"op\":\"r\"");
		put_address(out, "addr", access->address);
		put_unsigned(out, "size", access->size);
		if (access->bytes) {
			print(out, ",\"value\":\"");
			print_value(out, access);
			print(out, "\"");
		}
		print(out, "}");
	}
	print(out, "]");
	if (event->insn.accesses_unknown)
		put_bool(out, "mem_unknown", true);
}

static void put_syscall(FILE *out, const struct itrace_event *event)
{
	bool is_call = event->type == ITRACE_EVENT_SYSCALL;

	if (is_call || event->syscall.nr != -1)
		put_signed(out, "nr", event->syscall.nr);
	put_name(out, "name",
		 itrace_syscall_name(event->machine, event->syscall.compat, event->syscall.nr));
	if (event->syscall.compat)
		put_bool(out, "compat", true);
	if (!is_call) {
		put_signed(out, "result", event->syscall.result);
		return;
	}
	for (size_t i = 0; i < 6; i++)
		fprintf(out, "%s\"0x%" PRIx64 "\"", i ? "," : ",\"args\":[", event->syscall.args[i]);
	print(out, "]");
}

static void put_signal(FILE *out, const struct itrace_event *event, int number)
{
	put_signed(out, "signal", number);
	put_name(out, "name", itrace_signal_name(event->machine, number));
}

static void put_map(FILE *out, const struct itrace_map *map)
{
	put_address(out, "start", map->start);
	put_address(out, "end", map->start + map->length);
	put_address(out, "offset", map->file_offset);
	if (!map->object)
		return;
	put_name(out, "object", map->object->path);
	if (map->object->build_id_size)
		put_bytes(out, "build_id", map->object->build_id, map->object->build_id_size);
}

static void put_marker(FILE *out, const struct itrace_event *event)
{
	put_name(out, "provider", event->marker.provider);
	put_name(out, "name", event->marker.name);
	print(out, ",\"args\":[");
	print_arguments(out, event, "null");
	print(out, "]");
	put_address(out, "ip", event->marker.ip);
}

static void put_variable(FILE *out, const struct itrace_event *event)
{
	put_name(out, "name", event->value.name);
	put_address(out, "addr", event->value.address);
	put_unsigned(out, "size", event->value.size);
	put_key(out, "value");
	print_integer(out, event->value.value, event->value.is_signed);
	put_bool(out, "stored", event->value.stored);
}

static void put_details(FILE *out, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_MAP:
		put_map(out, event->map);
		break;
	case ITRACE_EVENT_COMM:
		put_name(out, "name", event->comm.name);
		break;
	case ITRACE_EVENT_START:
		if (event->start.parent_pid) {
			put_unsigned(out, "parent_pid", event->start.parent_pid);
			put_unsigned(out, "parent_tid", event->start.parent_tid);
		}
		break;
	case ITRACE_EVENT_EXIT:
		if (WIFSIGNALED(event->exit.status))
			put_signal(out, event, WTERMSIG(event->exit.status));
		else
			put_unsigned(out, "code", WEXITSTATUS(event->exit.status));
		break;
	case ITRACE_EVENT_FORK:
		put_unsigned(out, "child_pid", event->fork.child_pid);
		put_unsigned(out, "child_tid", event->fork.child_tid);
		break;
	case ITRACE_EVENT_EXEC:
		put_name(out, "path", event->exec.path);
		break;
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_SYSRET:
		put_syscall(out, event);
		break;
	case ITRACE_EVENT_SIGNAL:
		put_signal(out, event, event->signal.number);
		put_signed(out, "code", event->signal.code);
		put_address(out, "handler", event->signal.handler);
		break;
	case ITRACE_EVENT_FAULT:
		put_address(out, "ip", event->fault.ip);
		put_address(out, "addr", event->fault.address);
		break;
	case ITRACE_EVENT_RESUME:
		put_address(out, "ip", event->resume.ip);
		break;
	case ITRACE_EVENT_SWITCH:
		put_bool(out, "runnable", event->sched.runnable);
		break;
	case ITRACE_EVENT_LOST:
		put_name(out, "reason", itrace_lost_name(event->lost.reason) ?: "unknown");
		break;
	case ITRACE_EVENT_PASSED:
		put_name(out, "reason", itrace_passed_name(event->passed.reason) ?: "unknown");
		break;
	case ITRACE_EVENT_WINDOW:
		put_bool(out, "open", event->window.open);
		put_unsigned(out, "number", event->window.number);
		break;
	case ITRACE_EVENT_SKIPPED:
		put_unsigned(out, "count", event->skipped.count);
		break;
	case ITRACE_EVENT_MARKER:
		put_marker(out, event);
		break;
	case ITRACE_EVENT_TAG:
		put_unsigned(out, "tag", event->tag.value);
		break;
	case ITRACE_EVENT_VALUE:
		put_variable(out, event);
		break;
	default:
		break;
	}
	put_unsigned(out, "cpu", event->cpu);
	put_unsigned(out, "time", event->time);
}

static int jsonl_begin(struct itrace_conversion *conversion)
{
	struct jsonl *jsonl = conversion->state;

	jsonl->demangle = itrace_option(conversion, "demangle");
	jsonl->lines = itrace_option(conversion, "lines");
	return 0;
}

static int jsonl_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	FILE *out = conversion->out;

	print(out, "{\"type\":\"");
	print(out, itrace_event_name(event->type));
	print(out, "\"");
	put_unsigned(out, "pid", event->pid);
	put_unsigned(out, "tid", event->tid);

	if (event->type == ITRACE_EVENT_INSN) {
		put_address(out, "ip", event->insn.code->ip);
		put_bytes(out, "bytes", event->insn.code->bytes, event->insn.code->length);
		put_place(conversion, event->insn.code);
		put_accesses(out, event);
		if (event->insn.taken)
			put_address(out, "target", event->insn.target);
	} else if (event->type == ITRACE_EVENT_BRANCH) {
		put_address(out, "from", event->insn.code->ip);
		put_address(out, "to", event->insn.target);
		put_place(conversion, event->insn.code);
	} else {
		const struct itrace_gap *gap = itrace_gap_ended(conversion->reader);

		put_details(out, event);
		if (gap)
			put_unsigned(out, "lost_ns", gap->ns);
	}
	print(out, "}\n");
	return 0;
}

static const struct itrace_format_option options[] = {
	{ "demangle", NULL, NULL, "add \"function\", which is \"sym\" as in the source" },
	{ "lines", NULL, NULL, "add \"file\" and \"line\"" },
	{}
};

const struct itrace_format format_jsonl = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "jsonl",
	.summary = "a JSON object for each event, one a line",
	.options = options,
	.state_size = sizeof(struct jsonl),
	.begin = jsonl_begin,
	.event = jsonl_event,
};
