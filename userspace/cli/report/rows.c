// SPDX-License-Identifier: GPL-2.0
/* A report as a table, or as a JSON array. */
#include "analysis/profile/probe.h"
#include "cli/report/report.h"

/* One long name should not push every row's later keys off the screen. */
#define COLUMN_MAX	40

void add_key(struct tally_plan *plan, const char *name)
{
	struct itrace_reg reg;
	struct key key;

	if (!key_parse(&key, name))
		usage_error("unknown key '%s'; the keys are " KEY_NAMES, name);
	if (key.probe == &register_probe && itrace_find_reg(key.argument, &reg))
		usage_error("%s", itrace_error());
	for (size_t i = 0; i < plan->key_count; i++) {
		if (!strcmp(plan->keys[i].name, key.name))
			return;
	}
	if (plan->key_count == KEYS_MAX)
		usage_error("--by takes up to %d keys", KEYS_MAX);
	plan->keys[plan->key_count++] = key;
}

void add_keys(struct tally_plan *plan, char *names)
{
	for (char *name = strtok(names, SEPARATORS); name; name = strtok(NULL, SEPARATORS))
		add_key(plan, name);
}

char *value_text(struct itrace_reader *reader, const struct key *key, struct key_value value)
{
	if (value.kind == VALUE_UNKNOWN)
		return text_of("?");
	if (value.kind == VALUE_ADDRESS)
		return text_of("%#" PRIx64, value.number);
	if (!value.name)
		return text_of(value.kind == VALUE_SIGNED ? "%" PRId64 : "%" PRIu64, value.number);
	return text_of("%s", reader && key->traits & KEY_IS_MANGLED ?
			     itrace_demangle(reader, value.name) : value.name);
}

void print_values_json(struct json *json, const struct tally_plan *plan,
		       const struct values *values)
{
	for (size_t k = 0; k < plan->key_count; k++) {
		struct key_value value = values->of[k];

		json_key(json, plan->keys[k].name);
		if (value.kind == VALUE_UNKNOWN)
			json_null(json, NULL);
		else if (value.kind == VALUE_NAME)
			json_string(json, NULL, value.name);
		else
			json_integer(json, NULL, value.number, value.kind == VALUE_SIGNED);
	}
}

static void set_text(struct labels *labels, size_t line, size_t k, char *text)
{
	labels->texts[line * labels->plan->key_count + k] = text;
	labels->widths[k] = MAX(labels->widths[k], (int)strnlen(text, COLUMN_MAX));
}

struct labels labels_create(const struct tally_plan *plan, size_t row_count)
{
	struct labels labels = {
		.plan = plan,
		.row_count = row_count,
		.texts = new_items(char *, (row_count + 1) * plan->key_count),
	};

	for (size_t k = 0; k < plan->key_count; k++)
		set_text(&labels, 0, k, text_of("%s", plan->keys[k].name));
	return labels;
}

void labels_set(struct labels *labels, size_t row, struct itrace_reader *reader,
		const struct values *values)
{
	for (size_t k = 0; k < labels->plan->key_count; k++)
		set_text(labels, row + 1, k,
			 value_text(reader, &labels->plan->keys[k], values->of[k]));
}

static void print_line(const struct labels *labels, size_t line)
{
	char *const *texts = labels->texts + line * labels->plan->key_count;
	int padding = 0;

	for (size_t k = 0; k < labels->plan->key_count; k++) {
		printf("%*s", 2 + padding, "");
		print_name(stdout, texts[k]);
		padding = labels->widths[k] - strnlen(texts[k], COLUMN_MAX);
	}
	printf("\n");
}

void labels_print_titles(const struct labels *labels)
{
	print_line(labels, 0);
}

void labels_print(const struct labels *labels, size_t row)
{
	print_line(labels, row + 1);
}

void labels_clear(struct labels *labels)
{
	for (size_t i = 0; i < (labels->row_count + 1) * labels->plan->key_count; i++)
		free(labels->texts[i]);
	free(labels->texts);
}

static void print_rows_json(const struct report *report, size_t count)
{
	const struct rows *rows = &report->tally->rows;
	struct json json = { .out = stdout };

	json_open(&json, NULL, '[');
	for (size_t i = 0; i < count; i++) {
		struct values values = row_values(rows, row_at(rows, i));

		json_break(&json, "\n");
		json_open(&json, NULL, '{');
		print_values_json(&json, &report->plan, &values);
		print_costs_json(&json, report, "", &row_at(rows, i)->self);
		if (report->plan.inclusive)
			print_costs_json(&json, report, "inclusive_", &row_at(rows, i)->inclusive);
		if (report->plan.modelled)
			json_bool(&json, "modelled", true);
		if (report->plan.timed)
			json_bool(&json, "includes_tracer", !report->tally->imported);
		json_close(&json, "}");
	}
	json_close(&json, "\n]\n");
}

static void print_rows_text(const struct report *report, size_t count)
{
	const struct rows *rows = &report->tally->rows;
	struct labels labels = labels_create(&report->plan, count);

	for (size_t i = 0; i < count; i++) {
		struct values values = row_values(rows, row_at(rows, i));

		labels_set(&labels, i, report->mangled ? NULL : report->reader, &values);
	}
	print_titles(report);
	labels_print_titles(&labels);
	for (size_t i = 0; i < count; i++) {
		print_columns(report, &row_at(rows, i)->self, &row_at(rows, i)->inclusive);
		labels_print(&labels, i);
	}
	labels_clear(&labels);
}

void print_rows(const struct report *report)
{
	size_t count = shown_count(report, report->tally->rows.count, SIZE_MAX);

	rows_sort(&report->tally->rows, report->sort, report->plan.inclusive);
	if (report->json)
		print_rows_json(report, count);
	else
		print_rows_text(report, count);
}
