// SPDX-License-Identifier: GPL-2.0

#include <linux/delay.h>

#include "control/claim.h"
#include "control/control.h"
#include "control/kernel_api.h"
#include "control/triggers.h"
#include "control/watchdog.h"
#include "engine/cgroup.h"
#include "engine/engine.h"
#include "engine/hooks.h"
#include "engine/syscall_step.h"
#include "thread/wait.h"
#include "trigger/breakpoints.h"

/* How long a request to stop waits for the control lock before it does without. */
#define LOCK_PATIENCE_MS	500
#define LOCK_RETRY_MS		2
/* Placing breakpoints is no part of the duration, unless it takes longer than this. */
#define ARMING_PATIENCE_MS	5000

/* Serialises everything but what the probes do: adding children and removing the dead. */
static DEFINE_MUTEX(control_lock);

/* Numbers the writes to "enable", and the clients. */
static u64 last_origin;

void itrace_control_lock(void)
{
	mutex_lock(&control_lock);
}

void itrace_control_unlock(void)
{
	if (!itrace_syscall_step_prune() && !itrace_task_count() && !itrace_cgroups_any() &&
	    !itrace_clients_any() && !itrace_breakpoints_any())
		itrace_hooks_stop();
	mutex_unlock(&control_lock);
}

static void stop_if(struct itrace_group *group, bool (*match)(struct itrace_task *, void *),
		    void *data)
{
	LIST_HEAD(removed);

	itrace_tasks_visit(group, match, data, &removed);
	itrace_engine_stop(&removed);
}

/* Takes a reason away. Returns whether the thread is to stop, which it does rather than doze. */
static bool lose_reason(struct itrace_task *thread, unsigned int reason)
{
	if (!(thread->reasons & ~(reason | ITRACE_BY_EXEC)))
		return true;
	WRITE_ONCE(thread->reasons, thread->reasons & ~reason);
	return false;
}

static bool has_left_cgroup(struct itrace_task *thread)
{
	return thread->reasons & ITRACE_BY_CGROUP && !itrace_cgroups_cover(thread) &&
	       lose_reason(thread, ITRACE_BY_CGROUP);
}

static bool is_done(struct itrace_task *thread, void *unused)
{
	return READ_ONCE(thread->writer.group->frozen) || has_left_cgroup(thread);
}

static void stop_the_done(void)
{
	itrace_cgroups_remove_frozen();
	stop_if(NULL, is_done, NULL);
}

/* Does what probes cannot, after they have added, moved or frozen threads, or the last has gone. */
static void tidy(struct work_struct *work)
{
	itrace_control_lock();
	stop_the_done();
	itrace_triggers_refresh();
	itrace_control_unlock();
}

static DECLARE_WORK(tidy_work, tidy);

/* The window may close while targets are still being added, and must not come a second time. */
static bool is_past_last_window(const struct itrace_group *group)
{
	u64 nth = READ_ONCE(group->settings.limits[ITRACE_LIMIT_NTH]);

	return itrace_setting(group, ITRACE_SET_STOP_AFTER_NTH) && nth &&
	       atomic64_read(&group->windows) >= nth;
}

/* Gets ready for a new target. */
static int prepare(struct itrace_group *group)
{
	/* Lockdown may have been raised since the setting was made. */
	int err = itrace_setting(group, ITRACE_SET_KERNEL) ? itrace_syscall_step_permitted() : 0;

	err = err ?: itrace_channel_allocate(group->stream.channel) ?: itrace_hooks_start();
	if (err)
		return err;
	if (READ_ONCE(group->frozen)) {
		if (is_past_last_window(group))
			return -EALREADY;
		stop_the_done();
		WRITE_ONCE(group->frozen, false);
	}
	if (!atomic_read(&group->stream.channel->targets))
		atomic64_set(&group->windows, 0);
	return 0;
}

static bool is_idle(const struct itrace_group *group)
{
	return READ_ONCE(group->frozen) || !atomic_read(&group->stream.channel->targets);
}

static int start(struct itrace_group *group, struct itrace_targets *targets, u64 origin)
{
	struct itrace_target *target;
	int err = prepare(group);

	/* A thread that awaits its exec may now wake up, and must not be charged for the wait. */
	if (!err && itrace_task_count())
		itrace_engine_sync();
	itrace_for_each_target(target, targets)
		if (!err && target->cgroup)
			err = itrace_cgroups_add(group, target->cgroup, origin);
	itrace_for_each_target(target, targets)
		err = err ?: itrace_claim_all(group, target, origin);
	return err;
}

static bool has_origin(struct itrace_task *thread, void *origin)
{
	return thread->origin == *(u64 *)origin;
}

static bool undo_claim(struct itrace_task *thread, void *origin)
{
	return has_origin(thread, origin) ||
	       (thread->widened_by == *(u64 *)origin && thread->added_reasons &&
		lose_reason(thread, thread->added_reasons));
}

int itrace_enable(struct itrace_group *group, struct itrace_targets *targets)
{
	bool first;
	u64 origin;
	int err;

	if (mutex_lock_killable(&control_lock))
		return -EINTR;
	first = is_idle(group);
	origin = ++last_origin;
	err = itrace_claim_check(group, targets) ?: start(group, targets, origin);
	if (err) {
		itrace_cgroups_undo(origin);
		stop_if(group, undo_claim, &origin);
	} else {
		if (first)
			itrace_watchdog_start(group, ARMING_PATIENCE_MS);
		itrace_engine_sync();
		itrace_triggers_refresh();
		if (first)
			itrace_watchdog_start(group, 0);
	}
	itrace_control_unlock();
	return err;
}

struct itrace_client *itrace_add_client(struct itrace_group *group)
{
	struct itrace_client *client;
	bool first;
	int err;

	itrace_control_lock();
	first = is_idle(group);
	err = prepare(group);
	client = err ? ERR_PTR(err) : itrace_clients_add(group, ++last_origin);
	if (first && !IS_ERR(client))
		itrace_watchdog_start(group, 0);
	itrace_control_unlock();
	return client;
}

static bool loses_client(struct itrace_task *thread, void *origin)
{
	return has_origin(thread, origin) && lose_reason(thread, ITRACE_BY_CLIENT);
}

void itrace_client_close(struct itrace_client *client)
{
	u64 origin;

	itrace_control_lock();
	origin = itrace_clients_remove(client);
	stop_if(NULL, loses_client, &origin);
	itrace_triggers_refresh();
	itrace_control_unlock();
}
EXPORT_SYMBOL_GPL(itrace_client_close);

static bool is_disabled_by(struct itrace_task *thread, void *data)
{
	const struct itrace_target *target = data;

	/* Another of the group's cgroups may still hold it. */
	if (target->cgroup && itrace_cgroups_cover(thread))
		return false;
	return itrace_target_covers(target, thread->task) || has_left_cgroup(thread);
}

static void disable(struct itrace_group *group, struct itrace_target *list, unsigned int count)
{
	struct itrace_target *target;
	LIST_HEAD(removed);

	for (target = list; target < list + count; target++) {
		if (target->cgroup || target->kind == ITRACE_TARGET_ALL)
			itrace_cgroups_remove(group, target->cgroup);
		if (target->kind == ITRACE_TARGET_ALL)
			itrace_clients_cut_off(group);
		itrace_tasks_visit(group, is_disabled_by, target, &removed);
		cond_resched();
	}
	itrace_engine_stop(&removed);
	itrace_triggers_refresh();
}

void itrace_disable(struct itrace_group *group, struct itrace_targets *targets)
{
	itrace_control_lock();
	disable(group, targets->list, targets->count);
	itrace_control_unlock();
}

static bool freeze_group(struct itrace_task *thread, void *unused)
{
	WRITE_ONCE(thread->writer.group->frozen, true);
	return false;
}

static bool wake_if_waiting(struct itrace_task *thread, void *unused)
{
	if (READ_ONCE(thread->waiting))
		wake_up_process(thread->task);
	return false;
}

/* The threads stay in the table, but those of a frozen group are not stepped and do not wait. */
static void let_run(struct itrace_group *group)
{
	itrace_tasks_visit(group, freeze_group, NULL, NULL);
	itrace_engine_sync();
	itrace_tasks_search(group, wake_if_waiting, NULL);
}

/* Whoever holds the lock may be waiting, through a file system, for one of the threads. */
static void lock_to_stop(struct itrace_group *group, bool (*wanted)(const struct itrace_group *))
{
	unsigned long end = jiffies + msecs_to_jiffies(LOCK_PATIENCE_MS);

	do {
		if (mutex_trylock(&control_lock))
			return;
		msleep(LOCK_RETRY_MS);
	} while (time_before(jiffies, end));
	if (!wanted || wanted(group))
		let_run(group);
	itrace_control_lock();
}

static void disable_all_if(struct itrace_group *group,
			   bool (*wanted)(const struct itrace_group *))
{
	struct itrace_target all = { .kind = ITRACE_TARGET_ALL };

	lock_to_stop(group, wanted);
	/* It may be due no longer, having been started again, and still be frozen from above. */
	if (!wanted || wanted(group) || READ_ONCE(group->frozen))
		disable(group, &all, 1);
	itrace_control_unlock();
}

void itrace_disable_all(struct itrace_group *group)
{
	disable_all_if(group, NULL);
}

void itrace_disable_if_due(struct itrace_group *group)
{
	disable_all_if(group, itrace_watchdog_due);
}

int itrace_set_duration(struct itrace_group *group, u64 ms)
{
	if (ms > ITRACE_DURATION_MS_MAX)
		return -ERANGE;
	itrace_control_lock();
	WRITE_ONCE(group->watchdog.duration_ms, ms);
	itrace_watchdog_start(group, 0);
	itrace_control_unlock();
	return 0;
}

int itrace_set(struct itrace_group *group, enum itrace_setting setting, unsigned int value)
{
	int err = setting == ITRACE_SET_KERNEL && value ? itrace_syscall_step_permitted() : 0;

	if (err)
		return err;
	if (setting == ITRACE_SET_GS_TAG && value && !itrace_arch_has_register_tag())
		return -EOPNOTSUPP;
	WRITE_ONCE(group->settings.choices[setting], value);
	/* Threads that wait for room may no longer have to. */
	itrace_wake_awaiting(group, NULL);
	return 0;
}

int itrace_resize(struct itrace_group *group, unsigned int size_kb)
{
	int err;

	itrace_control_lock();
	err = itrace_channel_resize(group->stream.channel, size_kb);
	itrace_control_unlock();
	return err;
}

static bool in_current_process(struct itrace_task *thread, void *unused)
{
	return same_thread_group(thread->task, current);
}

/* Tracing a reader would feed the buffers for as long as it drained them. */
static void new_reader(void *group)
{
	LIST_HEAD(removed);

	itrace_control_lock();
	itrace_tasks_visit(group, in_current_process, NULL, &removed);
	if (!list_empty(&removed)) {
		itrace_engine_stop(&removed);
		itrace_triggers_refresh();
	}
	itrace_control_unlock();
}

static void has_room(void *group, struct itrace_buffer *buffer)
{
	itrace_wake_awaiting(group, buffer);
}

const struct itrace_channel_ops itrace_control_channel_ops = {
	.new_reader = new_reader,
	.has_room = has_room,
};

static const struct itrace_task_ops task_ops = {
	.tidy = &tidy_work,
	.removing = itrace_syscall_step_linger,
	.await_breakpoints = itrace_breakpoints_await,
};

int itrace_control_init(void)
{
	int err = itrace_hooks_init();

	if (err)
		return err;
	itrace_windows_init(itrace_tasks_tidy);
	err = itrace_breakpoints_init(itrace_engine_kick);
	if (err)
		goto exit_hooks;
	err = itrace_processes_init(itrace_engine_sync_local);
	if (err)
		goto exit_breakpoints;
	err = itrace_tasks_init(&task_ops);
	if (err)
		goto exit_processes;
	return 0;

exit_processes:
	itrace_processes_exit();
exit_breakpoints:
	itrace_breakpoints_exit();
exit_hooks:
	itrace_hooks_exit();
	return err;
}

void itrace_control_exit(void)
{
	/* A thread that was disabled within a page fault traps once more when that ends. */
	itrace_hooks_exit();
	itrace_breakpoints_exit();
	itrace_tasks_exit();
	itrace_processes_exit();
}
