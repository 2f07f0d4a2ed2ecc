// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <glob.h>
#include <stdio.h>

#include "trace.h"

static void show_warning(void *context, const char *message)
{
	fprintf(stderr, "# libitrace: %s\n", message);
}

struct itrace_reader *trace_open_with(const char *pattern, uint64_t flags)
{
	struct itrace_options options = {
		.size = sizeof(options), .flags = flags, .warn = show_warning,
	};
	struct itrace_reader *reader;
	glob_t files;

	if (glob(pattern, 0, NULL, &files))
		errx(1, "no file matches %s", pattern);
	if (itrace_open(&reader, (const char *const *)files.gl_pathv, files.gl_pathc, &options))
		errx(1, "%s", itrace_error());
	return reader;
}

struct itrace_reader *trace_open(const char *pattern)
{
	return trace_open_with(pattern, 0);
}

const struct itrace_event *trace_next(struct itrace_reader *reader)
{
	const struct itrace_event *event;
	int result = itrace_next(reader, &event);

	if (result < 0)
		errx(1, "%s", itrace_error());
	return result ? event : NULL;
}

const struct itrace_event *trace_next_of(struct itrace_reader *reader, enum itrace_event_type type)
{
	for_each_event(event, reader)
		if (event->type == type)
			return event;
	return NULL;
}

struct itrace_counts trace_finish(struct itrace_reader *reader)
{
	while (trace_next(reader))
		;
	if (!itrace_complete(reader))
		errx(1, "the trace is cut short or damaged");
	return *itrace_totals(reader);
}

const char *trace_symbol(struct itrace_reader *reader, const struct itrace_event *event)
{
	const struct itrace_symbol *symbol = itrace_locate(reader, event->insn.code)->symbol;

	return symbol ? symbol->name : "";
}
