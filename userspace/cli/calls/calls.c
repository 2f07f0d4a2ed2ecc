// SPDX-License-Identifier: GPL-2.0
#include "cli/calls/tree.h"
#include "cli/common/convert.h"
#include "cli/common/scoping.h"
#include "formats/cycles.h"

static const char help[] =
	"Usage: itrace calls [OPTION...] [FILE...]\n"
	"Print the tree of calls, each with its arguments, its result and its instructions.\n"
	"\n"
	"      --depth N         only the outermost N levels of those that are selected\n"
	"      --no-inlined      count inlined functions as part of their callers\n"
	"      --json            a line of JSON for each call, in order of entry\n"
	SCOPING_HELP
	SELECTING_HELP
	READING_HELP
	"\n"
	"Examples:\n"
	"  itrace calls --function main --depth 3\n"
	"  itrace calls --sym 'malloc,free' --json\n";

enum { OPTION_DEPTH = OPTION_AFTER_SCOPING, OPTION_NO_INLINED, OPTION_JSON };

static const struct option options[] = {
	{ "depth", required_argument, NULL, OPTION_DEPTH },
	{ "no-inlined", no_argument, NULL, OPTION_NO_INLINED },
	{ "json", no_argument, NULL, OPTION_JSON },
	SCOPING_OPTIONS,
	SELECTING_OPTIONS,
	READING_OPTIONS,
	{}
};

/* A format has no way to be handed these. */
static struct tree tree;
static uint64_t read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_STACKS | ITRACE_READ_REGISTERS |
			     ITRACE_READ_MEMORY;

static int begin(struct itrace_conversion *conversion)
{
	tree.inspector.reader = conversion->reader;
	tree.listing.out = conversion->out;
	scribe_open(&tree.scribe, conversion->reader, read_flags, narrowing_option());
	return 0;
}

static int take_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	/* By now it has been selected, if --object was given. */
	tree.shows_stubs = conversion->object;
	tree_follow(&tree, event);
	return 0;
}

static int end(struct itrace_conversion *conversion)
{
	struct itrace_reader *reader = conversion->reader;
	char grain[CYCLES_GRAIN_MAX];

	tree_finish(&tree);
	check(itrace_check_selection(reader));
	check_scope(&tree.scope);
	/* The notes speak of what is above them. */
	fflush(conversion->out);
	if (tree.listing.has_cycles)
		say("%s", cycles_grain(reader, grain));
	else if (!tree.listing.has_values && itrace_check_regs(reader))
		say("functions' arguments and results are not shown: %s", itrace_error());
	if (itrace_totals(reader)->lost)
		itrace_warn(reader, "calls in the trace's gaps (%" PRIu64 ") are missing, and those around a gap are cut in two",
			    itrace_totals(reader)->lost);
	return 0;
}

static void release(struct itrace_conversion *conversion)
{
	tree_destroy(&tree);
}

static int run(int argc, char **argv)
{
	struct itrace_format format = {
		.version = ITRACE_PLUGIN_VERSION,
		.name = "calls",
		.begin = begin,
		.event = take_event,
		.end = end,
		.release = release,
	};
	int option;

	tree.levels = UINT64_MAX;
	while ((option = next_option(argc, argv, ":h", options)) != -1) {
		if (option == OPTION_DEPTH)
			tree.levels = count_of("--depth", optarg, 1);
		if (option == OPTION_NO_INLINED)
			read_flags |= ITRACE_READ_NO_INLINED;
		tree.listing.is_json |= option == OPTION_JSON;
		take_scoping_option(&tree.scope, option);
	}
	format.read_flags = read_flags;
	return convert(argc, argv, &format, NULL, NULL, 0);
}

const struct command command_calls = {
	"calls", "print the call tree, with arguments and results", help, run,
};
