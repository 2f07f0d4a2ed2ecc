// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <sys/param.h>

#include "../analysis/tally.h"
#include "../formats/print.h"
#include "cli.h"

/* One long name should not push every row's later keys off the screen. */
#define COLUMN_MAX	40

static const char help[] =
	"Usage: itrace report [OPTION...] [FILE...]\n"
	"Count instructions, loads and stores by function, or by other keys.\n"
	"\n"
	"      --by KEY[,KEY...] sym (the default), object, pid, tid, tag, syscall, var:NAME\n"
	"      --json            as a JSON array of rows\n"
	READING_HELP
	"\n"
	"Example:\n"
	"  itrace report --by object,sym | head\n";

struct report {
	struct key keys[TALLY_KEYS_MAX];
	size_t key_count;
	bool has_calls;
	struct row *const *rows;
	size_t row_count;
};

static void add_key(struct report *report, const char *name)
{
	struct key key;

	if (!key_parse(&key, name))
		usage_error("unknown key '%s'; the keys are sym, object, pid, tid, tag, syscall and var:NAME",
			    name);
	for (size_t i = 0; i < report->key_count; i++) {
		if (!strcmp(report->keys[i].name, key.name))
			return;
	}
	if (report->key_count == TALLY_KEYS_MAX)
		usage_error("--by takes up to %d keys", TALLY_KEYS_MAX);
	report->keys[report->key_count++] = key;
	report->has_calls |= key.counts_calls;
}

static _Noreturn void not_watched(const char *name, const struct variable *watched)
{
	char names[2048] = "";
	size_t size = 0;

	if (!watched)
		die("%s was not watched, nor was any other variable; record with --watch %s", name,
		    name);
	for (; watched && size < sizeof(names); watched = watched->next)
		size += snprintf(names + size, sizeof(names) - size, "%s%s", size ? ", " : "",
				 watched->name);
	die("%s was not watched; the trace has %s", name, names);
}

static void check_variables(const struct report *report, struct variable *watched)
{
	for (size_t k = 0; k < report->key_count; k++) {
		const char *name = report->keys[k].variable;

		if (name && !variables_find(watched, name))
			not_watched(name, watched);
	}
}

static void print_key_value(struct key_value value, bool json)
{
	if (value.kind == VALUE_UNKNOWN)
		print(stdout, json ? "null" : "?");
	else if (value.kind != VALUE_NAME)
		print_integer(stdout, value.number, value.kind == VALUE_SIGNED);
	else if (json)
		print_json(stdout, value.name);
	else
		print_name(stdout, value.name);
}

static void print_rows_json(const struct report *report)
{
	printf("[");
	for (size_t i = 0; i < report->row_count; i++) {
		const struct row *row = report->rows[i];

		printf("%s\n{", i ? "," : "");
		for (size_t k = 0; k < report->key_count; k++) {
			print_json(stdout, report->keys[k].name);
			printf(":");
			print_key_value(row->values[k], true);
			printf(",");
		}
		if (report->has_calls)
			printf("\"calls\":%" PRIu64 ",", row->calls);
		printf("\"instructions\":%" PRIu64 ",\"kernel_instructions\":%" PRIu64
		       ",\"loads\":%" PRIu64 ",\"stores\":%" PRIu64 "}",
		       row->instructions, row->kernel_instructions, row->loads, row->stores);
	}
	printf("\n]\n");
}

static int value_width(struct key_value value)
{
	if (value.kind == VALUE_NAME)
		return strnlen(value.name, COLUMN_MAX);
	/* "?" is as wide as the 0 of an unknown value. */
	return snprintf(NULL, 0, value.kind == VALUE_SIGNED ? "%" PRId64 : "%" PRIu64, value.number);
}

static void print_values(const struct report *report, const struct key_value *values,
			 const int *widths)
{
	for (size_t k = 0; k < report->key_count; k++) {
		printf("%*s", k ? 2 + widths[k - 1] - value_width(values[k - 1]) : 2, "");
		print_key_value(values[k], false);
	}
	printf("\n");
}

static void print_rows_text(const struct report *report)
{
	struct key_value titles[TALLY_KEYS_MAX] = {};
	int widths[TALLY_KEYS_MAX] = {};
	uint64_t total = 0;

	for (size_t k = 0; k < report->key_count; k++) {
		titles[k].name = report->keys[k].name;
		widths[k] = value_width(titles[k]);
		for (size_t i = 0; i < report->row_count; i++)
			widths[k] = MAX(widths[k], value_width(report->rows[i]->values[k]));
	}
	for (size_t i = 0; i < report->row_count; i++)
		total += report->rows[i]->instructions;

	printf("%13s %7s %12s %12s", "instructions", "share", "loads", "stores");
	if (report->has_calls)
		printf(" %9s", "calls");
	print_values(report, titles, widths);
	for (size_t i = 0; i < report->row_count; i++) {
		const struct row *row = report->rows[i];

		printf("%13" PRIu64 " %6.2f%% %12" PRIu64 " %12" PRIu64, row->instructions,
		       100.0 * row->instructions / MAX(total, 1), row->loads, row->stores);
		if (report->has_calls)
			printf(" %9" PRIu64, row->calls);
		print_values(report, row->values, widths);
	}
}

static int run(int argc, char **argv)
{
	enum { OPTION_BY = OPTION_OWN, OPTION_JSON };
	static const struct option options[] = {
		{ "by", required_argument, NULL, OPTION_BY },
		{ "json", no_argument, NULL, OPTION_JSON },
		READING_OPTIONS,
		{}
	};
	const struct itrace_event *event;
	struct itrace_reader *reader;
	struct report report = {};
	struct tally *tally;
	bool json = false;
	uint64_t gaps;
	int option;

	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == OPTION_JSON) {
			json = true;
			continue;
		}
		for (char *name = strtok(optarg, SEPARATORS); name; name = strtok(NULL, SEPARATORS))
			add_key(&report, name);
	}
	if (!report.key_count)
		add_key(&report, "sym");

	reader = open_trace(argc, argv, ITRACE_READ_EVERY_INSN);
	tally = need(tally_create(reader, report.keys, report.key_count));
	while (check(itrace_next(reader, &event))) {
		if (!tally_add(tally, event))
			die("out of memory");
	}
	check_variables(&report, tally_variables(tally));
	gaps = itrace_totals(reader)->lost;
	if (gaps)
		say("warning: the counts leave out what ran in the trace's gaps (%" PRIu64 ")", gaps);

	report.rows = tally_finish(tally, &report.row_count);
	if (json)
		print_rows_json(&report);
	else
		print_rows_text(&report);
	tally_destroy(tally);
	itrace_close(reader);
	return EXIT_SUCCESS;
}

const struct command command_report = { "report", "count instructions by function", help, run };
