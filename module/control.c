// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>
#include <linux/sort.h>

#include "cgroup.h"
#include "claim.h"
#include "control.h"
#include "engine.h"
#include "hooks.h"
#include "kernel.h"
#include "park.h"

/* Serialises everything but what the probes do: adding children and removing the dead. */
static DEFINE_MUTEX(control_lock);

static void control_unlock(void)
{
	if (!itrace_kernel_prune() && !itrace_task_count() && !itrace_cgroups_any())
		itrace_hooks_stop();
	mutex_unlock(&control_lock);
}

static void stop_if(struct itrace_stream *stream, bool (*match)(struct itrace_task *, void *),
		    void *data)
{
	LIST_HEAD(removed);

	itrace_tasks_visit(stream, match, data, &removed);
	itrace_engine_stop(&removed);
}

static bool has_left_cgroup(struct itrace_task *thread, void *unused)
{
	if (!(thread->reasons & ITRACE_BY_CGROUP) || itrace_cgroups_cover(thread))
		return false;
	if (thread->reasons == ITRACE_BY_CGROUP)
		return true;
	WRITE_ONCE(thread->reasons, thread->reasons & ~ITRACE_BY_CGROUP);
	return false;
}

/* Does what probes cannot, after a move between cgroups or the last thread's exit. */
static void tidy(struct work_struct *work)
{
	mutex_lock(&control_lock);
	stop_if(NULL, has_left_cgroup, NULL);
	control_unlock();
}

static DECLARE_WORK(tidy_work, tidy);

static int start(struct itrace_stream *stream, struct itrace_targets *targets, u64 origin)
{
	struct itrace_target *target;
	int err = itrace_channel_allocate(stream->channel) ?: itrace_hooks_start();

	itrace_for_each_target(target, targets)
		if (!err && target->cgroup)
			err = itrace_cgroups_add(stream, target->cgroup, origin);
	itrace_for_each_target(target, targets)
		err = err ?: itrace_claim_all(stream, target, origin);
	return err;
}

static bool has_origin(struct itrace_task *thread, void *origin)
{
	return thread->origin == *(u64 *)origin;
}

int itrace_enable(struct itrace_stream *stream, struct itrace_targets *targets)
{
	static u64 origin;
	int err;

	/* Lockdown may have been raised since the setting was made. */
	err = itrace_setting(stream, ITRACE_SET_KERNEL) ? itrace_kernel_permitted() : 0;
	if (err)
		return err;
	if (mutex_lock_killable(&control_lock))
		return -EINTR;
	origin++;
	err = itrace_claim_check(stream, targets) ?: start(stream, targets, origin);
	if (err) {
		itrace_cgroups_undo(origin);
		stop_if(stream, has_origin, &origin);
	} else {
		itrace_engine_sync();
	}
	control_unlock();
	return err;
}

static bool is_disabled_by(struct itrace_task *thread, void *data)
{
	const struct itrace_target *target = data;

	/* Another of the stream's cgroups may still hold it. */
	if (target->cgroup && itrace_cgroups_cover(thread))
		return false;
	return itrace_target_covers(target, thread->task) || has_left_cgroup(thread, NULL);
}

static void disable(struct itrace_stream *stream, struct itrace_target *list, unsigned int count)
{
	struct itrace_target *target;
	LIST_HEAD(removed);

	mutex_lock(&control_lock);
	for (target = list; target < list + count; target++) {
		if (target->cgroup || target->kind == ITRACE_TARGET_ALL)
			itrace_cgroups_remove(stream, target->cgroup);
		itrace_tasks_visit(stream, is_disabled_by, target, &removed);
		cond_resched();
	}
	itrace_engine_stop(&removed);
	control_unlock();
}

void itrace_disable(struct itrace_stream *stream, struct itrace_targets *targets)
{
	disable(stream, targets->list, targets->count);
}

void itrace_disable_all(struct itrace_stream *stream)
{
	struct itrace_target all = { .kind = ITRACE_TARGET_ALL };

	disable(stream, &all, 1);
}

int itrace_set(struct itrace_stream *stream, enum itrace_setting setting, unsigned int value)
{
	int err = setting == ITRACE_SET_KERNEL && value ? itrace_kernel_permitted() : 0;

	if (err)
		return err;
	WRITE_ONCE(stream->settings[setting], value);
	/* Threads that wait for room may no longer have to. */
	itrace_wake_awaiting(stream, NULL);
	return 0;
}

int itrace_resize(struct itrace_stream *stream, unsigned int size_kb)
{
	int err;

	mutex_lock(&control_lock);
	err = itrace_channel_resize(stream->channel, size_kb);
	control_unlock();
	return err;
}

struct pid_list {
	unsigned int count;
	pid_t pids[ITRACE_TASKS_MAX];
};

static bool add_pid(struct itrace_task *thread, void *data)
{
	pid_t pid = task_tgid_vnr(thread->task);
	struct pid_list *list = data;

	if (pid)
		list->pids[list->count++] = pid;
	return false;
}

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

char *itrace_list_pids(struct itrace_stream *stream)
{
	struct pid_list *list = kvzalloc(sizeof(*list), GFP_KERNEL);
	size_t size, used = 0;
	unsigned int i;
	char *text;

	if (!list)
		return NULL;
	itrace_tasks_visit(stream, add_pid, list, NULL);
	sort(list->pids, list->count, sizeof(pid_t), compare_pids, NULL);

	size = list->count * strlen("2147483647\n") + 1;
	text = kvzalloc(size, GFP_KERNEL);
	for (i = 0; text && i < list->count; i++)
		if (!i || list->pids[i] != list->pids[i - 1])
			used += scnprintf(text + used, size - used, "%d\n", list->pids[i]);
	kvfree(list);
	return text;
}

static bool in_current_process(struct itrace_task *thread, void *unused)
{
	return same_thread_group(thread->task, current);
}

/* Tracing a reader would feed the buffers for as long as it drained them. */
static void new_reader(void *stream)
{
	LIST_HEAD(removed);

	mutex_lock(&control_lock);
	itrace_tasks_visit(stream, in_current_process, NULL, &removed);
	if (!list_empty(&removed))
		itrace_engine_stop(&removed);
	control_unlock();
}

static void has_room(void *stream, struct itrace_buffer *buffer)
{
	itrace_wake_awaiting(stream, buffer);
}

const struct itrace_channel_ops itrace_control_channel_ops = {
	.new_reader = new_reader,
	.has_room = has_room,
};

int itrace_control_init(void)
{
	return itrace_hooks_init() ?: itrace_tasks_init(&tidy_work);
}

void itrace_control_exit(void)
{
	/* A thread that was disabled within a page fault traps once more when that ends. */
	itrace_hooks_exit();
	itrace_tasks_exit();
}
