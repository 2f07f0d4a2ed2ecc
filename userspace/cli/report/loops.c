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

static void print_owned(char *text, void (*printer)(FILE *out, const char *text))
{
	printer(stdout, text);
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
	print_owned(insn_place(report->reader, loop->head->insn), print_name);
	printf("%s", line ? " at " : "");
	print_owned(short_line(line), print_name);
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

static void print_place_json(struct report *report, const struct site *site)
{
	const struct itrace_line *line = itrace_line_of(report->reader, site->insn);

	printf("{\"address\":\"%#" PRIx64 "\",\"line\":", site->key.address);
	print_owned(line ? text_of("%s:%u", line->file, line->number) : text_of(UNKNOWN), print_json);
}

static void print_site_json(struct report *report, const struct site *site)
{
	const struct site_flow *flow = flow_of(&report->flow, site);

	print_place_json(report, site);
	printf(",\"text\":");
	print_owned(site_disassembly(&report->tally->sites, site), print_json);
	print_costs_json(report, "", &site->costs);
	if (is_conditional(site))
		printf(",\"taken\":%" PRIu64, flow->taken);
	for (int store = 0; store < 2; store++) {
		const struct stride *stride = &flow->strides[store];

		if (stride_is_regular(stride))
			printf(",\"%s_stride\":%" PRId64, access_names[store], stride->bytes);
		else if (stride->accesses)
			printf(",\"%s_stride\":null", access_names[store]);
	}
	printf("}");
}

static void print_loop_json(struct report *report, const struct loop *loop)
{
	const struct site_key *head = &loop->head->key;
	struct site **sites = loop->sites.items;

	print_place_json(report, loop->head);
	printf(",\"sym\":");
	print_json(stdout, head->symbol ? head->symbol->name : UNKNOWN);
	printf(",\"object\":");
	print_json(stdout, head->object ? head->object->path : UNKNOWN);
	printf(",\"depth\":%u,\"entries\":%" PRIu64 ",\"iterations\":%" PRIu64, depth_of(loop),
	       loop->entries, loop->iterations);
	print_costs_json(report, "", &loop->own);
	print_costs_json(report, "nested_", &loop->all);
	printf("%s,\"body\":[", report->plan.modelled ? ",\"modelled\":true" : "");
	for (size_t i = 0; i < loop->sites.count; i++) {
		printf("%s\n ", i ? "," : "");
		print_site_json(report, sites[i]);
	}
	printf("]}");
}

void print_loops(struct report *report)
{
	struct vector loops = loops_find(&report->tally->sites, &report->flow, report->sort);
	size_t count = shown_count(report, loops.count, report->json ? SIZE_MAX : LOOPS_SHOWN);
	struct loop **all = loops.items;

	if (report->json) {
		printf("[");
	} else {
		print_titles(report);
		printf("  loop\n");
	}
	for (size_t i = 0; i < count; i++) {
		if (report->json) {
			printf("%s\n", i ? "," : "");
			print_loop_json(report, all[i]);
		} else {
			printf("%s", i ? "\n" : "");
			print_loop_text(report, all[i]);
		}
	}
	printf("%s", report->json ? "\n]\n" : "");
	loops_clear(&loops);
}
