// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "cli/stat/table.h"
#include "formats/json.h"

#define ID_WIDTH	8

struct stat_thread *stat_find_thread(const struct stat_table *table, uint64_t number)
{
	return bsearch(&number, table->threads.items, table->threads.count,
		       sizeof(struct stat_thread), compare_addresses);
}

void stat_add_threads(struct stat_table *table, const struct itrace_counters *counters)
{
	const struct itrace_thread_counters *from;
	struct stat_thread *thread;

	for (size_t i = 1; (from = itrace_counters_at(counters, i)); i++) {
		thread = append(&table->threads, struct stat_thread);
		thread->number = from->number;
		thread->pid = from->pid;
		thread->tid = from->tid;
		snprintf(thread->name, sizeof(thread->name), "%s", from->name);
	}
	for (size_t i = 1; (from = itrace_counters_at(counters, i)); i++)
		stat_find_thread(table, from->number)->parent = stat_find_thread(table, from->parent);
}

static bool is_shown(const struct stat_column *column)
{
	return !column->hidden && !column->missing;
}

/* No thread's figure is wider than the sum. */
static int width_of(const struct stat_column *column)
{
	return 2 + MAX((int)strlen(column->name), snprintf(NULL, 0, "%" PRIu64, column->sum));
}

static void print_sums(FILE *out, const struct stat_table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct stat_column *column = &table->columns[i];

		if (column->hidden)
			continue;
		fprintf(out, "%-24s ", column->name);
		if (column->missing)
			fprintf(out, "%16s", "-");
		else
			fprintf(out, "%16" PRIu64, column->sum);
		fprintf(out, "%s%s\n", column->note ? "  " : "", column->note ?: "");
	}
}

static void print_figures(FILE *out, const struct stat_table *table, const uint64_t *figures)
{
	for (size_t i = 0; i < table->column_count; i++) {
		if (is_shown(&table->columns[i]))
			fprintf(out, "%*" PRIu64, width_of(&table->columns[i]), figures[i]);
	}
}

static void print_thread(FILE *out, const struct stat_table *table, const struct stat_thread *thread)
{
	fprintf(out, "%*u%*u", ID_WIDTH, thread->pid, ID_WIDTH, thread->tid);
	if (thread->parent)
		fprintf(out, "%*u", ID_WIDTH, thread->parent->tid);
	else
		fprintf(out, "%*s", ID_WIDTH, "-");
	print_figures(out, table, thread->own);
	print(out, "  ");
	print_name(out, thread->name);
	print(out, "\n");
	if (!memcmp(thread->own, thread->total, sizeof(thread->own)))
		return;
	fprintf(out, "%*s", 3 * ID_WIDTH, "with children");
	print_figures(out, table, thread->total);
	print(out, "\n");
}

void stat_print_text(FILE *out, const struct stat_table *table)
{
	const struct stat_thread *thread;

	print_sums(out, table);
	if (table->threads.count < 2)
		return;
	fprintf(out, "\n%*s%*s%*s", ID_WIDTH, "pid", ID_WIDTH, "tid", ID_WIDTH, "parent");
	for (size_t i = 0; i < table->column_count; i++) {
		if (is_shown(&table->columns[i]))
			fprintf(out, "%*s", width_of(&table->columns[i]), table->columns[i].name);
	}
	print(out, "  name\n");
	for_each_item(thread, &table->threads)
		print_thread(out, table, thread);
}

/* @figures is NULL for the sums. */
static void print_fields(struct json *json, const struct stat_table *table, const uint64_t *figures)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct stat_column *column = &table->columns[i];

		json_key(json, column->name);
		if (column->missing)
			json_null(json, NULL);
		else
			json_unsigned(json, NULL, figures ? figures[i] : column->sum);
	}
}

void stat_print_json(FILE *out, const struct stat_table *table)
{
	const struct stat_thread *thread;
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	print_fields(&json, table, NULL);
	json_unsigned(&json, "compiled", table->compiled);
	json_unsigned(&json, "lost", table->lost);
	json_bool(&json, "complete", !table->lost);
	json_open(&json, "threads", '[');
	for_each_item(thread, &table->threads) {
		json_open(&json, NULL, '{');
		json_unsigned(&json, "pid", thread->pid);
		json_unsigned(&json, "tid", thread->tid);
		json_string(&json, "name", thread->name);
		if (thread->parent)
			json_unsigned(&json, "parent_tid", thread->parent->tid);
		print_fields(&json, table, thread->own);
		json_open(&json, "total", '{');
		print_fields(&json, table, thread->total);
		json_close(&json, "}}");
	}
	json_close(&json, "]}\n");
}
