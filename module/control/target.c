// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "control/target.h"
#include "engine/cgroup.h"

#define SEPARATORS	" ,\t\r\n"
#define CGROUP_MOUNT	"/sys/fs/cgroup"

bool itrace_target_covers(const struct itrace_target *target, struct task_struct *task)
{
	switch (target->kind) {
	case ITRACE_TARGET_PROCESS:
	case ITRACE_TARGET_EXEC:
		return task_tgid(task) == target->pid;
	case ITRACE_TARGET_PROCESS_GROUP:
		return task_pgrp(task) == target->pid;
	case ITRACE_TARGET_THREAD:
		return task_pid(task) == target->pid;
	case ITRACE_TARGET_CGROUP:
		return itrace_cgroup_holds(target->cgroup, task);
	default:
		return true;
	}
}

static int visit_process(const struct itrace_target *target, struct task_struct *process,
			 int (*visit)(struct task_struct *task, void *data), void *data)
{
	struct task_struct *task;
	int err;

	for_each_thread(process, task) {
		if (task->flags & PF_EXITING || !itrace_is_user_task(task) ||
		    !itrace_target_covers(target, task))
			continue;
		err = visit(task, data);
		if (err)
			return err;
	}
	return 0;
}

int itrace_target_for_each(const struct itrace_target *target,
			   int (*visit)(struct task_struct *task, void *data), void *data)
{
	struct task_struct *process;
	int err = 0;

	rcu_read_lock();
	if (itrace_target_is_collective(target)) {
		/* A process group's own list is only stable under a lock that is not exported. */
		for_each_process(process) {
			err = visit_process(target, process, visit, data);
			if (err)
				break;
		}
	} else {
		process = pid_task(target->pid, PIDTYPE_PID);
		if (process)
			err = visit_process(target, process, visit, data);
	}
	rcu_read_unlock();
	return err;
}

static bool skip_prefix(char **word, const char *prefix)
{
	if (strncasecmp(*word, prefix, strlen(prefix)))
		return false;
	*word += strlen(prefix);
	return true;
}

static int resolve_cgroup(struct itrace_target *target, char *path)
{
	struct cgroup *cgroup;

	if (*path != '/')
		return -EINVAL;
	cgroup = cgroup_get_from_path(path);
	if (cgroup == ERR_PTR(-ENOENT) && skip_prefix(&path, CGROUP_MOUNT) && (!*path || *path == '/'))
		cgroup = cgroup_get_from_path(path);
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	target->cgroup = cgroup;
	return 0;
}

static int resolve_pid(struct itrace_target *target, const char *number)
{
	bool is_group = target->kind == ITRACE_TARGET_PROCESS_GROUP;
	struct task_struct *task;
	int nr, err = 0;

	if (kstrtoint(number, 10, &nr) || nr <= 0)
		return -EINVAL;

	rcu_read_lock();
	task = pid_task(find_vpid(nr), is_group ? PIDTYPE_PGID : PIDTYPE_PID);
	if (!task)
		err = -ESRCH;
	else if (!itrace_is_user_task(task))
		err = -EINVAL;
	else if (is_group || target->kind == ITRACE_TARGET_THREAD)
		target->pid = get_pid(find_vpid(nr));
	else
		target->pid = get_task_pid(task, PIDTYPE_TGID);
	rcu_read_unlock();
	return err ?: (target->pid ? 0 : -ESRCH);
}

static int resolve(struct itrace_target *target, char *word)
{
	if (!strcasecmp(word, "all")) {
		target->kind = ITRACE_TARGET_ALL;
		return 0;
	}
	if (skip_prefix(&word, "cgroup:")) {
		target->kind = ITRACE_TARGET_CGROUP;
		return resolve_cgroup(target, word);
	}

	if (skip_prefix(&word, "tid:"))
		target->kind = ITRACE_TARGET_THREAD;
	else if (skip_prefix(&word, "exec:"))
		target->kind = ITRACE_TARGET_EXEC;
	else if (skip_prefix(&word, "-"))
		target->kind = ITRACE_TARGET_PROCESS_GROUP;
	else
		target->kind = ITRACE_TARGET_PROCESS;
	return resolve_pid(target, word);
}

struct itrace_targets *itrace_targets_parse(const char *text)
{
	struct itrace_targets *targets;
	char *copy, *rest, *word;
	int err = 0;

	copy = kstrdup(text, GFP_KERNEL);
	targets = kvzalloc(struct_size(targets, list, strlen(text) / 2 + 1), GFP_KERNEL);
	if (!copy || !targets) {
		kfree(copy);
		kvfree(targets);
		return ERR_PTR(-ENOMEM);
	}

	rest = copy;
	while (!err && (word = strsep(&rest, SEPARATORS)))
		if (*word)
			err = resolve(&targets->list[targets->count++], word);
	kfree(copy);

	if (err || !targets->count) {
		itrace_targets_free(targets);
		return ERR_PTR(err ?: -EINVAL);
	}
	return targets;
}

void itrace_targets_free(struct itrace_targets *targets)
{
	struct itrace_target *target;

	itrace_for_each_target(target, targets) {
		put_pid(target->pid);
		if (target->cgroup)
			cgroup_put(target->cgroup);
	}
	kvfree(targets);
}
