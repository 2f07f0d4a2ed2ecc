// SPDX-License-Identifier: GPL-2.0

#include <linux/pid_namespace.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "cgroup.h"
#include "engine.h"

struct watch {
	struct list_head node;
	struct cgroup *cgroup;
	struct itrace_stream *stream;
	struct pid_namespace *pid_ns;
	u64 origin;
};

/* Changed under the control lock, and read with interrupts off. */
static LIST_HEAD(watches);

int itrace_cgroups_add(struct itrace_stream *stream, struct cgroup *cgroup, u64 origin)
{
	unsigned int count = 0;
	struct watch *watch;

	list_for_each_entry(watch, &watches, node) {
		if (watch->stream == stream && watch->cgroup == cgroup)
			return 0;
		if (watch->stream == stream)
			count++;
		else if (cgroup_is_descendant(cgroup, watch->cgroup) ||
			 cgroup_is_descendant(watch->cgroup, cgroup))
			return -EBUSY;
	}
	if (count == ITRACE_CGROUPS_MAX)
		return -ENOSPC;

	watch = kzalloc(sizeof(*watch), GFP_KERNEL);
	if (!watch)
		return -ENOMEM;
	cgroup_get(cgroup);
	watch->cgroup = cgroup;
	watch->stream = stream;
	watch->origin = origin;
	watch->pid_ns = get_pid_ns(task_active_pid_ns(current));
	itrace_channel_add_target(stream->channel);
	list_add_rcu(&watch->node, &watches);
	return 0;
}

static void unwatch(struct watch *watch)
{
	list_del_rcu(&watch->node);
	synchronize_rcu_expedited();
	itrace_channel_drop_target(watch->stream->channel);
	put_pid_ns(watch->pid_ns);
	cgroup_put(watch->cgroup);
	kfree(watch);
}

void itrace_cgroups_remove(struct itrace_stream *stream, struct cgroup *cgroup)
{
	struct watch *watch, *next;

	list_for_each_entry_safe(watch, next, &watches, node)
		if (watch->stream == stream && (!cgroup || watch->cgroup == cgroup))
			unwatch(watch);
}

void itrace_cgroups_undo(u64 origin)
{
	struct watch *watch, *next;

	list_for_each_entry_safe(watch, next, &watches, node)
		if (watch->origin == origin)
			unwatch(watch);
}

bool itrace_cgroups_any(void)
{
	return !list_empty(&watches);
}

bool itrace_cgroup_holds(struct cgroup *cgroup, struct task_struct *task)
{
	bool holds;

	rcu_read_lock();
	holds = task_under_cgroup_hierarchy(task, cgroup);
	rcu_read_unlock();
	return holds;
}

/* There is at most one stream to find, as the cgroups of two streams never overlap. */
static struct watch *watch_of(struct task_struct *task)
{
	struct watch *watch;

	list_for_each_entry_rcu(watch, &watches, node, irqs_disabled())
		if (itrace_cgroup_holds(watch->cgroup, task))
			return watch;
	return NULL;
}

bool itrace_cgroups_cover(struct itrace_task *thread)
{
	struct watch *watch = watch_of(thread->task);

	return watch && watch->stream == thread->writer.stream;
}

void itrace_cgroups_follow(struct task_struct *task, struct itrace_task *parent)
{
	struct watch *watch = watch_of(task);
	struct itrace_claim claim = { .reasons = ITRACE_BY_CGROUP };

	if (!watch || !itrace_is_user_task(task))
		return;
	claim.stream = watch->stream;
	claim.pid_ns = watch->pid_ns;
	claim.origin = watch->origin;
	if (parent && parent->writer.stream == watch->stream)
		claim.parent = parent;
	itrace_task_follow(task, &claim);
}

void itrace_cgroups_moved(struct task_struct *task, bool whole_process)
{
	struct task_struct *member;

	if (!itrace_cgroups_any())
		return;
	rcu_read_lock();
	for_each_thread(task, member)
		if (whole_process || member == task)
			itrace_cgroups_follow(member, NULL);
	rcu_read_unlock();

	/* Other CPUs cannot be waited for here, nor can tracing be stopped. */
	itrace_engine_sync_local(NULL);
	itrace_tasks_tidy();
}
