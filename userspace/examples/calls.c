// SPDX-License-Identifier: GPL-2.0
/*
 * An example of a plug-in for "itrace convert". It writes how often each
 * function was called, and how many instructions it ran itself.
 *
 *	cc -shared -fPIC $(pkg-config --cflags libitrace) calls.c -o calls.so
 *	itrace convert -f ./calls.so -O least=10 itrace.data
 *
 * There is no library to link: the itrace command has the functions. Copied to
 * $(pkg-config --variable=plugindir libitrace), it is the format "calls".
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include <itrace/plugin.h>

struct counts {
	uint64_t calls;
	uint64_t instructions;
};

/* itrace allocates this, zeroed, as conversion->state. */
struct state {
	uint64_t least;
	struct itrace_array counts;	/* by the function's index */
};

/* Called once, before the first event. */
static int begin(struct itrace_conversion *conversion)
{
	struct state *state = conversion->state;

	/* A negative result ends the conversion, and leaves an earlier output file alone. */
	return itrace_option_count(conversion, "least", 0, UINT64_MAX, &state->least);
}

/* Called for each event that the user's --tid, --object, --window and so on let through. */
static int event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct state *state = conversion->state;
	const struct itrace_frame *frame;
	struct counts *counts;

	/* Later versions may give more types, so pass over all that are not of interest. */
	if (event->type != ITRACE_EVENT_ENTER && event->type != ITRACE_EVENT_BLOCK)
		return 0;

	/* Memory that is kept by function follows the size of the code, not that of the trace. */
	frame = itrace_stack(conversion->reader);
	counts = itrace_array_at(&state->counts, frame->function->index, sizeof(*counts));
	if (!counts)
		return -ENOMEM;
	if (event->type == ITRACE_EVENT_BLOCK)
		counts->instructions += event->block.code->insn_count;
	else if (!frame->resumed)
		counts->calls++;
	return 0;
}

/* Called after the last event, unless something has failed. */
static int end(struct itrace_conversion *conversion)
{
	const struct state *state = conversion->state;
	const struct counts *counts = state->counts.items;

	if (itrace_totals(conversion->reader)->lost)
		itrace_warn(conversion->reader, "calls in the trace's gaps are not counted");

	/* itrace notices a full disk or a closed pipe, so writes need no checks. */
	for (size_t i = 0; i < state->counts.count; i++) {
		if (!counts[i].instructions || counts[i].calls < state->least)
			continue;
		fprintf(conversion->out, "%" PRIu64 ",%" PRIu64 ",", counts[i].calls,
			counts[i].instructions);
		/* A name comes from the traced program, and may hold any byte. */
		itrace_print_name(conversion->out, itrace_function_at(conversion->reader, i)->name,
				  ",\"");
		fputc('\n', conversion->out);
	}
	return 0;
}

/* Called last, whatever has happened. */
static void release(struct itrace_conversion *conversion)
{
	struct state *state = conversion->state;

	free(state->counts.items);
}

/* Name, argument, default and help. "itrace convert -f ./calls.so --list" shows them. */
static const struct itrace_format_option options[] = {
	{ "least", "N", "0", "leave out functions with fewer calls" },
	{ NULL, NULL, NULL, NULL }
};

/* The one symbol that itrace looks for */
const struct itrace_format itrace_plugin = {
	.version = ITRACE_PLUGIN_VERSION,
	/* With ITRACE_NEEDS_ACCESSES, itrace would refuse a branch trace. This takes any. */
	.needs = 0,
	.name = "calls",
	.summary = "calls, instructions and name of each function, as CSV",
	.options = options,
	/* An event for each block of instructions, and for each call and return */
	.read_flags = ITRACE_READ_BLOCKS | ITRACE_READ_STACKS,
	.state_size = sizeof(struct state),
	.begin = begin,
	.event = event,
	.end = end,
	.release = release,
};
