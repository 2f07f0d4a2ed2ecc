/* SPDX-License-Identifier: GPL-2.0 */
/* A trigger: a place in a file, and what one group does when a thread of its own gets there. */
#ifndef ITRACE_TRIGGER_H
#define ITRACE_TRIGGER_H

#include <linux/refcount.h>

#include "compat.h"
#include "stream/stream.h"
#include "trigger/operand.h"
#include "trigger/segments.h"

#define ITRACE_MARKER_ARGS	12
#define ITRACE_MARKER_NAME_MAX	128

/* How much of the file's code a trigger keeps: enough to know a copy, and a reservation loop. */
#define ITRACE_CODE_BEFORE	32
#define ITRACE_CODE_AFTER	128

/* At one trigger they happen in this order. */
enum itrace_action {
	ITRACE_ACTION_STOP,
	ITRACE_ACTION_LEAVE,
	ITRACE_ACTION_FUNCTION,
	ITRACE_ACTION_ENTER,
	ITRACE_ACTION_START,
	ITRACE_ACTION_TAG,
	ITRACE_ACTION_MARKER,
	ITRACE_ACTION_HOLD,
	ITRACE_NR_ACTIONS
};

#define ITRACE_INLINE_ACTIONS	(BIT(ITRACE_ACTION_ENTER) | BIT(ITRACE_ACTION_LEAVE))

struct itrace_marker {
	char name[ITRACE_MARKER_NAME_MAX + 1];
	unsigned int nr_args;
	struct itrace_operand args[ITRACE_MARKER_ARGS];
};

/* The inlined copies that begin and end at a trigger, a bit for each. */
struct itrace_inlining {
	u64 entered, left;
	/* Their sum is the canonical frame address of the function that holds the copies. */
	struct itrace_operand frame;
	s64 frame_offset;
};

struct itrace_probe {
	struct itrace_uprobe uprobe;
	struct itrace_trigger *trigger;
};

struct itrace_trigger {
	struct list_head node;
	refcount_t refs;
	struct itrace_group *group;	/* may be gone once the trigger is removed */
	bool removed;

	struct file *file;
	struct inode *inode;
	u64 offset, semaphore;
	struct itrace_segments segments;
	u8 before[ITRACE_CODE_BEFORE], code[ITRACE_CODE_AFTER];

	bool suits_uprobe;	/* uprobes would run the instruction just as the processor does */
	bool in_rseq;		/* but it has been seen in a restartable sequence */
	bool uprobe_due;	/* its uprobe is about to come to processes, or go from them */
	bool has_uprobe, listens;
	bool placed;		/* it has had a breakpoint, of which there may be copies */
	struct itrace_probe probe, refresher, listener;
	int membership;		/* the group's, when the uprobes were placed */
	bool reached;

	/* Only grows. What an action needs is filled in before its bit is set. */
	unsigned long actions;
	struct itrace_operand tag;
	struct itrace_marker marker;
	struct itrace_inlining inlining;
};

/* Those of all groups. Changed under both the control lock and this one. */
extern struct list_head itrace_triggers;
extern struct mutex itrace_triggers_lock;

/* Any context. */
void itrace_trigger_put(struct itrace_trigger *trigger);
/* Whether @group traces a thread that uses @mm or, with @soon, will after its exec. Any context. */
bool itrace_traces_in(struct itrace_group *group, struct mm_struct *mm, bool soon);

/* A copy is only left within a window, where the thread is stepped. */
static inline bool itrace_trigger_needs_breakpoint(const struct itrace_trigger *trigger)
{
	return READ_ONCE(trigger->actions) & ~BIT(ITRACE_ACTION_LEAVE);
}

#endif /* ITRACE_TRIGGER_H */
