/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The breakpoints of one address space, and the worker that keeps them right.
 *
 * Uprobes carries a trigger only where it is known to run the instruction as the
 * processor would. Elsewhere the breakpoint is our own, and the instruction is
 * neither moved nor emulated:
 *
 *   a thread traps and sleeps -> the worker has every traced thread of the process
 *   stepped, and lifts the breakpoint -> the thread runs the instruction where it
 *   is -> the worker puts the breakpoint back, and the stepping ends
 *
 * Such a trigger acts when a stepped thread has completed its instruction, so no
 * thread is missed or seen twice, whichever of them it was that trapped.
 *
 * Unless they say otherwise, functions run with interrupts off.
 */
#ifndef ITRACE_BREAKPOINTS_H
#define ITRACE_BREAKPOINTS_H

#include <linux/llist.h>
#include <linux/mmu_notifier.h>
#include <linux/workqueue.h>

#include "filter/suspended_calls.h"
#include "thread/task.h"
#include "trigger/spots.h"

#define ITRACE_DECLINED		8
#define ITRACE_FORKERS		32

/* Freed by RCU. */
struct itrace_breakpoints {
	struct hlist_node hash;
	struct mm_struct *mm;
	struct itrace_spots __rcu *spots;
	atomic_t asked;		/* for the spots to be surveyed again */
	int done;
	bool lifted;
	bool passed;		/* so what was lifted can go back */
	bool inherited;		/* by a child that is not followed, uprobes and all */
	struct task_struct *forkers[ITRACE_FORKERS];	/* only to be compared */
	u64 declined[ITRACE_DECLINED];	/* breakpoints that have turned out not to be ours */
	struct llist_head waiters;
	atomic_t nr_waiters;
	struct itrace_suspended suspended;

	/* The worker's. */
	struct delayed_work work;
	struct task_struct *worker;
	struct mmu_notifier notifier;
	bool listening, retired;
	struct llist_head lifts;
	unsigned long lifts_end;	/* in jiffies */
	unsigned int nr_declined;
	struct rcu_work release;
};

/*
 * These two sleep. @kick has CPUs go through their return hook, and waits: those
 * that run a traced thread, or all.
 */
int itrace_breakpoints_init(void (*kick)(bool all));
void itrace_breakpoints_exit(void);

/* Whether any address space has them, which needs the hooks. Any context. */
bool itrace_breakpoints_any(void);
/* Under RCU, or with interrupts off. */
struct itrace_breakpoints *itrace_breakpoints_find(struct mm_struct *mm);

/* Has @mm's spots surveyed, and threads held meanwhile. Fails for lack of memory. Any context. */
bool itrace_breakpoints_survey(struct mm_struct *mm);
/* The same for all that have any. */
void itrace_breakpoints_survey_all(void);
/* And for the current task's, if it has any. Returns whether none was due yet. Any context. */
bool itrace_breakpoints_mapped(void);
/* Whether a child that is not followed has had its parent's uprobes since the last call. */
bool itrace_breakpoints_take_inherited(void);
/* Sleeps until the surveys of @mm are done, or for a bounded time those of all if it is NULL. */
void itrace_breakpoints_await(struct mm_struct *mm);

/* For any task, in its system call. The second is for a fork that fails. */
void itrace_breakpoints_forking(void);
void itrace_breakpoints_fork_ended(void);
/* Before it is decided whether the child is followed, and after. */
void itrace_breakpoints_bequeath(struct task_struct *child);
void itrace_breakpoints_forked(struct task_struct *child, bool followed);

/*
 * Any task has run a breakpoint at @addr. Returns whether it may be ours. If
 * so the caller must send the task back there, and it sleeps on the way.
 */
bool itrace_breakpoints_hit(u64 addr);
/* A traced thread is well past the triggers that were lifted. */
void itrace_breakpoints_passed(struct itrace_breakpoints *breakpoints);

/* Those of the current thread's process, if its group has triggers. Interrupts off. */
static inline struct itrace_breakpoints *itrace_task_breakpoints(const struct itrace_task *thread)
{
	if (likely(!READ_ONCE(thread->writer.group->rules.nr_triggers)) || thread->task != current)
		return NULL;
	return itrace_breakpoints_find(current->mm);
}

static inline bool itrace_breakpoints_stale(const struct itrace_breakpoints *breakpoints)
{
	/* Pairs with survey(). */
	return smp_load_acquire(&breakpoints->done) != atomic_read(&breakpoints->asked);
}

static inline const struct itrace_spots *itrace_spots_of(struct itrace_breakpoints *breakpoints)
{
	return breakpoints ? rcu_dereference_sched(breakpoints->spots) : NULL;
}

static inline struct itrace_suspended *itrace_suspended_of(struct itrace_breakpoints *breakpoints)
{
	return breakpoints ? &breakpoints->suspended : NULL;
}

/* Whether a thread that is not stepped could pass a trigger unseen. */
static inline bool itrace_breakpoints_missing(struct itrace_breakpoints *breakpoints)
{
	const struct itrace_spots *spots;

	if (itrace_breakpoints_stale(breakpoints) || READ_ONCE(breakpoints->lifted))
		return true;
	spots = itrace_spots_of(breakpoints);
	return spots && spots->any_sought;
}

#endif /* ITRACE_BREAKPOINTS_H */
