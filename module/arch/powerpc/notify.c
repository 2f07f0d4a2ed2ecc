// SPDX-License-Identifier: GPL-2.0
/* Hears of trace interrupts and breakpoints. */

#include <linux/kdebug.h>
#include <linux/notifier.h>
#include <linux/uprobes.h>

#include "arch/generic/user_return.h"
#include "engine/engine.h"
#include "notify.h"

/* Otherwise they are reloaded only after a look for signals, which may well find none. */
void ppc_restore_all_registers(void)
{
	if (!IS_ENABLED(CONFIG_INTERRUPT_SANITIZE_REGISTERS))
		set_thread_flag(TIF_SIGPENDING);
}

/*
 * A step can outlast its tracing. The kernel reports that of an emulated instruction
 * with interrupts on, and may write back a stale MSR as it gives up the vector
 * registers. Only a 32-bit program can set MSR_SE for itself.
 */
static bool is_orphan(void)
{
	return !current->ptrace && !test_thread_flag(TIF_SINGLESTEP) && !is_32bit_task() &&
	       !(current->utask && current->utask->active_uprobe);
}

static bool user_stepped(struct pt_regs *regs)
{
	unsigned long flags;
	bool ours;

	local_irq_save(flags);
	ours = itrace_engine_stepped(regs, true);
	if (ours)
		itrace_user_return_after_step(regs);
	else if (__this_cpu_read(itrace_running))
		itrace_arch_ask_return(current);
	local_irq_restore(flags);
	return ours || is_orphan();
}

static bool user_breakpoint(struct pt_regs *regs)
{
	if (itrace_engine_trapped(regs, regs->nip))
		return true;
	if (!__this_cpu_read(itrace_running))
		return false;
	itrace_engine_breakpoint(regs);
	itrace_arch_ask_return(current);
	/* Uprobes emulates the instruction later on, and does not see to this. */
	ppc_restore_all_registers();
	return false;
}

static bool kernel_stepped(struct pt_regs *regs)
{
	/* Keeps PACA_IRQ_HARD_DIS set for as long as the stepped code has MSR_EE clear. */
	hard_irq_disable();
	return itrace_engine_kernel_stepped(regs);
}

static int on_exception(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;

	if (event == DIE_BPT && user_mode(regs) && user_breakpoint(regs))
		return NOTIFY_STOP;
	if (event != DIE_SSTEP)
		return NOTIFY_DONE;
	if (user_mode(regs) ? user_stepped(regs) : kernel_stepped(regs))
		return NOTIFY_STOP;
	return NOTIFY_DONE;
}

/* Ahead of uprobes, and behind the watchpoint handler, which got this priority first. */
static struct notifier_block exception_notifier = {
	.notifier_call = on_exception,
	.priority = INT_MAX,
};

/* The notifier stays while nothing is traced, for orphans. */
int itrace_arch_init(void)
{
	int err = itrace_user_return_init();

	if (err)
		return err;
	err = register_die_notifier(&exception_notifier);
	if (err)
		itrace_user_return_exit();
	return err;
}

void itrace_arch_exit(void)
{
	unregister_die_notifier(&exception_notifier);
	itrace_user_return_exit();
}

int itrace_arch_start(void)
{
	return itrace_user_return_start();
}

void itrace_arch_stop(void)
{
	itrace_user_return_stop();
}
