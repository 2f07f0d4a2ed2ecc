/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is compiled for one address space: a region for each CPU on which it runs hot,
 * and the sources of their code. It lasts while a traced thread has a share in it.
 */
#ifndef ITRACE_PROCESS_H
#define ITRACE_PROCESS_H

#include "compiled/region.h"
#include "compiled/source.h"

struct itrace_process {
	struct hlist_node hash;
	struct mm_struct *mm;
	unsigned int users;		/* under the table's lock */

	bool barred;			/* nothing more is to be compiled, ever */
	bool moved;			/* as the process has done something to a region */
	atomic_t surveys_due;		/* it may have mapped a device since the last */
	atomic_t invalidations, evictions;	/* under way */

	raw_spinlock_t lock;		/* for the sources, and to change @regions */
	struct list_head sources;
	unsigned int nr_sources, nr_trusted;
	unsigned long lowest, highest;	/* of the regions' addresses */
	struct itrace_region *mapping;	/* one that is on its way into @regions */

	/* The workers'. */
	struct mutex mutex;
	struct task_struct *worker;
	struct mmu_notifier notifier;
	bool listening;
	struct work_struct end;
	struct rcu_head rcu;

	/* One that a CPU has seen with interrupts off stays until they are on, or it is evicted. */
	struct itrace_region *regions[];
};

/* A thread's part. All zeros is a valid start. */
struct itrace_share {
	struct itrace_process *process;
	bool ended;

	/* What the thread asks of its worker, and whether that failed. */
	bool asked, refused;
	unsigned int cpu;
	unsigned long addr;
};

#ifdef ITRACE_ARCH_COMPILES

/* @evict has its CPU put back the thread that it is running. These two sleep. */
int itrace_processes_init(smp_call_func_t evict);
void itrace_processes_exit(void);

/* For the worker of @task, which holds a user of its mm. Does what @share asks, if anything. */
void itrace_process_serve(struct itrace_share *share, struct task_struct *task,
			  struct itrace_mappings *mappings);
/* Gives up the share, with @ended for good. Interrupts off, but not in the scheduler. */
void itrace_process_leave(struct itrace_share *share, bool ended);
/* Sleeps, for a bounded time, until the regions that no thread has a share in are unmapped. */
void itrace_processes_await(void);

/* For any task, as a system call returns. */
void itrace_process_syscall_left(struct pt_regs *regs, long result);

/* The rest is for a thread that has a share, with interrupts off. */

/* Begins to retire copies of code that has changed, or may have. */
void itrace_process_update(struct itrace_process *process, struct itrace_region *region);
const struct itrace_source *itrace_process_source(struct itrace_process *process, u64 addr);

/* After that: whether a page is about to change, perhaps of a source that was too late to hear. */
static inline bool itrace_process_changing(struct itrace_process *process)
{
	return atomic_read_acquire(&process->invalidations);
}

#else

static inline int itrace_processes_init(smp_call_func_t evict) { return 0; }
static inline void itrace_processes_exit(void) { }
static inline void itrace_process_serve(struct itrace_share *share, struct task_struct *task,
					struct itrace_mappings *mappings) { }
static inline void itrace_process_leave(struct itrace_share *share, bool ended) { }
static inline void itrace_processes_await(void) { }
static inline void itrace_process_syscall_left(struct pt_regs *regs, long result) { }

#endif

#endif /* ITRACE_PROCESS_H */
