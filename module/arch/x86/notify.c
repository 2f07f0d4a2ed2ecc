// SPDX-License-Identifier: GPL-2.0
/* Hears of debug exceptions and of returns to user mode. */

#include <linux/kdebug.h>
#include <linux/notifier.h>
#include <linux/sched/task_stack.h>
#include <linux/user-return-notifier.h>

#include <asm/debugreg.h>

#include "arch.h"
#include "vector_state.h"

static int on_exception(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;
	unsigned long *dr6;
	bool quiet;

	if (event == DIE_INT3 && user_mode(args->regs)) {
		if (itrace_engine_left_copy(args->regs, args->regs->ip - 1) ||
		    itrace_engine_trapped(args->regs, args->regs->ip - 1))
			return NOTIFY_STOP;
		/* Uprobes would take our trap flag for the program's, and send it SIGTRAP. */
		itrace_engine_breakpoint(args->regs);
	}
	if (event != DIE_DEBUG)
		return NOTIFY_DONE;
	dr6 = (unsigned long *)args->err;
	if (!(*dr6 & DR_STEP))
		return NOTIFY_DONE;

	if (!user_mode(args->regs)) {
		if (!itrace_engine_kernel_stepped(args->regs))
			return NOTIFY_DONE;
		*dr6 &= ~DR_STEP;
		return *dr6 ? NOTIFY_DONE : NOTIFY_STOP;
	}

	/* A watchpoint or a bus lock may share the exception, and must still be dealt with. */
	quiet = !(current->thread.virtual_dr6 & DR_TRAP_BITS) && !(*dr6 & DR_BUS_LOCK);
	if (!itrace_engine_stepped(args->regs, quiet))
		return NOTIFY_DONE;
	/*
	 * What the breakpoint handler left is a breakpoint on the next instruction.
	 * That raises an exception of its own, and here would only cause a SIGTRAP.
	 */
	*dr6 &= ~(DR_STEP | DR_TRAP_BITS);
	current->thread.virtual_dr6 &= ~DR_STEP;
	return quiet ? NOTIFY_STOP : NOTIFY_DONE;
}

/* Ahead of uprobes, and behind the breakpoint handler, which got this priority first. */
static struct notifier_block exception_notifier = {
	.notifier_call = on_exception,
	.priority = INT_MAX,
};

int itrace_arch_init(void)
{
	x86_vector_state_init();
	return 0;
}

void itrace_arch_exit(void)
{
}

int itrace_arch_start(void)
{
	return register_die_notifier(&exception_notifier);
}

void itrace_arch_stop(void)
{
	unregister_die_notifier(&exception_notifier);
}

static void on_return(struct user_return_notifier *notifier)
{
	itrace_engine_returning(task_pt_regs(current));
}

static DEFINE_PER_CPU(struct user_return_notifier, return_notifier);

/* Within a switch this flags the outgoing task, and the switch hands the flag on. */
void itrace_arch_watch_returns(bool watch)
{
	struct user_return_notifier *notifier = this_cpu_ptr(&return_notifier);

	/* Not an initialiser: the loader applies no relocations to per-CPU data. */
	notifier->on_user_return = on_return;
	if (watch)
		user_return_notifier_register(notifier);
	else
		user_return_notifier_unregister(notifier);
}

/* The notifier hears of every return. */
void itrace_arch_ask_return(struct task_struct *task)
{
}
