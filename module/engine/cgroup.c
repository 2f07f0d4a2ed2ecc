// SPDX-License-Identifier: GPL-2.0

#include <linux/pid_namespace.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "engine/cgroup.h"
#include "engine/engine.h"

struct cgroup_entry {
	struct list_head node;
	struct cgroup *cgroup;
	struct itrace_group *group;
	struct pid_namespace *pid_ns;
	u64 origin;
};

/* Changed under the control lock, and read with interrupts off. */
static LIST_HEAD(entries);

int itrace_cgroups_add(struct itrace_group *group, struct cgroup *cgroup, u64 origin)
{
	unsigned int count = 0;
	struct cgroup_entry *entry;

	list_for_each_entry(entry, &entries, node) {
		if (entry->group == group && entry->cgroup == cgroup)
			return 0;
		if (entry->group == group)
			count++;
		else if (cgroup_is_descendant(cgroup, entry->cgroup) ||
			 cgroup_is_descendant(entry->cgroup, cgroup))
			return -EBUSY;
	}
	if (count == ITRACE_CGROUPS_MAX)
		return -ENOSPC;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	cgroup_get(cgroup);
	entry->cgroup = cgroup;
	entry->group = group;
	entry->origin = origin;
	entry->pid_ns = get_pid_ns(task_active_pid_ns(current));
	itrace_channel_add_target(group->stream.channel);
	list_add_rcu(&entry->node, &entries);
	return 0;
}

static void drop_entry(struct cgroup_entry *entry)
{
	list_del_rcu(&entry->node);
	synchronize_rcu_expedited();
	itrace_channel_drop_target(entry->group->stream.channel);
	put_pid_ns(entry->pid_ns);
	cgroup_put(entry->cgroup);
	kfree(entry);
}

static void drop_if(bool (*match)(const struct cgroup_entry *, const struct cgroup_entry *),
		    const struct cgroup_entry *wanted)
{
	struct cgroup_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &entries, node)
		if (match(entry, wanted))
			drop_entry(entry);
}

static bool has_target(const struct cgroup_entry *entry, const struct cgroup_entry *wanted)
{
	return (!wanted->group || entry->group == wanted->group) &&
	       (!wanted->cgroup || entry->cgroup == wanted->cgroup);
}

void itrace_cgroups_remove(struct itrace_group *group, struct cgroup *cgroup)
{
	drop_if(has_target, &(struct cgroup_entry){ .group = group, .cgroup = cgroup });
}

static bool has_origin(const struct cgroup_entry *entry, const struct cgroup_entry *wanted)
{
	return entry->origin == wanted->origin;
}

void itrace_cgroups_undo(u64 origin)
{
	drop_if(has_origin, &(struct cgroup_entry){ .origin = origin });
}

static bool is_frozen(const struct cgroup_entry *entry, const struct cgroup_entry *unused)
{
	return READ_ONCE(entry->group->frozen);
}

void itrace_cgroups_remove_frozen(void)
{
	drop_if(is_frozen, NULL);
}

bool itrace_cgroups_any(void)
{
	return !list_empty(&entries);
}

bool itrace_cgroup_holds(struct cgroup *cgroup, struct task_struct *task)
{
	bool holds;

	rcu_read_lock();
	holds = task_under_cgroup_hierarchy(task, cgroup);
	rcu_read_unlock();
	return holds;
}

/* There is at most one group to find, as the cgroups of two groups never overlap. */
static struct cgroup_entry *entry_of(struct task_struct *task)
{
	struct cgroup_entry *entry;

	list_for_each_entry_rcu(entry, &entries, node, irqs_disabled())
		if (itrace_cgroup_holds(entry->cgroup, task))
			return entry;
	return NULL;
}

bool itrace_cgroups_cover(struct itrace_task *thread)
{
	struct cgroup_entry *entry = entry_of(thread->task);

	return entry && entry->group == thread->writer.group;
}

bool itrace_cgroups_follow(struct task_struct *task, struct itrace_task *parent)
{
	struct cgroup_entry *entry = entry_of(task);
	struct itrace_claim claim = { .reasons = ITRACE_BY_CGROUP };

	if (!entry || !itrace_is_user_task(task))
		return true;
	claim.group = entry->group;
	claim.pid_ns = entry->pid_ns;
	claim.origin = entry->origin;
	if (parent && parent->writer.group == entry->group)
		claim.parent = parent;
	return itrace_task_follow(task, &claim);
}

static bool may_have_left(struct itrace_task *thread, void *moved)
{
	return READ_ONCE(thread->reasons) & ITRACE_BY_CGROUP && same_thread_group(thread->task, moved);
}

void itrace_cgroups_moved(struct task_struct *task, bool whole_process)
{
	struct task_struct *member;

	if (!itrace_cgroups_any())
		return;
	rcu_read_lock();
	if (!whole_process)
		itrace_cgroups_follow(task, NULL);
	else if (entry_of(task))
		for_each_thread(task, member)
			if (!itrace_cgroups_follow(member, NULL))
				break;
	rcu_read_unlock();
	itrace_engine_sync_local(NULL);

	/* Tracing cannot be stopped from here. */
	if (itrace_tasks_search(NULL, may_have_left, task))
		itrace_tasks_tidy();
}
