// SPDX-License-Identifier: GPL-2.0
#include "cli/debug/stop.h"

/* More than this is taken to have changed, and gdb decides. */
#define COMPARED_MAX		4096
#define HITS_PER_ATTENTION	1024

static int stop_at(struct stop *stop, enum stop_cause cause, uint64_t position, enum footing footing)
{
	stop->cause = cause;
	stop->spot = (struct spot){ position, stop->hit.tid, footing, stop->hit };
	return 1;
}

static int stop_at_event(struct stop *stop, enum stop_cause cause)
{
	return stop_at(stop, cause, stop->hit.position, AT_EVENT);
}

/* Whether the process ran an instruction before @position */
static int has_past(struct lookout *lookout, uint64_t position)
{
	return debuggee_first(lookout->debuggee) ?: position > lookout->debuggee->first.position;
}

/* Whether what @point watches differs between @position and the one before */
static int has_changed(const struct debuggee *debuggee, const struct point *point, uint64_t position)
{
	uint8_t bytes[2][COMPARED_MAX];
	bool known[2][COMPARED_MAX];

	if (point->length > COMPARED_MAX)
		return 1;
	for (int i = 0; i < 2; i++) {
		int result = itrace_memory_at(debuggee->history, debuggee->pid, position - i,
					      point->address, point->length, bytes[i], known[i]);

		if (result < 0)
			return result;
	}
	return memcmp(bytes[0], bytes[1], point->length) || memcmp(known[0], known[1], point->length);
}

/* As a processor does, it stops after the access; so going backwards it stops before it. */
static int judge_access(struct lookout *lookout, bool backwards, struct stop *stop)
{
	const struct point *point = watchpoint_for(&lookout->points, &stop->hit, NULL);

	if (!point)
		return 0;
	stop->point = *point;
	return stop_at(stop, STOP_WATCHPOINT, stop->hit.position + !backwards,
		       backwards ? BEFORE_INSN : AFTER_INSN);
}

/* Of what the kernel or unrecorded code has done to memory, or may have done */
static int judge_change(struct lookout *lookout, bool backwards, struct stop *stop)
{
	const struct itrace_hit *hit = &stop->hit;
	const struct point *point = NULL;
	int result = has_past(lookout, hit->position);

	if (result <= 0 || libraries_program(lookout->libraries, hit->position - 1) !=
			   libraries_program(lookout->libraries, hit->position))
		return MIN(result, 0);
	for (result = 0; !result && (point = watchpoint_for(&lookout->points, hit, point));) {
		stop->point = *point;
		result = point->type == WATCH_ACCESSES && hit->what == ITRACE_FIND_WRITE ? 1 :
			 has_changed(lookout->debuggee, point, hit->position);
	}
	if (result <= 0)
		return result;
	return backwards ? stop_at(stop, STOP_WATCHPOINT, hit->position - 1, BEFORE_INSN) :
			   stop_at_event(stop, STOP_WATCHPOINT);
}

int find_change_in_gap(struct lookout *lookout, const struct spot *gap, bool backwards,
		       struct stop *stop)
{
	int result;

	stop->hit = gap->event;
	stop->hit.what = ITRACE_FIND_PERHAPS;
	stop->hit.tid = gap->tid;
	stop->hit.address = 0;
	stop->hit.length = UINT64_MAX;
	result = judge_change(lookout, backwards, stop);
	stop->hit.what = gap->event.what;
	stop->spot.event = gap->event;
	return result;
}

void forget_told_from(struct lookout *lookout, uint64_t position)
{
	uint64_t *told, *kept = lookout->told_early.items;
	size_t count = 0;

	for_each_item(told, &lookout->told_early) {
		if (*told < position)
			kept[count++] = *told;
	}
	lookout->told_early.count = count;
}

static int judge_insn(struct lookout *lookout, const struct spot *from, struct stop *stop)
{
	const struct itrace_hit *hit = &stop->hit;
	const uint64_t *told;

	if (from->footing == BEFORE_INSN && hit->position == from->position && hit->tid == from->tid)
		return 0;
	for_each_item(told, &lookout->told_early) {
		if (*told == hit->position)
			return 0;
	}
	stop->point = *breakpoint_at(&lookout->points, hit->address);
	return stop_at(stop, STOP_BREAKPOINT, hit->position, BEFORE_INSN);
}

/* An instruction that faulted is not in the trace, but a thread gets to it all the same. */
static int judge_fault(struct lookout *lookout, const struct stop_search *search, struct stop *stop)
{
	const struct point *point = breakpoint_at(&lookout->points, stop->hit.number);

	if (search->motion.stepping == stop->hit.tid)
		return stop->hit.position > search->stepped ? stop_at_event(stop, STOP_STEPPED) : 0;
	if (!point)
		return 0;
	stop->point = *point;
	return stop_at_event(stop, STOP_BREAKPOINT);
}

/* The position of a call's entry already has what the call wrote, unless it had to wait. */
static int judge_call(struct lookout *lookout, struct stop *stop)
{
	int result = has_past(lookout, stop->hit.position);

	if (result <= 0)
		return result;
	return stop_at(stop, STOP_SYSCALL, stop->hit.position - (stop->hit.what == ITRACE_FIND_SYSCALL),
		       AT_EVENT);
}

static int judge_border(struct lookout *lookout, bool backwards, struct stop *stop)
{
	const struct itrace_hit *hit = &stop->hit;
	bool is_exec = hit->what == ITRACE_FIND_EXEC;
	int result = hit->position > lookout->debuggee->last.position ? 0 :
		     has_past(lookout, hit->position);
	struct itrace_hit last;

	if (result <= 0)
		return result;
	if (is_exec && !backwards)
		return stop_at(stop, STOP_PROGRAM, hit->position, BEFORE_INSN);
	if (hit->position != lookout->told_gap)
		return stop_at(stop, STOP_GAP, hit->position, is_exec ? BEFORE_INSN : AT_EVENT);
	if (!is_exec)
		return 0;
	result = debuggee_find(lookout->debuggee, ITRACE_FIND_INSN, 0, hit->position, true, &last);
	if (result <= 0)
		return result;
	stop->hit.tid = last.tid;
	return stop_at(stop, STOP_PROGRAM, last.position, BEFORE_INSN);
}

static int judge(struct lookout *lookout, const struct stop_search *search, struct stop *stop)
{
	const struct itrace_hit *hit = &stop->hit;
	bool backwards = search->motion.backwards;

	switch (hit->what) {
	case ITRACE_FIND_INSN:
		return judge_insn(lookout, &search->from, stop);
	case ITRACE_FIND_LOAD:
	case ITRACE_FIND_STORE:
	case ITRACE_FIND_WRITE:
	case ITRACE_FIND_PERHAPS:
	case ITRACE_FIND_MAPPING:
		return hit->by_insn ? judge_access(lookout, backwards, stop) :
				      judge_change(lookout, backwards, stop);
	case ITRACE_FIND_FAULT:
		return judge_fault(lookout, search, stop);
	case ITRACE_FIND_SIGNAL:
		if (hit->number == X86_SIGKILL || lookout->points.passes[signal_for_gdb(hit->number)])
			return 0;
		return stop_at_event(stop, STOP_SIGNAL);
	case ITRACE_FIND_SYSCALL:
	case ITRACE_FIND_SYSRET:
		return points_catch(&lookout->points, hit->number) ? judge_call(lookout, stop) : 0;
	default:
		return judge_border(lookout, backwards, stop);
	}
}

static uint32_t kinds_of_event(const struct lookout *lookout, const struct motion *motion)
{
	uint32_t kinds = FIND_UNRECORDED | ITRACE_FIND_EXEC;

	/* To step over a signal's handler, gdb runs until the thread is back: not so backwards. */
	if (motion->backwards && motion->stepping)
		return kinds;
	return kinds | ITRACE_FIND_SIGNAL | (motion->backwards ? 0 : ITRACE_FIND_FAULT) |
	       (lookout->points.catches_calls ? ITRACE_FIND_SYSCALL | ITRACE_FIND_SYSRET : 0);
}

static enum footing footing_for(const struct spot *spot, bool backwards)
{
	if (spot->footing != AT_EVENT || !backwards)
		return spot->footing;
	/* A crash and the entry to a system call are shown as they were before their events. */
	if (spot->position < spot->event.position)
		return AFTER_INSN;
	/* What has been written is to be undone. */
	return spot->event.what & FIND_CHANGES ? BEFORE_INSN : AT_EVENT;
}

/* Returns false if there is nothing between the start and the bound. */
static bool set_bounds(struct itrace_search *quest, const struct stop_search *search)
{
	enum footing footing = footing_for(&search->from, quest->backwards);

	quest->from = search->from.position;
	if (footing == AT_EVENT)
		quest->after = &search->from.event;
	if (!quest->backwards && footing != BEFORE_INSN && quest->from)
		quest->from--;
	if (search->bound == ITRACE_NOWHERE)
		return true;
	quest->distance = quest->backwards ? quest->from - search->bound : search->bound - quest->from;
	return quest->distance && quest->distance <= search->bound + quest->from;
}

static bool is_behind(const struct stop_search *search, const struct itrace_hit *hit)
{
	if (footing_for(&search->from, search->motion.backwards) != AFTER_INSN)
		return false;
	return search->motion.backwards == (hit->position >= search->from.position);
}

int find_stop(struct lookout *lookout, const struct stop_search *search, struct stop *stop)
{
	struct itrace_search quest = {
		.size = sizeof(quest),
		.what = kinds_of_event(lookout, &search->motion),
		.backwards = search->motion.backwards,
		.pid = lookout->debuggee->pid,
		.tid = search->except ? 0 : search->motion.alone,
	};
	struct itrace_hit *hit = &stop->hit;
	int result = set_bounds(&quest, search);

	points_aim(&lookout->points, &quest);
	*stop = (struct stop){ .hit.size = sizeof(*hit) };
	for (unsigned int count = 1; result; count++, quest.after = hit) {
		if (count % HITS_PER_ATTENTION == 0 && lookout->interrupted(lookout->context))
			return fail(EINTR, "interrupted");
		result = itrace_search(lookout->debuggee->history, &quest, hit);
		if (result <= 0)
			break;
		if (is_behind(search, hit) || (search->except && hit->tid == search->except))
			continue;
		result = judge(lookout, search, stop);
		if (result)
			break;
		result = 1;
	}
	return result;
}
