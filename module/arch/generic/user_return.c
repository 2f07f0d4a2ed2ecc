// SPDX-License-Identifier: GPL-2.0
/*
 * TIF_NOTIFY_RESUME makes a task call resume_user_mode_work() on its way out,
 * and does no harm if nobody is listening any more. The one function that this
 * always calls comes before the rseq fixup, so the thread is sent round twice:
 * the second time, nothing is left that could move it.
 */

#include <linux/hrtimer.h>
#include <linux/sched/task_stack.h>

#include "arch/generic/intercept.h"
#include "arch/generic/user_return.h"
#include "compat.h"
#include "engine/engine.h"

#define EXIT_WORK	(_TIF_NEED_RESCHED | _TIF_SIGPENDING | _TIF_NOTIFY_SIGNAL | \
			 _TIF_NOTIFY_RESUME | _TIF_UPROBE)

/* Long enough to reach user mode and get through a reservation loop. */
#define UNARMED_TIME	(100 * NSEC_PER_USEC)

static DEFINE_PER_CPU(struct hrtimer, return_timer);
static DEFINE_PER_CPU(bool, second_round);

void itrace_arch_watch_returns(bool watch)
{
}

void itrace_arch_ask_return(struct task_struct *task)
{
	unsigned long flags;

	local_irq_save(flags);
	__this_cpu_write(second_round, false);
	set_tsk_thread_flag(task, TIF_NOTIFY_RESUME);
	local_irq_restore(flags);
}

/* If the thread has left the CPU by now, its return was asked for at the switch. */
static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	if (__this_cpu_read(itrace_running))
		itrace_arch_ask_return(current);
	return HRTIMER_NORESTART;
}

void itrace_user_return_soon(void)
{
	hrtimer_start(this_cpu_ptr(&return_timer), UNARMED_TIME, HRTIMER_MODE_REL_PINNED_HARD);
}

void itrace_user_return_after_step(struct pt_regs *regs)
{
	if (!__this_cpu_read(itrace_running))
		return;
	if (read_thread_flags() & EXIT_WORK)
		itrace_arch_ask_return(current);
	else
		itrace_engine_returning(regs);
}

/* KVM_RUN does the same work before it enters a guest, and has a notifier linked meanwhile. */
static bool runs_guest(void)
{
	return !hlist_empty(&current->preempt_notifiers);
}

static void *on_resume_work(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long flags;

	local_irq_save(flags);
	if (__this_cpu_read(itrace_running) && !runs_guest()) {
		/* A thread that was preempted after it began to wait has yet to sleep. */
		if (!task_is_running(current))
			set_tsk_need_resched(current);
		if (__this_cpu_read(second_round) && !(read_thread_flags() & EXIT_WORK)) {
			__this_cpu_write(second_round, false);
			itrace_engine_returning(regs);
		} else {
			itrace_engine_breakpoint(regs);
			__this_cpu_write(second_round, true);
			set_thread_flag(TIF_NOTIFY_RESUME);
		}
	}
	local_irq_restore(flags);
	return NULL;
}

static struct itrace_intercept resume_work = {
	.function = "blkcg_maybe_throttle_current",
	.entered = on_resume_work,
};

int itrace_user_return_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		itrace_hrtimer_setup(per_cpu_ptr(&return_timer, cpu), on_timer,
				     HRTIMER_MODE_REL_PINNED_HARD);
	return itrace_intercept_init(&resume_work);
}

void itrace_user_return_exit(void)
{
	itrace_intercept_exit(&resume_work);
}

int itrace_user_return_start(void)
{
	return itrace_intercept_start(&resume_work);
}

void itrace_user_return_stop(void)
{
	unsigned int cpu;

	itrace_intercept_stop(&resume_work);
	for_each_possible_cpu(cpu)
		hrtimer_cancel(per_cpu_ptr(&return_timer, cpu));
}
