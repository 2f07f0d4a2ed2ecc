// SPDX-License-Identifier: GPL-2.0
/*
 * The graph has a node for each instruction, and an edge for each way in which
 * one led to another of its function; a call leads to the instruction after it.
 * In a depth-first search, an edge back to an ancestor closes a loop. Its body is
 * the descendants of that head that can reach the edge. Inner loops are found
 * first and then stand for their bodies, so the work is near to linear.
 */
#include "analysis/profile/loops.h"

struct edge {
	struct node *from;
	struct node *to;
	struct edge *next_out;
	struct edge *next_in;
	uint64_t count;
};

struct node {
	struct site *site;
	struct edge *out;
	struct edge *in;
	struct edge *untried;
	struct node *parent;
	size_t first_visit;	/* from 1 */
	size_t last_visit;	/* of its descendants */
	struct node *merged;	/* towards the head of the outermost loop so far that holds it */
	struct loop *loop;	/* the innermost */
};

struct graph {
	struct node *nodes;	/* by the site's index */
	struct edge *edges;
	size_t edge_count;
	struct node **visits;
	size_t visit_count;
	struct vector work;
};

static uint64_t runs(const struct site *site)
{
	return site->costs.of[COST_INSTRUCTIONS];
}

static void add_edge(struct graph *graph, const struct site *from, const struct site *to,
		     uint64_t count)
{
	struct node *source = &graph->nodes[from->index], *target = &graph->nodes[to->index];
	struct edge *edge = &graph->edges[graph->edge_count];

	if (!count || from->key.object != to->key.object || from->key.symbol != to->key.symbol)
		return;
	*edge = (struct edge){ source, target, source->out, target->in, count };
	source->out = edge;
	target->in = edge;
	graph->edge_count++;
}

static void add_edges(struct graph *graph, struct site *const *order, size_t count,
		      struct flow *flow)
{
	for (size_t i = 0; i + 1 < count; i++) {
		unsigned int kind = itrace_taken_kind(order[i]->insn);
		uint64_t onward = runs(order[i]);

		if (kind != ITRACE_INSN_CALL && kind != ITRACE_INSN_CALL_INDIRECT)
			onward -= flow_of(flow, order[i])->taken;
		if (site_follows(order[i + 1], order[i]))
			add_edge(graph, order[i], order[i + 1], MIN(onward, runs(order[i + 1])));
	}
	for (size_t i = 0; i < flow->jumps.count; i++) {
		const struct jump *jump = flow->jumps.entries[i];

		add_edge(graph, jump->key.from, jump->key.to, jump->count);
	}
}

static struct node *visit(struct graph *graph, struct node *node, struct node *parent)
{
	graph->visits[graph->visit_count++] = node;
	node->first_visit = graph->visit_count;
	node->parent = parent;
	node->untried = node->out;
	return node;
}

static void search_from(struct graph *graph, struct node *node)
{
	if (node->first_visit)
		return;
	visit(graph, node, NULL);
	while (node) {
		struct edge *edge = node->untried;

		if (!edge) {
			node->last_visit = graph->visit_count;
			node = node->parent;
			continue;
		}
		node->untried = edge->next_out;
		if (!edge->to->first_visit)
			node = visit(graph, edge->to, node);
	}
}

static bool descends(const struct node *node, const struct node *from)
{
	return node->first_visit >= from->first_visit && node->first_visit <= from->last_visit;
}

static struct node *outermost(struct node *node)
{
	while (node->merged) {
		node->merged = node->merged->merged ?: node->merged;
		node = node->merged;
	}
	return node;
}

static void take_predecessors(struct graph *graph, struct node *head, const struct node *node)
{
	for (const struct edge *edge = node->in; edge; edge = edge->next_in) {
		struct node *member = outermost(edge->from);

		if (member == head || !descends(member, head))
			continue;
		member->merged = head;
		if (member->loop) {
			member->loop->outer = head->loop;
			costs_add(&head->loop->all, &member->loop->all);
		} else {
			member->loop = head->loop;
			costs_add(&head->loop->own, &member->site->costs);
		}
		*append(&graph->work, struct node *) = member;
	}
}

/* A loop that tests at its top comes to its head once more than it runs its body. */
static uint64_t exits_at_top(struct node *head)
{
	const struct edge *stay, *leave;
	struct node *node = head;

	while (node->out && !node->out->next_out && node->out->to != head &&
	       node->out->to->loop == head->loop)
		node = node->out->to;
	if (node->site->insn->kind != ITRACE_INSN_JUMP_CONDITIONAL || !node->out ||
	    !node->out->next_out)
		return 0;
	stay = outermost(node->out->to) == head ? node->out : node->out->next_out;
	leave = stay == node->out ? node->out->next_out : node->out;
	return outermost(leave->to) != head && stay->to != head ? leave->count : 0;
}

static struct loop *close_loop(struct graph *graph, struct node *head)
{
	uint64_t passes = runs(head->site), repeats = 0;
	struct loop *loop;

	for (const struct edge *edge = head->in; edge; edge = edge->next_in)
		repeats += descends(edge->from, head) ? edge->count : 0;
	if (!repeats)
		return NULL;
	loop = new_items(struct loop, 1);
	loop->head = head->site;
	loop->own = head->site->costs;
	head->loop = loop;
	take_predecessors(graph, head, head);
	while (graph->work.count)
		take_predecessors(graph, head,
				  ((struct node **)graph->work.items)[--graph->work.count]);
	costs_add(&loop->all, &loop->own);
	/* A trace may begin inside it. */
	loop->entries = passes > repeats ? passes - repeats : 1;
	loop->iterations = passes - exits_at_top(head);
	return loop;
}

static int compare_loops(const void *left, const void *right, void *context)
{
	const struct loop *a = *(struct loop *const *)left, *b = *(struct loop *const *)right;
	enum cost cost = *(enum cost *)context;

	return compare_numbers(b->own.of[cost], a->own.of[cost]) ?:
	       compare_numbers(b->own.of[COST_INSTRUCTIONS], a->own.of[COST_INSTRUCTIONS]) ?:
	       compare_numbers(a->head->index, b->head->index);
}

struct vector loops_find(const struct sites *sites, struct flow *flow, enum cost cost)
{
	struct site **order = sites_in_order(sites);
	size_t count = sites->all.count;
	struct vector loops = {};
	struct graph graph = {
		.nodes = new_items(struct node, count),
		.edges = new_items(struct edge, count + flow->jumps.count),
		.visits = new_items(struct node *, count),
	};

	for (size_t i = 0; i < count; i++)
		graph.nodes[order[i]->index].site = order[i];
	add_edges(&graph, order, count, flow);
	/* Functions' entries first, so that a loop's head is where it is entered */
	for (size_t i = 0; i < count; i++) {
		if (!graph.nodes[i].in)
			search_from(&graph, &graph.nodes[i]);
	}
	for (size_t i = 0; i < count; i++)
		search_from(&graph, &graph.nodes[i]);

	for (size_t i = count; i--;) {
		struct loop *loop = close_loop(&graph, graph.visits[i]);

		if (loop)
			*append(&loops, struct loop *) = loop;
	}
	for (size_t i = 0; i < count; i++) {
		struct loop *loop = graph.nodes[order[i]->index].loop;

		if (loop)
			*append(&loop->sites, struct site *) = order[i];
	}
	if (loops.count)
		qsort_r(loops.items, loops.count, sizeof(struct loop *), compare_loops, &cost);
	free(graph.nodes);
	free(graph.edges);
	free(graph.visits);
	free(graph.work.items);
	free(order);
	return loops;
}

void loops_clear(struct vector *loops)
{
	struct loop **all = loops->items;

	for (size_t i = 0; i < loops->count; i++) {
		free(all[i]->sites.items);
		free(all[i]);
	}
	free(all);
	*loops = (struct vector){};
}
