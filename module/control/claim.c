// SPDX-License-Identifier: GPL-2.0

#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "control/claim.h"
#include "thread/task.h"

#define CLAIM_BATCH	256

static const unsigned int reason_of[] = {
	[ITRACE_TARGET_PROCESS] = ITRACE_BY_PROCESS,
	[ITRACE_TARGET_PROCESS_GROUP] = ITRACE_BY_PROCESS,
	[ITRACE_TARGET_THREAD] = ITRACE_BY_THREAD,
	[ITRACE_TARGET_EXEC] = ITRACE_BY_EXEC,
	[ITRACE_TARGET_CGROUP] = ITRACE_BY_CGROUP,
};

struct census {
	struct itrace_group *group;
	const struct itrace_target *first, *target;
	unsigned int live, room;
};

static int count_thread(struct task_struct *task, void *data)
{
	struct itrace_task *known = itrace_task_find(task);
	struct census *census = data;
	const struct itrace_target *earlier;

	census->live++;
	if (known)
		return known->writer.group == census->group ? 0 : -EBUSY;
	/* A reader that was not asked for by name is just left out. */
	if (itrace_channel_is_read_by(census->group->stream.channel, task))
		return itrace_target_is_collective(census->target) ? 0 : -EBUSY;
	for (earlier = census->first; earlier < census->target; earlier++)
		if (itrace_target_covers(earlier, task))
			return 0;
	return census->room-- ? 0 : -ENOSPC;
}

int itrace_claim_check(struct itrace_group *group, const struct itrace_targets *targets)
{
	struct census census = {
		.group = group,
		.first = targets->list,
		.room = ITRACE_TASKS_MAX - itrace_task_count(),
	};
	int err;

	itrace_for_each_target(census.target, targets) {
		if (census.target->kind == ITRACE_TARGET_ALL)
			return -EINVAL;
		census.live = 0;
		err = itrace_target_for_each(census.target, count_thread, &census);
		if (err)
			return err;
		if (!census.live && census.target->kind != ITRACE_TARGET_CGROUP)
			return -ESRCH;
		cond_resched();
	}
	return 0;
}

/* Threads are found under RCU, and claimed where memory can be waited for. */
struct harvest {
	struct itrace_claim claim;
	u64 born_by;
	unsigned int count;
	struct task_struct *tasks[CLAIM_BATCH];
};

static int gather(struct task_struct *task, void *data)
{
	struct itrace_task *known = itrace_task_find(task);
	struct harvest *harvest = data;
	const struct itrace_claim *claim = &harvest->claim;

	if (known &&
	    (known->writer.group != claim->group || READ_ONCE(known->reasons) & claim->reasons))
		return 0;
	if (itrace_channel_is_read_by(claim->group->stream.channel, task) ||
	    task->group_leader->start_time > harvest->born_by)
		return 0;
	harvest->tasks[harvest->count++] = get_task_struct(task);
	return harvest->count == CLAIM_BATCH ? -EAGAIN : 0;
}

static int claim_gathered(struct harvest *harvest)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < harvest->count; i++) {
		int result = err ?: itrace_task_add(harvest->tasks[i], &harvest->claim, GFP_KERNEL);

		/* The others mean that it has exited, or begun to read, since the check. */
		if (result == -ENOMEM || result == -ENOSPC)
			err = result;
		put_task_struct(harvest->tasks[i]);
	}
	return err ?: (fatal_signal_pending(current) ? -EINTR : 0);
}

/* Goes round until it finds none, as a thread not yet claimed may make another. */
int itrace_claim_all(struct itrace_group *group, const struct itrace_target *target, u64 origin)
{
	struct harvest *harvest = kzalloc(sizeof(*harvest), GFP_KERNEL);
	int err = 0;

	if (!harvest)
		return -ENOMEM;
	harvest->claim.group = group;
	harvest->claim.pid_ns = task_active_pid_ns(current);
	harvest->claim.reasons = reason_of[target->kind];
	harvest->claim.origin = origin;
	harvest->born_by = target->kind == ITRACE_TARGET_PROCESS_GROUP ? ktime_get_ns() : U64_MAX;

	do {
		/* Either we see a new child, or the fork hook sees our claims. */
		smp_mb();
		harvest->count = 0;
		itrace_target_for_each(target, gather, harvest);
		err = claim_gathered(harvest);
		cond_resched();
	} while (harvest->count && !err);

	kfree(harvest);
	return err;
}
