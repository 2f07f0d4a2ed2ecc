/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drives the traced thread that is on this CPU.
 *
 *   return to user mode:  arm a step, or divert the thread to compiled code
 *   debug exception:      record it; interpret further (fast engine); wait if need be
 *   exit from that code:  likewise
 *   any other entry:      record the step if the kernel completed it
 *
 * Unless they say otherwise, functions run with interrupts off.
 */
#ifndef ITRACE_ENGINE_H
#define ITRACE_ENGINE_H

#include "thread/task.h"

/* The current task's state if it is traced. Interrupts on, this is only a hint. */
DECLARE_PER_CPU(struct itrace_task *, itrace_running);

/* Makes @thread, or NULL, this CPU's, in place of the current task. */
void itrace_engine_switch(struct itrace_task *thread);

/* Brings the current thread's time on the CPU up to date. */
void itrace_engine_count_time(struct itrace_task *thread);

/* Finishes and records the current thread's step. Returns NULL if the thread is dormant. */
struct itrace_output *itrace_engine_enter(struct itrace_task *thread, enum itrace_entry entry);

/* Right after a step is armed: notes the time, if the instruction will need a stamp. */
static inline void itrace_engine_time_step(struct itrace_step *step, struct itrace_output *out)
{
	bool timed = step->executed.atomic && out->mode != ITRACE_MODE_COUNT;

	step->executed.began = timed || itrace_stamp_due(out) ? itrace_fenced_now() : 0;
}

/* Writes the last record of a thread that has left the table, and lets go of it. */
void itrace_engine_retire(struct itrace_task *thread, enum itrace_record_type type,
			  const u64 *numbers, unsigned int count);

/* Has this CPU look up its task in the table afresh, and count its time. */
void itrace_engine_sync_local(void *unused);
/* Has every CPU do so, and waits for that. Sleeps. */
void itrace_engine_sync(void);

/* The same, but without @all only for the CPUs that run a traced thread. Does not sleep. */
void itrace_engine_kick(bool all);

/* Stops the threads that itrace_tasks_visit() has put on @removed. Sleeps. */
void itrace_engine_stop(struct list_head *removed);

#endif /* ITRACE_ENGINE_H */
