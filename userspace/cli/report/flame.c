// SPDX-License-Identifier: GPL-2.0
/* The page's flame graph: a box for each stack, under its caller's and as wide as its cost. */
#include "cli/report/report.h"

#define DEPTH_SHOWN	150
/* Narrower boxes are left out: a pixel or so after a few zooms. */
#define NARROWEST	0.02
/* Turning by it keeps any number of hues apart. */
#define GOLDEN_ANGLE	137
/* The word of a frame's notes that is ours */
#define NOTE_BOX	1

struct box {
	struct box_key {
		struct box *caller;
		const struct itrace_function *function;
	} key;
	size_t number;		/* from 1, in order of appearance */
	uint32_t depth;
	uint64_t width;
	uint64_t start;
	uint64_t filled;	/* by its callees so far */
};

/* Where a box's function leads through an inlined call, and then through a call */
struct way {
	struct way_key {
		struct box *from;
		const struct itrace_inlined *inlined;	/* either may be NULL */
		const struct itrace_function *callee;
	} key;
	struct box *to;
};

/* A block's instructions that lie in one inlined call, and the way that they took last */
struct flame_run {
	size_t count;		/* 0 ends a block's list */
	struct way last;
};

/* Without room for another box, the callee's cost is the caller's. */
static struct box *box_under(struct flame *flame, struct box *caller,
			     const struct itrace_function *function)
{
	struct box_key key = { caller, function };
	struct box *box;

	if (caller && caller->depth + 1 == DEPTH_SHOWN)
		return caller;
	if (caller && flame->boxes.count >= ITRACE_PATHS_MAX)
		return itrace_table_find(&flame->boxes, &key, sizeof(key)) ?: caller;
	box = entry_for(&flame->boxes, &key, struct box);
	box->number = box->number ?: flame->boxes.count;
	box->depth = caller ? caller->depth + 1 : 0;
	return box;
}

static struct box *box_inside(struct flame *flame, struct box *host,
			      const struct itrace_inlined *call)
{
	return call ? box_under(flame, box_inside(flame, host, call->caller), call->function) : host;
}

static struct box *follow_way(struct report *report, struct way_key key)
{
	struct flame *flame = &report->flame;
	struct way *way;

	if (flame->ways.count == ITRACE_PATHS_MAX)
		itrace_table_clear(&flame->ways);
	way = entry_for(&flame->ways, &key, struct way);
	if (way->to)
		return way->to;
	way->to = box_inside(flame, key.from, key.inlined);
	if (key.callee)
		way->to = box_under(flame, way->to, key.callee);
	return way->to;
}

static struct box *box_of(struct report *report, const struct itrace_frame *frame)
{
	bool is_cold;

	if (!frame)
		return NULL;
	is_cold = frame->kind == ITRACE_FRAME_TAIL && frame->function->cold;
	if (!frame->notes[NOTE_BOX])
		frame->notes[NOTE_BOX] = (uintptr_t)follow_way(report, (struct way_key){
			box_of(report, host_of(frame->caller)),
			frame->site && !is_cold ? itrace_inlined_of(report->reader, frame->site) : NULL,
			frame->function
		});
	return (struct box *)(uintptr_t)frame->notes[NOTE_BOX];
}

static struct flame_run *find_runs(struct itrace_reader *reader, struct site *const *sites,
				   size_t count)
{
	struct flame_run *runs = new_items(struct flame_run, count + 1), *run = runs;

	for (size_t i = 0; i < count; i++) {
		const struct itrace_inlined *inlined = itrace_inlined_of(reader, sites[i]->insn);

		if (i && inlined != run->last.key.inlined)
			run++;
		run->last.key.inlined = inlined;
		run->count++;
	}
	return need(reallocarray(runs, run - runs + 2, sizeof(*runs)));
}

/* As in the tally, inlined calls come from the sites and not from frames, for speed. */
void count_for_flame_graph(struct report *report, const struct itrace_event *block,
			   struct site *const *sites)
{
	const struct itrace_block *code = block->block.code;
	struct flame_run **runs = item_at(&report->flame.by_block, code->index, struct flame_run *);
	struct box *host = box_of(report, host_of(itrace_stack(report->reader)));

	if (!*runs)
		*runs = find_runs(report->reader, sites, code->insn_count);
	for (struct flame_run *run = *runs; run->count; run++) {
		struct way *last = &run->last;

		if (last->key.from != host) {
			last->key.from = host;
			last->to = last->key.inlined ? follow_way(report, last->key) : host;
		}
		last->to->width += run->count;
	}
}

void flame_clear(struct flame *flame)
{
	itrace_table_clear(&flame->boxes);
	itrace_table_clear(&flame->ways);
	for (size_t i = 0; i < flame->by_block.count; i++)
		free(((struct flame_run **)flame->by_block.items)[i]);
	free(flame->by_block.items);
}

/* Callers before callees, and callees by name */
static int compare_boxes(const void *left, const void *right)
{
	const struct box *a = *(struct box *const *)left, *b = *(struct box *const *)right;

	return compare_numbers(a->depth, b->depth) ?:
	       strcmp(a->key.function->name, b->key.function->name) ?:
	       compare_numbers(a->number, b->number);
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
	const struct itrace_function *function = box->key.function;

	printf("<div style=\"--x:%.4f;--w:%.4f;--d:%u;", percent(box->start, total),
	       percent(box->width, total), box->depth + 1);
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
static struct vector measure(struct report *report)
{
	uint64_t total = report->tally->total.of[COST_INSTRUCTIONS];
	struct vector shown = {};

	for (size_t i = report->flame.boxes.count; i--;) {
		struct box *box = report->flame.boxes.entries[i];

		if (box->key.caller)
			box->key.caller->width += box->width;
		if (percent(box->width, total) >= NARROWEST)
			*append(&shown, struct box *) = box;
	}
	vector_sort(&shown, sizeof(struct box *), compare_boxes);
	return shown;
}

void print_flame_graph(struct report *report)
{
	uint64_t total = report->tally->total.of[COST_INSTRUCTIONS];
	struct vector shown = measure(report);
	struct box root = {}, **order = shown.items;

	printf("<div class=\"frame\"><div id=\"flame\" style=\"--rows:%u\">\n",
	       shown.count ? order[shown.count - 1]->depth + 2 : 1);
	printf("<div class=\"root\" style=\"--x:0;--w:100;--d:0\" title=\"all&#10;%" PRIu64
	       " instructions\">all</div>\n", total);
	for (size_t i = 0; i < shown.count; i++) {
		struct box *above = order[i]->key.caller ?: &root;

		order[i]->start = above->start + above->filled;
		above->filled += order[i]->width;
		print_box(order[i], total);
	}
	printf("</div></div>\n");
	free(shown.items);
}
