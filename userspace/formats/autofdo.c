// SPDX-License-Identifier: GPL-2.0
/* What AutoFDO's "create_gcov --profiler=text" reads: runs, instructions, and then branches. */
#include <inttypes.h>

#include "formats/builtin.h"
#include "formats/edges.h"
#include "formats/sorting.h"

struct insn_count {
	uint64_t address;	/* as linked */
	uint64_t count;
};

struct autofdo {
	struct edges edges;		/* first, where edges_event() finds it */
	struct itrace_array runs;	/* of each block */
	struct itrace_table insns;	/* of struct insn_count */
	/* For -O from-base: the segment from which all addresses count */
	const struct itrace_segment *base;
};

static int autofdo_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct autofdo *autofdo = conversion->state;
	uint64_t *runs;

	if (event->type != ITRACE_EVENT_BLOCK)
		return 0;
	runs = itrace_array_at(&autofdo->runs, event->block.code->index, sizeof(*runs));
	if (!runs)
		return -ENOMEM;
	++*runs;
	return edges_event(conversion, event);
}

static int compare_insns(const void *left, const void *right)
{
	const struct insn_count *a = entry_at(left), *b = entry_at(right);

	return order(a->address, b->address);
}

static int count_insns(struct itrace_conversion *conversion)
{
	struct autofdo *autofdo = conversion->state;
	const uint64_t *runs = autofdo->runs.items;

	for (size_t i = 0; i < autofdo->runs.count; i++) {
		const struct itrace_block *block = itrace_block_at(conversion->reader, i);

		for (size_t j = 0; runs[i] && j < block->insn_count; j++) {
			uint64_t address = itrace_locate(conversion->reader, block->insns[j])->address;
			struct insn_count *insn = itrace_table_get(&autofdo->insns, &address,
								   sizeof(address), sizeof(*insn));

			if (!insn)
				return -ENOMEM;
			if (!edges_segment(conversion, address))
				return itrace_fail(ENODATA, "the object's code is not in an ELF file");
			insn->count += runs[i];
		}
	}
	sort_table(&autofdo->insns, compare_insns);
	return 0;
}

/* @address must be in a segment. */
static uint64_t offset_of(struct itrace_conversion *conversion, uint64_t address)
{
	const struct autofdo *autofdo = conversion->state;
	const struct itrace_segment *segment = edges_segment(conversion, address);

	if (autofdo->base)
		return address - autofdo->base->address;
	return address - segment->address + segment->file_offset;
}

/* AutoFDO 0.19 takes every segment to lie as the first does, which lld's do not. */
static void choose_base(struct itrace_conversion *conversion)
{
	const struct itrace_segment *first;
	struct autofdo *autofdo = conversion->state;
	const struct insn_count *insn;

	if (!autofdo->insns.count)
		return;
	first = itrace_object_segment(conversion->reader, conversion->object, 0);
	insn = autofdo->insns.entries[0];
	if (itrace_option(conversion, "from-base"))
		autofdo->base = first;
	else if (offset_of(conversion, insn->address) != insn->address - first->address)
		itrace_warn(conversion->reader,
			    "AutoFDO 0.19 misreads this object's file offsets; for that version give -O from-base");
}

/* AutoFDO adds up lines with the same addresses, and has no use for branches of two objects. */
static bool belongs(struct itrace_conversion *conversion, const struct edge *edge, bool branches)
{
	return (edge->kind == EDGE_BRANCH) == branches &&
	       edge->from != EDGE_OUTSIDE && edges_segment(conversion, edge->from) &&
	       edge->to != EDGE_OUTSIDE && edges_segment(conversion, edge->to);
}

static void print_edges(struct itrace_conversion *conversion, bool branches)
{
	const struct autofdo *autofdo = conversion->state;
	const struct itrace_table *edges = &autofdo->edges.table;
	size_t count = 0;

	for (size_t i = 0; i < edges->count; i++)
		count += belongs(conversion, edges->entries[i], branches);
	fprintf(conversion->out, "%zu\n", count);
	for (size_t i = 0; i < edges->count; i++) {
		const struct edge *edge = edges->entries[i];

		if (belongs(conversion, edge, branches))
			fprintf(conversion->out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				offset_of(conversion, edge->from), branches ? "->" : "-",
				offset_of(conversion, edge->to), edge->count);
	}
}

static void print_insns(struct itrace_conversion *conversion)
{
	const struct autofdo *autofdo = conversion->state;

	fprintf(conversion->out, "%zu\n", autofdo->insns.count);
	for (size_t i = 0; i < autofdo->insns.count; i++) {
		const struct insn_count *insn = autofdo->insns.entries[i];

		fprintf(conversion->out, "%" PRIx64 ":%" PRIu64 "\n",
			offset_of(conversion, insn->address), insn->count);
	}
}

static int autofdo_end(struct itrace_conversion *conversion)
{
	int error = edges_finish(conversion) ?: count_insns(conversion);

	if (error)
		return error;
	choose_base(conversion);
	print_edges(conversion, false);
	print_insns(conversion);
	print_edges(conversion, true);
	return 0;
}

static void autofdo_release(struct itrace_conversion *conversion)
{
	struct autofdo *autofdo = conversion->state;

	edges_release(conversion);
	free(autofdo->runs.items);
	itrace_table_clear(&autofdo->insns);
}

static const struct itrace_format_option options[] = {
	{ "from-base", NULL, NULL, "count addresses from the first segment, not from the file's start" },
	{}
};

const struct itrace_format format_autofdo = {
	.version = ITRACE_PLUGIN_VERSION,
	.needs = ITRACE_NEEDS_OBJECT,
	.name = "autofdo",
	.summary = "branch counts of one object, for create_gcov and gcc -fauto-profile",
	.options = options,
	.read_flags = ITRACE_READ_BLOCKS,
	.state_size = sizeof(struct autofdo),
	.event = autofdo_event,
	.end = autofdo_end,
	.release = autofdo_release,
};
