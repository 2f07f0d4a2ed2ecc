/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which of a thread's instructions are recorded: its window, and within that
 * the group's counts and ranges. Interrupts are off, on the thread's CPU.
 */
#ifndef ITRACE_WINDOW_H
#define ITRACE_WINDOW_H

#include <linux/ptrace.h>

#include "filter/call.h"
#include "filter/ranges.h"
#include "stream/record.h"

enum itrace_window_state {
	ITRACE_WINDOW_NEW,	/* the thread has yet to run */
	ITRACE_WINDOW_CLOSED,	/* full speed, until a start event */
	ITRACE_WINDOW_OPEN,
	/* Of no interest, or no longer, but a start event within it begins no other. */
	ITRACE_WINDOW_IDLE,	/* full speed, until a stop event */
	ITRACE_WINDOW_SILENT,	/* stepped, as nothing else shows when a function is left */
};

/* Where the call is that the window lasts for. See filter/follow_call.h. */
enum itrace_call_place { ITRACE_NO_CALL, ITRACE_CALL_HERE, ITRACE_CALL_AWAY };

/* All zeros is a valid start. */
struct itrace_window {
	enum itrace_window_state state;
	u64 number;		/* among the group's windows, from 1 */
	u64 position;		/* instructions since it opened */
	u64 skip, count, period;
	bool counted, recorded;	/* the latest instruction was */
	bool seeking;		/* it is stepped outside windows too, to see where it gets to */

	enum itrace_call_place place;
	struct itrace_call call;
	u64 floor, ceiling;	/* the stack pointer is of no interest between these */
	u64 sp;			/* when they were set; 0 if it has moved unseen since */
	unsigned int undecided;	/* branches since it left them */
	enum itrace_verdict verdict;
	bool seeks_calls, others_must_seek;
	u32 doubt;		/* counts instructions down to 1 */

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

static inline bool itrace_window_inside(const struct itrace_window *window)
{
	return window->state == ITRACE_WINDOW_OPEN || window->state == ITRACE_WINDOW_SILENT;
}

static inline bool itrace_window_stepped(const struct itrace_window *window)
{
	return itrace_window_inside(window) || window->seeking;
}

/* The kernel moves the stack pointer, or the thread runs unstepped. */
static inline void itrace_window_lose_track(struct itrace_window *window)
{
	window->sp = 0;
	window->floor = 0;
	window->ceiling = 0;
}

/* At the module's loading. @frozen is called, with interrupts off, to have a group disabled. */
void itrace_windows_init(void (*frozen)(void));

/* Gives a new thread its first window, unless it is to wait for a start event. */
void itrace_window_begin(struct itrace_window *window, struct itrace_output *out);
/* These two start a window unless one is under way. One whose call is away gives way to a call. */
void itrace_window_start(struct itrace_window *window, struct itrace_output *out);
void itrace_window_start_call(struct itrace_window *window, struct itrace_output *out,
			      const struct itrace_call *call, u64 sp);
/* Returns whether that ended a window which was being recorded. */
bool itrace_window_stop(struct itrace_window *window, struct itrace_output *out);
/* The window leaves the thread, and may come to it or to another again. */
void itrace_window_pause(struct itrace_window *window, struct itrace_output *out);
void itrace_window_resume(struct itrace_window *window, struct itrace_output *out, u64 number,
			  u64 position, bool recorded);

/* Whether no window that opens from now on is wanted. */
bool itrace_window_past_nth(const struct itrace_group *group);
/* Ends a flight recording: if the group is set to freeze, it records no more. */
void itrace_window_freeze(struct itrace_group *group);
/* A recorded window is over. If no other is wanted, the group stops. */
void itrace_window_closed(struct itrace_group *group, u64 number);

struct itrace_stretch itrace_window_stretch(const struct itrace_window *window);
/* Accounts for @count instructions of a stretch. */
void itrace_window_advance(struct itrace_window *window, struct itrace_output *out, u64 count);

/* Records the watched values and the register tag, where the reader lacks them. */
void itrace_window_note_state(struct itrace_window *window, struct itrace_output *out);
/* Whether the next instruction is recorded, if it is at @ip. */
bool itrace_window_records(const struct itrace_window *window, const struct itrace_output *out,
			   struct itrace_mappings *mappings, u64 ip);
/* Records or passes over an instruction that the processor executed. */
void itrace_window_step(struct itrace_window *window, struct itrace_output *out,
			struct itrace_mappings *mappings, const struct itrace_executed *insn);

#endif /* ITRACE_WINDOW_H */
