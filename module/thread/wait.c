// SPDX-License-Identifier: GPL-2.0

#include <linux/sysfs.h>

#include "thread/wait.h"

void itrace_sleep_on_return(void)
{
	set_tsk_need_resched(current);
	/* Such work is what denies the program an extension of its time slice. */
	if (IS_ENABLED(CONFIG_RSEQ_SLICE_EXTENSION))
		set_thread_flag(TIF_NOTIFY_RESUME);
}

static void sleep_unless(struct itrace_task *thread, bool ready)
{
	if (ready)
		itrace_end_wait(thread);
	else
		itrace_sleep_on_return();
}

/* Brief, like a page fault, so signals can wait: the mapping is not known without it. */
void itrace_wait_for_lookup(struct itrace_task *thread)
{
	WRITE_ONCE(thread->awaited, NULL);
	WRITE_ONCE(thread->waiting, true);
	set_current_state(TASK_KILLABLE);
	sleep_unless(thread, itrace_looked_up(thread));
}

void itrace_wait_for_write(struct itrace_task *thread)
{
	/* After an early wake-up, the worker still owns the fault. */
	if (!thread->write_fault.addr) {
		thread->write_fault.ip = thread->step.ip;
		WRITE_ONCE(thread->write_fault.addr, thread->step.unwritable);
		itrace_ask_lookup(thread, 0);
	}
	thread->step.unwritable = 0;
	itrace_wait_for_lookup(thread);
}

void itrace_conclude_write(struct itrace_task *thread, struct pt_regs *regs)
{
	if (!itrace_looked_up(thread))
		return;
	/* The verdict came first. Pairs with lookup(). */
	smp_rmb();
	itrace_fault_conclude(&thread->write_fault, instruction_pointer(regs));
}

void itrace_announce_held(struct itrace_group *group)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(group->held_files); i++) {
		struct kernfs_node *file = READ_ONCE(group->held_files[i]);

		if (file)
			sysfs_notify_dirent(file);
	}
}

void itrace_hold(struct itrace_task *thread)
{
	if (!itrace_can_hold(thread))
		return;
	WRITE_ONCE(thread->held, true);
	itrace_announce_held(thread->writer.group);
}

void itrace_wait_while_held(struct itrace_task *thread)
{
	WRITE_ONCE(thread->waiting, true);
	set_current_state(TASK_INTERRUPTIBLE);
	sleep_unless(thread, !READ_ONCE(thread->held));
}

struct release {
	pid_t id;
	enum pid_type type;
};

static bool release_if_named(struct itrace_task *thread, void *data)
{
	const struct release *release = data;

	if (release->id && __task_pid_nr_ns(thread->task, release->type, NULL) != release->id)
		return false;
	/* The exchange is a barrier. Pairs with itrace_wait_while_held(). */
	if (xchg(&thread->held, false) && READ_ONCE(thread->waiting))
		wake_up_process(thread->task);
	return false;
}

void itrace_release_held(struct itrace_group *group, pid_t id, enum pid_type type)
{
	itrace_tasks_search(group, release_if_named, &(struct release) { id, type });
}

void itrace_await_room(struct itrace_task *thread, struct itrace_output *out)
{
	WRITE_ONCE(thread->awaited, out->buffer);
	/* Whoever sees the request must find the thread. Pairs with take_chunk(). */
	smp_store_release(&out->buffer->wanted, itrace_reserve(out->follows_calls));
}

/* This may take for ever, so it must not hold up handlers, SIGSTOP or the freezer. */
void itrace_wait_for_room(struct itrace_task *thread, struct itrace_output *out)
{
	WRITE_ONCE(thread->waiting, true);
	set_current_state(TASK_INTERRUPTIBLE);
	itrace_await_room(thread, out);
	/* The request comes before a fresh look. Pairs with take_chunk() and itrace_set(). */
	smp_mb();
	out = itrace_output_get(&thread->writer);
	sleep_unless(thread, !itrace_output_must_wait(out));
}

static bool wake_if_awaiting(struct itrace_task *thread, void *buffer)
{
	struct itrace_buffer *awaited = READ_ONCE(thread->awaited);

	if (!awaited || (buffer && awaited != buffer))
		return false;
	if (READ_ONCE(thread->waiting)) {
		wake_up_process(thread->task);
	} else {
		itrace_arch_ask_return(thread->task);
		kick_process(thread->task);
	}
	return false;
}

void itrace_wake_awaiting(struct itrace_group *group, struct itrace_buffer *buffer)
{
	/* The caller's change comes first. Pairs with itrace_wait_for_room(). */
	smp_mb();
	itrace_tasks_search(group, wake_if_awaiting, buffer);
}
