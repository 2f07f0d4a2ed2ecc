// SPDX-License-Identifier: GPL-2.0

#include <linux/compat.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/security.h>
#include <linux/trace_recursion.h>
#include <linux/tracepoint.h>

#include "compat.h"
#include "engine/engine.h"
#include "engine/syscall_step.h"
#include "filter/syscall_filter.h"
#include "stream/count.h"

/* Such a kernel runs several times the instructions for the same work. */
#define INSTRUMENTED		(IS_ENABLED(CONFIG_KASAN) || IS_ENABLED(CONFIG_LOCKDEP))

/*
 * Stepping stretches these, so past them the rest of the call runs at full speed.
 * An ordinary sleep can take 10000 steps with interrupts off, to balance the load.
 */
#define IRQS_OFF_STEPS		(INSTRUMENTED ? 200000 : 50000)
#define RESCHEDULE_DELAY	(5 * HZ)

/* Steps that a call gets for each that giving way to another task has cost it. */
#define GRACE_PER_STEP		4
/* Past this many that no grace has made up for, the call cannot get on while it is stepped. */
#define YIELD_STEPS		(2 * IRQS_OFF_STEPS)
/* How long a real-time task that is out of budget is expected back. */
#define THROTTLED_TIME		(5 * HZ)

struct cpu_state {
	unsigned int depth;	/* of itrace_enter() */
	struct preempt_notifier switched_in;
	bool real_time_woken;	/* since the scheduler chose the running thread */
	u64 throttled_until;	/* in jiffies */
};

static DEFINE_PER_CPU(struct cpu_state, cpu_state);

/* Changed under the control lock, and read by the step exception. */
static LIST_HEAD(lingering);
static bool probing;

/*
 * The function tracer would trace the step exception between each two
 * instructions of its own ring buffer code, which then never gets to commit.
 * These bits make it take NMI-like contexts of the task for recursion.
 */
static void hide_from_ftrace(struct task_struct *task, bool hide)
{
#ifdef CONFIG_FUNCTION_TRACER
	const unsigned long contexts = BIT(TRACE_CTX_NMI) | BIT(TRACE_CTX_TRANSITION);
	const unsigned long bits = contexts << TRACE_FTRACE_START | contexts << TRACE_LIST_START;

	if (hide)
		task->trace_recursion |= bits;
	else
		task->trace_recursion &= ~bits;
#endif
}

/* Unlike a fork's tracepoint, this one hears of the workers of io_uring and vhost. */
static void on_new_task(void *unused, struct task_struct *child, itrace_clone_flags flags)
{
	hide_from_ftrace(child, false);
}

/* Deadline tasks and the stopper count too. */
static bool is_real_time(const struct task_struct *task)
{
	return task->prio < MAX_RT_PRIO;
}

static void on_migration(void *unused, struct task_struct *task, int cpu)
{
	if (is_real_time(task))
		WRITE_ONCE(per_cpu(cpu_state.real_time_woken, cpu), true);
}

static void on_wakeup(void *unused, struct task_struct *task)
{
	on_migration(NULL, task, task_cpu(task));
}

static void on_boost(void *unused, struct task_struct *task, struct task_struct *donor)
{
	if (donor)
		on_migration(NULL, donor, task_cpu(task));
}

/* A throttled task comes back by a timer, with no wake-up. */
static void on_any_switch(void *unused, bool preempt, struct task_struct *prev,
			  struct task_struct *next, unsigned int prev_state)
{
	if (is_real_time(prev) && !is_real_time(next) && (preempt || prev_state == TASK_RUNNING))
		__this_cpu_write(cpu_state.throttled_until, get_jiffies_64() + THROTTLED_TIME);
}

/* A module cannot look at the run queue, so this goes by what was heard of it. */
static bool real_time_may_wait(void)
{
	return is_real_time(current) || this_cpu_read(cpu_state.real_time_woken) ||
	       time_is_after_jiffies64(__this_cpu_read(cpu_state.throttled_until));
}

unsigned long itrace_enter(void)
{
	unsigned long flags;

	local_irq_save(flags);
	/* If this code is being stepped, the trap after the increment stops that. */
	this_cpu_inc(cpu_state.depth);
	barrier();
	return flags;
}

void itrace_leave(unsigned long flags)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);

	barrier();
	if (!this_cpu_dec_return(cpu_state.depth) && thread &&
	    thread->kernel.state == ITRACE_KERNEL_PAUSED) {
		hide_from_ftrace(current, true);
		thread->kernel.armed = false;
		WRITE_ONCE(thread->kernel.state, ITRACE_KERNEL_STEPPING);
		itrace_arch_kernel_step_on();
	}
	local_irq_restore(flags);
}

/* The reason is recorded with the next instruction, so that one stretch has one mark. */
static void pass_over(struct itrace_task *thread, enum itrace_passed_reason reason)
{
	if (!thread->kernel.passed || thread->kernel.passed == ITRACE_PASSED_TRACER)
		thread->kernel.passed = reason;
}

static void record_passed(struct itrace_output *out, u64 reason)
{
	itrace_record_event(out, ITRACE_REC_PASSED, &reason, 1, NULL);
}

void itrace_syscall_step_follow(struct itrace_task *thread, struct itrace_output *out, long nr)
{
	if (!out->follows_calls ||
	    !itrace_syscall_filter_passes(&thread->writer.group->settings.syscalls, nr,
					  in_compat_syscall()))
		return;
	if (!READ_ONCE(probing)) {
		record_passed(out, ITRACE_PASSED_UNSAFE);
		return;
	}
	thread->kernel.state = ITRACE_KERNEL_PAUSED;
	thread->kernel.passed = ITRACE_PASSED_ENTRY;
	thread->kernel.irqs_off_steps = 0;
	thread->kernel.reschedule_due = false;
	thread->kernel.yield_steps = 0;
}

/* See ensure_progress(). */
static void give_back_reschedule(struct itrace_syscall_step *call)
{
	if (!call->reschedule_deferred)
		return;
	call->reschedule_deferred = false;
	set_tsk_need_resched(current);
	set_preempt_need_resched();
}

void itrace_syscall_step_unfollow(struct itrace_task *thread)
{
	if (thread->kernel.state == ITRACE_KERNEL_IDLE)
		return;
	thread->kernel.state = ITRACE_KERNEL_IDLE;
	hide_from_ftrace(current, false);
	give_back_reschedule(&thread->kernel);
	record_passed(itrace_output_get(&thread->writer), ITRACE_PASSED_EXIT);
}

void itrace_syscall_step_switch_out(struct itrace_task *thread)
{
	thread->kernel.reschedule_deferred = false;
}

void itrace_syscall_step_leave_cpu(struct itrace_task *thread)
{
	thread->kernel.reschedule_due = false;
	/* A thread that is being disabled runs on, and the scheduler may never ask again. */
	give_back_reschedule(&thread->kernel);
	if (thread->kernel.state != ITRACE_KERNEL_PAUSED)
		return;
	thread->kernel.state = ITRACE_KERNEL_SWITCHED;
	pass_over(thread, ITRACE_PASSED_SWITCH);
}

static void on_switched_in(struct preempt_notifier *notifier, int cpu)
{
	unsigned long flags = itrace_enter();
	struct itrace_task *thread = __this_cpu_read(itrace_running);

	/* Unlike hlist_del(), this lets our caller go on along the list. */
	__hlist_del(&notifier->link);
	if (thread && thread->kernel.state == ITRACE_KERNEL_SWITCHED)
		thread->kernel.state = ITRACE_KERNEL_PAUSED;
	itrace_leave(flags);
}

/* No sched_out: the notifier is gone before the thread can be switched out again. */
static struct preempt_ops switch_ops = {
	.sched_in = on_switched_in,
};

/*
 * The notifier is linked only from here to the end of the switch. A sleeping
 * thread holds nothing of ours, so it can be disabled and the module removed.
 */
void itrace_syscall_step_switch_in(struct itrace_task *thread)
{
	struct preempt_notifier *notifier = this_cpu_ptr(&cpu_state.switched_in);

	this_cpu_write(cpu_state.real_time_woken, false);
	if (thread->kernel.state != ITRACE_KERNEL_SWITCHED)
		return;
	preempt_notifier_init(notifier, &switch_ops);
	hlist_add_head(&notifier->link, &thread->task->preempt_notifiers);
}

/*
 * Stepped, the scheduler's own code can outlast a time slice. The thread would
 * then find a reschedule due as soon as it was back, and never get any further.
 * So after giving way once, it is not asked again for a bounded number of steps,
 * unless a real-time task may be the one that waits.
 * An interrupt may still preempt it, since that is not stepped.
 */
static void ensure_progress(struct itrace_syscall_step *call, struct pt_regs *regs)
{
	if (call->grace_steps && (tif_need_resched() || call->reschedule_deferred) &&
	    real_time_may_wait()) {
		call->grace_steps = 0;
		give_back_reschedule(call);
	} else if (call->grace_steps) {
		if (tif_need_resched()) {
			clear_tsk_need_resched(current);
			clear_preempt_need_resched();
			call->reschedule_deferred = true;
		}
		if (call->yield_steps && !(call->grace_steps % GRACE_PER_STEP))
			call->yield_steps--;
		if (!--call->grace_steps) {
			call->yield_steps = 0;
			give_back_reschedule(call);
		}
	} else if (tif_need_resched()) {
		call->yield_steps += regs_irqs_disabled(regs);
	} else if (call->yield_steps) {
		call->grace_steps = min_t(unsigned int, GRACE_PER_STEP * call->yield_steps,
					  IRQS_OFF_STEPS);
		this_cpu_write(cpu_state.real_time_woken, false);
	}
}

static void stop_stepping(struct itrace_task *thread, struct pt_regs *regs,
			  enum itrace_kernel_state state)
{
	itrace_arch_kernel_step_off(&thread->step, regs);
	hide_from_ftrace(current, false);
	if (state == ITRACE_KERNEL_IDLE)
		give_back_reschedule(&thread->kernel);
	WRITE_ONCE(thread->kernel.state, state);
}

static void ask_for_tidy(struct irq_work *work)
{
	itrace_tasks_tidy();
}

static DEFINE_IRQ_WORK(released, ask_for_tidy);

static bool release_lingering(struct pt_regs *regs)
{
	struct itrace_task *thread;

	list_for_each_entry_rcu(thread, &lingering, kernel.lingering, true) {
		if (thread->task == current && thread->kernel.state == ITRACE_KERNEL_STEPPING) {
			if (thread->kernel.armed)
				itrace_arch_kernel_finish(&thread->step, regs, false);
			stop_stepping(thread, regs, ITRACE_KERNEL_IDLE);
			irq_work_queue(&released);
			return true;
		}
	}
	return false;
}

static void record_kernel_step(struct itrace_task *thread, struct itrace_output *out,
			       struct pt_regs *regs)
{
	struct itrace_kernel_outcome outcome;
	struct itrace_step *step = &thread->step;

	outcome = itrace_arch_kernel_finish(step, regs, itrace_output_has_values(out));
	if (within_module(step->executed.ip, THIS_MODULE)) {
		pass_over(thread, ITRACE_PASSED_TRACER);
		return;
	}
	if (thread->kernel.passed)
		record_passed(out, thread->kernel.passed);
	thread->kernel.passed = 0;
	if (outcome.passed)
		record_passed(out, outcome.passed);
	if (outcome.completed) {
		itrace_count_step(out, &step->executed, true);
		itrace_record_step(out, NULL, &step->executed);
	}
}

/* Returns false at an instruction that cannot be stepped. */
static bool arm_next(struct itrace_task *thread, struct itrace_output *out, struct pt_regs *regs)
{
	bool armed, values = itrace_output_has_values(out);
	unsigned long ip = instruction_pointer(regs);
	enum itrace_look look;

	while ((armed = itrace_arch_kernel_arm(&thread->step, regs, values)) &&
	       (look = itrace_arch_kernel_look_past(&thread->step, regs))) {
		record_kernel_step(thread, out, regs);
		if (look == ITRACE_LOOK_DONE)
			ip = instruction_pointer(regs);
	}
	instruction_pointer_set(regs, ip);
	return armed;
}

static bool held_up_too_long(struct itrace_syscall_step *call, struct pt_regs *regs)
{
	call->irqs_off_steps = regs_irqs_disabled(regs) ? call->irqs_off_steps + 1 : 0;
	if (!tif_need_resched()) {
		call->reschedule_due = false;
	} else if (!call->reschedule_due) {
		call->reschedule_due = true;
		call->deadline = jiffies + RESCHEDULE_DELAY;
	}
	return call->irqs_off_steps > IRQS_OFF_STEPS || call->yield_steps > YIELD_STEPS ||
	       (call->reschedule_due && time_after(jiffies, call->deadline));
}

bool itrace_engine_kernel_stepped(struct pt_regs *regs)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);
	struct itrace_output *out;

	if (!thread || thread->kernel.state != ITRACE_KERNEL_STEPPING)
		return release_lingering(regs);
	if (__this_cpu_read(cpu_state.depth)) {
		pass_over(thread, ITRACE_PASSED_TRACER);
		stop_stepping(thread, regs, ITRACE_KERNEL_PAUSED);
		return true;
	}

	out = itrace_output_get(&thread->writer);
	out->stats[ITRACE_STAT_TRAPS]++;
	if (thread->kernel.armed)
		record_kernel_step(thread, out, regs);

	thread->kernel.armed = false;
	ensure_progress(&thread->kernel, regs);
	if (itrace_output_exhausted(out))
		itrace_record_gap(out, ITRACE_LOST_FULL);
	else if (held_up_too_long(&thread->kernel, regs))
		record_passed(out, ITRACE_PASSED_TOO_LONG);
	else if (!arm_next(thread, out, regs))
		record_passed(out, ITRACE_PASSED_UNSAFE);
	else
		thread->kernel.armed = true;

	if (!thread->kernel.armed)
		stop_stepping(thread, regs, ITRACE_KERNEL_IDLE);
	return true;
}

void itrace_syscall_step_linger(struct itrace_task *thread)
{
	refcount_inc(&thread->refs);
	list_add_rcu(&thread->kernel.lingering, &lingering);
}

bool itrace_syscall_step_prune(void)
{
	struct itrace_task *thread, *next;

	list_for_each_entry_safe(thread, next, &lingering, kernel.lingering) {
		/* An oops can end a task without a return to the frame. */
		if (READ_ONCE(thread->kernel.state) == ITRACE_KERNEL_STEPPING &&
		    !READ_ONCE(thread->task->exit_state))
			continue;
		list_del_rcu(&thread->kernel.lingering);
		itrace_task_put(thread);
	}
	return !list_empty(&lingering);
}

int itrace_syscall_step_permitted(void)
{
	if (!IS_ENABLED(CONFIG_ITRACE_KERNEL) || !itrace_arch_steps_kernel())
		return -EOPNOTSUPP;
	/* The trace would hold kernel memory, as /proc/kcore does. */
	return security_locked_down(LOCKDOWN_KCORE);
}

static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;	/* while it is registered */
} probes[] = {
	{ "task_newtask", on_new_task },
	{ "sched_wakeup", on_wakeup },
	{ "sched_wakeup_new", on_wakeup },
	{ "sched_migrate_task", on_migration },
	{ "sched_pi_setprio", on_boost },
	{ "sched_switch", on_any_switch },
};

static void register_probe(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name) &&
	    !tracepoint_probe_register(tracepoint, probe->function, NULL))
		probe->tracepoint = tracepoint;
}

void itrace_syscall_step_start(void)
{
	bool all = IS_ENABLED(CONFIG_ITRACE_KERNEL);
	struct probe *probe;

	for (probe = probes; all && probe < probes + ARRAY_SIZE(probes); probe++) {
		for_each_kernel_tracepoint(register_probe, probe);
		all = probe->tracepoint;
		if (!all)
			pr_err("cannot probe %s, so no system call is followed\n", probe->name);
	}
	WRITE_ONCE(probing, all);
	preempt_notifier_inc();
}

void itrace_syscall_step_stop(void)
{
	struct probe *probe;

	for (probe = probes; probe < probes + ARRAY_SIZE(probes) && probe->tracepoint; probe++) {
		tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);
		probe->tracepoint = NULL;
	}
	/* A switch that has linked the notifier has preemption off until it is unlinked. */
	synchronize_rcu_expedited();
	preempt_notifier_dec();
	irq_work_sync(&released);
}
