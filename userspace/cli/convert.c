// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/common/convert.h"
#include "cli/common/output_folder.h"
#include "cli/common/plugins.h"
#include "formats/builtin.h"

static const char help[] =
	"Usage: itrace convert -f FORMAT [OPTION...] [FILE...]\n"
	"Write a trace in another format.\n"
	"\n"
	"  -f, --format FORMAT   one of those that --list shows, or the path of a plug-in\n"
	"  -O, --option N[=V]    set one of the format's options\n"
	"  -o, --output OUT      default: standard output; OUT is replaced only on success.\n"
	"                        For drmemtrace it is a folder, which must be new or empty\n"
	"      --list            list the formats, or with -f that format's options\n"
	SELECTING_HELP
	READING_HELP
	"\n"
	"Example:\n"
	"  itrace convert -f folded | flamegraph.pl > flames.svg\n";

static void convert_to_folder(int argc, char **argv, const struct itrace_format *format,
			      const char *path, const char *const *options, size_t option_count)
{
	struct itrace_reader *reader;

	if (!strcmp(path, "-"))
		usage_error("%s has a file for each thread; name a folder for them with -o",
			    format->name);
	signal(SIGXFSZ, SIG_IGN);
	reader = open_trace(argc, argv, 0);
	drmemtrace_set_folder(output_folder_open(path));
	check(itrace_convert(reader, format, options, option_count, stdout));
	output_folder_commit();
	itrace_close(reader);
}

/* The chosen format, and what it was not given. A format has no way to be handed this. */
static struct {
	const struct itrace_format *format;
	uint64_t unlisted;	/* instructions whose accesses are unknown */
} chosen;

static int count_unlisted(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_INSN)
		chosen.unlisted += event->insn.accesses_unknown;
	else if (event->type == ITRACE_EVENT_BLOCK)
		chosen.unlisted += event->block.accesses_unknown;
	return chosen.format->event(conversion, event);
}

/* These say that code never ran, where the others say only what did. */
static bool is_coverage(const struct itrace_format *format)
{
	return !strcmp(format->name, "lcov") || !strcmp(format->name, "drcov");
}

static int end_with_warnings(struct itrace_conversion *conversion)
{
	int err = chosen.format->end ? chosen.format->end(conversion) : 0;
	const struct itrace_counts *totals = itrace_totals(conversion->reader);

	if (totals->lost)
		say("warning: the output leaves out what ran in the trace's gaps (%" PRIu64 ")",
		    totals->lost);
	if (is_coverage(chosen.format) && (totals->skipped || totals->windows))
		say("warning: code that ran only outside the recording's %s counts as never run",
		    totals->skipped ? "filters" : "windows");
	if (chosen.unlisted)
		say("warning: the output lacks accesses that were not recorded, of %" PRIu64 " instructions",
		    chosen.unlisted);
	return err;
}

/* @format, but saying what its output lacks */
static const struct itrace_format *with_warnings(const struct itrace_format *format)
{
	static struct itrace_format wrapped;

	chosen.format = format;
	wrapped = *format;
	wrapped.end = end_with_warnings;
	if (format->needs & (ITRACE_NEEDS_ACCESSES | ITRACE_NEEDS_VALUES))
		wrapped.event = count_unlisted;
	return &wrapped;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "option", required_argument, NULL, 'O' },
		{ "output", required_argument, NULL, 'o' },
		{ "list", no_argument, NULL, OPTION_OWN },
		SELECTING_OPTIONS,
		READING_OPTIONS,
		{}
	};
	const char **settings = need(calloc(argc, sizeof(*settings)));
	const struct itrace_format *format = NULL;
	size_t setting_count = 0;
	const char *path = NULL;
	bool list = false;
	int option;

	while ((option = next_option(argc, argv, ":hf:o:O:", options)) != -1) {
		if (option == 'f')
			format = find_format(optarg);
		else if (option == 'O')
			settings[setting_count++] = optarg;
		else if (option == 'o')
			path = optarg;
		else
			list = true;
	}
	if (list && format)
		describe_format(format);
	else if (list)
		list_formats();
	else if (format == &format_drmemtrace)
		convert_to_folder(argc, argv, with_warnings(format), path ?: "-", settings,
				  setting_count);
	else if (format)
		convert(argc, argv, with_warnings(format), path, settings, setting_count);
	else
		usage_error("name a format with -f; 'itrace convert --list' shows the formats");
	free(settings);
	return EXIT_SUCCESS;
}

const struct command command_convert = { "convert", "write a trace in another format", help, run };
