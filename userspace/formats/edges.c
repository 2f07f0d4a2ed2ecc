// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/edges.h"
#include "formats/sorting.h"

struct block_facts {
	uint64_t first;		/* the linked addresses of its first and last instruction */
	uint64_t last;
	const struct itrace_symbol *symbol;
	bool is_entry;
	bool is_stub;
};

struct walker {
	struct edge run;	/* open unless it is from EDGE_OUTSIDE */
	uint64_t next_ip;
	uint64_t binder_ip;	/* where a stub went to be bound, which has no name to tell it by */
	bool returned;
};

static int count(struct edges *edges, const struct edge *key)
{
	struct edge *edge = itrace_table_get(&edges->table, key, offsetof(struct edge, count),
					     sizeof(*edge));

	if (!edge)
		return -ENOMEM;
	edge->count++;
	edge->symbol = key->symbol;
	return 0;
}

static int end_run(struct edges *edges, struct walker *walker)
{
	int error = walker->run.from == EDGE_OUTSIDE ? 0 : count(edges, &walker->run);

	walker->run.from = EDGE_OUTSIDE;
	return error;
}

static int learn(struct itrace_reader *reader, const struct itrace_block *block,
		 struct block_facts *facts)
{
	const struct itrace_location *first = itrace_locate(reader, block->insns[0]);
	const char *suffix = first->symbol ? strrchr(first->symbol->name, '@') : NULL;

	if (!first->address)
		return itrace_fail(ENODATA, "the object's addresses as linked are unknown");
	facts->first = first->address;
	facts->last = itrace_locate(reader, block->insns[block->insn_count - 1])->address;
	facts->symbol = first->symbol;
	facts->is_entry = first->symbol && (!first->offset ||
		first->offset == itrace_local_entry(block->insns[0]->machine));
	facts->is_stub = suffix && !strcmp(suffix, "@plt");
	return 0;
}

const struct itrace_segment *edges_segment(struct itrace_conversion *conversion, uint64_t address)
{
	const struct itrace_segment *segment;

	for (size_t i = 0; (segment = itrace_object_segment(conversion->reader,
							    conversion->object, i)); i++)
		if (address - segment->address < segment->length)
			break;
	return segment;
}

static int begin_run(struct edges *edges, struct walker *walker, const struct block_facts *facts,
		     bool expected)
{
	bool returned = expected ? walker->returned : !facts->is_entry;
	int error = end_run(edges, walker);

	walker->run.kind = returned ? EDGE_RUN_RETURNED_TO : EDGE_RUN;
	walker->run.from = facts->is_stub ? EDGE_OUTSIDE : facts->first;
	walker->run.symbol = facts->symbol;
	/* Calls from other objects are a part of a function's count. */
	if (!error && !expected && facts->is_entry && !facts->is_stub)
		error = count(edges, &(struct edge){ .kind = EDGE_BRANCH, .to = facts->first });
	return error;
}

static int follow_branch(struct itrace_conversion *conversion, struct walker *walker,
			 const struct itrace_insn *branch, uint64_t from, uint64_t target)
{
	struct edge edge = { .kind = EDGE_BRANCH, .from = from, .to = from + target - branch->ip };
	struct edges *edges = conversion->state;

	/* The kernel has no map, and its branches stay in it. */
	if (branch->map && target - branch->map->start >= branch->map->length &&
	    !edges_segment(conversion, edge.to))
		edge.to = EDGE_OUTSIDE;
	walker->next_ip = edge.to == EDGE_OUTSIDE ? 0 : target;
	walker->returned = itrace_taken_kind(branch) == ITRACE_INSN_RETURN;
	return end_run(edges, walker) ?: count(edges, &edge);
}

int edges_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct edges *edges = conversion->state;
	const struct itrace_block *block;
	const struct itrace_insn *last;
	struct block_facts *facts;
	struct walker *walker;
	bool expected;
	int error = 0;

	if (event->type != ITRACE_EVENT_BLOCK)
		return 0;
	block = event->block.code;
	last = block->insns[block->insn_count - 1];
	facts = itrace_array_at(&edges->blocks, block->index, sizeof(*facts));
	walker = itrace_array_at(&edges->threads, event->thread->index, sizeof(*walker));
	if (!facts || !walker)
		return -ENOMEM;
	if (!facts->first)
		error = learn(conversion->reader, block, facts);
	facts->is_stub |= walker->binder_ip && block->insns[0]->ip == walker->binder_ip;

	expected = block->insns[0]->ip == walker->next_ip;
	if (!error &&
	    (!expected || walker->run.from == EDGE_OUTSIDE || walker->run.symbol != facts->symbol))
		error = begin_run(edges, walker, facts, expected);
	if (error)
		return error;
	walker->run.to = facts->last;
	/* What a stub jumps to is entered as from outside. */
	walker->next_ip = facts->is_stub ? 0 : last->ip + last->length;
	walker->binder_ip = facts->is_stub && last->kind == ITRACE_INSN_JUMP ?
			    event->block.target : 0;
	walker->returned = false;
	if (event->block.taken && !facts->is_stub)
		return follow_branch(conversion, walker, last, facts->last, event->block.target);
	return 0;
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = entry_at(left), *b = entry_at(right);

	return order(a->kind, b->kind) ?: order(a->from, b->from) ?: order(a->to, b->to);
}

int edges_finish(struct itrace_conversion *conversion)
{
	struct edges *edges = conversion->state;
	struct walker *walkers = edges->threads.items;

	for (size_t i = 0; i < edges->threads.count; i++)
		if (end_run(edges, &walkers[i]))
			return -ENOMEM;
	sort_table(&edges->table, compare_edges);
	return 0;
}

void edges_release(struct itrace_conversion *conversion)
{
	struct edges *edges = conversion->state;

	itrace_table_clear(&edges->table);
	free(edges->threads.items);
	free(edges->blocks.items);
}
