// SPDX-License-Identifier: GPL-2.0
/* Which costs a report has, and how they are printed. */
#include "cli/report/report.h"

#define IPC_WIDTH	7

enum condition { ALWAYS, IF_SYSCALLS, IF_INCLUSIVE, IF_MODELLED, IF_TIMED, IF_MEASURED };

static const struct {
	const char *name;
	enum condition counted;
	bool json_only;		/* unless it is sorted by */
} costs[] = {
	[COST_INSTRUCTIONS] = { "instructions", ALWAYS, false },
	[COST_KERNEL_INSTRUCTIONS] = { "kernel_instructions", ALWAYS, true },
	[COST_LOADS] = { "loads", ALWAYS, false },
	[COST_STORES] = { "stores", ALWAYS, false },
	[COST_SYSCALLS] = { "calls", IF_SYSCALLS, false },
	[COST_CALLED] = { "called", IF_INCLUSIVE, false },
	[COST_D1_MISSES] = { "d1_misses", IF_MODELLED, false },
	[COST_D1_STORE_MISSES] = { "d1_store_misses", IF_MODELLED, true },
	[COST_LL_MISSES] = { "ll_misses", IF_MODELLED, false },
	[COST_I1_MISSES] = { "i1_misses", IF_MODELLED, false },
	[COST_LL_CODE_MISSES] = { "ll_code_misses", IF_MODELLED, true },
	[COST_PREDICTIONS] = { "predictions", IF_MODELLED, true },
	[COST_MISPREDICTIONS] = { "mispredictions", IF_MODELLED, false },
	[COST_CYCLES] = { "cycles", IF_MEASURED, false },
	[COST_MEASURED] = { "measured", IF_MEASURED, true },
	[COST_TIME] = { "time_ns", IF_TIMED, false },
	[COST_OFF_CPU] = { "off_cpu_ns", IF_TIMED, false },
	[COST_TSC] = { "tsc", IF_TIMED, false },
};

const char *cost_name(enum cost cost)
{
	return costs[cost].name;
}

bool cost_is_counted(const struct report *report, enum cost cost)
{
	switch (costs[cost].counted) {
	case IF_SYSCALLS:
		return tally_plan_traits(&report->plan) & KEY_COUNTS_SYSCALLS;
	case IF_INCLUSIVE:
		return report->plan.inclusive;
	case IF_MODELLED:
		return report->plan.modelled;
	case IF_TIMED:
		return report->plan.timed;
	case IF_MEASURED:
		/* Only the trace can tell. */
		return !report->tally || report->tally->total.of[COST_MEASURED];
	default:
		return true;
	}
}

bool cost_is_known(const struct report *report, enum cost cost)
{
	if (cost == COST_TSC)
		return timing_rate(&report->tally->timing);
	return cost < COST_D1_MISSES || cost > COST_LL_MISSES || report->tally->with_accesses;
}

enum cost parse_cost(const char *name)
{
	char known[512] = "";

	for (size_t i = 0, size = 0; i < ARRAY_SIZE(costs); i++) {
		if (!strcasecmp(name, costs[i].name))
			return i;
		size += snprintf(known + size, sizeof(known) - size, "%s%s", i ? ", " : "",
				 costs[i].name);
	}
	usage_error("cannot sort by '%s'; the columns are %s", name, known);
}

char *column_title(const struct column *column)
{
	return text_of("%s%s", column->inclusive ? "inclusive_" : "", cost_name(column->cost));
}

static void add_column(struct report *report, enum cost cost, bool inclusive)
{
	struct column *column = &report->columns[report->column_count++];
	int digits = snprintf(NULL, 0, "%" PRIu64, report->tally->total.of[cost]);
	char *title;

	*column = (struct column){ cost, inclusive, 0 };
	title = column_title(column);
	column->width = MAX((int)strlen(title), digits);
	free(title);
}

static bool is_shown(const struct report *report, enum cost cost)
{
	bool is_listing = report->view == VIEW_ANNOTATE || report->view == VIEW_LOOPS;

	if (!cost_is_counted(report, cost) || !cost_is_known(report, cost) || costs[cost].json_only)
		return false;
	/* A listing needs the room for its text, and hardware traces have no accesses. */
	if (cost == COST_LOADS || cost == COST_STORES)
		return !is_listing && (report->tally->with_accesses || !report->tally->imported);
	return !is_listing || cost != COST_I1_MISSES;
}

void choose_columns(struct report *report)
{
	if (report->plan.inclusive && report->view == VIEW_ROWS)
		add_column(report, report->sort, true);
	add_column(report, report->sort, false);
	if (report->view == VIEW_HTML && report->plan.inclusive)
		add_column(report, report->sort, true);
	for (enum cost cost = 0; cost < ARRAY_SIZE(costs); cost++) {
		if (cost != report->sort && is_shown(report, cost))
			add_column(report, cost, false);
	}
}

bool has_ipc(const struct column *column)
{
	return column->cost == COST_CYCLES && !column->inclusive;
}

double ipc_of(const struct costs *amounts)
{
	return amounts->of[COST_CYCLES] ? (double)amounts->of[COST_MEASURED] / amounts->of[COST_CYCLES] : 0;
}

static void print_ipc(const struct costs *self)
{
	if (self && self->of[COST_CYCLES])
		printf("%*.2f", IPC_WIDTH, ipc_of(self));
	else
		printf("%*s", IPC_WIDTH, "");
}

void print_titles(const struct report *report)
{
	for (size_t i = 0; i < report->column_count; i++) {
		char *title = column_title(&report->columns[i]);

		printf("%*s", report->columns[i].width + (i ? 2 : 0), title);
		if (report->columns[i].cost == report->sort)
			printf("%9s", "share");
		if (has_ipc(&report->columns[i]))
			printf("%*s", IPC_WIDTH, "ipc");
		free(title);
	}
}

void print_columns(const struct report *report, const struct costs *self,
		   const struct costs *inclusive)
{
	for (size_t i = 0; i < report->column_count; i++) {
		const struct column *column = &report->columns[i];
		int width = column->width + (i ? 2 : 0);
		uint64_t amount = self ? (column->inclusive ? inclusive : self)->of[column->cost] : 0;

		if (self)
			printf("%*" PRIu64, width, amount);
		else
			printf("%*s", width + (column->cost == report->sort ? 9 : 0), "");
		if (self && column->cost == report->sort)
			printf("%8.2f%%", percent(amount, report->tally->total.of[column->cost]));
		if (has_ipc(column))
			print_ipc(self);
	}
}

void print_costs_json(struct json *json, const struct report *report, const char *prefix,
		      const struct costs *amounts)
{
	char key[64];

	for (enum cost cost = 0; cost < ARRAY_SIZE(costs); cost++) {
		if (!cost_is_counted(report, cost) || (*prefix && cost == COST_CALLED))
			continue;
		snprintf(key, sizeof(key), "%s%s", prefix, cost_name(cost));
		if (cost_is_known(report, cost))
			json_unsigned(json, key, amounts->of[cost]);
		else
			json_null(json, key);
	}
	if (!cost_is_counted(report, COST_CYCLES))
		return;
	snprintf(key, sizeof(key), "%sipc", prefix);
	json_next(json, key);
	if (amounts->of[COST_CYCLES])
		fprintf(json->out, "%.4f", ipc_of(amounts));
	else
		print(json->out, "null");
}
