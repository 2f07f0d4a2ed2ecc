/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps a function's window with its call. Interrupts are off, on the thread's CPU.
 *
 * A thread that switches to another stack leaves the call suspended. Its window
 * goes on until the call ends, another thread resumes it, or another call begins.
 * Meanwhile every traced thread of the process is stepped, as any may resume it.
 */
#ifndef ITRACE_FOLLOW_CALL_H
#define ITRACE_FOLLOW_CALL_H

#include "filter/suspended_calls.h"
#include "filter/window.h"

bool __itrace_follow_due(struct itrace_window *window, const struct itrace_move *move);

/* Whether itrace_follow() has to see @move, before anything else runs. */
static inline bool itrace_follow_due(struct itrace_window *window, const struct itrace_move *move)
{
	return unlikely(move->sp > window->ceiling || move->sp < window->floor) &&
	       itrace_kind_is_branch(move->kind) && __itrace_follow_due(window, move);
}

/* @regs are those after @move. @suspended may be NULL. */
void itrace_follow(struct itrace_window *window, struct itrace_output *out,
		   struct itrace_suspended *suspended, const struct itrace_move *move,
		   struct pt_regs *regs);

/* On the way to user mode. Returns whether the thread must be stepped to see a call resume. */
bool itrace_follow_tend(struct itrace_window *window, struct itrace_output *out,
			struct itrace_suspended *suspended);

#endif /* ITRACE_FOLLOW_CALL_H */
