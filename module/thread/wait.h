/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Making a thread wait, for room, a mapping or its recorder, from a hook that cannot sleep.
 *
 * The step exception's handler sets the task's state and asks for a reschedule,
 * so the thread sleeps on its way back to user mode, holding nothing. If it
 * wakes early it executes one more instruction and waits again.
 */
#ifndef ITRACE_WAIT_H
#define ITRACE_WAIT_H

#include "thread/mapping_lookup.h"

/* For any task that has set its state, last thing in an exception from user mode. */
void itrace_sleep_on_return(void);

/* For the current thread, last thing in a quiet step exception. */
void itrace_wait_for_room(struct itrace_task *thread, struct itrace_output *out);
void itrace_wait_for_lookup(struct itrace_task *thread);
void itrace_wait_while_held(struct itrace_task *thread);
/* For the step's unwritable address. The second call follows on the way to user mode. */
void itrace_wait_for_write(struct itrace_task *thread);
void itrace_conclude_write(struct itrace_task *thread, struct pt_regs *regs);

/* Outside the recorder's pid namespace it would not be listed, and never be released. */
static inline bool itrace_can_hold(const struct itrace_task *thread)
{
	return thread->writer.pid;
}

/* Wakes those that poll "held" or "held_threads". Not from the scheduler. */
void itrace_announce_held(struct itrace_group *group);
/* For the current thread, interrupts off: stops it at its next step, and tells "held". */
void itrace_hold(struct itrace_task *thread);
/* Releases the held threads of a process, or one thread, or all if @id is 0. Sleepable context. */
void itrace_release_held(struct itrace_group *group, pid_t id, enum pid_type type);

/* For the current thread, interrupts off: it is running again, for whatever reason. */
static inline void itrace_end_wait(struct itrace_task *thread)
{
	if (likely(!thread->waiting))
		return;
	WRITE_ONCE(thread->waiting, false);
	WRITE_ONCE(thread->awaited, NULL);
	__set_current_state(TASK_RUNNING);
}

/* Asks the reader of @out for a wake-up or, if the thread runs, an interrupt. */
void itrace_await_room(struct itrace_task *thread, struct itrace_output *out);

/* Releases the threads that await @buffer, or any buffer if it is NULL. Sleepable context. */
void itrace_wake_awaiting(struct itrace_group *group, struct itrace_buffer *buffer);

/* What is known of the thread's present address space, or NULL. Interrupts off. */
static inline struct itrace_mappings *itrace_task_mappings(struct itrace_task *thread)
{
	struct itrace_mappings *mappings = rcu_dereference_sched(thread->mappings);

	return mappings && mappings->notifier.mm == READ_ONCE(thread->task->mm) ? mappings : NULL;
}

#endif /* ITRACE_WAIT_H */
