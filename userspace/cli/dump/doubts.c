// SPDX-License-Identifier: GPL-2.0
/* Says why the last match may not be the last, or why there may be none. */
#include <inttypes.h>

#include "cli/dump/dump.h"

struct hearing {
	struct finding *finding;
	struct itrace_reader *viewer;
	const char *lead;
};

static struct itrace_hit hit_of(const struct finding *finding, const struct itrace_search *search)
{
	struct itrace_hit hit = { .size = sizeof(hit) };

	check(itrace_search(finding->history, search, &hit));
	return hit;
}

static void warn_of_unrecorded(const struct hearing *hearing, uint32_t kinds)
{
	static const struct {
		uint32_t kind;
		const char *text;
	} causes[] = {
		{ ITRACE_FIND_GAP, "the trace has gaps, where code ran untraced" },
		{ ITRACE_FIND_SKIPPED, "instructions ran untraced, left out by the recording's filters" },
		{ ITRACE_FIND_WINDOW, "code ran untraced, outside the recording's windows" },
		{ ITRACE_FIND_STOP, "the process may have had threads that were not traced" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		if (kinds & causes[i].kind)
			itrace_warn(hearing->viewer, "%s %s", hearing->lead, causes[i].text);
	}
}

static const char *author_of(const struct hearing *hearing, const struct itrace_hit *hit)
{
	const struct itrace_event *event;

	if (hit->by_insn || hit->number < 0)
		return hit->by_insn ? "the instruction" : "the kernel";
	/* Only the event tells the call's ABI. */
	check(itrace_seek(hearing->viewer, hit->position));
	while (check(itrace_next(hearing->viewer, &event)) && !is_insn(event->type)) {
		if ((event->type == ITRACE_EVENT_SYSCALL || event->type == ITRACE_EVENT_SYSRET) &&
		    event->tid == hit->tid && event->syscall.nr == hit->number)
			return itrace_syscall_name(event->machine, event->syscall.compat,
						   hit->number) ?: "a system call";
	}
	return "a system call";
}

static void warn_of_hit(const struct hearing *hearing, const struct itrace_hit *hit,
			const char *deed)
{
	if (hit->what)
		itrace_warn(hearing->viewer, "%s %s at position %" PRIu64 " %s", hearing->lead,
			    author_of(hearing, hit), hit->position, deed);
}

/* Whether a system call has ended after @position, of which the kernel's side is not recorded */
static bool has_plain_call(const struct finding *finding, uint32_t pid, uint64_t position)
{
	struct itrace_search search = finding_search(finding, ITRACE_FIND_SYSRET);
	struct itrace_hit hit;

	search.pid = pid;
	hit = hit_of(finding, &search);
	if (!hit.what || hit.position <= position)
		return false;
	search = finding_search(finding, ITRACE_FIND_INSN);
	search.from = hit.position;
	search.tid = hit.tid;
	return !is_kernel_address(hit_of(finding, &search).address);
}

static bool seeks_loads(const struct finding *finding)
{
	return sought_kinds(&finding->dump->sought) & ITRACE_FIND_LOAD;
}

static bool begins_with_exec(const struct finding *finding)
{
	struct itrace_search search = finding_search(finding, ITRACE_FIND_EXEC);

	search.from = 0;
	return hit_of(finding, &search).what;
}

static _Noreturn void explain_none(struct finding *finding, struct itrace_reader *viewer)
{
	struct hearing hearing = { finding, viewer, "some may be missing:" };
	struct itrace_search search = finding_search(finding, ITRACE_FIND_PERHAPS);
	struct itrace_hit hit = hit_of(finding, &search);
	uint32_t kinds = 0;

	for (search.what = ITRACE_FIND_GAP; search.what <= ITRACE_FIND_SKIPPED; search.what *= 2)
		kinds |= hit_of(finding, &search).what;
	if (!begins_with_exec(finding))
		itrace_warn(viewer, "%s the program was already running where the trace begins",
			    hearing.lead);
	warn_of_unrecorded(&hearing, kinds);
	warn_of_hit(&hearing, &hit, "may have written there");
	no_such_access(finding->dump, kinds & ITRACE_FIND_GAP,
		       seeks_loads(finding) && has_plain_call(finding, 0, 0));
}

static const struct itrace_range *range_of(const struct sought *sought, const struct itrace_hit *hit)
{
	const struct itrace_range *ranges = sought->ranges.items;

	for (size_t i = 0; i < sought->ranges.count; i++) {
		if (range_takes(&ranges[i], hit->pid, hit->position, hit->address, hit->length))
			return &ranges[i];
	}
	return NULL;
}

static void explain_last(struct finding *finding, struct itrace_reader *viewer,
			 const struct mark *mark)
{
	struct hearing hearing = { finding, viewer, "this may not be the last: after it," };
	const struct sought *sought = &finding->dump->sought;
	struct itrace_search search = finding_search(finding, sought_kinds(sought));
	struct itrace_doubts doubts = { .size = sizeof(doubts) };
	struct itrace_hit hit;

	search.from = mark->place + is_insn(mark->type);
	search.tid = mark->tid;
	hit = hit_of(finding, &search);
	if (hit.what)
		check(itrace_doubt(finding->history, &hit, range_of(sought, &hit), finding->end,
				   &doubts));
	warn_of_unrecorded(&hearing, doubts.unrecorded);
	warn_of_hit(&hearing, &doubts.perhaps, "may have written there");
	warn_of_hit(&hearing, &doubts.remapped, "unmapped or replaced that memory");
	warn_of_hit(&hearing, &doubts.disagreeing, "loaded another value, so something wrote unseen");
	if (doubts.shared)
		itrace_warn(viewer, "this may not be the last: the kernel, a device or another process can write there unseen");
	if (doubts.unordered.what)
		itrace_warn(viewer, "thread %u/%u wrote there at position %" PRIu64 ", and the two are unordered: either may be the later",
			    doubts.unordered.pid, doubts.unordered.tid, doubts.unordered.position);
	if (seeks_loads(finding) && has_plain_call(finding, mark->pid, mark->place))
		itrace_warn(viewer, "%s system calls ran, whose loads only --kernel records",
			    hearing.lead);
}

void warn_of_doubts(struct finding *finding, struct itrace_reader *viewer)
{
	const struct sought *sought = &finding->dump->sought;
	const struct itrace_counts *totals;

	if (finding->history && sought_has_places(sought)) {
		if (!finding->marks.count)
			explain_none(finding, viewer);
		explain_last(finding, viewer, finding->marks.items);
		return;
	}
	unseen_warn(&finding->unseen, finding->reader);
	if (!finding->history)
		unseen_warn_of_rival(&finding->unseen, finding->reader);
	totals = itrace_totals(finding->reader);
	if (!finding->marks.count && sought_is_set(sought))
		no_such_access(finding->dump, totals->lost, !totals->kernel_instructions);
}
