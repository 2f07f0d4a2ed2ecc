// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/callers.h"

/* Both are NULL for a frame that has no known call. */
struct open_call {
	struct site *site;
	struct row *row;
};

/* Adds the total so far to the row's inclusive costs, or takes it off. */
static inline void add_total(const struct callers *callers, struct row *row, bool adds)
{
#pragma GCC unroll 8
	for (int i = 0; i <= COST_CALLED; i++)
		row->inclusive.of[i] += adds ? callers->total->of[i] : -callers->total->of[i];
	if (callers->only_counts)
		return;
	for (int i = COST_CALLED + 1; i < COSTS; i++)
		row->inclusive.of[i] += adds ? callers->total->of[i] : -callers->total->of[i];
}

static inline void open_call(struct callers *callers, struct site *site)
{
	struct row *row = site ? rows_get(callers->rows, site, callers->context, NULL) : NULL;

	*item_at(&callers->open, callers->count++, struct open_call) =
		(struct open_call){ site, row };
	if (row && !row->open_calls++)
		add_total(callers, row, false);
	if (row && callers->timing)
		timing_note(callers->timing, row);
}

/* Returns the inlined call that holds it, or NULL. */
static inline struct site *close_call(struct callers *callers)
{
	struct open_call *call = (struct open_call *)callers->open.items + --callers->count;

	if (!call->row)
		return NULL;
	if (!--call->row->open_calls)
		add_total(callers, call->row, true);
	return call->site->outer;
}

void callers_move_inside(struct callers *callers, struct site *call)
{
	while (callers->inside && (!call || callers->inside->call->depth > call->call->depth))
		callers->inside = close_call(callers);
	if (!call || callers->inside == call)
		return;
	if (callers->inside != call->outer)
		callers_move_inside(callers, call->outer);
	open_call(callers, call);
	callers->inside = call;
}

static void enter_frame(struct callers *callers, const struct itrace_frame *frame)
{
	struct site *site = NULL;

	if (frame->site)
		site = site_of(callers->sites, frame->site, host_of(frame->caller)->function);
	if (site && frame->kind == ITRACE_FRAME_TAIL && frame->function->cold)
		site = outermost_site(site);
	callers_move_inside(callers, site ? site->outer : NULL);
	open_call(callers, site);
	callers->inside = NULL;
}

void callers_forget(struct callers *callers)
{
	while (callers->count)
		close_call(callers);
	callers->inside = NULL;
	callers->are_known = false;
}

static void enter_frames(struct callers *callers, const struct itrace_frame *frame)
{
	if (!frame)
		return;
	enter_frames(callers, host_of(frame->caller));
	enter_frame(callers, frame);
}

void callers_find(struct callers *callers, const struct values *context)
{
	const struct itrace_frame *frame = itrace_stack(callers->sites->reader);

	callers->are_known = true;
	callers->context = context;
	callers->frames = frame ? frame->depth + 1 : 0;
	enter_frames(callers, host_of(frame));
}

void callers_follow(struct callers *callers, const struct itrace_event *event)
{
	const struct itrace_frame *frame = event->frame;
	bool enters = event->type == ITRACE_EVENT_ENTER;

	if (!frame->inlined)
		callers->entered = enters && !frame->resumed;
	if (!callers->are_known)
		return;
	if (callers->frames != frame->depth + !enters) {
		callers_forget(callers);
		return;
	}
	callers->frames = frame->depth + enters;
	if (frame->inlined)
		return;
	if (enters) {
		enter_frame(callers, frame);
		return;
	}
	callers_move_inside(callers, NULL);
	callers->inside = close_call(callers);
}
