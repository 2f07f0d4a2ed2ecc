/* SPDX-License-Identifier: GPL-2.0 */
/* The control-flow graph of a function, with a node for each instruction. */
#ifndef RESOLVE_FLOW_H
#define RESOLVE_FLOW_H

#include "resolve/image.h"

enum node_kind {
	NODE_PLAIN,
	NODE_NOP,
	NODE_CALL,
	NODE_BRANCH,		/* may go on to the next, or to @target */
	NODE_JUMP,
	NODE_INDIRECT,		/* a jump */
	NODE_RETURN,
	NODE_TRAP,
	NODE_DATA,		/* no instruction */
};

struct edge {
	struct node *from, *to;
	struct edge *next_out, *next_in;
	uint8_t *loop;		/* if it closes one: a bit for each node, set for those in it */
};

struct node {
	uint64_t address;
	uint64_t target;	/* or 0 */
	uint64_t literal;	/* the address of data that it loads from among the code, or 0 */
	const uint8_t *code;
	uint32_t length;
	enum node_kind kind;
	bool moves_stack;	/* only known with isa.bare_epilogues */
	bool starts_line;	/* a row of the line table begins here */
	bool starts_statement;
	bool is_root;		/* control may come from where the graph does not show */
	/* In a depth-first search, from 1. Both are 0 for what can never run. */
	uint32_t found, finished;
	struct edge *out, *in;
};

struct extent {
	uint64_t start;
	uint64_t end;
};

/* A row of the line table */
struct row {
	uint64_t address;
	const char *file;
	int line, column;
	bool is_statement;
};

struct flow {
	struct image *image;
	const struct isa *isa;
	struct vector nodes;	/* of struct node, by address */
	struct vector rows;	/* of struct row, by address */
	struct vector loops;	/* of struct edge *: those that close one */
	struct vector code;	/* of uint8_t * */
	bool has_unknown_jumps;	/* which may lead to any instruction */
};

#define for_each_out(edge, node)	for (edge = (node)->out; edge; edge = edge->next_out)
#define for_each_in(edge, node)		for (edge = (node)->in; edge; edge = edge->next_in)

/* For a DW_TAG_subprogram with code, in an image that has an isa_of(). */
void flow_build(struct flow *flow, struct image *image, Dwarf_Die *function);
void flow_destroy(struct flow *flow);
/* The instruction that begins at @address, or NULL */
struct node *flow_at(const struct flow *flow, uint64_t address);
/* The first node from @address on. It may be flow_end(). */
struct node *flow_from(const struct flow *flow, uint64_t address);
/* Appends to @extents the ranges of a DIE, as DWARF orders them. */
void read_extents(struct vector *extents, Dwarf_Die *die);

static inline struct node *flow_end(const struct flow *flow)
{
	return (struct node *)flow->nodes.items + flow->nodes.count;
}

static inline size_t node_index(const struct flow *flow, const struct node *node)
{
	return node - (const struct node *)flow->nodes.items;
}

static inline bool loop_has(const struct flow *flow, const struct edge *edge,
			    const struct node *node)
{
	return isset(edge->loop, node_index(flow, node));
}

#endif
