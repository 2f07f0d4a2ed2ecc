// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>

#include "control/watchdog.h"
#include "thread/task.h"

/* Also keeps the deadline exact, as the timer wheel rounds up long time-outs. */
#define INTERVAL_MS	200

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

static bool is_waiting(struct itrace_task *thread, void *unused)
{
	return READ_ONCE(thread->waiting);
}

bool itrace_watchdog_due(const struct itrace_stream *stream)
{
	ktime_t deadline = READ_ONCE(stream->watchdog.deadline);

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
	struct itrace_stream *stream = container_of(work, struct itrace_stream, watchdog.work.work);
	struct itrace_watchdog *watchdog = &stream->watchdog;
	bool stuck = is_exiting(watchdog->owner) && itrace_tasks_search(stream, is_waiting, NULL);

	if (!atomic_read(&stream->channel->targets))
		return;
	/* Twice, since an owner that has passed the session on is free to exit. */
	if (stuck && watchdog->owner_was_stuck)
		WRITE_ONCE(watchdog->deadline, ktime_get());
	watchdog->owner_was_stuck = stuck;

	if (itrace_watchdog_due(stream))
		watchdog->stop(stream);
	if (watchdog->owner || READ_ONCE(watchdog->deadline))
		queue_delayed_work(system_dfl_wq, &watchdog->work, next_look(watchdog));
}

void itrace_watchdog_start(struct itrace_stream *stream, unsigned int delay_ms)
{
	struct itrace_watchdog *watchdog = &stream->watchdog;
	u64 ms = watchdog->duration_ms;

	WRITE_ONCE(watchdog->deadline, ms ? ktime_add_ms(ktime_get(), ms + delay_ms) : 0);
	if (ms || watchdog->owner)
		mod_delayed_work(system_dfl_wq, &watchdog->work, next_look(watchdog));
}

void itrace_watchdog_init(struct itrace_stream *stream, struct pid *owner,
			  void (*stop)(struct itrace_stream *stream))
{
	stream->watchdog.owner = get_pid(owner);
	stream->watchdog.stop = stop;
	INIT_DELAYED_WORK(&stream->watchdog.work, look);
}

void itrace_watchdog_destroy(struct itrace_stream *stream)
{
	cancel_delayed_work_sync(&stream->watchdog.work);
	put_pid(stream->watchdog.owner);
}
