/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of "itrace report" share. All print to standard output. */
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include <inttypes.h>

#include "analysis/profile/flow.h"
#include "analysis/profile/listing.h"
#include "analysis/profile/sharing.h"
#include "analysis/profile/tally.h"
#include "cli/common/scoping.h"
#include "cli/common/size.h"
#include "formats/json.h"

enum view { VIEW_ROWS, VIEW_ANNOTATE, VIEW_LOOPS, VIEW_SHARING, VIEW_HTML };

struct column {
	enum cost cost;
	bool inclusive;
	int width;
};

/* The keys' part of a table */
struct labels {
	const struct tally_plan *plan;
	size_t row_count;
	char **texts;		/* the titles, and then each row's */
	int widths[KEYS_MAX];
};

struct flame {
	struct itrace_table boxes;
	struct itrace_table ways;
	struct itrace_array by_block;	/* of struct flame_run * */
};

struct report {
	struct tally_plan plan;
	enum view view;
	bool json;
	bool mangled;
	uint64_t top;		/* 0 for the view's default */
	enum cost sort;
	struct sources sources;

	struct itrace_reader *reader;
	struct tally *tally;
	struct flow flow;		/* VIEW_LOOPS */
	struct flame flame;		/* VIEW_HTML */
	struct tally *allocations;	/* likewise, unless the table has them */
	/* VIEW_SHARING and VIEW_HTML */
	struct coherence coherence;
	struct sharing sharing;		/* the lines that are shown */
	size_t contended;		/* how many there are in all, and their transfers */
	uint64_t transfers;
	/* Those that are shown. The first is what is sorted by, and has its share beside it. */
	struct column columns[COSTS + 1];
	size_t column_count;
	struct vector notes;		/* of char *: how to read the figures */
	struct vector warnings;		/* of char * */
	size_t figure_warnings;		/* the first that many; the rest are about sources */
};

/* columns.c */
const char *cost_name(enum cost cost);
/* Whether the plan counts it */
bool cost_is_counted(const struct report *report, enum cost cost);
/* Whether the trace holds what it takes */
bool cost_is_known(const struct report *report, enum cost cost);
enum cost parse_cost(const char *name);
void choose_columns(struct report *report);
/* A text to free */
char *column_title(const struct column *column);
/* Whether instructions per cycle stand beside it */
bool has_ipc(const struct column *column);
double ipc_of(const struct costs *costs);
void print_titles(const struct report *report);
/* @inclusive is needed only if a column is. No @self gives blanks. */
void print_columns(const struct report *report, const struct costs *self,
		   const struct costs *inclusive);
/* Each that is counted, as a member of the open object */
void print_costs_json(struct json *json, const struct report *report, const char *prefix,
		      const struct costs *costs);

/* rows.c */
void add_key(struct tally_plan *plan, const char *name);
void add_keys(struct tally_plan *plan, char *names);
/* As it is shown to people, in a text to free */
char *value_text(struct itrace_reader *reader, const struct key *key, struct key_value value);
/* Each key, as a member of the open object */
void print_values_json(struct json *json, const struct tally_plan *plan,
		       const struct values *values);
struct labels labels_create(const struct tally_plan *plan, size_t row_count);
/* No @reader leaves names mangled. */
void labels_set(struct labels *labels, size_t row, struct itrace_reader *reader,
		const struct values *values);
/* Both end the line. */
void labels_print_titles(const struct labels *labels);
void labels_print(const struct labels *labels, size_t row);
void labels_clear(struct labels *labels);
void print_rows(const struct report *report);

/* notes.c */
void parse_geometry(struct geometry *geometry, const char *option, const char *text);
/* Fills in those that no option gave. */
void complete_geometries(struct report *report);
/* After the last event. Dies if a name in the plan matched nothing, or the trace cannot serve a key. */
void check_names(const struct tally *tally);
void collect_notes(struct report *report);
/* Says it on standard error, and keeps it for the page. */
void report_warn(struct report *report, char *text);

/* annotate.c */
/* As listing_of_source(), with a warning for each file that may have changed */
struct vector checked_listing(struct report *report, const struct profile *profile);
/* After the last listing */
void warn_of_missing_sources(struct report *report);
/* Such as "sort.c:12", or "", in a text to free */
char *short_line(const struct itrace_line *line);
void print_annotated(struct report *report);

void print_loops(struct report *report);

/* sharing.c */
/* After the last event. It reads the trace again if any line is contended. */
void find_sharing(struct report *report);
/* Both passes, for VIEW_SHARING, which has no tally */
void read_sharing(struct report *report);
const char *sharing_kind(const struct contended_line *line);
/* Of const struct line_use *: those that are shown, in order of offset. Free its items. */
struct vector busiest_uses(const struct contended_line *line);
/* Texts to free */
char *sharing_note(void);
char *data_text(const struct report *report, const struct contended_line *line);
char *threads_text(const struct line_use *use);
char *code_text(const struct line_use *use);
void print_sharing(const struct report *report);

/* markup.c */
/* Fit for an element's contents and for a quoted attribute */
void print_html_text(const char *text);
/* Frees @text. */
void print_element(const char *open, char *text, const char *close);
void print_grouped(uint64_t number);
void print_share_cell(uint64_t part, uint64_t whole);

/* html_data.c: sections that are there only if they have rows */
void print_data_links(const struct report *report);
void print_data_sections(const struct report *report);

/* html.c and flame.c */
void count_for_flame_graph(struct report *report, const struct itrace_event *block,
			   struct site *const *sites);
void flame_clear(struct flame *flame);
void print_flame_graph(struct report *report);
void print_html(struct report *report);

static inline size_t shown_count(const struct report *report, size_t count, size_t usual)
{
	return MIN(count, report->top ?: usual);
}

#endif
