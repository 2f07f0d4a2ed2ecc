// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the last matches by reading ever earlier parts of the trace. For a search by address the
 * history says which parts those are. Where the selection counts from the start, or the trace has
 * no history, the one part is all of it.
 */
#include <signal.h>
#include <sys/wait.h>

#include "cli/dump/dump.h"
#include "lib/read/seek.h"

/* In instructions. A seek costs as much as reading about the first. */
#define PART_MIN	(1 << 17)
#define PART_MAX	(1 << 23)
/* How many of the last faults may have been handled, after one that was not */
#define FAULTS_MAX	16

struct part {
	uint64_t from;		/* a position */
	uint64_t end_key;
	struct mark *ring;	/* its last matches */
	uint64_t matches;
	bool has_start;		/* of the finding's thread */
	bool has_killed;	/* a thread was, by a signal */
};

/* The instruction at which a program crashed did not run, but it is what its end is asked for. */
static void follow_faults(struct finding *finding, struct mark *crash,
			  const struct itrace_event *event)
{
	struct dump *dump = finding->dump;

	if (event->type == ITRACE_EVENT_SIGNAL && event->tid == crash->tid &&
	    event->signal.handler > (uintptr_t)SIG_IGN)
		*crash = (struct mark){};
	if (event->type == ITRACE_EVENT_FAULT && !sought_is_set(&dump->sought) &&
	    scope_holds(&dump->scope, finding->reader))
		*crash = mark_of(finding->reader, event);
}

static struct itrace_search search_for(const struct finding *finding, uint32_t what)
{
	const struct itrace_selection *selection = trace_selection();
	struct itrace_search search = finding_search(finding, what);

	search.pid = selection->pid_count == 1 ? selection->pids[0] : 0;
	search.tid = selection->tid_count == 1 ? selection->tids[0] : 0;
	return search;
}

/* The kernel's own store is the better answer, and may lie before the part that is being read. */
static bool has_recorded_store(struct finding *finding, const struct itrace_event *sysret)
{
	struct itrace_search search = finding_search(finding, ITRACE_FIND_STORE | ITRACE_FIND_SYSCALL |
							      ITRACE_FIND_GAP | ITRACE_FIND_WINDOW);
	struct itrace_hit hit = { .size = sizeof(hit) };

	search.from = itrace_position(finding->reader);
	search.tid = sysret->tid;
	check(itrace_search(finding->history, &search, &hit));
	return hit.what == ITRACE_FIND_STORE;
}

static bool is_wanted(struct finding *finding, const struct itrace_event *event)
{
	if (finding->tid)
		return event->tid == finding->tid && is_insn(event->type);
	return is_match(finding->dump, finding->reader, event) &&
	       !(event->type == ITRACE_EVENT_SYSRET && finding->history &&
		 has_recorded_store(finding, event));
}

/* The reader is at its start. Returns how far it has come. */
static uint64_t read_part(struct finding *finding, struct part *part, struct unseen *unseen)
{
	struct itrace_reader *reader = finding->reader;
	const struct itrace_event *event;
	struct mark crash = {}, mark;
	uint64_t reached = part->from;

	reader_stop_after(reader, part->end_key / 2);
	while (check(itrace_next(reader, &event))) {
		if (event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE)
			continue;
		mark = mark_of(reader, event);
		if (key_of(mark.place, is_insn(mark.type)) >= part->end_key)
			break;
		reached = mark.place + is_insn(mark.type);
		if (unseen)
			unseen_add(unseen, reader, event);
		follow_faults(finding, &crash, event);
		part->has_start |= event->type == ITRACE_EVENT_START && event->tid == finding->tid;
		part->has_killed |= event->type == ITRACE_EVENT_EXIT && WIFSIGNALED(event->exit.status);
		if (!is_wanted(finding, event))
			continue;
		part->ring[part->matches++ % finding->wanted] = mark;
		if (unseen)
			unseen_restart(unseen, event);
	}
	if (!finding->crash.type)
		finding->crash = crash;
	for (; part->matches && finding->marks.count < finding->wanted; part->matches--)
		*append(&finding->marks, struct mark) = part->ring[(part->matches - 1) % finding->wanted];
	return reached;
}

static void read_part_at(struct finding *finding, struct part *part, uint64_t from,
			 struct unseen *unseen)
{
	check(itrace_seek(finding->reader, from));
	sought_restart(&finding->dump->sought);
	part->from = from;
	part->matches = 0;
	read_part(finding, part, unseen);
	part->end_key = key_of(from, false);
}

/* A name that is misspelt must not pass, though the others have given the answer. */
static bool is_done(const struct finding *finding, const struct part *part)
{
	return !part->end_key || part->has_start ||
	       (finding->marks.count == finding->wanted &&
		(finding->tid || finding->dump->at.given || !scope_unmatched(&finding->dump->scope)));
}

static void read_backwards(struct finding *finding, struct part *part)
{
	uint64_t size = MAX(finding->wanted, finding->dump->scope.patterns.count ||
					     narrowing_option() || finding->tid ? PART_MIN : 1024);

	for (; !is_done(finding, part); size = MIN(MAX(4 * size, PART_MIN), PART_MAX)) {
		uint64_t end = part->end_key / 2;
		bool had_none = !finding->marks.count;
		struct unseen unseen = {};

		read_part_at(finding, part, end - MIN(end, size), had_none ? &unseen : NULL);
		if (had_none)
			unseen_precede(&finding->unseen, &unseen);
		unseen_clear(&unseen);
	}
}

static bool search_has_all_tests(const struct finding *finding)
{
	const struct itrace_selection *selection = trace_selection();

	return !finding->dump->scope.patterns.count && !selection->object &&
	       !selection->first_window && selection->pid_count <= 1 && selection->tid_count <= 1;
}

/* Takes instructions from the history as they are, up to any other hit. That saves their seeks. */
static void take_hits(struct finding *finding, struct part *part)
{
	struct itrace_search search = search_for(finding, sought_kinds(&finding->dump->sought));
	struct itrace_hit hit = { .size = sizeof(hit) };

	while (finding->marks.count < finding->wanted &&
	       check(itrace_search(finding->history, &search, &hit)) && hit.by_insn) {
		*append(&finding->marks, struct mark) = (struct mark){
			.place = hit.position, .pid = hit.pid, .tid = hit.tid, .type = ITRACE_EVENT_INSN
		};
		part->end_key = key_of(hit.position, true);
		search.from = hit.position;
	}
}

/* Not every hit is a match, so it takes ever more of them than are needed. */
static void read_at_hits(struct finding *finding, struct part *part)
{
	const struct sought *sought = &finding->dump->sought;
	struct itrace_search search = search_for(finding, sought_kinds(sought));
	struct itrace_hit hit = { .size = sizeof(hit) };

	for (uint64_t spare = 1; finding->marks.count < finding->wanted && part->end_key; spare *= 2) {
		uint64_t count = finding->wanted - finding->marks.count + MIN(spare, PART_MAX);
		uint64_t from = ITRACE_NOWHERE;

		search.from = part->end_key / 2;
		search.after = NULL;
		search.distance = 0;
		while (count && check(itrace_search(finding->history, &search, &hit))) {
			search.after = &hit;
			if (key_of(hit.position, hit.by_insn) >= part->end_key)
				continue;
			if (from == ITRACE_NOWHERE) {
				part->end_key = key_of(hit.position, hit.by_insn) + 1;
				search.distance = search.from - hit.position + PART_MIN;
			}
			from = hit.position;
			count--;
		}
		if (from == ITRACE_NOWHERE)
			return;
		read_part_at(finding, part, from, NULL);
	}
}

/* Other threads and processes may have run for long after it. */
static void find_crash(struct finding *finding, struct part *part)
{
	struct itrace_search search = search_for(finding, ITRACE_FIND_FAULT);
	struct itrace_hit hit = { .size = sizeof(hit) };
	size_t count = finding->marks.count;

	for (int i = 0; i < FAULTS_MAX && !finding->crash.type &&
	     check(itrace_search(finding->history, &search, &hit)); i++) {
		search.after = &hit;
		part->end_key = key_of(hit.position, true);
		read_part_at(finding, part, hit.position, NULL);
	}
	finding->marks.count = count;
}

void find_last(struct finding *finding)
{
	const struct itrace_selection *selection = trace_selection();
	const struct dump *dump = finding->dump;
	struct part part = {
		.end_key = MIN(finding->end, INT64_MAX) * 2 + 1,
		.ring = new_items(struct mark, finding->wanted),
	};

	if (!finding->history) {
		unseen_init(&finding->unseen, &dump->sought);
		read_part(finding, &part, &finding->unseen);
	} else if (selection->skip || selection->count) {
		finding->end = read_part(finding, &part, &finding->unseen);
	} else if (sought_has_places(&dump->sought) && !finding->tid) {
		if (search_has_all_tests(finding))
			take_hits(finding, &part);
		read_at_hits(finding, &part);
	} else {
		read_backwards(finding, &part);
		if (!finding->tid && !sought_is_set(&dump->sought) &&
		    (part.has_killed || dump->style.stack))
			find_crash(finding, &part);
	}
	free(part.ring);
}

struct mark find_next(struct finding *finding)
{
	struct itrace_reader *reader = finding->reader;
	const struct itrace_event *event;
	struct mark crash = {};

	check(itrace_seek(reader, finding->end));
	while (check(itrace_next(reader, &event))) {
		if (is_match(finding->dump, reader, event) && is_insn(event->type))
			return mark_of(reader, event);
		follow_faults(finding, &crash, event);
	}
	return crash;
}
