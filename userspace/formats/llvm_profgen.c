// SPDX-License-Identifier: GPL-2.0
/* What "llvm-profgen --unsymbolized-profile" reads: the runs, and then the branches. */
#include <inttypes.h>

#include "formats/builtin.h"
#include "formats/edges.h"

/* llvm-profgen rounds the code's address down to a page of this size on every machine. */
#define PROFGEN_PAGE	4096

/* Addresses count from the first executable segment, taken to be the first in which code ran. */
static uint64_t code_base(struct itrace_conversion *conversion)
{
	const struct edges *edges = conversion->state;
	const struct itrace_segment *segment;
	uint64_t lowest = UINT64_MAX;

	for (size_t i = 0; i < edges->table.count; i++) {
		const struct edge *edge = edges->table.entries[i];

		if (edge->kind != EDGE_BRANCH && edge->from < lowest)
			lowest = edge->from;
	}
	segment = edges->table.count ? edges_segment(conversion, lowest) : NULL;
	return segment ? segment->address & -(uint64_t)PROFGEN_PAGE : 0;
}

/* llvm-profgen adds up lines with the same addresses, and has no use for branches that leave. */
static bool belongs(const struct edge *edge, bool branches)
{
	return (edge->kind == EDGE_BRANCH) == branches && edge->to != EDGE_OUTSIDE;
}

static void print_list(struct itrace_conversion *conversion, bool branches)
{
	const struct edges *edges = conversion->state;
	uint64_t base = code_base(conversion);
	size_t count = 0;

	for (size_t i = 0; i < edges->table.count; i++)
		count += belongs(edges->table.entries[i], branches);
	fprintf(conversion->out, "%zu\n", count);
	for (size_t i = 0; i < edges->table.count; i++) {
		const struct edge *edge = edges->table.entries[i];

		if (belongs(edge, branches))
			fprintf(conversion->out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				edge->from - base, branches ? "->" : "-", edge->to - base,
				edge->count);
	}
}

static int profgen_end(struct itrace_conversion *conversion)
{
	int error = edges_finish(conversion);

	if (error)
		return error;
	print_list(conversion, false);
	print_list(conversion, true);
	return 0;
}

const struct itrace_format format_llvm_profgen = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_OBJECT,
	.name = "llvm-profgen",
	.summary = "branch counts of one object, for llvm-profgen --unsymbolized-profile",
	.read_flags = ITRACE_READ_BLOCKS,
	.state_size = sizeof(struct edges),
	.event = edges_event,
	.end = profgen_end,
	.release = edges_release,
};
