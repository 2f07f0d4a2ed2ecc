// SPDX-License-Identifier: GPL-2.0
/* One page that needs nothing else: a flame graph, the hot functions, annotated source. */
#include "cli/report/report.h"

#define ROWS_SHOWN	100
#define FUNCTIONS_SHOWN	20
#define FUNCTIONS_OPEN	3

/* The build turns the files beside this one into lists of bytes. */
static const char page_html[] = {
#include "cli/report/page.html.inc"
};

static const char page_css[] = {
#include "cli/report/page.css.inc"
};

static const char page_js[] = {
#include "cli/report/page.js.inc"
};

/* A listing has only the costs that belong to an instruction. */
static bool has_column(const struct column *column, bool is_listing)
{
	return !is_listing || (!column->inclusive && column->cost != COST_CALLED &&
			       column->cost != COST_SYSCALLS && column->cost < COST_TIME);
}

static void print_header_cells(const struct report *report, bool is_listing)
{
	printf("<tr>");
	for (size_t i = 0; i < report->column_count; i++) {
		const struct column *column = &report->columns[i];

		if (!has_column(column, is_listing))
			continue;
		print_element("<th>", column->inclusive ? text_of("with callees") :
							  column_title(column), "");
		printf("%s", column->cost == report->sort ? "<th>share" : "");
		printf("%s", has_ipc(column) ? "<th>ipc" : "");
	}
}

/* @inclusive is NULL in a listing. */
static void print_cost_cells(const struct report *report, const struct costs *self,
			     const struct costs *inclusive)
{
	for (size_t i = 0; i < report->column_count; i++) {
		const struct column *column = &report->columns[i];
		uint64_t amount;

		if (!has_column(column, !inclusive))
			continue;
		amount = (column->inclusive ? inclusive : self)->of[column->cost];
		printf("<td>");
		if (amount)
			print_grouped(amount);
		if (column->cost == report->sort)
			print_share_cell(amount, report->tally->total.of[column->cost]);
		if (has_ipc(column) && amount)
			printf("<td>%.2f", ipc_of(self));
		else if (has_ipc(column))
			printf("<td>");
	}
}

/* The place among the annotated functions of the one with this name, or -1 */
static int find_annotated(const struct itrace_table *profiles, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(((struct profile *)profiles->entries[i])->function->name, name))
			return i;
	}
	return -1;
}

static bool is_object(const struct key *key)
{
	return !strcmp(key->name, "object");
}

/* The object goes last, so that a function's name stands beside its figures. */
static void order_keys(const struct rows *rows, size_t order[KEYS_MAX])
{
	size_t count = 0;

	for (int objects = 0; objects < 2; objects++) {
		for (size_t k = 0; k < rows->key_count; k++) {
			if (is_object(&rows->keys[k]) == objects)
				order[count++] = k;
		}
	}
}

/* @link is the place of its listing, or -1. */
static void print_key_cell(const struct key *key, const char *text, int link)
{
	printf("<td class=\"text %s\" title=\"", is_object(key) ? "faint" : "key");
	print_html_text(text);
	if (link >= 0)
		printf("\"><a class=\"name\" href=\"#f%d\">", link);
	else
		printf("\"><span class=\"name\">");
	print_html_text(*text == '/' ? basename(text) : text);
	printf("</%s></td>", link >= 0 ? "a" : "span");
}

static void print_hot_rows(struct report *report, const struct itrace_table *profiles,
			   size_t annotated)
{
	struct rows *rows = &report->tally->rows;
	size_t shown = MIN(rows->count, MAX(annotated, ROWS_SHOWN));
	size_t order[KEYS_MAX];

	rows_sort(rows, report->sort, false);
	order_keys(rows, order);
	if (shown < rows->count)
		printf("<p>The first %zu of %zu rows.</p>\n", shown, rows->count);
	printf("<div class=\"frame\"><table>");
	print_header_cells(report, false);
	for (size_t k = 0; k < rows->key_count; k++)
		print_element("<th class=\"text\">", text_of("%s", rows->keys[order[k]].name), "");
	for (size_t i = 0; i < shown; i++) {
		struct values values = row_values(rows, row_at(rows, i));

		printf("\n<tr>");
		print_cost_cells(report, &row_at(rows, i)->self, &row_at(rows, i)->inclusive);
		for (size_t k = 0; k < rows->key_count; k++) {
			const struct key *key = &rows->keys[order[k]];
			char *text = value_text(report->reader, key, values.of[order[k]]);

			print_key_cell(key, text, find_annotated(profiles, annotated, text));
			free(text);
		}
	}
	printf("</table></div>\n");
}

static void print_entry(const struct report *report, const struct entry *entry, uint64_t hottest)
{
	uint64_t heat = entry->costs.of[report->sort];

	if (entry->kind == ENTRY_FILE) {
		printf("<tr class=\"file\"><td class=\"text\" colspan=\"%d\">", 2 * COSTS);
		print_html_text(entry->text);
		printf("%s\n", entry->source->problem ? " (not found)" : "");
		return;
	}
	printf("<tr style=\"--heat:%.0f\">", percent(heat, hottest));
	print_cost_cells(report, &entry->costs, NULL);
	printf("<td class=\"faint\">");
	if (entry->kind == ENTRY_GAP)
		printf("&hellip;");
	else
		printf(entry->kind == ENTRY_INSN ? "%#" PRIx64 : "%" PRIu64, entry->number);
	printf("<td class=\"text\">");
	print_html_text(entry->text ?: "");
	if (entry->line) {
		printf("%*s", MAX(36 - (int)strlen(entry->text), 2), "");
		print_element("<span class=\"faint\">", short_line(entry->line), "</span>");
	}
	/* A line end here would be part of the cell. */
	printf("</td>\n");
}

static void print_listing(const struct report *report, struct vector *listing, const char *titles)
{
	const struct entry *entries = listing->items;
	uint64_t hottest = 0;

	for (size_t i = 0; i < listing->count; i++)
		hottest = MAX(hottest, entries[i].costs.of[report->sort]);
	printf("<div class=\"frame\"><table>");
	print_header_cells(report, true);
	printf("%s</tr>\n", titles);
	for (size_t i = 0; i < listing->count; i++)
		print_entry(report, &entries[i], hottest);
	printf("</table></div>\n");
	listing_clear(listing);
}

static bool has_text(const struct vector *listing)
{
	const struct entry *entries = listing->items;

	for (size_t i = 0; i < listing->count; i++) {
		if (entries[i].kind == ENTRY_SOURCE && entries[i].text)
			return true;
	}
	return false;
}

static void print_heading(const struct report *report, const struct profile *profile,
			  const char *lack)
{
	const struct itrace_object *object = profile->function->object;

	printf("<summary><span class=\"part\">%.2f%%</span> <b class=\"name\">",
	       percent(profile->costs.of[report->sort], report->tally->total.of[report->sort]));
	print_html_text(profile->function->name);
	printf("</b> <span class=\"faint\">");
	print_html_text(object ? basename(object->path) : "");
	printf("%s%s</span></summary>\n<p>", object && *lack ? ", " : "", lack);
	print_grouped(profile->costs.of[COST_INSTRUCTIONS]);
	printf(" instructions%s", object ? " in " : "");
	print_html_text(object ? object->path : "");
	printf("</p>\n");
}

static void print_profile(struct report *report, const struct profile *profile, size_t index,
			  struct vector *source, bool is_open)
{
	struct vector code = listing_of_code(profile, &report->tally->sites);
	bool readable = has_text(source);

	printf("<details class=\"function\" id=\"f%zu\"%s>", index, is_open ? " open" : "");
	print_heading(report, profile,
		      readable ? "" : source->count ? "source not found" : "no source lines");
	if (source->count) {
		printf("<details%s><summary>Source%s</summary>", readable ? " open" : "",
		       readable ? "" : " lines, without their text");
		print_listing(report, source, "<th>line<th class=\"text\">source");
		printf("</details>\n");
	}
	printf("<details%s><summary>Instructions that ran</summary>", readable ? "" : " open");
	print_listing(report, &code, "<th>address<th class=\"text\">instruction");
	printf("</details></details>\n");
}

/* The hottest that have source text start open, or else the very hottest. */
static void print_profiles(struct report *report, const struct itrace_table *profiles,
			   struct vector *sources, size_t count)
{
	size_t readable = 0, opened = 0;

	for (size_t i = 0; i < count; i++)
		readable += has_text(&sources[i]);
	for (size_t i = 0; i < count; i++) {
		bool is_open = readable ? has_text(&sources[i]) && opened < FUNCTIONS_OPEN : !i;

		opened += is_open;
		print_profile(report, profiles->entries[i], i, &sources[i], is_open);
	}
}

static void print_warnings(const struct report *report, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		print_element("<p class=\"warning\">",
			      text_of("%s", ((char **)report->warnings.items)[i]), "</p>\n");
}

/* These change no figure, and most are about the system's libraries, so they are folded. */
static void print_source_warnings(const struct report *report)
{
	if (report->warnings.count == report->figure_warnings)
		return;
	printf("<details><summary>Notes on missing or changed sources and symbols (%zu)</summary>\n",
	       report->warnings.count - report->figure_warnings);
	print_warnings(report, report->figure_warnings, report->warnings.count);
	printf("</details>\n");
}

static void print_summary(const struct report *report)
{
	char **notes = report->notes.items;
	size_t threads = 0;

	while (itrace_thread_at(report->reader, threads))
		threads++;
	printf("<p>");
	for (size_t i = 0; i < report->column_count; i++) {
		const struct column *column = &report->columns[i];

		if (column->inclusive || column->cost == COST_CALLED)
			continue;
		print_grouped(report->tally->total.of[column->cost]);
		printf(" %s &middot; ", cost_name(column->cost));
	}
	printf("%zu thread%s</p>\n<p>", threads, threads == 1 ? "" : "s");
	for (size_t i = 0; i < report->notes.count; i++)
		print_element("", text_of("%s", notes[i]), " ");
	printf("</p>\n");
	print_warnings(report, 0, report->figure_warnings);
}

/* Prints the page up to @slot, and steps past that. */
static void fill_in(const char **page, const char *slot)
{
	const char *at = strstr(*page, slot);

	fwrite(*page, 1, at - *page, stdout);
	*page = at + strlen(slot);
}

void print_html(struct report *report)
{
	struct itrace_table profiles = profiles_find(&report->tally->sites, report->sort);
	size_t count = shown_count(report, profiles.count, FUNCTIONS_SHOWN);
	struct vector *sources = new_items(struct vector, count);
	const struct itrace_thread *first = itrace_thread_at(report->reader, 0);
	const char *name = first && *first->name ? first->name : "a trace";
	const char *page = page_html;

	/* First, so that their warnings can stand above them */
	for (size_t i = 0; i < count; i++)
		sources[i] = checked_listing(report, profiles.entries[i]);
	warn_of_missing_sources(report);

	fill_in(&page, "{{style}}");
	print(stdout, page_css);
	fill_in(&page, "{{title}}");
	print_html_text(name);
	fill_in(&page, "{{heading}}");
	print_html_text(name);
	fill_in(&page, "{{summary}}");
	print_summary(report);
	fill_in(&page, "{{links}}");
	print_data_links(report);
	fill_in(&page, "{{flame}}");
	print_flame_graph(report);
	fill_in(&page, "{{hot}}");
	print_hot_rows(report, &profiles, count);
	fill_in(&page, "{{data}}");
	print_data_sections(report);
	fill_in(&page, "{{source}}");
	print_source_warnings(report);
	print_profiles(report, &profiles, sources, count);
	fill_in(&page, "{{script}}");
	print(stdout, page_js);
	print(stdout, page);
	free(sources);
	profiles_clear(&profiles);
}
