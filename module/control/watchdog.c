// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>

#include "control/watchdog.h"
#include "engine/syscall_step.h"
#include "thread/task.h"

/* Also keeps the deadline exact, as the timer wheel rounds up long time-outs. */
#define INTERVAL_MS	200
/* How long a recorder that has been stopped may keep its targets waiting. */
#define STOPPED_MS	20000

/*
 * A process closes its files only after its last thread has come back from I/O,
 * and a FUSE request that the server has read outlasts even SIGKILL.
 */
static bool is_exiting(struct pid *process)
{
	struct task_struct *leader;
	bool exiting;

	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_TGID);
	exiting = leader && READ_ONCE(leader->signal->flags) & SIGNAL_GROUP_EXIT &&
		  (!READ_ONCE(leader->exit_state) || !thread_group_empty(leader));
	rcu_read_unlock();
	return exiting;
}

static bool is_stopped(struct pid *process)
{
	struct task_struct *leader;
	bool stopped;

	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_TGID);
	stopped = leader && task_is_stopped(leader);
	rcu_read_unlock();
	return stopped;
}

/* Ctrl-Z stops a command along with its recorder. */
static bool is_waiting(struct itrace_task *thread, void *unused)
{
	return READ_ONCE(thread->waiting) && !task_is_stopped(thread->task);
}

static void watch_stopped_owner(struct itrace_group *group)
{
	struct itrace_watchdog *watchdog = &group->watchdog;
	unsigned long flags;

	if (!is_stopped(watchdog->owner) || !itrace_tasks_search(group, is_waiting, NULL)) {
		watchdog->looks_while_stopped = 0;
	} else if (++watchdog->looks_while_stopped == STOPPED_MS / INTERVAL_MS) {
		flags = itrace_enter();
		itrace_stream_lost(group, ITRACE_LOST_FULL);
		itrace_leave(flags);
		WRITE_ONCE(watchdog->deadline, ktime_get());
	}
}

bool itrace_watchdog_due(const struct itrace_group *group)
{
	ktime_t deadline = READ_ONCE(group->watchdog.deadline);

	return deadline && !ktime_before(ktime_get(), deadline);
}

static unsigned long next_look(const struct itrace_watchdog *watchdog)
{
	ktime_t deadline = READ_ONCE(watchdog->deadline);
	s64 left = deadline ? ktime_ms_delta(deadline, ktime_get()) : INTERVAL_MS;

	return msecs_to_jiffies(clamp_t(s64, left, 1, INTERVAL_MS));
}

static void look(struct work_struct *work)
{
	struct itrace_group *group = container_of(work, struct itrace_group, watchdog.work.work);
	struct itrace_watchdog *watchdog = &group->watchdog;
	bool stuck = is_exiting(watchdog->owner) && itrace_tasks_search(group, is_waiting, NULL);

	if (!atomic_read(&group->stream.channel->targets))
		return;
	/* Twice, since an owner that has passed the session on is free to exit. */
	if (stuck && watchdog->owner_was_stuck)
		WRITE_ONCE(watchdog->deadline, ktime_get());
	watchdog->owner_was_stuck = stuck;
	watch_stopped_owner(group);

	if (itrace_watchdog_due(group))
		watchdog->stop(group);
	if (watchdog->owner || READ_ONCE(watchdog->deadline))
		queue_delayed_work(system_dfl_wq, &watchdog->work, next_look(watchdog));
}

void itrace_watchdog_start(struct itrace_group *group, unsigned int delay_ms)
{
	struct itrace_watchdog *watchdog = &group->watchdog;
	u64 ms = watchdog->duration_ms;

	WRITE_ONCE(watchdog->deadline, ms ? ktime_add_ms(ktime_get(), ms + delay_ms) : 0);
	if (ms || watchdog->owner)
		mod_delayed_work(system_dfl_wq, &watchdog->work, next_look(watchdog));
}

void itrace_watchdog_init(struct itrace_group *group, struct pid *owner,
			  void (*stop)(struct itrace_group *group))
{
	group->watchdog.owner = get_pid(owner);
	group->watchdog.stop = stop;
	INIT_DELAYED_WORK(&group->watchdog.work, look);
}

void itrace_watchdog_destroy(struct itrace_group *group)
{
	cancel_delayed_work_sync(&group->watchdog.work);
	put_pid(group->watchdog.owner);
}
