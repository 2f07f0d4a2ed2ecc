// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/common/cli.h"
#include "formats/print.h"

#define GAPS_SHOWN	20

static const char help[] =
	"Usage: itrace info [OPTION...] [FILE...]\n"
	"Show a trace's totals, threads, objects and gaps, and whether it is complete.\n"
	"\n"
	"      --json            as one JSON object\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  itrace info --json | jq .instructions\n";

static void print_counts(const struct itrace_counts *counts, bool json)
{
	const struct {
		const char *key;
		const char *label;
		uint64_t value;
	} fields[] = {
		{ "instructions", "instructions", counts->instructions },
		{ "recorded", "  recorded", counts->instructions - counts->skipped },
		{ "skipped", "  skipped", counts->skipped },
		{ "kernel_instructions", "kernel instructions", counts->kernel_instructions },
		{ "branches", "taken branches", counts->branches },
		{ "loads", "loads", counts->loads },
		{ "stores", "stores", counts->stores },
		{ "syscalls", "system calls", counts->syscalls },
		{ "windows", "windows", counts->windows },
		{ "markers", "markers", counts->markers },
		{ "lost", "lost (gaps)", counts->lost },
		{ "lost_ns", "  nanoseconds", counts->lost_ns },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (json)
			printf("%s\"%s\":%" PRIu64, i ? "," : "", fields[i].key, fields[i].value);
		else
			printf("%-20s %14" PRIu64 "\n", fields[i].label, fields[i].value);
	}
}

static bool is_complete(struct itrace_reader *reader)
{
	const struct itrace_counts *totals = itrace_totals(reader);

	return itrace_complete(reader) && totals->lost == totals->overwritten;
}

static void print_gaps_json(struct itrace_reader *reader)
{
	const struct itrace_gap *gap;

	for (size_t i = 0; (gap = itrace_gap_at(reader, i)); i++)
		printf("%s{\"pid\":%u,\"tid\":%u,\"reason\":\"%s\",\"time\":%" PRIu64
		       ",\"ns\":%" PRIu64 ",\"whole\":%s}", i ? "," : "",
		       gap->thread ? gap->thread->pid : 0, gap->thread ? gap->thread->tid : 0,
		       itrace_lost_name(gap->reason) ?: "unknown", gap->time, gap->ns,
		       gap->whole ? "true" : "false");
}

static void print_gaps_text(struct itrace_reader *reader, uint64_t start)
{
	const struct itrace_gap *gap;

	for (size_t i = 0; (gap = itrace_gap_at(reader, i)); i++) {
		if (i == GAPS_SHOWN) {
			printf("  and more, which --json lists\n");
			break;
		}
		printf("%s  %u/%u  %s, ", i ? "" : "\ngaps\n", gap->thread ? gap->thread->pid : 0,
		       gap->thread ? gap->thread->tid : 0, itrace_lost_name(gap->reason) ?: "unknown");
		print_seconds(stdout, gap->time > start ? gap->time - start : 0);
		printf(" into the trace, for ");
		if (gap->whole || gap->ns) {
			printf("%s", gap->whole ? "" : "at least ");
			print_seconds(stdout, gap->ns);
		} else {
			printf("an unknown time");
		}
		printf("\n");
	}
}

static void print_info_json(struct itrace_reader *reader)
{
	const struct itrace_object *object;
	const struct itrace_thread *thread;

	printf("{");
	print_counts(itrace_totals(reader), true);
	printf(",\"complete\":%s,\"threads\":[", is_complete(reader) ? "true" : "false");
	for (size_t i = 0; (thread = itrace_thread_at(reader, i)); i++) {
		printf("%s{\"pid\":%u,\"tid\":%u,\"name\":", i ? "," : "", thread->pid, thread->tid);
		print_json(stdout, thread->name);
		printf(",");
		print_counts(thread->counts, true);
		printf("}");
	}
	printf("],\"objects\":[");
	for (size_t i = 0; (object = itrace_object_at(reader, i)); i++) {
		printf("%s{\"path\":", i ? "," : "");
		print_json(stdout, object->path);
		if (object->build_id_size) {
			printf(",\"build_id\":\"");
			print_bytes(stdout, object->build_id, object->build_id_size);
			printf("\"");
		}
		printf("}");
	}
	printf("],\"gaps\":[");
	print_gaps_json(reader);
	printf("]}\n");
}

static void print_info_text(struct itrace_reader *reader, uint64_t start)
{
	const struct itrace_object *object;
	const struct itrace_thread *thread;

	print_counts(itrace_totals(reader), false);
	printf("%-20s %14s\n", "complete", is_complete(reader) ? "yes" : "no");

	printf("\n%8s %8s %17s  %s\n", "pid", "tid", "instructions", "name");
	for (size_t i = 0; (thread = itrace_thread_at(reader, i)); i++) {
		printf("%8u %8u %17" PRIu64 "  ", thread->pid, thread->tid,
		       thread->counts->instructions);
		print_name(stdout, thread->name);
		printf("\n");
	}
	for (size_t i = 0; (object = itrace_object_at(reader, i)); i++) {
		printf("%s  ", i ? "" : "\nobjects\n");
		print_name(stdout, object->path);
		printf("\n");
	}
	print_gaps_text(reader, start);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_OWN },
		READING_OPTIONS,
		{}
	};
	const struct itrace_event *event;
	struct itrace_reader *reader;
	uint64_t start = 0;
	bool json = false;

	while (next_option(argc, argv, ":h", options) != -1)
		json = true;
	reader = open_trace(argc, argv, ITRACE_READ_NO_INSNS);
	while (check(itrace_next(reader, &event)))
		start = start ?: event->chunk_time;
	if (json)
		print_info_json(reader);
	else
		print_info_text(reader, start);
	itrace_close(reader);
	return EXIT_SUCCESS;
}

const struct command command_info = { "info", "show a trace's totals and threads", help, run };
