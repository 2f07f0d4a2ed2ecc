// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/crash/find.h"
#include "cli/debug/debuggee.h"

int debuggee_find(const struct debuggee *debuggee, uint32_t what, uint32_t tid, uint64_t from,
		 bool backwards, struct itrace_hit *hit)
{
	struct itrace_search search = {
		.size = sizeof(search),
		.what = what,
		.backwards = backwards,
		.from = from,
		.pid = debuggee->pid,
		.tid = tid,
	};
	int result;

	hit->size = sizeof(*hit);
	/* Gaps of whole CPUs come in every search. */
	while ((result = itrace_search(debuggee->history, &search, hit)) > 0 && !hit->tid)
		search.after = hit;
	return result;
}

int debuggee_first(struct debuggee *debuggee)
{
	if (debuggee->first.what)
		return 0;
	return MIN(debuggee_find(debuggee, ITRACE_FIND_INSN, 0, 0, false, &debuggee->first), 0);
}

struct spot debuggee_end(const struct debuggee *debuggee)
{
	return (struct spot){ debuggee->last.position + 1, debuggee->last.tid, BEFORE_INSN, {} };
}

int debuggee_spot_at(struct debuggee *debuggee, uint64_t position, struct spot *spot)
{
	struct itrace_hit next;
	int result;

	*spot = debuggee_end(debuggee);
	if (position == spot->position)
		return 0;
	result = position > spot->position ? 0 :
		 debuggee_find(debuggee, ITRACE_FIND_INSN, 0, position, false, &next);
	if (result < 0)
		return result;
	if (!result || next.position != position) {
		int err = debuggee_first(debuggee);

		if (err)
			return err;
		if (!result || position < debuggee->first.position)
			return fail(ERANGE, "process %u runs from position %" PRIu64 " to %" PRIu64 ", and not at %" PRIu64,
				    debuggee->pid, debuggee->first.position, spot->position, position);
	}
	*spot = (struct spot){ position, next.tid, BEFORE_INSN, {} };
	return 0;
}

/* A crash has the position after its thread's last instruction, whatever others ran meanwhile. */
static int spot_of_crash(const struct debuggee *debuggee, const struct itrace_hit *signal,
			 struct spot *spot)
{
	struct itrace_hit last;
	int result = debuggee_find(debuggee, ITRACE_FIND_INSN | FIND_UNRECORDED, signal->tid,
				  signal->position, true, &last);

	*spot = (struct spot){ signal->position, signal->tid, AT_EVENT, *signal };
	if (result > 0 && last.by_insn)
		spot->position = last.position + 1;
	return MIN(result, 0) ?: 1;
}

static int find_signal(const struct debuggee *debuggee, const struct crash *crash,
		       struct itrace_hit *signal)
{
	struct itrace_search search = {
		.size = sizeof(search),
		.what = ITRACE_FIND_SIGNAL,
		.from = crash->position - !!crash->position,
		.tid = crash->at.tid,
	};
	int result;

	signal->size = sizeof(*signal);
	while ((result = itrace_search(debuggee->history, &search, signal)) > 0 &&
	       signal->number != crash->signal)
		search.after = signal;
	return result;
}

int debuggee_crash(const struct debuggee *debuggee, uint64_t position, struct spot *spot)
{
	struct vector crashes = {};
	const struct crash *crash;
	struct itrace_hit signal;
	struct stage stage;
	int result = 0;

	stage_open(&stage, debuggee->reader, debuggee->history);
	crashes_find(&stage, &crashes);
	stage_close(&stage);
	for_each_item(crash, &crashes) {
		if (!result && (!debuggee->pid || crash->at.pid == debuggee->pid) &&
		    (position == ITRACE_NOWHERE || crash->position == position))
			result = find_signal(debuggee, crash, &signal);
	}
	free(crashes.items);
	return result > 0 ? spot_of_crash(debuggee, &signal, spot) : result;
}
