/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which of a thread's instructions are recorded: its window, and within that
 * the group's counts and ranges. Interrupts are off, on the thread's CPU.
 */
#ifndef ITRACE_SCOPE_H
#define ITRACE_SCOPE_H

#include <linux/ptrace.h>

#include "ranges.h"
#include "record.h"

enum itrace_window {
	ITRACE_WINDOW_NEW,	/* the thread has yet to run */
	ITRACE_WINDOW_CLOSED,	/* full speed, until a start event */
	ITRACE_WINDOW_OPEN,
	/* Of no interest, or no longer, but a start event within it begins no other. */
	ITRACE_WINDOW_IDLE,	/* full speed, until a stop event */
	ITRACE_WINDOW_SILENT,	/* stepped, as nothing else shows when a function is left */
};

/* All zeros is a valid start. */
struct itrace_scope {
	enum itrace_window window;
	u64 number;		/* among the group's windows, from 1 */
	u64 position;		/* instructions since it opened */
	u64 skip, count, period;
	u64 frame;		/* a function returns with the stack pointer above it; or U64_MAX */
	u64 return_ip;		/* where a return goes that pops nothing, or 0 */
	u64 inner_return_ip;	/* of the latest call that the function made without a frame */
	bool frame_on_signal_stack;
	bool counted, recorded;	/* the latest instruction was */

	/* Addresses are written by others, under the table's lock; 0 is none. */
	u64 watch_addrs[ITRACE_WATCHES_MAX];
	u64 watch_values[ITRACE_WATCHES_MAX];
	unsigned long watches_known;	/* the reader has these values */
	u64 watches_span;		/* and has them from this span */
	unsigned int watch_changes;	/* and of these variables */
};

/* For how many instructions @record holds. */
struct itrace_stretch {
	u64 length;
	bool record;
};

static inline bool itrace_scope_stepped(const struct itrace_scope *scope)
{
	return scope->window == ITRACE_WINDOW_OPEN || scope->window == ITRACE_WINDOW_SILENT;
}

/* Gives a new thread its first window, unless it is to wait for a start event. */
void itrace_scope_begin(struct itrace_scope *scope, struct itrace_output *out);
/* Starts a window unless one is under way. With a function's @entry, it ends with that function. */
void itrace_scope_start(struct itrace_scope *scope, struct itrace_output *out,
			struct pt_regs *entry);
/* Returns whether that ended a window which was being recorded. */
bool itrace_scope_stop(struct itrace_scope *scope, struct itrace_output *out);
/* A recorded window is over. If no other is wanted, the group stops. */
void itrace_scope_closed(struct itrace_stream *stream, u64 number);

struct itrace_stretch itrace_scope_stretch(const struct itrace_scope *scope);
/* Accounts for @count instructions of a stretch. */
void itrace_scope_advance(struct itrace_scope *scope, struct itrace_output *out, u64 count);

bool __itrace_scope_left(struct itrace_scope *scope, unsigned int kind, u64 ip, u64 sp, u64 link);

/* Whether an instruction of @kind, with these registers after it, left the window's function. */
static inline bool itrace_scope_left(struct itrace_scope *scope, unsigned int kind, u64 ip, u64 sp,
				     u64 link)
{
	return unlikely(sp > scope->frame || scope->frame_on_signal_stack) &&
	       itrace_kind_is_branch(kind) && __itrace_scope_left(scope, kind, ip, sp, link);
}

/* Records or passes over an instruction that the processor executed. */
void itrace_scope_step(struct itrace_scope *scope, struct itrace_output *out,
		       struct itrace_space *space, const struct itrace_executed *insn);

#endif /* ITRACE_SCOPE_H */
