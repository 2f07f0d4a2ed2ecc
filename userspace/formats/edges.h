/* SPDX-License-Identifier: GPL-2.0 */
/* One object's taken branches and the straight runs between them, which optimizers want counted. */
#ifndef FORMATS_EDGES_H
#define FORMATS_EDGES_H

#include <itrace/plugin.h>

/* In place of an address that is not the object's */
#define EDGE_OUTSIDE	0

enum edge_kind {
	EDGE_RUN,		/* to the start of its last instruction, within a function */
	EDGE_RUN_RETURNED_TO,	/* one that began where a call had returned */
	EDGE_BRANCH,
};

/* Addresses are as linked. */
struct edge {
	uint64_t kind;
	uint64_t from;
	uint64_t to;
	uint64_t count;
	const struct itrace_symbol *symbol;	/* of a run; may be NULL */
};

/* The state of a format that takes edges_event() and edges_release() for its own */
struct edges {
	struct itrace_table table;	/* of struct edge */
	struct itrace_array threads;
	struct itrace_array blocks;
};

int edges_event(struct itrace_conversion *conversion, const struct itrace_event *event);
/* Ends the open runs, and sorts the table by kind and address. */
int edges_finish(struct itrace_conversion *conversion);
void edges_release(struct itrace_conversion *conversion);
/* The object's segment that holds a linked address, or NULL */
const struct itrace_segment *edges_segment(struct itrace_conversion *conversion, uint64_t address);

#endif
