/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The traced threads, keyed by task_struct since exec changes tids.
 *
 * A thread's state is touched only with interrupts off on the CPU that runs
 * it, until it has left the table and every CPU has been told. Whoever took it
 * out of the table then writes its last record.
 */
#ifndef ITRACE_TASK_H
#define ITRACE_TASK_H

#include <linux/refcount.h>
#include <linux/workqueue.h>

#include "arch.h"
#include "compat.h"
#include "compiled/log.h"
#include "compiled/process.h"
#include "filter/window.h"
#include "mm/fault.h"
#include "state/state.h"

#define ITRACE_TASKS_MAX	4096

/* Why a thread is traced. It may be for several reasons. */
#define ITRACE_BY_THREAD	BIT(0)
#define ITRACE_BY_PROCESS	BIT(1)	/* its new threads are followed */
#define ITRACE_BY_CGROUP	BIT(2)
#define ITRACE_BY_EXEC		BIT(3)	/* not yet: becomes BY_PROCESS at the next exec */
#define ITRACE_BY_CLIENT	BIT(4)	/* see <linux/itrace.h> */

enum itrace_request { ITRACE_REQUEST_NONE, ITRACE_REQUEST_START, ITRACE_REQUEST_STOP };

/*
 *               sys_enter              itrace_leave()
 *        IDLE ------------->  PAUSED  --------------->  STEPPING
 *          ^ <-------------   |    ^  <---------------     |
 *          |    sys_exit      v    |   itrace_enter()      |
 *          |                 SWITCHED                      |
 *          +-----------------------------------------------+
 *                   unsafe, too long, no room, or disabled
 */
enum itrace_kernel_state {
	ITRACE_KERNEL_IDLE,
	ITRACE_KERNEL_PAUSED,
	ITRACE_KERNEL_STEPPING,	/* the trap flag is in the processor or an exception's frame */
	ITRACE_KERNEL_SWITCHED,
};

/* See engine/syscall_step.h. */
struct itrace_syscall_step {
	enum itrace_kernel_state state;
	bool armed;
	enum itrace_passed_reason passed;	/* to be marked before the next instruction */
	unsigned int irqs_off_steps;
	bool reschedule_due;
	unsigned long deadline;			/* for that, in jiffies */
	unsigned int yield_steps, grace_steps;	/* see ensure_progress() */
	bool reschedule_deferred;
	struct list_head lingering;
};

/* See engine/divert.h and engine/heat.h. */
struct itrace_diversion {
	struct itrace_region *region;	/* while the thread is in one */
	enum itrace_mode mode;		/* when it went there */
	u16 flags;
	bool records;
	struct itrace_registers registers;
	struct itrace_instant time;
	bool exited;			/* by a trap of the copy's, and not by an interrupt */

	/* What follows from its last run there. */
	bool faulted_there;		/* if it has faulted; until it returns to user mode */
	bool stalled;			/* nothing ran, so the next instruction is stepped */
	bool declined;			/* it was at a copy, and could not be sent there */
	bool astray;			/* likewise, but only until its window has seen a branch */
	bool just_left;
	bool has_move;			/* for its window to follow */
	struct itrace_move move;
	u32 room;			/* of log, for the next */
	unsigned int patience;		/* instructions to interpret before the next */
	unsigned int backoff;		/* what that started as */

	unsigned int warmth;		/* towards a region for this CPU */
	bool stuck;			/* the last batch ended at what the interpreter cannot run */
	bool awaits_worker;
	unsigned long refused_at;	/* in jiffies */
};

struct itrace_task {
	struct hlist_node hash;
	struct list_head all;
	struct list_head node;		/* in its remover's list */
	struct task_struct *task;
	struct pid_namespace *pid_ns;
	unsigned int reasons;		/* changed under the table's lock */
	u64 origin;			/* the write to "enable" that it goes back to */
	u64 widened_by;			/* the latest that claimed it again */
	unsigned int added_reasons;	/* by that one, should it fail */
	refcount_t refs;
	struct rcu_work release;

	struct itrace_writer writer;
	struct itrace_window window;
	struct itrace_state state;
	enum itrace_request request;	/* a client's, for the next return to user mode */
	bool dropping;			/* runs untraced until there is room */
	u32 sequence_at_switch;		/* the writer's, when the thread last left a CPU */

	/* See thread/wait.h. */
	bool waiting;
	bool held;			/* until its pid is written to "held" */
	bool overdrawn;			/* wrote to the reserve, and may not be stepped */
	struct itrace_buffer *awaited;
	struct itrace_mappings __rcu *mappings;
	u64 known_layout, known_start, known_last;	/* a mapping that was found lately */
	struct work_struct lookup;
	unsigned long lookup_addr, touch_addr;
	struct itrace_write_fault write_fault;
	unsigned int lookups_asked, lookups_done;

	/* For triggers that are known by address: see trigger/breakpoints.h. */
	struct pt_regs before;		/* the pending step */
	unsigned int steps_past_spot;

	struct itrace_share share;
	struct itrace_diversion copy;
	struct itrace_syscall_step kernel;
	struct itrace_step step;
};

/* Who is to be traced, and how. */
struct itrace_claim {
	struct itrace_group *group;
	struct pid_namespace *pid_ns;	/* in which the group numbers the thread */
	unsigned int reasons;
	u64 origin;
	struct itrace_task *parent;	/* if set, the claim holds only while that is traced */
};

/* What the layers above do for the table. */
struct itrace_task_ops {
	struct work_struct *tidy;
	/* Under the table's lock, just before itrace_tasks_visit() takes @thread out. */
	void (*removing)(struct itrace_task *thread);
	/* For a thread's worker. Sleeps until the breakpoints of @mm are in place. */
	void (*await_breakpoints)(struct mm_struct *mm);
};

/* These two sleep. */
int itrace_tasks_init(const struct itrace_task_ops *ops);
void itrace_tasks_exit(void);
/* Queues the tidying, as happens by itself when the last thread leaves the table. */
void itrace_tasks_tidy(void);

/* Under RCU, or with interrupts or preemption off. */
struct itrace_task *itrace_task_find(const struct task_struct *task);
unsigned int itrace_task_count(void);
/* Shows @match the threads of @group (NULL: all), under RCU, until it returns true. */
bool itrace_tasks_search(struct itrace_group *group,
			 bool (*match)(struct itrace_task *thread, void *data), void *data);

/*
 * Any context that @gfp allows. Returns 1 if @task is new to the table, 0 if it
 * was in the group already, -EBUSY if it is in another or reads this one,
 * -ESRCH if it or the claim's parent is on its way out, -ENOSPC or -ENOMEM.
 */
int itrace_task_add(struct task_struct *task, const struct itrace_claim *claim, gfp_t gfp);

/* The same with interrupts off. Returns false if a limit was hit, which marks the stream. */
bool itrace_task_follow(struct task_struct *task, const struct itrace_claim *claim);

/* Interrupts off. Returns the current thread if this call took it out of the table. */
struct itrace_task *itrace_task_remove_current(void);

/*
 * Shows @visit each thread of @group, or of all if that is NULL, under the
 * table's raw lock. Those for which it returns true move from the table to
 * @removed, which needs the control lock. Sleepable context.
 */
void itrace_tasks_visit(struct itrace_group *group,
			bool (*visit)(struct itrace_task *thread, void *data), void *data,
			struct list_head *removed);

/* Interrupts off. An exec changes the thread's variables, and may change its tid and reasons. */
void itrace_task_did_exec(struct itrace_task *thread);

void itrace_task_put(struct itrace_task *thread);

/* Excludes the workers that io_uring and vhost add to a process: they never run in user mode. */
static inline bool itrace_is_user_task(const struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER | ITRACE_PF_USER_WORKER));
}

static inline bool itrace_task_dormant(const struct itrace_task *thread)
{
	return READ_ONCE(thread->reasons) == ITRACE_BY_EXEC;
}

#endif /* ITRACE_TASK_H */
