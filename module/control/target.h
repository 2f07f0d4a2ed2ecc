/* SPDX-License-Identifier: GPL-2.0 */
/* The targets that are written to "enable" and "disable". Functions sleep. */
#ifndef ITRACE_TARGET_H
#define ITRACE_TARGET_H

#include <linux/cgroup.h>
#include <linux/pid.h>

enum itrace_target_kind {
	ITRACE_TARGET_PROCESS,
	ITRACE_TARGET_PROCESS_GROUP,
	ITRACE_TARGET_THREAD,
	ITRACE_TARGET_EXEC,
	ITRACE_TARGET_CGROUP,
	ITRACE_TARGET_ALL,
};

struct itrace_target {
	enum itrace_target_kind kind;
	struct pid *pid;
	struct cgroup *cgroup;
};

struct itrace_targets {
	unsigned int count;
	struct itrace_target list[];
};

#define itrace_for_each_target(target, targets) \
	for (target = (targets)->list; target < (targets)->list + (targets)->count; target++)

/* Resolves names in the caller's pid and cgroup namespaces. Returns an ERR_PTR() on failure. */
struct itrace_targets *itrace_targets_parse(const char *text);
void itrace_targets_free(struct itrace_targets *targets);

/* Whether the target is a set of processes, and not one that is named. */
static inline bool itrace_target_is_collective(const struct itrace_target *target)
{
	return target->kind == ITRACE_TARGET_CGROUP || target->kind == ITRACE_TARGET_PROCESS_GROUP;
}

/* Any context. */
bool itrace_target_covers(const struct itrace_target *target, struct task_struct *task);

/* Shows @visit, under RCU, each live user thread of @target, until it returns an error. */
int itrace_target_for_each(const struct itrace_target *target,
			   int (*visit)(struct task_struct *task, void *data), void *data);

#endif /* ITRACE_TARGET_H */
