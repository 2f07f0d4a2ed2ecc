// SPDX-License-Identifier: GPL-2.0
/* Lists what is selected, from the trace's start to its end. */
#include "cli/common/convert.h"
#include "cli/dump/dump.h"

/* A format has no way to be handed it. */
static struct {
	struct dump *dump;
	uint64_t matches;
	struct unseen unseen;
} listing;

void look_ahead(struct dump *dump, struct itrace_reader *reader)
{
	struct itrace_reader *scout;

	if (!dump->sought.names.count)
		return;
	check(itrace_open_again(&scout, reader, ITRACE_READ_BLOCKS | ITRACE_READ_MEMORY));
	check(itrace_select(scout, trace_selection()));
	sought_look_ahead(&dump->sought, scout, dump->last);
	itrace_close(scout);
}

bool is_match(struct dump *dump, struct itrace_reader *reader, const struct itrace_event *event)
{
	if (!sought_is_set(&dump->sought))
		return is_insn(event->type) && scope_holds(&dump->scope, reader);
	if (event->thread && !(event->chunk_flags & ITRACE_CHUNK_ACCESSES) && is_insn(event->type))
		die("a branch trace has no loads or stores to search; record with --mode step");
	/* The scope learns which of its names have run. */
	if (is_insn(event->type))
		scope_holds(&dump->scope, reader);
	return sought_add(&dump->sought, reader, event) && scope_holds(&dump->scope, reader);
}

void check_variables(struct dump *dump, struct itrace_reader *reader)
{
	const char *unknown = sought_unknown_name(&dump->sought, reader);

	if (unknown)
		die("no object that ran has a variable named %s; %s", unknown,
		    strpbrk(unknown, "+[.") ? "name a byte within one as NAME+0xOFFSET" :
		    "for a local, thread-local or stripped one, give an address");
}

void no_such_access(const struct dump *dump, bool has_gaps, bool may_be_kernels)
{
	const struct sought *sought = &dump->sought;

	die("the trace has no such %s%s%s%s",
	    sought->loads == sought->stores ? "access" : sought->stores ? "store" : "load",
	    dump->at.given ? dump->last ? " before that position" : " from that position on" : "",
	    has_gaps ? " outside its gaps" : "",
	    may_be_kernels ? "; those of system calls are recorded only with --kernel" : "");
}

static int begin(struct itrace_conversion *conversion)
{
	unseen_init(&listing.unseen, &listing.dump->sought);
	look_ahead(listing.dump, conversion->reader);
	return 0;
}

/* A gap may hide what is sought. */
static bool is_shown_anyway(struct dump *dump, struct itrace_reader *reader,
			    const struct itrace_event *event)
{
	if (is_insn(event->type) || !is_listed(event))
		return false;
	return event->type == ITRACE_EVENT_LOST || itrace_gap_ended(reader) ||
	       (!sought_is_set(&dump->sought) && scope_holds(&dump->scope, reader));
}

static int take_event(struct itrace_conversion *conversion, const struct itrace_event *event)
{
	struct itrace_reader *reader = conversion->reader;
	struct dump *dump = listing.dump;
	bool matches = is_match(dump, reader, event);

	if (listing.unseen.of_data)
		unseen_add(&listing.unseen, reader, event);
	style_follow(&dump->style, event);
	listing.matches += matches;
	if (matches && !is_insn(event->type))
		show_writer(&dump->style, conversion->out, reader, event);
	else if (matches || is_shown_anyway(dump, reader, event))
		show_event(&dump->style, conversion->out, reader, event);
	return 0;
}

static int end(struct itrace_conversion *conversion)
{
	struct itrace_reader *reader = conversion->reader;
	const struct itrace_counts *totals;
	struct dump *dump = listing.dump;

	check_scope(&dump->scope);
	check_variables(dump, reader);
	/* The warnings speak of what is above them. */
	fflush(conversion->out);
	unseen_warn(&listing.unseen, reader);
	totals = itrace_totals(reader);
	if (!listing.matches && sought_is_set(&dump->sought))
		no_such_access(dump, totals->lost, !totals->kernel_instructions &&
			       !(listing.unseen.of_stores && listing.unseen.has_kernel_writes));
	return 0;
}

static void release(struct itrace_conversion *conversion)
{
	unseen_clear(&listing.unseen);
}

int dump_list(struct dump *dump, int argc, char **argv)
{
	struct itrace_format format = {
		.version = ITRACE_PLUGIN_VERSION,
		.name = "dump",
		.read_flags = style_flags(&dump->style) | scope_flags(&dump->scope) |
			      sought_flags(&dump->sought),
		.begin = begin,
		.event = take_event,
		.end = end,
		.release = release,
	};

	listing.dump = dump;
	return convert(argc, argv, &format, NULL, NULL, 0);
}
