// SPDX-License-Identifier: GPL-2.0
/*
 * A client of <linux/itrace.h>. Threads named @comm are traced from getppid()
 * to getuid(). Writing a pid to the parameter "start" or "stop" acts on that thread.
 */

#include <linux/delay.h>
#include <linux/itrace.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/sched/task.h>

#if defined(CONFIG_X86)
#define SYSCALL(name) "__x64_sys_" name
#elif defined(CONFIG_ARM64)
#define SYSCALL(name) "__arm64_sys_" name
#else
#define SYSCALL(name) "sys_" name
#endif

static char *group;
module_param(group, charp, 0400);

static char *comm = "";
module_param(comm, charp, 0400);

static struct itrace_client *client;

/* On POWER the timer brings the request's interrupt, and QEMU's can be milliseconds late. */
static void await_interrupt(void)
{
#ifdef CONFIG_PPC64
	unsigned int waited;

	for (waited = 0; waited < 200 && READ_ONCE(local_paca->irq_work_pending) &&
	     !(READ_ONCE(local_paca->irq_happened) & PACA_IRQ_DEC); waited++)
		mdelay(1);
#endif
}

static int on_getppid(struct kprobe *probe, struct pt_regs *regs)
{
	if (!strcmp(current->comm, comm))
		itrace_task_start(client, current);
	await_interrupt();
	return 0;
}

static int on_getuid(struct kprobe *probe, struct pt_regs *regs)
{
	if (!strcmp(current->comm, comm))
		itrace_task_stop(client, current);
	await_interrupt();
	return 0;
}

static struct kprobe *probes[] = {
	&(struct kprobe) { .symbol_name = SYSCALL("getppid"), .pre_handler = on_getppid },
	&(struct kprobe) { .symbol_name = SYSCALL("getuid"), .pre_handler = on_getuid },
};

static int act_on_pid(const char *text, const struct kernel_param *parameter)
{
	typeof(&itrace_task_start) act = parameter->arg;
	struct task_struct *task;
	int pid, err;

	if (IS_ERR_OR_NULL(client) || kstrtoint(text, 10, &pid))
		return -EINVAL;
	rcu_read_lock();
	task = get_pid_task(find_vpid(pid), PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return -ESRCH;
	err = act(client, task);
	put_task_struct(task);
	return err;
}

static const struct kernel_param_ops pid_ops = { .set = act_on_pid };
module_param_cb(start, &pid_ops, itrace_task_start, 0200);
module_param_cb(stop, &pid_ops, itrace_task_stop, 0200);

static int __init probe_init(void)
{
	int err;

	client = itrace_client_open(group);
	if (IS_ERR(client))
		return PTR_ERR(client);
	err = register_kprobes(probes, ARRAY_SIZE(probes));
	if (err)
		itrace_client_close(client);
	return err;
}
module_init(probe_init);

static void __exit probe_exit(void)
{
	unregister_kprobes(probes, ARRAY_SIZE(probes));
	/* Waits for a write to a parameter that is under way. */
	kernel_param_lock(THIS_MODULE);
	itrace_client_close(client);
	client = NULL;
	kernel_param_unlock(THIS_MODULE);
}
module_exit(probe_exit);

MODULE_DESCRIPTION("Tests itrace's interface for other tracers");
MODULE_LICENSE("GPL");
