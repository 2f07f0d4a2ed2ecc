// SPDX-License-Identifier: GPL-2.0
/* The page's flame graph: a box for each stack, under its caller's and as wide as its cost. */
#include "cli/report/report.h"

#define DEPTH_SHOWN	150
/* Narrower boxes are left out: a pixel or so after a few zooms. */
#define NARROWEST	0.02
/* Turning by it keeps any number of hues apart. */
#define GOLDEN_ANGLE	137

struct box {
	const struct itrace_path *path;
	uint64_t width;
	uint64_t start;
	uint64_t filled;	/* by its callees so far */
};

void count_for_flame_graph(struct report *report, const struct itrace_event *block)
{
	const struct itrace_frame *frame = itrace_stack(report->reader);
	const struct itrace_path *path = need((void *)itrace_path_of(report->reader, frame, false));

	*item_at(&report->by_path, path->index, uint64_t) += block->block.code->insn_count;
}

/* Callers before callees, and callees by name */
static int compare_boxes(const void *left, const void *right)
{
	const struct itrace_path *a = (*(struct box *const *)left)->path;
	const struct itrace_path *b = (*(struct box *const *)right)->path;

	return compare_numbers(a->depth, b->depth) ?:
	       strcmp(a->function->name, b->function->name) ?: compare_numbers(a->index, b->index);
}

/* An object has a hue, and its functions have shades of that. */
static void print_colour(const struct itrace_function *function)
{
	size_t object = function->object ? function->object->index : 0;

	printf("--h:%zu;--l:%zu%%", (30 + object * GOLDEN_ANGLE) % 360,
	       72 + function->index * 7 % 15);
}

static void print_box(const struct box *box, uint64_t total)
{
	const struct itrace_function *function = box->path->function;

	printf("<div style=\"--x:%.4f;--w:%.4f;--d:%u;", percent(box->start, total),
	       percent(box->width, total), box->path->depth + 1);
	print_colour(function);
	printf("\" title=\"");
	print_html_text(function->name);
	printf("&#10;%" PRIu64 " instructions, %.2f%%%s&#10;", box->width,
	       percent(box->width, total), function->inlined ? ", inlined" : "");
	print_html_text(function->object ? function->object->path : "");
	printf("\">");
	print_html_text(function->name);
	printf("</div>\n");
}

/* Returns those that are shown, each after its caller's. */
static struct vector measure(struct report *report, struct box *boxes, size_t count)
{
	uint64_t total = report->tally->total.of[COST_INSTRUCTIONS];
	struct vector shown = {};

	for (size_t i = count; i--;) {
		const struct itrace_path *path = itrace_path_at(report->reader, i);

		boxes[i].path = path;
		boxes[i].width += *item_at(&report->by_path, i, uint64_t);
		if (path->caller)
			boxes[path->caller->index].width += boxes[i].width;
		if (path->depth < DEPTH_SHOWN && percent(boxes[i].width, total) >= NARROWEST)
			*append(&shown, struct box *) = &boxes[i];
	}
	vector_sort(&shown, sizeof(struct box *), compare_boxes);
	return shown;
}

void print_flame_graph(struct report *report)
{
	uint64_t total = report->tally->total.of[COST_INSTRUCTIONS];
	struct box root = {}, *boxes, **order;
	struct vector shown;
	size_t count = 0;

	while (itrace_path_at(report->reader, count))
		count++;
	boxes = new_items(struct box, count);
	shown = measure(report, boxes, count);
	order = shown.items;

	printf("<div class=\"frame\"><div id=\"flame\" style=\"--rows:%u\">\n",
	       shown.count ? order[shown.count - 1]->path->depth + 2 : 1);
	printf("<div class=\"root\" style=\"--x:0;--w:100;--d:0\" title=\"all&#10;%" PRIu64
	       " instructions\">all</div>\n", total);
	for (size_t i = 0; i < shown.count; i++) {
		const struct itrace_path *caller = order[i]->path->caller;
		struct box *above = caller ? &boxes[caller->index] : &root;

		order[i]->start = above->start + above->filled;
		above->filled += order[i]->width;
		print_box(order[i], total);
	}
	printf("</div></div>\n");
	free(shown.items);
	free(boxes);
}
