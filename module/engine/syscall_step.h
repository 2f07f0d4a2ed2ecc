/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Following a system call through the kernel.
 *
 * The sys_enter hook starts stepping the thread's own kernel code, and the
 * sys_exit hook stops it. Interrupts and exceptions save the trap flag in their
 * frame, so their handlers run at full speed. A voluntary switch saves no flags,
 * so stepping pauses there until the thread is back on a CPU.
 *
 * The step exception may come between any two instructions, like an NMI.
 */
#ifndef ITRACE_SYSCALL_STEP_H
#define ITRACE_SYSCALL_STEP_H

#include "thread/task.h"

/*
 * Bracket all code that uses a CPU's outputs or running thread, and that a
 * system call can reach. They turn interrupts off and pause stepping, which
 * would otherwise re-enter that code. They nest.
 */
unsigned long itrace_enter(void);
void itrace_leave(unsigned long flags);

/* These are called between the two above, for the thread that is running. */
void itrace_syscall_step_follow(struct itrace_task *thread, struct itrace_output *out, long nr);
void itrace_syscall_step_unfollow(struct itrace_task *thread);
/* In the scheduler's switch from @thread, which settles any reschedule that it owes. */
void itrace_syscall_step_switch_out(struct itrace_task *thread);
/* The current task is no longer this CPU's running thread. */
void itrace_syscall_step_leave_cpu(struct itrace_task *thread);
/* In the scheduler's switch to @thread. */
void itrace_syscall_step_switch_in(struct itrace_task *thread);

/* The rest is called under the control lock, and these three sleep. */
int itrace_syscall_step_permitted(void);
void itrace_syscall_step_start(void);
void itrace_syscall_step_stop(void);

/*
 * A thread that is disabled within an interrupt or a page fault has the trap
 * flag in that frame, and will trap once more. It lingers from before it leaves
 * the table until this trap; then itrace_tasks_tidy() is called.
 */
void itrace_syscall_step_linger(struct itrace_task *thread);
/* Forgets the threads that cannot trap any more. Returns whether any remain. */
bool itrace_syscall_step_prune(void);

#endif /* ITRACE_SYSCALL_STEP_H */
