// SPDX-License-Identifier: GPL-2.0
/* Shows the last matches, or the instructions around a position. */
#include <inttypes.h>

#include "cli/common/progress.h"
#include "cli/dump/dump.h"

/* Up to so many instructions are read through rather than sought past. */
#define NEAR	1000

struct viewer {
	struct dump *dump;
	struct itrace_reader *reader;	/* with no selection */
	const struct itrace_event *event;	/* NULL before the first */
	struct mark at;
};

static bool advance(struct viewer *viewer)
{
	if (!check(itrace_next(viewer->reader, &viewer->event)))
		return false;
	viewer->at = mark_of(viewer->reader, viewer->event);
	style_follow(&viewer->dump->style, viewer->event);
	return true;
}

static bool is_same(const struct mark *a, const struct mark *b)
{
	return a->place == b->place && a->address == b->address && a->tid == b->tid &&
	       (a->type == b->type || (is_insn(a->type) && is_insn(b->type)));
}

static void go_to(struct viewer *viewer, const struct mark *mark)
{
	if (!viewer->event || mark->place - viewer->at.place > NEAR ||
	    (mark->place == viewer->at.place && is_insn(viewer->at.type)))
		check(itrace_seek(viewer->reader, mark->place));
	do {
		if (!advance(viewer) || viewer->at.place > mark->place)
			die("the trace has changed while it was being read");
	} while (!is_same(&viewer->at, mark));
	progress_give_way();
}

static void show_mark(struct viewer *viewer, const struct mark *mark)
{
	go_to(viewer, mark);
	if (is_insn(mark->type) || mark->type == ITRACE_EVENT_FAULT)
		show_event(&viewer->dump->style, stdout, viewer->reader, viewer->event);
	else
		show_writer(&viewer->dump->style, stdout, viewer->reader, viewer->event);
}

static void show_last(struct finding *finding, struct viewer *viewer)
{
	struct dump *dump = finding->dump;

	find_last(finding);
	if (!finding->marks.count && !sought_has_places(&dump->sought) && !dump->at.given)
		check(itrace_check_selection(finding->reader));
	if (!finding->history)
		check_variables(dump, finding->reader);
	/* A search by address reads little, and --at leaves out the rest. */
	if (!dump->at.given && !(finding->history && sought_has_places(&dump->sought)))
		check_scope(&dump->scope);
	for (size_t i = finding->marks.count; i-- && !ferror(stdout);)
		show_mark(viewer, (struct mark *)finding->marks.items + i);
	if (finding->crash.type)
		show_mark(viewer, &finding->crash);
	/* The warnings speak of what is above them. */
	fflush(stdout);
	warn_of_doubts(finding, viewer->reader);
}

static bool ends_thread(const struct itrace_event *event)
{
	return event->type == ITRACE_EVENT_EXIT || event->type == ITRACE_EVENT_STOP;
}

/* The thread's events from @first on, until @after instructions have followed @anchor */
static void show_thread(struct viewer *viewer, const struct mark *first, const struct mark *anchor,
			uint64_t after)
{
	bool is_past = false;

	go_to(viewer, first);
	do {
		if (viewer->event->tid != anchor->tid || !is_listed(viewer->event))
			continue;
		show_event(&viewer->dump->style, stdout, viewer->reader, viewer->event);
		after -= is_past && is_insn(viewer->event->type);
		is_past |= is_same(&viewer->at, anchor);
		if (is_past && (!after || ends_thread(viewer->event)))
			return;
	} while (!ferror(stdout) && advance(viewer));
}

static void show_around(struct finding *finding, struct viewer *viewer)
{
	struct dump *dump = finding->dump;
	struct mark anchor = find_next(finding), first = anchor;

	if (!anchor.type && sought_is_set(&dump->sought))
		no_such_access(dump, false, false);
	if (!anchor.type)
		die("no instruction%s is at position %" PRIu64 " or after it",
		    narrowing_option() || dump->scope.patterns.count ? " that is selected" : "",
		    finding->end);
	if (dump->context) {
		/* The context is the thread's, whatever is selected. */
		struct finding before = {
			.dump = dump,
			.history = finding->history,
			.end = anchor.place,
			.wanted = dump->context,
			.tid = anchor.tid,
		};

		check(itrace_open_again(&before.reader, finding->reader, ITRACE_READ_EVERY_INSN));
		find_last(&before);
		if (before.marks.count)
			first = ((struct mark *)before.marks.items)[before.marks.count - 1];
		free(before.marks.items);
		unseen_clear(&before.unseen);
		itrace_close(before.reader);
	}
	show_thread(viewer, &first, &anchor, dump->context);
}

/* Without a pass over the trace, which might not even show it */
static void check_accesses(struct itrace_reader *first)
{
	const struct itrace_event *event;
	struct itrace_reader *reader;

	check(itrace_open_again(&reader, first, 0));
	if (check(itrace_next(reader, &event)) && !(event->chunk_flags & ITRACE_CHUNK_ACCESSES))
		die("a branch trace has no loads or stores to search; record with --mode step");
	itrace_close(reader);
}

static void find_variables(struct finding *finding, struct itrace_reader *viewer)
{
	struct dump *dump = finding->dump;

	if (!dump->sought.names.count)
		return;
	if (!finding->history) {
		look_ahead(dump, finding->reader);
		return;
	}
	sought_place(&dump->sought, viewer, finding->history);
	check_variables(dump, viewer);
	sought_forget_names(&dump->sought);
	if (!dump->sought.ranges.count)
		no_such_access(dump, false, false);
}

int dump_answer(struct dump *dump, int argc, char **argv)
{
	uint64_t flags = sought_flags(&dump->sought) | (dump->last ? 0 : ITRACE_READ_EVERY_INSN);
	struct finding finding = { .dump = dump, .wanted = dump->last, .end = ITRACE_NOWHERE };
	struct viewer viewer = { .dump = dump };

	finding.reader = open_trace(argc, argv, flags | scope_flags(&dump->scope));
	viewer.reader = open_trace_again(finding.reader, flags | style_flags(&dump->style));
	finding.history = open_history(viewer.reader, dump->style.stack ? ITRACE_HISTORY_STACKS : 0);
	if (!finding.history && (dump->style.regs || (!dump->last && dump->sought.names.count)))
		die("%s", itrace_error());
	if (finding.history)
		itrace_history_serve(finding.history, finding.reader);
	if (finding.history || dump->at.given)
		finding.end = position_in(finding.reader, dump->at);
	if (sought_is_set(&dump->sought))
		check_accesses(finding.reader);
	find_variables(&finding, viewer.reader);

	if (dump->last)
		show_last(&finding, &viewer);
	else
		show_around(&finding, &viewer);
	free(finding.marks.items);
	unseen_clear(&finding.unseen);
	itrace_history_close(finding.history);
	itrace_close(viewer.reader);
	itrace_close(finding.reader);
	return EXIT_SUCCESS;
}
