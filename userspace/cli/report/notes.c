// SPDX-License-Identifier: GPL-2.0
/* The models' settings, and what a reader must know to trust a report's figures. */
#include "analysis/profile/observer.h"
#include "cli/report/report.h"
#include "formats/cycles.h"

#define KIB	1024

static const char *const level_names[] = { "I1", "D1", "LL" };

/* How many of an object's instructions lack a name, and a line */
struct coverage {
	uint64_t ran;
	uint64_t unnamed;
	uint64_t without_line;
};

void parse_geometry(struct geometry *geometry, const char *option, const char *text)
{
	char *copy = text_of("%s", text);
	const char *size = strtok(copy, SEPARATORS) ?: "", *problem;
	const char *ways = strtok(NULL, SEPARATORS) ?: "", *line = strtok(NULL, SEPARATORS) ?: "";
	uint64_t way_count;

	if (!*line || strtok(NULL, SEPARATORS) || itrace_parse_count(ways, &way_count))
		usage_error("%s takes SIZE,WAYS,LINE such as 32K,8,64, not '%s'", option, text);
	geometry->size = parse_size(option, size);
	geometry->ways = MIN(way_count, UINT32_MAX);
	geometry->line = MIN(parse_size(option, line), UINT32_MAX);
	problem = geometry_problem(geometry);
	if (problem)
		usage_error("%s=%s: %s", option, text, problem);
	free(copy);
}

void report_warn(struct report *report, char *text)
{
	say("warning: %s", text);
	*append(&report->warnings, char *) = text;
}

void complete_geometries(struct report *report)
{
	static const struct geometry usual[] = {
		{ 32 * KIB, 8, 64 }, { 32 * KIB, 8, 64 }, { 8 * MIB, 16, 64 }
	};

	for (int level = 0; level < CACHE_LEVELS; level++) {
		struct geometry *geometry = &report->plan.geometries[level];

		if (geometry->size || geometry_of_machine(geometry, level))
			continue;
		*geometry = usual[level];
		report_warn(report, text_of("this machine does not describe its %s, so a usual one is modelled; --%s sets it",
					    level_names[level], level_names[level]));
	}
}

static _Noreturn void no_such_variable(const char *name, const struct variable *watched)
{
	char names[2048] = "";
	size_t size = 0;

	if (!watched)
		die("no program or library of the trace has a global or static variable %s; for a parameter or a local, use local:%s",
		    name, name);
	for (; watched && size < sizeof(names); watched = watched->next)
		size += snprintf(names + size, sizeof(names) - size, "%s%s", size ? ", " : "",
				 watched->name);
	die("%s is no global or static variable, and was not watched; the trace has %s", name, names);
}

static bool is_ever_known(const struct rows *rows, const struct key *key)
{
	for (size_t i = 0; i < rows->count; i++) {
		if (row_at(rows, i)->key.context->of[key->index].kind != VALUE_UNKNOWN)
			return true;
	}
	return false;
}

static void check_probe(const struct tally *tally, const struct key *key)
{
	const struct probe *probe = tally->observer->probes[key->index];
	struct variable *watched = tally->rows.now.variables;
	bool is_global = key->probe == &global_probe;

	if (is_ever_known(&tally->rows, key) || (is_global && variables_find(watched, key->argument)))
		return;
	if (!is_global && itrace_check_regs(probe->state->reader))
		die("%s: %s", key->name, itrace_error());
	if (!probe->is_found && probe->problem)
		die("%s", probe->problem);
	if (!probe->is_found && is_global)
		no_such_variable(key->argument, watched);
	if (!probe->is_found)
		die("no function that ran has a parameter or local %s in its debugging information; check the name, and build with -g",
		    key->argument);
	if (is_global)
		die("the trace never tells the value of %s; record with --watch %s, or in step mode with values",
		    key->argument, key->argument);
	say("warning: %s is never known%s", key->argument,
	    key->probe == &local_probe ? "; it may be optimised out, or belong to a call from before the recording" : "");
}

void check_names(const struct tally *tally)
{
	const struct heap *heap = tally->observer ? tally->observer->heap : NULL;

	check_scope(&tally->plan.scope);
	for (size_t k = 0; k < tally->rows.key_count; k++) {
		const struct key *key = &tally->rows.keys[k];

		if (key->probe)
			check_probe(tally, key);
		if (key->traits & KEY_NEEDS_WINDOWS && !is_ever_known(&tally->rows, key))
			die("no instruction ran in a window; record with --function, or with --start and --stop");
	}
	if (heap && heap_obstacle(heap))
		die("alloc: %s", heap_obstacle(heap));
	if (heap)
		heap_warn(heap);
}

static void note(struct report *report, char *text)
{
	*append(&report->notes, char *) = text;
}

static void warn_of_filters(struct report *report)
{
	if (itrace_totals(report->reader)->skipped)
		report_warn(report, text_of("the model has not seen what the recording's filters left out"));
}

static void note_models(struct report *report)
{
	static const char *const units[] = { "", "K", "M" };
	const struct tally *tally = report->tally;
	char *caches[CACHE_LEVELS];

	for (int level = 0; level < CACHE_LEVELS; level++) {
		const struct geometry *geometry = &report->plan.geometries[level];
		int unit = MIN(__builtin_ctzll(geometry->size) / 10, 2);

		caches[level] = text_of("%s=%" PRIu64 "%s,%u,%u", level_names[level],
					geometry->size >> 10 * unit, units[unit],
					geometry->ways, geometry->line);
	}
	note(report, text_of("Misses and mispredictions are modelled, not measured: %s %s %s",
			     caches[0], caches[1], caches[2]));
	for (int level = 0; level < CACHE_LEVELS; level++)
		free(caches[level]);

	if (!tally->with_accesses && tally->total.of[COST_INSTRUCTIONS])
		report_warn(report, text_of("a branch trace has no data accesses, so only I1 and branches are modelled; record with --mode step"));
	if (percent(tally->accesses_unknown, tally->with_accesses) >= 0.1)
		report_warn(report, text_of("the model lacks accesses that were not recorded, of %" PRIu64 " instructions",
					    tally->accesses_unknown));
	warn_of_filters(report);
}

static void note_times(struct report *report)
{
	const struct tally *tally = report->tally;

	note(report, text_of(tally->imported ? "Times are estimates" :
			     "Times include the tracer's cost. Only system calls' are measured; the rest are estimates"));
	note(report, text_of("from %" PRIu64 " time stamps, one in %" PRIu64 " instructions.",
			     tally->timing.stamps,
			     tally->total.of[COST_INSTRUCTIONS] / MAX(tally->timing.stamps, 1)));
}

static void note_cycles(struct report *report)
{
	const uint64_t *total = report->tally->total.of;
	double left_out = percent(total[COST_INSTRUCTIONS] - total[COST_MEASURED], total[COST_INSTRUCTIONS]);
	char grain[CYCLES_GRAIN_MAX];

	note(report, text_of("%s.", cycles_grain(report->reader, grain)));
	if (left_out >= 0.1)
		note(report, text_of("No count covers %.1f%% of the instructions, so cycles and ipc leave them out.",
				     left_out));
}

static bool is_worth_a_warning(uint64_t lacking, uint64_t of_object, uint64_t total)
{
	return lacking > of_object / 2 && percent(lacking, total) >= 1;
}

static void warn_of_coverage(struct report *report)
{
	unsigned int traits = tally_plan_traits(&report->plan);
	bool names = traits & KEY_NEEDS_SYMBOLS || report->view != VIEW_ROWS;
	bool lines = traits & KEY_NEEDS_LINES || report->view != VIEW_ROWS;
	const struct itrace_table *sites = &report->tally->sites.all;
	uint64_t total = report->tally->total.of[COST_INSTRUCTIONS];
	struct itrace_array objects = {};

	for (size_t i = 0; i < sites->count; i++) {
		const struct site *site = sites->entries[i];
		uint64_t ran = site->costs.of[COST_INSTRUCTIONS];
		struct coverage *coverage;

		/* The library has told of objects that it cannot read, and of the kernel. */
		if (!site->key.object || site->insn->flags & ITRACE_BLOCK_KERNEL ||
		    !itrace_locate(report->reader, site->insn)->address)
			continue;
		coverage = item_at(&objects, site->key.object->index, struct coverage);
		coverage->ran += ran;
		if (names && !site->key.symbol)
			coverage->unnamed += ran;
		if (lines && !itrace_line_of(report->reader, site->insn))
			coverage->without_line += ran;
	}
	for (size_t i = 0; i < objects.count; i++) {
		const struct coverage *coverage = (struct coverage *)objects.items + i;

		if (is_worth_a_warning(coverage->unnamed, coverage->ran, total))
			report_warn(report, text_of("%s is stripped, so %.0f%% of the instructions have no symbol; %s",
						    itrace_object_at(report->reader, i)->path,
						    percent(coverage->unnamed, total),
						    report->view == VIEW_ROWS &&
						    !(traits & KEY_NAMES_INLINED) ?
						    "--by function names them by address" :
						    "functions are named by address"));
		else if (is_worth_a_warning(coverage->without_line, coverage->ran, total))
			report_warn(report, text_of("%.0f%% of the instructions have no source line; build %s with -g, or install its debug file",
						    percent(coverage->without_line, total),
						    itrace_object_at(report->reader, i)->path));
	}
	free(objects.items);
}

void collect_notes(struct report *report)
{
	uint64_t gaps = itrace_totals(report->reader)->lost;

	if (gaps)
		report_warn(report, text_of("the counts leave out what ran in the trace's gaps (%" PRIu64 ")",
					    gaps));
	/* The library has said so, but not on the page. */
	if (!itrace_complete(report->reader))
		*append(&report->warnings, char *) =
			text_of("the trace is cut short or damaged, so the counts are too low");
	if (report->view == VIEW_SHARING) {
		note(report, sharing_note());
		warn_of_filters(report);
		return;
	}
	if (report->flame.boxes.count >= ITRACE_PATHS_MAX)
		report_warn(report, text_of("there are over %d different call stacks; the flame graph counts the rest in their callers",
					    ITRACE_PATHS_MAX));
	if (report->plan.modelled)
		note_models(report);
	if (report->plan.timed)
		note_times(report);
	if (cost_is_counted(report, COST_CYCLES))
		note_cycles(report);
	if (report->tally->by_data && !report->tally->with_accesses)
		report_warn(report, text_of("a branch trace has no data accesses to tell apart; record with --mode step"));
	if (report->tally->by_data && report->tally->accesses_unknown)
		report_warn(report, text_of("the counts lack accesses that were not recorded, of %" PRIu64 " instructions",
					    report->tally->accesses_unknown));
	report->figure_warnings = report->warnings.count;
	warn_of_coverage(report);
}
