// SPDX-License-Identifier: GPL-2.0
/* The pre-aggregated profile that "perf2bolt --pa" reads. */
#include <inttypes.h>
#include <string.h>

#include "formats/builtin.h"
#include "formats/edges.h"

/* The C runtime gives every program these two. BOLT cannot follow them, and blames the profile. */
static bool is_beyond_bolt(const struct itrace_symbol *symbol)
{
	return symbol && (!strcmp(symbol->name, "register_tm_clones") ||
			  !strcmp(symbol->name, "deregister_tm_clones"));
}

static int bolt_end(struct itrace_conversion *conversion)
{
	/* With 'f', BOLT also counts the fall-through from the call before the run. */
	static const char letters[] = {
		[EDGE_RUN] = 'F', [EDGE_RUN_RETURNED_TO] = 'f', [EDGE_BRANCH] = 'B',
	};
	const struct edges *edges = conversion->state;
	int error = edges_finish(conversion);

	for (size_t i = 0; !error && i < edges->table.count; i++) {
		const struct edge *edge = edges->table.entries[i];

		if (is_beyond_bolt(edge->symbol))
			continue;
		/* A branch's last number is its mispredictions, which no trace knows. */
		fprintf(conversion->out, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "%s\n",
			letters[edge->kind], edge->from, edge->to, edge->count,
			edge->kind == EDGE_BRANCH ? " 0" : "");
	}
	return error;
}

const struct itrace_format format_bolt = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_OBJECT,
	.name = "bolt",
	.summary = "branch counts of one object, for perf2bolt --pa",
	.read_flags = ITRACE_READ_BLOCKS,
	.state_size = sizeof(struct edges),
	.event = edges_event,
	.end = bolt_end,
	.release = edges_release,
};
