// SPDX-License-Identifier: GPL-2.0
/* A line for each event, for people. */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "formats/builtin.h"
#include "formats/print.h"
#include "formats/text.h"

#define ERRNO_MAX	4095
/* Bytes of what the kernel wrote */
#define SHOWN_MAX	32

struct text {
	bool demangle;
};

static void print_place(FILE *out, struct itrace_reader *reader, const struct itrace_insn *insn,
			bool demangle)
{
	const struct itrace_location *location = itrace_locate(reader, insn);
	const char *name;

	print_hex(out, insn->ip);
	print(out, "  ");
	if (!location->object) {
		print(out, "[unknown]");
		return;
	}
	name = location->symbol ? location->symbol->name : basename(location->object->path);
	print_name(out, demangle && location->symbol ? itrace_demangle(reader, name) : name);
	print(out, "+");
	print_hex(out, location->offset);
}

static void print_insn(FILE *out, struct itrace_reader *reader, const struct itrace_event *event)
{
	const struct itrace_insn *insn = event->insn.code;
	const char *text = itrace_disassemble(reader, insn);

	print(out, "  ");
	if (text) {
		print(out, text);
	} else {
		print(out, ".byte");
		for (size_t i = 0; i < insn->length; i++)
			fprintf(out, "%s 0x%02x", i ? "," : "", insn->bytes[i]);
	}
	for (size_t i = 0; i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		print(out, access->store ? "  w" : "  r");
		print_decimal(out, access->size);
		print(out, " ");
		print_hex(out, access->address);
		if (access->bytes) {
			print(out, "=");
			print_value(out, access);
		}
	}
	if (event->insn.accesses_unknown && event->chunk_flags & ITRACE_CHUNK_ACCESSES)
		print(out, "  (accesses unknown)");
	if (event->insn.taken) {
		print(out, "  -> ");
		print_hex(out, event->insn.target);
	}
}

static void print_named(FILE *out, const char *name, int64_t number)
{
	if (name)
		fprintf(out, " %s", name);
	else
		fprintf(out, " %" PRId64, number);
}

static const char *error_name(int error)
{
	/* The kernel's own, which a tracer sees on a call that is about to be restarted */
	switch (error) {
	case 512:
		return "ERESTARTSYS";
	case 513:
		return "ERESTARTNOINTR";
	case 514:
		return "ERESTARTNOHAND";
	case 516:
		return "ERESTART_RESTARTBLOCK";
	default:
		return strerrorname_np(error);
	}
}

/* As a store, if it is no longer than one. Else its first bytes, in order. */
static void print_write(FILE *out, const struct itrace_write *write)
{
	print(out, write->cause == ITRACE_MEMORY_PERHAPS ? "  perhaps " : "  ");
	if (!write->length) {
		print(out, "anywhere");
		return;
	}
	fprintf(out, "w%" PRIu64 " %#" PRIx64, write->length, write->address);
	if (write->known == write->length && write->known <= SHOWN_MAX) {
		struct itrace_access store = store_of(write);

		print(out, "=");
		print_value(out, &store);
	} else if (write->known) {
		print(out, ":");
		print_bytes(out, write->bytes, MIN(write->known, SHOWN_MAX));
		print(out, "...");
	}
}

void print_permissions(FILE *out, const struct itrace_mapping *mapping)
{
	fprintf(out, "%c%c%c%c", mapping->flags & ITRACE_REGION_READ ? 'r' : '-',
		mapping->flags & ITRACE_REGION_WRITE ? 'w' : '-',
		mapping->flags & ITRACE_REGION_EXECUTE ? 'x' : '-',
		mapping->flags & ITRACE_REGION_SHARED ? 's' : 'p');
}

static void print_region(FILE *out, const struct itrace_mapping *mapping)
{
	fprintf(out, " %#" PRIx64 "-%#" PRIx64 " ", mapping->start, mapping->start + mapping->length);
	print_permissions(out, mapping);
	fprintf(out, " offset %#" PRIx64 " ", mapping->file_offset);
	print_name(out, mapping->object ? mapping->object->path : "[anonymous]");
}

static void print_syscall(FILE *out, const struct itrace_event *event)
{
	const char *name = itrace_syscall_name(event->machine, event->syscall.compat,
					       event->syscall.nr);
	int64_t result = event->syscall.result;

	if (event->type == ITRACE_EVENT_SYSCALL || event->syscall.nr != -1)
		print_named(out, name, event->syscall.nr);
	if (event->type == ITRACE_EVENT_SYSCALL) {
		for (size_t i = 0; i < 6; i++)
			fprintf(out, "%s%#" PRIx64, i ? ", " : "(", event->syscall.args[i]);
		print(out, event->syscall.compat ? ") 32-bit" : ")");
	} else if (result < 0 && result >= -ERRNO_MAX) {
		fprintf(out, " = %" PRId64 " (%s)", result, error_name(-result) ?: "error");
	} else if (result >= 0 && result < 1 << 24) {
		fprintf(out, " = %" PRId64, result);
	} else {
		fprintf(out, " = %#" PRIx64, (uint64_t)result);
	}
	for (size_t i = 0; i < event->syscall.write_count; i++)
		print_write(out, &event->syscall.writes[i]);
}

static void print_signal(FILE *out, const struct itrace_event *event)
{
	uint64_t handler = event->signal.handler;

	print_named(out, itrace_signal_name(event->machine, event->signal.number),
		    event->signal.number);
	fprintf(out, " code %d ", event->signal.code);
	if (handler > 1)
		fprintf(out, "handler %#" PRIx64, handler);
	else
		print(out, handler ? "ignored" : "default action");
}

static void print_exit(FILE *out, const struct itrace_event *event)
{
	int status = event->exit.status;

	if (WIFSIGNALED(status)) {
		print(out, " killed by");
		print_named(out, itrace_signal_name(event->machine, WTERMSIG(status)),
			    WTERMSIG(status));
	} else {
		fprintf(out, " status %d", WEXITSTATUS(status));
	}
}

static void print_marker(FILE *out, const struct itrace_event *event)
{
	print(out, " ");
	print_name(out, event->marker.provider);
	print(out, ":");
	print_name(out, event->marker.name);
	print(out, "(");
	print_arguments(out, event, "?");
	print(out, ")");
}

static void print_variable(FILE *out, const struct itrace_event *event)
{
	print(out, " ");
	print_name(out, event->value.name);
	print(out, " = ");
	print_integer(out, event->value.value, event->value.is_signed);
	if (event->value.stored)
		print(out, " stored");
}

static void print_details(FILE *out, const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_MAP:
		fprintf(out, " %#" PRIx64 "-%#" PRIx64 " offset %#" PRIx64 " ", event->map->start,
			event->map->start + event->map->length, event->map->file_offset);
		print_name(out, event->map->object ? event->map->object->path : "[anonymous]");
		break;
	case ITRACE_EVENT_COMM:
	case ITRACE_EVENT_EXEC:
		print(out, " ");
		print_name(out, event->type == ITRACE_EVENT_COMM ? event->comm.name :
								   event->exec.path);
		break;
	case ITRACE_EVENT_START:
		if (event->start.parent_pid)
			fprintf(out, " child of %u/%u", event->start.parent_pid,
				event->start.parent_tid);
		break;
	case ITRACE_EVENT_EXIT:
		print_exit(out, event);
		break;
	case ITRACE_EVENT_FORK:
		fprintf(out, " %u/%u", event->fork.child_pid, event->fork.child_tid);
		break;
	case ITRACE_EVENT_SYSCALL:
	case ITRACE_EVENT_SYSRET:
		print_syscall(out, event);
		break;
	case ITRACE_EVENT_SIGNAL:
		print_signal(out, event);
		break;
	case ITRACE_EVENT_FAULT:
		fprintf(out, " at %#" PRIx64 " address %#" PRIx64, event->fault.ip,
			event->fault.address);
		break;
	case ITRACE_EVENT_RESUME:
		fprintf(out, " at %#" PRIx64, event->resume.ip);
		break;
	case ITRACE_EVENT_SWITCH:
		fprintf(out, " off CPU %u, %s", event->cpu,
			event->sched.runnable ? "preempted" : "asleep");
		break;
	case ITRACE_EVENT_LOST:
		print_named(out, itrace_lost_name(event->lost.reason), event->lost.reason);
		print(out, " at ");
		print_seconds(out, event->time);
		break;
	case ITRACE_EVENT_PASSED:
		print_named(out, itrace_passed_name(event->passed.reason), event->passed.reason);
		break;
	case ITRACE_EVENT_WINDOW:
		fprintf(out, " %" PRIu64 " %s", event->window.number,
			event->window.open ? "opens" : "closes");
		break;
	case ITRACE_EVENT_SKIPPED:
		fprintf(out, " %" PRIu64 " instructions", event->skipped.count);
		break;
	case ITRACE_EVENT_MARKER:
		print_marker(out, event);
		break;
	case ITRACE_EVENT_TAG:
		fprintf(out, " %" PRIu64, event->tag.value);
		break;
	case ITRACE_EVENT_VALUE:
		print_variable(out, event);
		break;
	case ITRACE_EVENT_CYCLES:
		fprintf(out, " %" PRIu64 " for the next %" PRIu64 " instructions", event->cycles.count,
			event->cycles.instructions);
		break;
	case ITRACE_EVENT_MEMORY:
		print_named(out, itrace_memory_name(event->memory.cause), event->memory.cause);
		print_write(out, &event->memory);
		break;
	case ITRACE_EVENT_REGION:
		print_region(out, &event->region.mapping);
		break;
	default:
		break;
	}
}

void text_begin_line(FILE *out, struct itrace_reader *reader, const struct itrace_event *event,
		     bool demangle)
{
	print_decimal(out, event->pid);
	print(out, "/");
	print_decimal(out, event->tid);
	print(out, "  ");
	if (event->type == ITRACE_EVENT_INSN || event->type == ITRACE_EVENT_BRANCH) {
		print_place(out, reader, event->insn.code, demangle);
		print_insn(out, reader, event);
	} else {
		const struct itrace_gap *gap = itrace_gap_ended(reader);

		print(out, "-- ");
		print(out, itrace_event_name(event->type));
		print_details(out, event);
		if (gap) {
			print(out, ", after a gap of ");
			print_seconds(out, gap->ns);
		}
	}
}

static int text_begin(struct itrace_conversion *conversion)
{
	struct text *text = conversion->state;

	text->demangle = !itrace_option(conversion, "mangled");
	return itrace_option(conversion, "memory") ?
	       itrace_set_flags(conversion->reader, ITRACE_READ_MEMORY) : 0;
}

static int text_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	const struct text *text = conversion->state;

	text_begin_line(conversion->out, conversion->reader, event, text->demangle);
	print(conversion->out, "\n");
	return 0;
}

static const struct itrace_format_option options[] = {
	{ "mangled", NULL, NULL, "leave C++ and Rust names as the linker has them" },
	{ "memory", NULL, NULL, "add the mappings, and all that the kernel wrote" },
	{}
};

const struct itrace_format format_text = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "text",
	.summary = "a line for each event with symbol, disassembly and accesses, as from dump",
	.options = options,
	.state_size = sizeof(struct text),
	.begin = text_begin,
	.event = text_event,
};
