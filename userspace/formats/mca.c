// SPDX-License-Identifier: GPL-2.0
/* The hottest paths around loops as assembly, each a region for llvm-mca. */
#include <inttypes.h>

#include "formats/builtin.h"
#include "formats/loop_paths.h"

struct mca {
	struct loop_paths paths;
	uint64_t wanted;
};

static int mca_begin(struct itrace_conversion *conversion)
{
	struct mca *mca = conversion->state;

	return itrace_option_count(conversion, "paths", 1, UINT64_MAX, &mca->wanted);
}

static int mca_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct mca *mca = conversion->state;

	return loop_paths_add(&mca->paths, conversion->reader, event);
}

static uint64_t address_of(struct itrace_reader *reader, const struct itrace_insn *insn)
{
	return itrace_locate(reader, insn)->address ?: insn->ip;
}

static size_t lowest_insn(struct itrace_reader *reader, const struct loop_path *path)
{
	size_t lowest = 0;

	for (size_t i = 1; i < path->length; i++)
		if (address_of(reader, path->insns[i]) < address_of(reader, path->insns[lowest]))
			lowest = i;
	return lowest;
}

static void print_path(struct itrace_conversion *conversion, const struct loop_path *path,
		       size_t rank)
{
	struct itrace_description what = { .size = sizeof(what), .directives = "", .comment = "#" };
	struct itrace_reader *reader = conversion->reader;
	size_t first = lowest_insn(reader, path);
	FILE *out = conversion->out;
	char label[32], text[256];

	itrace_describe(path->insns[first], &what);
	snprintf(label, sizeof(label), ".Lpath%zu", rank);
	fprintf(out, "%s# LLVM-MCA-BEGIN %zu: ", what.directives, rank);
	itrace_print_name(out, path->function->name, NULL);
	fprintf(out, ", %" PRIu64 " trips of %" PRIu64 " instructions\n%s:\n", path->trips,
		path->length, label);
	for (size_t i = 0; i < path->length; i++) {
		const struct itrace_insn *insn = path->insns[(first + i) % path->length];
		bool known = !itrace_assembly(insn, label, text, sizeof(text));

		if (!known)
			itrace_warn(reader, "path %zu lacks an instruction: %s", rank,
				    itrace_error());
		fprintf(out, "\t%-48s%s %#" PRIx64 "\n", known ? text : "", what.comment,
			address_of(reader, insn));
	}
	fputs("# LLVM-MCA-END\n\n", out);
}

static int mca_end(struct itrace_conversion *conversion)
{
	struct mca *mca = conversion->state;
	const struct itrace_table *table = &mca->paths.table;

	if (!table->count)
		itrace_warn(conversion->reader, "no loop ran, so there is nothing for llvm-mca");
	if (mca->paths.thinned)
		itrace_warn(conversion->reader,
			    "there were too many paths to keep, so some trips may be uncounted");
	loop_paths_sort(&mca->paths);
	for (size_t i = 0; i < table->count && i < mca->wanted; i++)
		print_path(conversion, table->entries[i], i + 1);
	return 0;
}

static void mca_release(struct itrace_conversion *conversion)
{
	struct mca *mca = conversion->state;

	loop_paths_release(&mca->paths);
}

const struct itrace_format format_mca = {
	.version = ITRACE_PLUGIN_VERSION,
	.name = "mca",
	.summary = "the hottest paths around loops, for llvm-mca",
	.options = (const struct itrace_format_option[]){
		{ "paths", "N", "10", "how many to write" },
		{}
	},
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_STACKS | ITRACE_READ_NO_INLINED,
	.state_size = sizeof(struct mca),
	.begin = mca_begin,
	.event = mca_event,
	.end = mca_end,
	.release = mca_release,
};
