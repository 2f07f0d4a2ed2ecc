// SPDX-License-Identifier: GPL-2.0
/*
 * An optimised copy is scattered among its host's instructions. Its region is its own
 * instructions, and the host's that lie on a path between two of them within one call.
 *
 * DWARF does not say where one call ends and the next begins. A path is taken to go on to
 * another call where it goes round a loop of the host, or passes a second of the marks
 * at which the function begins, which GCC leaves in the line table. Such edges are "cut".
 * A wrong guess joins or splits windows, but each of the copy's instructions is in one.
 */
#include <dwarf.h>

#include "resolve/declared.h"
#include "resolve/region.h"

enum {
	OWN		= 1 << 0,	/* an instruction of the copy */
	BEGINS		= 1 << 1,	/* it has a mark */
	BEGINS_AGAIN	= 1 << 2,	/* and can follow another */
	HOST_LOOP	= 1 << 3,	/* its edge back closes a loop of the host */
	AFTER_MARK	= 1 << 4,
	AFTER_OWN	= 1 << 5,
	BEFORE_OWN	= 1 << 6,
	RESTARTS	= 1 << 7,	/* in the region, but the window closes before it */
	CLOSED		= 1 << 8,	/* the window may be closed once it has run */
	ON_CYCLE	= 1 << 9,
};

struct region {
	const struct flow *flow;
	const struct copy *copy;
	uint16_t *flags;	/* for each node */
	bool has_marks;
};

static uint16_t *flags_of(const struct region *region, const struct node *node)
{
	return &region->flags[node_index(region->flow, node)];
}

static bool has(const struct region *region, const struct node *node, unsigned int flags)
{
	return *flags_of(region, node) & flags;
}

static bool is_inside(const struct region *region, const struct node *node)
{
	return has(region, node, OWN) ||
	       (has(region, node, AFTER_OWN) && has(region, node, BEFORE_OWN));
}

/* Gives @flag to all that @passes lets a path reach from a node with one of @from. */
static void spread(struct region *region, unsigned int from, unsigned int flag, bool forward,
		   bool (*passes)(const struct region *region, const struct edge *edge))
{
	struct vector todo = {};
	const struct node *node;

	for_each_item(node, &region->flow->nodes) {
		if (node->found && has(region, node, from))
			*append(&todo, const struct node *) = node;
	}
	while (todo.count) {
		node = ((const struct node **)todo.items)[--todo.count];
		for (const struct edge *edge = forward ? node->out : node->in; edge;
		     edge = forward ? edge->next_out : edge->next_in) {
			const struct node *next = forward ? edge->to : edge->from;

			if (!next->found || has(region, next, flag) || !passes(region, edge))
				continue;
			*flags_of(region, next) |= flag;
			*append(&todo, const struct node *) = next;
		}
	}
	free(todo.items);
}

static bool is_join(const struct node *node)
{
	unsigned int ways = node->is_root;
	const struct edge *edge;

	for_each_in(edge, node)
		ways += !!edge->from->found;
	return ways > 1;
}

/*
 * The earliest of the copy's instructions that run straight on to @node, if they follow a call
 * or a branch of the host's, with no mark among them. Otherwise NULL.
 */
static const struct node *start_of_run(const struct region *region, const struct node *node)
{
	const struct node *start = node;
	const struct edge *edge;

	while (!node->is_root && !is_join(node)) {
		for (edge = node->in; !edge->from->found; )
			edge = edge->next_in;
		node = edge->from;
		if (node->kind > NODE_NOP || has(region, node, BEGINS))
			return has(region, node, OWN) ? NULL : start;
		if (has(region, node, OWN))
			start = node;
	}
	for_each_in(edge, node) {
		if (has(region, edge->from, OWN))
			return NULL;
	}
	return start;
}

/* A mark at the end of a block falls on the next, which other paths reach without a call. */
static void add_mark(struct region *region, uint64_t address)
{
	const struct node *node = flow_at(region->flow, address);

	if (!node || !node->found || (is_join(node) && !has(region, node, OWN)))
		return;
	*flags_of(region, node) |= OWN | BEGINS;
	region->has_marks = true;
}

/*
 * DW_AT_entry_pc has only one mark, though unrolling and threading repeat it. The others are
 * statements at the function's name. All statements of one from a macro are there, though.
 */
static void add_repeated_marks(struct region *region, const struct vector *extents)
{
	const struct vector *rows = &region->flow->rows;
	const struct row *first = rows->items, *end = first + rows->count;
	Dwarf_Die die = region->copy->die;
	const char *file = declared_file(die);
	const struct extent *extent;
	struct vector marks = {};
	const uint64_t *mark;
	int line, column;

	if (!file || dwarf_decl_line(&die, &line) || dwarf_decl_column(&die, &column))
		return;
	for_each_item(extent, extents) {
		const struct row *row = first + count_up_to(rows, sizeof(*row), extent->start - 1);

		for (; row < end && row->address < MAX(extent->end, extent->start + 1); row++) {
			if (!row->is_statement || row->line != line || row->column != column ||
			    strcmp(basename(row->file ?: ""), basename(file)) != 0)
				continue;
			if (row + 1 < end && row[1].is_statement && row[1].line == line &&
			    row[1].column == column)
				goto out;
			*append(&marks, uint64_t) = row->address;
		}
	}
	for_each_item(mark, &marks)
		add_mark(region, *mark);
out:
	free(marks.items);
}

/* The first of its instructions to run, or NULL */
static const struct node *first_own(const struct region *region)
{
	const struct node *node, *first = NULL;

	for_each_item(node, &region->flow->nodes) {
		if (has(region, node, OWN) && (!first || node->finished > first->finished))
			first = node;
	}
	return first;
}

static bool same_position(const struct flow *flow, const struct node *one, const struct node *other)
{
	const struct row *rows = flow->rows.items;
	size_t a = count_up_to(&flow->rows, sizeof(*rows), one->address);
	size_t b = count_up_to(&flow->rows, sizeof(*rows), other->address);

	return a-- && b-- && rows[a].line && rows[a].line == rows[b].line &&
	       rows[a].column == rows[b].column && rows[a].file == rows[b].file;
}

/* Other compilers leave no marks, but a repeated copy begins with the same piece of source. */
static void infer_marks(struct region *region)
{
	const struct node *first = first_own(region), *node;

	for_each_item(node, &region->flow->nodes) {
		if (has(region, node, OWN) && node != first && !node->is_root &&
		    MAX(node->kind, NODE_NOP) == MAX(first->kind, NODE_NOP) &&
		    same_position(region->flow, node, first) &&
		    start_of_run(region, node) == node) {
			add_mark(region, first->address);
			add_mark(region, node->address);
		}
	}
}

/*
 * GCC gives no place in the source to blocks that only move or restore registers, so they
 * lengthen the range that they happen to follow.
 */
static void drop_strays(struct region *region, const struct extent *extent)
{
	const struct flow *flow = region->flow;
	bool stray = false;

	for (const struct node *node = flow_from(flow, extent->start) + 1;
	     node < flow_end(flow) && node->address < extent->end; node++) {
		const struct edge *edge;

		stray = (stray || node[-1].kind > NODE_BRANCH || !node[-1].found) &&
			!node->starts_statement && !node->is_root && node->kind != NODE_CALL &&
			same_position(flow, node - 1, node);
		for_each_in(edge, node)
			stray &= !has(region, edge->from, OWN);
		if (stray)
			*flags_of(region, node) = 0;
	}
}

static void find_own(struct region *region)
{
	const struct flow *flow = region->flow;
	Dwarf_Die die = region->copy->die;
	const struct extent *extent;
	struct vector extents = {};
	Dwarf_Addr entry;

	read_extents(&extents, &die);
	for_each_item(extent, &extents) {
		for (const struct node *node = flow_from(flow, extent->start);
		     node < flow_end(flow) && node->address < extent->end; node++) {
			if (node->found)
				*flags_of(region, node) |= OWN;
		}
	}
	if (dwarf_hasattr(&die, DW_AT_GNU_entry_view) && !dwarf_entrypc(&die, &entry)) {
		for_each_item(extent, &extents)
			drop_strays(region, extent);
		add_mark(region, entry);
		if (!region->copy->is_recursive)
			add_repeated_marks(region, &extents);
	} else {
		infer_marks(region);
	}
	free(extents.items);
}

/* Unlike a spill or a move, which may be put down to the host in the copy's own loop */
static bool is_host_work(const struct region *region, const struct node *node)
{
	if (has(region, node, OWN) || node->kind == NODE_NOP || node->kind == NODE_JUMP)
		return false;
	return node->kind != NODE_PLAIN || node->starts_statement;
}

static bool loop_holds(const struct region *region, const struct edge *back, unsigned int flag,
		       const struct vector *own)
{
	const struct node **node;

	for_each_item(node, own) {
		if (has(region, *node, flag) && loop_has(region->flow, back, *node) &&
		    (flag != BEGINS || *node != back->to))
			return true;
	}
	return false;
}

/* Whether the loop can go round without the host's doing anything */
static bool can_cycle_alone(struct region *region, const struct edge *back)
{
	struct vector seen = {};
	const struct node **node;
	bool cycles = false;

	*append(&seen, const struct node *) = back->to;
	for (size_t i = 0; i < seen.count && !cycles; i++) {
		const struct node *at = ((const struct node **)seen.items)[i];
		const struct edge *edge;

		if (is_host_work(region, at))
			continue;
		cycles = at == back->from;
		for_each_out(edge, at) {
			if (has(region, edge->to, ON_CYCLE) ||
			    !loop_has(region->flow, back, edge->to))
				continue;
			*flags_of(region, edge->to) |= ON_CYCLE;
			*append(&seen, const struct node *) = edge->to;
		}
	}
	for_each_item(node, &seen)
		*flags_of(region, *node) &= ~ON_CYCLE;
	free(seen.items);
	return cycles;
}

static void find_host_loops(struct region *region)
{
	struct vector own = {};
	const struct node *node;
	struct edge **back;

	for_each_item(node, &region->flow->nodes) {
		if (has(region, node, OWN))
			*append(&own, const struct node *) = node;
	}
	for_each_item(back, &region->flow->loops) {
		if (loop_holds(region, *back, OWN, &own) &&
		    (loop_holds(region, *back, BEGINS, &own) || !can_cycle_alone(region, *back)))
			*flags_of(region, (*back)->from) |= HOST_LOOP;
	}
	free(own.items);
}

static bool is_cut(const struct region *region, const struct edge *edge)
{
	return edge->loop ? has(region, edge->from, HOST_LOOP) :
			    has(region, edge->to, BEGINS_AGAIN);
}

static bool goes_forward(const struct region *region, const struct edge *edge)
{
	return !edge->loop;
}

static void find_second_marks(struct region *region)
{
	const struct node *node;

	spread(region, BEGINS, AFTER_MARK, true, goes_forward);
	for_each_item(node, &region->flow->nodes) {
		/* The scheduler may have put instructions of the call ahead of its mark. */
		if (has(region, node, BEGINS) && has(region, node, AFTER_MARK))
			*flags_of(region, start_of_run(region, node) ?: node) |= BEGINS_AGAIN;
	}
}

/* A window closes at an instruction, not on an edge, so the host's before a cut stays outside. */
static bool stays_in_call(const struct region *region, const struct edge *edge)
{
	const struct edge *other;

	if (has(region, edge->from, OWN))
		return !is_cut(region, edge);
	for_each_out(other, edge->from) {
		if (is_cut(region, other))
			return false;
	}
	return true;
}

static bool heads_own_loop(const struct region *region, const struct node *node)
{
	const struct edge *edge;

	for_each_in(edge, node) {
		if (edge->loop && !is_cut(region, edge) && is_inside(region, edge->from) &&
		    has(region, node, OWN))
			return true;
	}
	return false;
}

static bool leads_to_host(const struct region *region, const struct edge *edge)
{
	return !has(region, edge->to, OWN);
}

static bool comes_unseen(const struct region *region, const struct node *node)
{
	return node->is_root || region->flow->has_unknown_jumps;
}

static void find_region(struct region *region)
{
	const struct node *node;
	const struct edge *edge;

	find_host_loops(region);
	if (region->has_marks)
		find_second_marks(region);
	spread(region, OWN, AFTER_OWN, true, stays_in_call);
	spread(region, OWN, BEFORE_OWN, false, stays_in_call);
	for_each_item(node, &region->flow->nodes) {
		for_each_in(edge, node) {
			if (is_inside(region, node) && is_inside(region, edge->from) &&
			    is_cut(region, edge) && !heads_own_loop(region, node))
				*flags_of(region, node) |= RESTARTS;
		}
		if (node->found && !has(region, node, OWN) &&
		    (!is_inside(region, node) || has(region, node, RESTARTS) ||
		     comes_unseen(region, node)))
			*flags_of(region, node) |= CLOSED;
	}
	spread(region, CLOSED, CLOSED, true, leads_to_host);
}

static bool enters_at(const struct region *region, const struct node *node)
{
	const struct edge *edge;

	if (!has(region, node, OWN))
		return false;
	for_each_in(edge, node) {
		if (has(region, edge->from, CLOSED))
			return true;
	}
	return has(region, node, RESTARTS) || comes_unseen(region, node);
}

static bool leaves_at(const struct region *region, const struct node *node, bool jumps_unseen)
{
	const struct edge *edge;

	if (is_inside(region, node))
		return has(region, node, RESTARTS);
	for_each_in(edge, node) {
		if (is_inside(region, edge->from))
			return true;
	}
	return jumps_unseen && node->is_root;
}

static void add_border(struct vector *borders, const struct node *node, const struct copy *copy,
		       bool enters)
{
	*append(borders, struct border) = (struct border){ node, copy, enters };
}

static void add_borders(struct vector *borders, const struct region *region)
{
	bool jumps_unseen = false;
	const struct node *node;

	for_each_item(node, &region->flow->nodes)
		jumps_unseen |= node->kind == NODE_INDIRECT && !node->out &&
				is_inside(region, node);
	for_each_item(node, &region->flow->nodes) {
		if (leaves_at(region, node, jumps_unseen))
			add_border(borders, node, region->copy, false);
		if (enters_at(region, node))
			add_border(borders, node, region->copy, true);
	}
}

/* Ends one call of @copy at @node and begins another, unless a loop would do that again. */
static void add_restart(struct vector *borders, const struct node *node, const struct copy *copy)
{
	const struct edge *edge;

	for_each_in(edge, node) {
		if (edge->loop)
			return;
	}
	add_border(borders, node, copy, false);
	add_border(borders, node, copy, true);
}

static bool is_sure(const struct region *region, const struct node *node)
{
	return is_inside(region, node) && !has(region, node, CLOSED);
}

struct ranked {
	uint64_t rank;
	const struct copy *copy;
	const struct node *first;	/* once it has borders of its own */
};

/*
 * Copies that overlap would make one window of two calls. So a later copy gives up the
 * instructions at which an earlier one is sure to be under way, as @covers has it. One that
 * lies wholly within another starts that again.
 */
static void add_copy(struct vector *borders, struct region *region, struct ranked *ranked,
		     const struct ranked *earliest, const struct copy **covers)
{
	const struct node *first = first_own(region), *node;
	const struct flow *flow = region->flow;

	for_each_item(node, &flow->nodes) {
		if (covers[node_index(flow, node)])
			*flags_of(region, node) = 0;
	}
	ranked->first = first_own(region);
	if (!ranked->first) {
		if (first)
			add_restart(borders, first, covers[node_index(flow, first)]);
		return;
	}
	find_region(region);
	add_borders(borders, region);
	for (const struct ranked *earlier = earliest; earlier < ranked; earlier++) {
		if (earlier->first && is_sure(region, earlier->first))
			add_restart(borders, earlier->first, ranked->copy);
	}
	for_each_item(node, &flow->nodes) {
		if (is_sure(region, node))
			covers[node_index(flow, node)] = ranked->copy;
	}
}

/* The lower for a copy that ends earlier. Instructions are far more often moved up than down. */
static uint64_t rank_of(const struct region *region)
{
	uint32_t last = UINT32_MAX, mark = 0;
	const struct node *node;

	for_each_item(node, &region->flow->nodes) {
		if (has(region, node, OWN))
			last = MIN(last, node->finished);
		if (has(region, node, BEGINS))
			mark = MAX(mark, node->finished);
	}
	return UINT32_MAX - (mark ?: last);
}

static void start_region(struct region *region, const struct copy *copy)
{
	memset(region->flags, 0, region->flow->nodes.count * sizeof(*region->flags));
	region->copy = copy;
	region->has_marks = false;
	find_own(region);
}

void find_borders(struct vector *borders, const struct flow *flow, const struct host *host)
{
	struct region region = { .flow = flow, .flags = new_items(uint16_t, flow->nodes.count) };
	const struct copy **covers = new_items(const struct copy *, flow->nodes.count), *copy;
	struct vector order = {};
	struct ranked *ranked;

	for_each_item(copy, &host->copies) {
		start_region(&region, copy);
		*append(&order, struct ranked) = (struct ranked){ rank_of(&region), copy, NULL };
	}
	vector_sort(&order, sizeof(*ranked), compare_addresses);
	for_each_item(ranked, &order) {
		start_region(&region, ranked->copy);
		add_copy(borders, &region, ranked, order.items, covers);
	}
	free(order.items);
	free(covers);
	free(region.flags);
}
