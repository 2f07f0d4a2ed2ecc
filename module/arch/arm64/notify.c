// SPDX-License-Identifier: GPL-2.0
/*
 * Hears of steps and of breakpoints. No step hook is exported, but every step in
 * user mode is offered to uprobes before it becomes a SIGTRAP, so ours are
 * taken there. That function would also warn of any step that is not its own.
 */

#include <linux/sched/task_stack.h>

#include <asm/debug-monitors.h>

#include "arch/generic/intercept.h"
#include "arch/generic/user_return.h"
#include "engine/engine.h"

static int step_handled(struct pt_regs *regs, unsigned long esr)
{
	return DBG_HOOK_HANDLED;
}

static void *on_step(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long flags;
	bool ours;

	local_irq_save(flags);
	/* Newer kernels come here with interrupts on, so tracing may have stopped on the way. */
	ours = !test_thread_flag(TIF_SINGLESTEP);
	ours |= itrace_engine_stepped(regs, true);
	if (ours)
		itrace_user_return_after_step(regs);
	else if (__this_cpu_read(itrace_running))
		itrace_arch_ask_return(current);
	local_irq_restore(flags);
	return ours ? step_handled : NULL;
}

/* Uprobes is about to move the thread, and perhaps to step it. */
static void *on_uprobe(void)
{
	unsigned long flags;

	local_irq_save(flags);
	if (__this_cpu_read(itrace_running)) {
		itrace_engine_breakpoint(task_pt_regs(current));
		itrace_arch_ask_return(current);
	}
	local_irq_restore(flags);
	return NULL;
}

static int breakpoint_handled(struct pt_regs *regs)
{
	return 1;
}

/* Ours are the same instruction as those of uprobes. */
static void *on_breakpoint(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long flags;
	bool ours;

	local_irq_save(flags);
	/* With interrupts on, it may have been taken out and forgotten on the way here. */
	ours = itrace_engine_trapped(regs, regs->pc) || !itrace_arch_traps_at(regs->pc);
	local_irq_restore(flags);
	return ours ? breakpoint_handled : NULL;
}

static struct itrace_intercept intercepts[] = {
	{ .function = "uprobe_single_step_handler", .entered = on_step, .diverts = true },
	{ .function = "uprobe_pre_sstep_notifier", .entered = on_breakpoint, .diverts = true },
	{ .function = "uprobe_notify_resume", .entered = on_uprobe },
};

static void exit_intercepts(unsigned int count)
{
	while (count--)
		itrace_intercept_exit(&intercepts[count]);
}

static void stop_intercepts(unsigned int count)
{
	while (count--)
		itrace_intercept_stop(&intercepts[count]);
}

int itrace_arch_init(void)
{
	unsigned int done = 0;
	int err = 0;

	while (!err && done < ARRAY_SIZE(intercepts)) {
		err = itrace_intercept_init(&intercepts[done]);
		done += !err;
	}
	err = err ?: itrace_user_return_init();
	if (err)
		exit_intercepts(done);
	return err;
}

void itrace_arch_exit(void)
{
	itrace_user_return_exit();
	exit_intercepts(ARRAY_SIZE(intercepts));
}

int itrace_arch_start(void)
{
	unsigned int done = 0;
	int err = 0;

	while (!err && done < ARRAY_SIZE(intercepts)) {
		err = itrace_intercept_start(&intercepts[done]);
		done += !err;
	}
	err = err ?: itrace_user_return_start();
	if (err)
		stop_intercepts(done);
	return err;
}

void itrace_arch_stop(void)
{
	itrace_user_return_stop();
	/* A thread may be between its last exception and the handler. */
	synchronize_rcu_tasks();
	stop_intercepts(ARRAY_SIZE(intercepts));
}
