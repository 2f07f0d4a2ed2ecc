/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a group's reader has been told about a process, shared by its traced threads.
 * Whichever thread records next tells the rest. Any context but the scheduler's.
 */
#ifndef ITRACE_STATE_PROCESS_H
#define ITRACE_STATE_PROCESS_H

#include <linux/sched.h>

#include "stream/group.h"

enum itrace_process_flag {
	ITRACE_PROCESS_REMAPPED,	/* its mappings are not the reader's */
	ITRACE_PROCESS_DOUBTED,		/* and the reader knows that */
	ITRACE_PROCESS_POKED,		/* something has written to it unseen */
	ITRACE_PROCESS_EXPOSED,		/* something may at any time */
	ITRACE_PROCESS_WHOLE,		/* all its threads have been seen to be traced */
	ITRACE_PROCESS_BEGUN,		/* one of them has recorded */
};

/* Of CPUs on which something was last repeated. More than these make for more repeats. */
#define ITRACE_RECENT_SPANS	4

/* Freed by RCU. */
struct itrace_process_state {
	struct hlist_node hash;
	struct rcu_head rcu;
	const struct signal_struct *signal;	/* these two are only to be compared */
	const struct itrace_group *group;
	unsigned int threads;			/* under the table's lock */

	unsigned long flags;
	atomic_t restatements;	/* each thread says again what is volatile when this changes */
	atomic_t doubts;	/* and copies its stack again when this does */

	/* These only pace the lists, so a race costs one list more or less. */
	unsigned long shape;
	u64 paid_by;
	u64 spans[ITRACE_RECENT_SPANS];
	s64 ring_debt;		/* bytes of sub-buffers to go until the next repeat */
};

/* Takes over *@spare if it needs one. With @whole, all threads of @task's process are claimed. */
struct itrace_process_state *itrace_process_state_get(struct task_struct *task,
						      const struct itrace_group *group, bool whole,
						      struct itrace_process_state **spare);
void itrace_process_state_put(struct itrace_process_state *process);

void itrace_process_state_expose(struct itrace_process_state *process);
/* Whether the kernel or a device may write to @task's memory outside its system calls. */
bool itrace_does_async_io(const struct task_struct *task);

/* For any task, as a call returns. The reader of @told, which may be NULL, has its records. */
void itrace_process_states_syscall_left(struct pt_regs *regs,
					const struct itrace_process_state *told);

#endif /* ITRACE_STATE_PROCESS_H */
