// SPDX-License-Identifier: GPL-2.0
/* The page's sections on data: allocation sites, and cache lines that pass between threads. */
#include "cli/report/report.h"

#define SITES_SHOWN	30

static const char *site_name(const struct rows *rows, size_t index)
{
	return row_at(rows, index)->key.target->of[0].name;
}

static size_t count_sites(const struct report *report)
{
	size_t count = 0;

	for (size_t i = 0; report->allocations && i < report->allocations->rows.count; i++)
		count += strcmp(site_name(&report->allocations->rows, i), NO_DATA) != 0;
	return count;
}

void print_data_links(const struct report *report)
{
	if (count_sites(report))
		printf("<a href=\"#allocations\">Allocation sites</a>");
	if (report->sharing.lines.count)
		printf("<a href=\"#sharing\">Sharing</a>");
}

static void print_number_cell(uint64_t number)
{
	printf("<td>");
	print_grouped(number);
}

static void print_text_cell(char *text)
{
	print_element("<td class=\"text\">", text, "</td>");
}

static void print_allocations(const struct report *report)
{
	static const enum cost all[] = { COST_D1_MISSES, COST_LL_MISSES, COST_LOADS, COST_STORES };
	const enum cost *first = report->plan.modelled ? all : all + 2, *end = all + ARRAY_SIZE(all);
	struct tally *tally = report->allocations;
	size_t count = count_sites(report);

	rows_sort(&tally->rows, *first, false);
	printf("<section id=\"allocations\"><h2>Allocation sites</h2>\n");
	printf("<p>Accesses to heap blocks, by the call that allocated them. The share is of the whole trace's.");
	if (count > SITES_SHOWN)
		printf(" The first %d of %zu sites.", SITES_SHOWN, count);
	printf("</p>\n<div class=\"frame\"><table><tr>");
	for (const enum cost *cost = first; cost < end; cost++)
		printf("<th>%s%s", cost_name(*cost), cost == first ? "<th>share" : "");
	printf("<th class=\"text\">allocated at");
	for (size_t i = 0, shown = 0; shown < MIN(count, SITES_SHOWN); i++) {
		const struct costs *costs = &row_at(&tally->rows, i)->self;

		if (!strcmp(site_name(&tally->rows, i), NO_DATA))
			continue;
		printf("\n<tr>");
		for (const enum cost *cost = first; cost < end; cost++) {
			print_number_cell(costs->of[*cost]);
			if (cost == first)
				print_share_cell(costs->of[*cost], tally->total.of[*cost]);
		}
		print_text_cell(text_of("%s", site_name(&tally->rows, i)));
		shown++;
	}
	printf("</table></div></section>\n");
}

static void print_contended(const struct report *report, const struct contended_line *line)
{
	struct vector uses = busiest_uses(line);

	printf("\n<tr class=\"line\">");
	print_number_cell(line->model->transfers);
	printf("<td>%.2f%%<td class=\"text\" colspan=\"7\">%s sharing by %zu threads at %#" PRIx64 ": ",
	       percent(line->model->transfers, report->transfers), sharing_kind(line),
	       line->tids.count, line->at.address);
	print_element("", data_text(report, line), "</td>");
	for (size_t i = 0; i < uses.count; i++) {
		const struct line_use *use = ((const struct line_use **)uses.items)[i];

		printf("\n<tr><td><td><td>%u<td>%u", use->offset, use->size);
		print_number_cell(use->loads);
		print_number_cell(use->stores);
		print_text_cell(threads_text(use));
		print_text_cell(text_of("%s", use->field));
		print_element("<td class=\"text\"><span class=\"name\">", code_text(use), "</span></td>");
	}
	if (uses.count < line->uses.count)
		printf("\n<tr><td><td><td class=\"text faint\" colspan=\"7\">and %zu more</td>",
		       line->uses.count - uses.count);
	free(uses.items);
}

static void print_sharing_section(const struct report *report)
{
	const struct itrace_table *lines = &report->sharing.lines;

	printf("<section id=\"sharing\"><h2>Sharing</h2>\n");
	printf("<p>Cache lines that pass between threads. In false sharing they use different bytes, and padding cures it. ");
	print_element("", sharing_note(), "");
	if (lines->count < report->contended)
		printf(" The first %zu of %zu lines.", lines->count, report->contended);
	printf("</p>\n<div class=\"frame\"><table><tr><th>transfers<th>share<th>offset<th>size<th>loads<th>stores");
	printf("<th class=\"text\">tid<th class=\"text\">field<th class=\"text\">code");
	for (size_t i = 0; i < lines->count; i++)
		print_contended(report, lines->entries[i]);
	printf("</table></div></section>\n");
}

void print_data_sections(const struct report *report)
{
	if (count_sites(report))
		print_allocations(report);
	if (report->sharing.lines.count)
		print_sharing_section(report);
}
