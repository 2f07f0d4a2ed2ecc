// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>

#include "arch.h"
#include "filter/follow_call.h"

/* Blocks between the loading of a stack pointer and the jump that ends the switch. */
#define UNDECIDED_MAX	16
/* Instructions for which a call that seems unwound is looked for. Most are soon overwritten. */
#define DOUBT_LENGTH	SZ_16M

static void centre(struct itrace_window *window, u64 sp)
{
	window->sp = sp;
	window->undecided = 0;
	if (window->place == ITRACE_NO_CALL && !window->seeks_calls) {
		window->floor = 0;
		window->ceiling = U64_MAX;
		return;
	}
	window->floor = sp - min_t(u64, sp, ITRACE_STACK_SLACK);
	window->ceiling = sp + ITRACE_STACK_SLACK;
	if (window->place == ITRACE_CALL_HERE)
		window->ceiling = min(window->ceiling, window->call.frame);
}

bool __itrace_follow_due(struct itrace_window *window, const struct itrace_move *move)
{
	bool now = window->undecided >= UNDECIDED_MAX;

	/* The signal stack may lie above the other one or below it. */
	if (window->place == ITRACE_CALL_HERE && !window->call.on_signal_stack &&
	    on_sig_stack(move->sp))
		return false;
	window->undecided++;
	if (window->place == ITRACE_CALL_HERE) {
		window->verdict = itrace_call_follow(&window->call, move, window->sp, now);
		if (window->verdict != ITRACE_CALL_STAYS)
			return window->verdict != ITRACE_CALL_UNDECIDED;
	} else if (window->place == ITRACE_CALL_AWAY || window->seeks_calls) {
		return now || itrace_kind_may_switch(move->kind) || itrace_kind_is_call(move->kind);
	}
	centre(window, move->sp);
	return false;
}

static bool is_own(const struct itrace_suspension *call, const struct itrace_output *out)
{
	return call && call->group == out->writer->group->id && call->thread == out->thread;
}

static void bury(struct itrace_suspended *suspended, struct itrace_suspension *call,
		 struct itrace_output *out)
{
	if (call->recorded && call->group == out->writer->group->id)
		itrace_window_closed(out->writer->group, call->number);
	itrace_suspended_remove(suspended, call);
}

static void suspend(struct itrace_window *window, struct itrace_output *out,
		    struct itrace_suspended *suspended)
{
	struct itrace_suspension call = {
		.call = window->call,
		.sp = window->sp ?: window->call.frame - SZ_16K,
		.doubtful = window->verdict == ITRACE_CALL_DOUBTFUL,
		.group = out->writer->group->id,
		.thread = out->thread,
		.recorded = window->state == ITRACE_WINDOW_OPEN,
		.number = window->number,
		.position = window->position,
	};

	if (!itrace_suspended_add(suspended, &call)) {
		if (call.recorded)
			itrace_record_gap(out, ITRACE_LOST_UNSEEN);
		itrace_window_stop(window, out);
	} else if (call.doubtful) {
		itrace_window_pause(window, out);
		window->doubt = DOUBT_LENGTH;
	} else {
		window->place = ITRACE_CALL_AWAY;
		window->others_must_seek |= suspended->nr_certain == 1;
	}
}

static struct itrace_suspension *find_goroutine(struct itrace_suspended *suspended, u64 goroutine,
						u64 sp)
{
	struct itrace_suspension *found = itrace_suspended_find(suspended, goroutine);

	return found && found->call.goroutine && itrace_call_on_goroutine(&found->call, sp) ?
	       found : NULL;
}

/* The suspended call on whose stack the thread is now, be it still alive or not. */
static struct itrace_suspension *find_landing(struct itrace_window *window,
					      struct itrace_suspended *suspended, u64 sp,
					      struct pt_regs *regs)
{
	struct itrace_suspension *found;

	/* Go's assembly code may come back before it has set the register. */
	found = find_goroutine(suspended, window->call.goroutine, sp) ?:
		find_goroutine(suspended, itrace_arch_goroutine(regs), sp);
	if (found)
		return found;
	found = itrace_suspended_from(suspended, sp - ITRACE_STACK_GAP);
	if (!found || found->call.goroutine || sp + ITRACE_STACK_SLACK < found->sp)
		return NULL;
	return found;
}

static bool is_resumed(struct itrace_suspension *found, const struct itrace_move *move, u64 from)
{
	/* After an unwinding, the thread comes down to the dead frame by calls. */
	if (found->doubtful && (!itrace_kind_may_switch(move->kind) ||
				abs((s64)(from - move->sp)) <= ITRACE_STACK_GAP))
		return false;
	return !itrace_call_overwritten(&found->call) &&
	       itrace_call_follow(&found->call, move, 0, true) == ITRACE_CALL_STAYS;
}

static void resume(struct itrace_window *window, struct itrace_output *out,
		   const struct itrace_suspension *found)
{
	if (window->place != ITRACE_CALL_AWAY || window->number != found->number) {
		/* A window between two events covers the call anyway. */
		if (window->place == ITRACE_NO_CALL && window->state == ITRACE_WINDOW_OPEN)
			return;
		itrace_window_pause(window, out);
		itrace_window_resume(window, out, found->number, found->position, found->recorded);
	}
	window->call = found->call;
	window->place = itrace_window_inside(window) ? ITRACE_CALL_HERE : ITRACE_NO_CALL;
}

/* Ends the window that goes on for a suspended call, if that is no longer the thread's. */
static void check_away(struct itrace_window *window, struct itrace_output *out,
		       struct itrace_suspended *suspended)
{
	struct itrace_suspension *own = itrace_suspended_find(suspended,
							      itrace_call_key(&window->call));

	if (is_own(own, out) && itrace_call_overwritten(&own->call)) {
		bury(suspended, own, out);
		own = NULL;
	}
	if (window->place != ITRACE_CALL_AWAY)
		return;
	if (!is_own(own, out)) {
		itrace_window_pause(window, out);
	} else if (itrace_window_inside(window)) {
		own->position = window->position;
		own->recorded = window->state == ITRACE_WINDOW_OPEN;
	} else {
		itrace_suspended_remove(suspended, own);
		window->place = ITRACE_NO_CALL;
	}
}

static void land(struct itrace_window *window, struct itrace_output *out,
		 struct itrace_suspended *suspended, const struct itrace_move *move,
		 struct pt_regs *regs)
{
	struct itrace_suspension *found = find_landing(window, suspended, move->sp, regs);

	if (!found || found->group != out->writer->group->id)
		return;
	if (is_resumed(found, move, window->sp)) {
		resume(window, out, found);
		itrace_suspended_remove(suspended, found);
	} else {
		bury(suspended, found, out);
	}
}

void itrace_follow(struct itrace_window *window, struct itrace_output *out,
		   struct itrace_suspended *suspended, const struct itrace_move *move,
		   struct pt_regs *regs)
{
	if (window->place == ITRACE_CALL_HERE &&
	    (window->verdict == ITRACE_CALL_ENDED || !suspended))
		itrace_window_stop(window, out);
	if (suspended && (window->place != ITRACE_NO_CALL || window->seeks_calls)) {
		spin_lock(&suspended->lock);
		if (window->place == ITRACE_CALL_HERE)
			suspend(window, out, suspended);
		land(window, out, suspended, move, regs);
		check_away(window, out, suspended);
		window->seeks_calls = suspended->nr_certain ||
				      (suspended->nr_doubtful && window->doubt);
		spin_unlock(&suspended->lock);
	}
	window->seeking |= window->seeks_calls;
	centre(window, move->sp);
}

/* One at a time, so that calls which are never resumed do not have threads stepped for ever. */
static void check_next(struct itrace_suspended *suspended, struct itrace_output *out)
{
	struct itrace_suspension *next = itrace_suspended_from(suspended, suspended->next_checked);

	suspended->next_checked = next ? itrace_call_key(&next->call) + 1 : 0;
	if (next && (itrace_call_overwritten(&next->call) ||
		     (!next->recorded && itrace_window_past_nth(out->writer->group))))
		bury(suspended, next, out);
}

static void end_doubt(struct itrace_suspended *suspended, struct itrace_output *out)
{
	struct itrace_suspension *call;
	u64 key = 0;

	while (suspended->nr_doubtful && (call = itrace_suspended_from(suspended, key))) {
		key = itrace_call_key(&call->call) + 1;
		if (call->doubtful && is_own(call, out))
			bury(suspended, call, out);
	}
}

bool itrace_follow_tend(struct itrace_window *window, struct itrace_output *out,
			struct itrace_suspended *suspended)
{
	bool seeks = false;

	if (suspended && (window->place == ITRACE_CALL_AWAY || window->seeks_calls ||
			  READ_ONCE(suspended->nr_certain))) {
		spin_lock(&suspended->lock);
		check_away(window, out, suspended);
		check_next(suspended, out);
		if (window->doubt == 1)
			end_doubt(suspended, out);
		if (window->doubt == 1 || !suspended->nr_doubtful)
			window->doubt = 0;
		seeks = suspended->nr_certain || window->doubt;
		spin_unlock(&suspended->lock);
	} else if (window->place == ITRACE_CALL_AWAY) {
		itrace_window_pause(window, out);
	}
	if (seeks && !window->seeks_calls && window->place == ITRACE_NO_CALL)
		itrace_window_lose_track(window);
	window->seeks_calls = seeks;
	return seeks;
}
