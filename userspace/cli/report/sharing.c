// SPDX-License-Identifier: GPL-2.0
/* The cache lines that pass between threads, as text or as JSON. */
#include "cli/report/report.h"

#define LINES_SHOWN	10
#define USES_SHOWN	10
#define WRITERS_SHOWN	4
#define DATA_SHOWN	4
#define TIDS_SHOWN	2
#define FIELD_WIDTH_MAX	56

void find_sharing(struct report *report)
{
	struct vector lines = coherence_contended(&report->coherence);
	const struct shared_line *const *all = lines.items;
	const struct scope *scope = &report->plan.scope;
	struct itrace_reader *reader;

	report->contended = lines.count;
	for (size_t i = 0; i < lines.count; i++)
		report->transfers += all[i]->transfers;
	if (lines.count) {
		check(itrace_open_again(&reader, report->reader, ITRACE_READ_BLOCKS |
					(scope_flags(scope) ?: ITRACE_READ_NO_INLINED)));
		check(itrace_select(reader, trace_selection()));
		sharing_find(&report->sharing, reader, scope, &report->coherence, all,
			     shown_count(report, lines.count, report->json ? SIZE_MAX : LINES_SHOWN));
	}
	free(lines.items);
}

void read_sharing(struct report *report)
{
	struct itrace_reader *reader = report->reader;
	struct scope *scope = &report->plan.scope;
	const struct itrace_event *event;

	while (check(itrace_next(reader, &event))) {
		bool is_block = event->type == ITRACE_EVENT_BLOCK;

		if (is_block && !(event->chunk_flags & ITRACE_CHUNK_ACCESSES))
			die("a branch trace has no data accesses to show sharing; record with --mode step");
		coherence_add(&report->coherence, reader, event, is_block && scope_holds(scope, reader));
	}
	check(itrace_check_selection(reader));
	check_scope(scope);
	if (report->coherence.lacks_stamps)
		die("the trace is from a release that did not record the order of threads; record again");
	find_sharing(report);
}

char *sharing_note(void)
{
	return text_of("Transfers are modelled, and follow the traced run's interleaving; another run gives other counts.");
}

const char *sharing_kind(const struct contended_line *line)
{
	return line->is_true ? "true" : "false";
}

static void extend(char **text, char *more)
{
	char *longer = text_of("%s%s%s", *text, **text ? ", " : "", more);

	free(more);
	free(*text);
	*text = longer;
}

char *data_text(const struct report *report, const struct contended_line *line)
{
	const char *const *names = line->data.items;
	char *text = text_of("%s", "");

	for (size_t i = 0; i < MIN(line->data.count, DATA_SHOWN); i++)
		extend(&text, text_of("%s", report->mangled ? names[i] :
					    itrace_demangle(report->reader, names[i])));
	if (line->data.count > DATA_SHOWN)
		extend(&text, text_of("and %zu more", line->data.count - DATA_SHOWN));
	return text;
}

char *threads_text(const struct line_use *use)
{
	const uint32_t *tids = use->tids.items;

	if (use->tids.count > TIDS_SHOWN)
		return text_of("%zu threads", use->tids.count);
	if (use->tids.count == 1)
		return text_of("%u", tids[0]);
	return text_of("%u,%u", tids[0], tids[1]);
}

char *code_text(const struct line_use *use)
{
	char *line = short_line(use->line);
	char *text = text_of("%s%s%s", use->function, *line ? " at " : "", line);

	free(line);
	return text;
}

static int compare_accesses(const void *left, const void *right)
{
	const struct line_use *a = *(struct line_use *const *)left;
	const struct line_use *b = *(struct line_use *const *)right;

	return compare_numbers(b->loads + b->stores, a->loads + a->stores) ?: compare_numbers(a, b);
}

static int compare_stores(const void *left, const void *right)
{
	return compare_numbers((*(struct line_use *const *)right)->stores,
			       (*(struct line_use *const *)left)->stores) ?:
	       compare_accesses(left, right);
}

static int compare_pointers(const void *left, const void *right)
{
	return compare_numbers(*(struct line_use *const *)left, *(struct line_use *const *)right);
}

struct vector busiest_uses(const struct contended_line *line)
{
	struct vector uses = {};

	for (size_t i = 0; i < line->uses.count; i++)
		*append(&uses, struct line_use *) = (struct line_use *)line->uses.items + i;
	/* A few stores may be the cause, among many loads. */
	vector_sort(&uses, sizeof(void *), compare_stores);
	if (uses.count > USES_SHOWN)
		qsort((struct line_use **)uses.items + WRITERS_SHOWN, uses.count - WRITERS_SHOWN,
		      sizeof(void *), compare_accesses);
	uses.count = MIN(uses.count, USES_SHOWN);
	vector_sort(&uses, sizeof(void *), compare_pointers);
	return uses;
}

static void print_use(const struct line_use *use, int field_width)
{
	char *threads = threads_text(use), *code = code_text(use);

	printf("%13u  %4u  %10" PRIu64 "  %10" PRIu64 "  %-11s  ", use->offset, use->size,
	       use->loads, use->stores, threads);
	print_name(stdout, use->field);
	printf("%*s", MAX(field_width - (int)strlen(use->field), 0) + 2, "");
	print_name(stdout, code);
	printf("\n");
	free(threads);
	free(code);
}

static void print_line_text(const struct report *report, const struct contended_line *line)
{
	struct vector uses = busiest_uses(line);
	const struct line_use **shown = uses.items;
	char *data = data_text(report, line);
	int field_width = strlen("field");

	printf("\n%" PRIu64 " %s (%.2f%%), %s sharing by %zu threads at %#" PRIx64 ": ",
	       line->model->transfers, line->model->transfers == 1 ? "transfer" : "transfers",
	       percent(line->model->transfers, report->transfers), sharing_kind(line),
	       line->tids.count, line->at.address);
	print_name(stdout, data);
	for (size_t i = 0; i < uses.count; i++)
		field_width = MAX(field_width, (int)strnlen(shown[i]->field, FIELD_WIDTH_MAX));
	printf("\n%13s  %4s  %10s  %10s  %-11s  %-*s  %s\n", "offset", "size", "loads", "stores",
	       "tid", field_width, "field", "code");
	for (size_t i = 0; i < uses.count; i++)
		print_use(shown[i], field_width);
	if (uses.count < line->uses.count)
		printf("       and %zu more, which --json has\n", line->uses.count - uses.count);
	free(uses.items);
	free(data);
}

static void print_tids_json(struct json *json, const struct vector *tids)
{
	json_open(json, "tids", '[');
	for (size_t i = 0; i < tids->count; i++)
		json_unsigned(json, NULL, ((uint32_t *)tids->items)[i]);
	json_close(json, "]");
}

static void print_use_json(struct json *json, const struct line_use *use)
{
	char *line = use->line ? text_of("%s:%u", use->line->file, use->line->number) : NULL;

	json_break(json, "\n ");
	json_open(json, NULL, '{');
	json_unsigned(json, "offset", use->offset);
	json_unsigned(json, "size", use->size);
	json_string(json, "data", use->data);
	json_string(json, "field", use->field);
	json_string(json, "function", use->function);
	json_string(json, "line", line ?: UNKNOWN);
	json_unsigned(json, "loads", use->loads);
	json_unsigned(json, "stores", use->stores);
	print_tids_json(json, &use->tids);
	json_close(json, "}");
	free(line);
}

static void print_line_json(struct json *json, const struct contended_line *line)
{
	json_break(json, "\n");
	json_open(json, NULL, '{');
	json_hex(json, "address", line->at.address);
	json_open(json, "data", '[');
	for (size_t i = 0; i < line->data.count; i++)
		json_string(json, NULL, ((const char **)line->data.items)[i]);
	json_close(json, "]");
	json_unsigned(json, "transfers", line->model->transfers);
	json_unsigned(json, "unordered", line->model->unordered);
	json_string(json, "kind", sharing_kind(line));
	json_bool(json, "modelled", true);
	json_unsigned(json, "pid", line->pid);
	print_tids_json(json, &line->tids);
	json_open(json, "accesses", '[');
	for (size_t i = 0; i < line->uses.count; i++)
		print_use_json(json, (struct line_use *)line->uses.items + i);
	json_close(json, "]}");
}

void print_sharing(const struct report *report)
{
	const struct itrace_table *lines = &report->sharing.lines;
	struct json json = { .out = stdout };

	if (report->json) {
		json_open(&json, NULL, '[');
		for (size_t i = 0; i < lines->count; i++)
			print_line_json(&json, lines->entries[i]);
		json_close(&json, "\n]\n");
		return;
	}
	for (size_t i = 0; i < lines->count; i++)
		print_line_text(report, lines->entries[i]);
	if (lines->count < report->contended)
		printf("\nand %zu more, which --top and --json have\n",
		       report->contended - lines->count);
	if (!lines->count)
		printf("%s\n", report->coherence.threaded.any ?
			       "No cache line passed back and forth between threads." :
			       "No process had more than one thread.");
}
