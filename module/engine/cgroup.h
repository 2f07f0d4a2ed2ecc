/* SPDX-License-Identifier: GPL-2.0 */
/* The cgroups whose members are traced, those of their descendants included. */
#ifndef ITRACE_CGROUP_H
#define ITRACE_CGROUP_H

#include <linux/cgroup.h>

#include "thread/task.h"

#define ITRACE_CGROUPS_MAX	16	/* in a group */

/*
 * Under the control lock. Adding fails with -EBUSY if the cgroup overlaps one
 * of another group. It does not claim the present members, and removing does
 * not stop them.
 */
int itrace_cgroups_add(struct itrace_group *group, struct cgroup *cgroup, u64 origin);
/* NULL stands for every group, or every cgroup. */
void itrace_cgroups_remove(struct itrace_group *group, struct cgroup *cgroup);
/* Removes those that were added with @origin. */
void itrace_cgroups_undo(u64 origin);
void itrace_cgroups_remove_frozen(void);
bool itrace_cgroups_any(void);

/* Any context. */
bool itrace_cgroup_holds(struct cgroup *cgroup, struct task_struct *task);
/* Interrupts off. Whether one of the group's cgroups holds the thread. */
bool itrace_cgroups_cover(struct itrace_task *thread);

/*
 * From probes, interrupts off. @parent is the forking thread if that is traced.
 * Returns as itrace_task_follow().
 */
bool itrace_cgroups_follow(struct task_struct *task, struct itrace_task *parent);
void itrace_cgroups_moved(struct task_struct *task, bool whole_process);

#endif /* ITRACE_CGROUP_H */
