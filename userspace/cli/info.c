// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/common/cli.h"
#include "formats/json.h"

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

/* As text if @json is NULL */
static void print_counts(const struct itrace_counts *counts, struct json *json)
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
			json_unsigned(json, fields[i].key, fields[i].value);
		else
			printf("%-20s %14" PRIu64 "\n", fields[i].label, fields[i].value);
	}
}

/* Only a trace from hardware has them. */
static void print_cycles(const struct itrace_counts *counts, struct json *json)
{
	if (!counts->cycle_counts)
		return;
	if (json) {
		json_unsigned(json, "cycles", counts->cycles);
		json_unsigned(json, "cycle_counts", counts->cycle_counts);
		json_unsigned(json, "measured", counts->measured);
		return;
	}
	printf("%-20s %14" PRIu64 "\n", "cycles", counts->cycles);
	printf("%-20s %14" PRIu64 "\n", "  hardware counts", counts->cycle_counts);
	printf("%-20s %14" PRIu64 "\n", "  instructions", counts->measured);
	printf("%-20s %14.2f\n", "  per cycle", (double)counts->measured / MAX(counts->cycles, 1));
}

static bool is_complete(struct itrace_reader *reader)
{
	const struct itrace_counts *totals = itrace_totals(reader);

	return itrace_complete(reader) && totals->lost == totals->overwritten;
}

static void print_gap_json(struct json *json, const struct itrace_gap *gap)
{
	json_open(json, NULL, '{');
	json_unsigned(json, "pid", gap->thread ? gap->thread->pid : 0);
	json_unsigned(json, "tid", gap->thread ? gap->thread->tid : 0);
	json_string(json, "reason", itrace_lost_name(gap->reason) ?: "unknown");
	json_unsigned(json, "time", gap->time);
	json_unsigned(json, "ns", gap->ns);
	json_bool(json, "whole", gap->whole);
	json_close(json, "}");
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
	const struct itrace_gap *gap;
	struct json json = { .out = stdout };

	json_open(&json, NULL, '{');
	print_counts(itrace_totals(reader), &json);
	print_cycles(itrace_totals(reader), &json);
	json_bool(&json, "complete", is_complete(reader));

	json_open(&json, "threads", '[');
	for (size_t i = 0; (thread = itrace_thread_at(reader, i)); i++) {
		json_open(&json, NULL, '{');
		json_unsigned(&json, "pid", thread->pid);
		json_unsigned(&json, "tid", thread->tid);
		json_string(&json, "name", thread->name);
		print_counts(thread->counts, &json);
		print_cycles(thread->counts, &json);
		json_close(&json, "}");
	}
	json_close(&json, "]");

	json_open(&json, "objects", '[');
	for (size_t i = 0; (object = itrace_object_at(reader, i)); i++) {
		json_open(&json, NULL, '{');
		json_string(&json, "path", object->path);
		if (object->build_id_size)
			json_bytes(&json, "build_id", object->build_id, object->build_id_size);
		json_close(&json, "}");
	}
	json_close(&json, "]");

	json_open(&json, "gaps", '[');
	for (size_t i = 0; (gap = itrace_gap_at(reader, i)); i++)
		print_gap_json(&json, gap);
	json_close(&json, "]}\n");
}

static void print_info_text(struct itrace_reader *reader, uint64_t start)
{
	const struct itrace_object *object;
	const struct itrace_thread *thread;

	print_counts(itrace_totals(reader), NULL);
	print_cycles(itrace_totals(reader), NULL);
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
	reader = open_trace(argc, argv, ITRACE_READ_NO_INSNS | ITRACE_READ_REPEATS |
					ITRACE_READ_PARALLEL);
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
