/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's block cache and interpreter, which all groups share. Used with interrupts off. */
#ifndef ITRACE_CPU_STATE_H
#define ITRACE_CPU_STATE_H

#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "machine.h"

struct itrace_workspace {
	struct itrace_cache cache;
	struct itrace_machine machine;
	struct itrace_journal journal;

	unsigned int cpu;
	size_t grow_at;		/* the cache is to be enlarged once it has used more */
	struct delayed_work grow;
	struct itrace_block *few_buckets[];	/* the cache's first index */
};

/* Valid on every online CPU between the two calls, which sleep. */
DECLARE_PER_CPU(struct itrace_workspace *, itrace_workspace);
int itrace_workspaces_start(void);
void itrace_workspaces_stop(void);

/* Asks for a larger cache if this one is filling up. Not from a step in kernel mode. */
static inline void itrace_workspace_tend(void)
{
	struct itrace_workspace *workspace = this_cpu_read(itrace_workspace);

	if (unlikely(workspace->cache.used > workspace->grow_at)) {
		workspace->grow_at = SIZE_MAX;
		queue_delayed_work(system_dfl_wq, &workspace->grow, 0);
	}
}

#endif /* ITRACE_CPU_STATE_H */
