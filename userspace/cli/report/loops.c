// SPDX-License-Identifier: GPL-2.0
/* The hottest loops, with their trip counts, strides and branches. */
#include "analysis/profile/loops.h"
#include "cli/report/report.h"

#define LOOPS_SHOWN	10
/* Of a loop's instructions; an interpreter's has thousands. */
#define DETAILS_SHOWN	20
/* The text leaves out what runs in fewer than one of this many iterations. */
#define RARE		100

static const char *const access_names[] = { "load", "store" };

static uint64_t runs(const struct site *site)
{
	return site->costs.of[COST_INSTRUCTIONS];
}

static unsigned int depth_of(const struct loop *loop)
{
	unsigned int depth = 0;

	for (; loop; loop = loop->outer)
		depth++;
	return depth;
}

static bool is_conditional(const struct site *site)
{
	return site->insn->kind == ITRACE_INSN_JUMP_CONDITIONAL;
}

static bool has_details(const struct site *site, const struct site_flow *flow)
{
	return is_conditional(site) || flow->strides[0].accesses || flow->strides[1].accesses;
}

static void print_owned(char *text)
{
	print_name(stdout, text);
	free(text);
}

static void print_details(const struct site *site, const struct site_flow *flow)
{
	if (is_conditional(site))
		printf("  taken %.1f%%", percent(flow->taken, runs(site)));
	for (int store = 0; store < 2; store++) {
		const struct stride *stride = &flow->strides[store];

		if (stride_is_regular(stride))
			printf("  %s stride %+" PRId64 " (%.1f%%)", access_names[store],
			       stride->bytes, percent(stride->hits, stride->accesses - 1));
		else if (stride->accesses)
			printf("  %s irregular", access_names[store]);
	}
}

static void print_loop_text(struct report *report, const struct loop *loop)
{
	const struct itrace_line *line = itrace_line_of(report->reader, loop->head->insn);
	struct site **sites = loop->sites.items;
	size_t details = 0;

	print_columns(report, &loop->own, NULL);
	printf("  ");
	print_owned(insn_place(report->reader, loop->head->insn));
	printf("%s", line ? " at " : "");
	print_owned(short_line(line));
	printf(": depth %u, %" PRIu64 " %s, %" PRIu64 " iterations, %.1f trips\n", depth_of(loop),
	       loop->entries, loop->entries == 1 ? "entry" : "entries", loop->iterations,
	       (double)loop->iterations / loop->entries);
	for (size_t i = 0; i < loop->sites.count; i++) {
		const struct site_flow *flow = flow_of(&report->flow, sites[i]);
		char *text;

		if (!has_details(sites[i], flow) || runs(sites[i]) < loop->iterations / RARE ||
		    ++details > DETAILS_SHOWN)
			continue;
		text = site_disassembly(&report->tally->sites, sites[i]);
		print_columns(report, &sites[i]->costs, NULL);
		printf("    %#" PRIx64 "  ", sites[i]->key.address);
		print_name(stdout, text);
		printf("%*s", MAX(32 - (int)strlen(text), 0), "");
		print_details(sites[i], flow);
		printf("\n");
		free(text);
	}
	if (details > DETAILS_SHOWN) {
		print_columns(report, NULL, NULL);
		printf("    and %zu more, which --json has\n", details - DETAILS_SHOWN);
	}
}

/* Opens an object. */
static void print_place_json(struct json *json, struct report *report, const struct site *site)
{
	const struct itrace_line *line = itrace_line_of(report->reader, site->insn);
	char *address = text_of("%#" PRIx64, site->key.address);
	char *text = line ? text_of("%s:%u", line->file, line->number) : NULL;

	json_open(json, NULL, '{');
	json_string(json, "address", address);
	json_string(json, "line", text ?: UNKNOWN);
	free(address);
	free(text);
}

static void print_site_json(struct json *json, struct report *report, const struct site *site)
{
	static const char *const stride_keys[] = { "load_stride", "store_stride" };
	const struct site_flow *flow = flow_of(&report->flow, site);
	char *text = site_disassembly(&report->tally->sites, site);

	print_place_json(json, report, site);
	json_string(json, "text", text);
	free(text);
	print_costs_json(json, report, "", &site->costs);
	if (is_conditional(site))
		json_unsigned(json, "taken", flow->taken);
	for (int store = 0; store < 2; store++) {
		const struct stride *stride = &flow->strides[store];

		if (stride_is_regular(stride))
			json_signed(json, stride_keys[store], stride->bytes);
		else if (stride->accesses)
			json_null(json, stride_keys[store]);
	}
	json_close(json, "}");
}

static void print_loop_json(struct json *json, struct report *report, const struct loop *loop)
{
	const struct site_key *head = &loop->head->key;
	struct site **sites = loop->sites.items;

	print_place_json(json, report, loop->head);
	json_string(json, "sym", head->symbol ? head->symbol->name : UNKNOWN);
	json_string(json, "object", head->object ? head->object->path : UNKNOWN);
	json_unsigned(json, "depth", depth_of(loop));
	json_unsigned(json, "entries", loop->entries);
	json_unsigned(json, "iterations", loop->iterations);
	print_costs_json(json, report, "", &loop->own);
	print_costs_json(json, report, "nested_", &loop->all);
	if (report->plan.modelled)
		json_bool(json, "modelled", true);
	json_open(json, "body", '[');
	for (size_t i = 0; i < loop->sites.count; i++) {
		json_break(json, "\n ");
		print_site_json(json, report, sites[i]);
	}
	json_close(json, "]}");
}

void print_loops(struct report *report)
{
	struct vector loops = loops_find(&report->tally->sites, &report->flow, report->sort);
	size_t count = shown_count(report, loops.count, report->json ? SIZE_MAX : LOOPS_SHOWN);
	struct loop **all = loops.items;
	struct json json = { .out = stdout };

	if (report->json) {
		json_open(&json, NULL, '[');
	} else {
		print_titles(report);
		printf("  loop\n");
	}
	for (size_t i = 0; i < count; i++) {
		if (report->json) {
			json_break(&json, "\n");
			print_loop_json(&json, report, all[i]);
		} else {
			printf("%s", i ? "\n" : "");
			print_loop_text(report, all[i]);
		}
	}
	if (report->json)
		json_close(&json, "\n]\n");
	loops_clear(&loops);
}
