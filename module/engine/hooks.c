// SPDX-License-Identifier: GPL-2.0
/* What happens to a traced thread in the kernel. On newer kernels, probes can be preempted. */

#include <linux/binfmts.h>
#include <linux/compat.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>

#include <trace/events/cgroup.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>

#include <asm/syscall.h>

#include "compat.h"
#include "engine/actions.h"
#include "engine/cgroup.h"
#include "engine/checkpoint.h"
#include "engine/divert.h"
#include "engine/engine.h"
#include "engine/hooks.h"
#include "engine/syscall_step.h"
#include "filter/watch.h"
#include "stream/count.h"
#include "stream/cpu_state.h"
#include "thread/wait.h"
#include "trigger/breakpoints.h"

#define SYSCALL_ARGS	6

/* Calls @handle with interrupts off if the current task is traced. */
static __always_inline void if_traced(void (*handle)(struct itrace_task *, const void *),
				      const void *data)
{
	struct itrace_task *thread;
	unsigned long flags;

	if (likely(!this_cpu_read(itrace_running)))
		return;
	flags = itrace_enter();
	thread = __this_cpu_read(itrace_running);
	if (thread) {
		handle(thread, data);
		itrace_arch_ask_return(current);
	}
	itrace_leave(flags);
}

/* Returns NULL if the instruction ran before tracing began, or was not recorded. */
static struct itrace_output *record_syscall(struct itrace_task *thread)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long args[SYSCALL_ARGS];
	u64 *numbers = thread->writer.call;
	struct itrace_output *out;
	unsigned int i;

	if (!thread->step.pending)
		return NULL;
	out = itrace_engine_enter(thread, ITRACE_ENTRY_SYSCALL);
	if (thread->window.counted)
		itrace_count(out, ITRACE_COUNT_SYSCALLS, 1, thread->window.recorded);
	if (!thread->window.recorded)
		return NULL;

	numbers[0] = itrace_zigzag(syscall_get_nr(current, regs));
	numbers[1] = in_compat_syscall();
	syscall_get_arguments(current, regs, args);
	for (i = 0; i < SYSCALL_ARGS; i++)
		numbers[2 + i] = args[i];
	thread->writer.in_syscall = itrace_record_event(out, ITRACE_REC_SYSCALL, numbers,
							ITRACE_CALL_NUMBERS, NULL);
	if (thread->writer.in_syscall)
		itrace_state_enter_call(&thread->state, out, regs);
	return out;
}

static void syscall_entered(struct itrace_task *thread, const void *unused)
{
	struct itrace_output *out = record_syscall(thread);

	if (out)
		itrace_syscall_step_follow(thread, out,
					   syscall_get_nr(current, task_pt_regs(current)));
}

static __always_inline void if_forking(void (*handle)(void), long nr)
{
	unsigned long flags;

	if (likely(!itrace_breakpoints_any()) || !itrace_arch_syscall_forks(nr))
		return;
	flags = itrace_enter();
	handle();
	itrace_leave(flags);
}

static void on_sys_enter(void *unused, struct pt_regs *regs, long nr)
{
	if_forking(itrace_breakpoints_forking, nr);
	if_traced(syscall_entered, NULL);
}

/* seccomp has refused the call with a signal, and left its number in place of a result. */
static bool refused_by_signal(void)
{
	return sigismember(&current->pending.signal, SIGSYS);
}

/* @data is where to name the process, if its reader has the call. */
static void syscall_left(struct itrace_task *thread, const void *data)
{
	struct itrace_process_state **told = (void *)data;
	struct pt_regs *regs = task_pt_regs(current);
	struct itrace_output *out;
	bool described;
	s64 result;

	itrace_syscall_step_unfollow(thread);
	/* A call that seccomp or a debugger turned down has had no sys_enter. */
	if (record_syscall(thread) && refused_by_signal()) {
		thread->writer.in_syscall = false;
		thread->state.in_call = false;
	}

	out = itrace_output_get(&thread->writer);
	itrace_record_name(out);
	if (thread->writer.in_syscall)
		itrace_record_stamp(out, itrace_now(), 0);
	result = syscall_get_error(current, regs) ?: syscall_get_return_value(current, regs);
	described = itrace_state_leave_call(&thread->state, out, regs, result);
	if (thread->writer.in_syscall &&
	    itrace_record_event(out, ITRACE_REC_SYSRET, &(u64) { itrace_zigzag(result) }, 1, NULL) &&
	    described)
		*told = thread->state.process;
	thread->writer.in_syscall = false;
	if (!thread->dropping)
		itrace_watch_refresh(&thread->window, out, true);
}

static void on_sys_exit(void *unused, struct pt_regs *regs, long result)
{
	struct itrace_process_state *told = NULL;

	if_traced(syscall_left, &told);
	itrace_process_states_syscall_left(regs, told);
	itrace_process_syscall_left(regs, result);
	if (itrace_breakpoints_any() && syscall_get_error(current, regs))
		if_forking(itrace_breakpoints_fork_ended, syscall_get_nr(current, regs));
}

/* A thread that has begun no chunk since it last left a CPU stays silent. */
static void record_switch(struct itrace_task *thread, u64 runnable)
{
	struct itrace_writer *writer = &thread->writer;

	if (writer->sequence == thread->sequence_at_switch)
		return;
	itrace_record_event(itrace_output_get(writer), ITRACE_REC_SWITCH, &runnable, 1, NULL);
	thread->sequence_at_switch = writer->sequence;
}

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);
	struct itrace_task *coming = itrace_task_find(next);
	unsigned long flags;

	if (likely(!thread && !coming))
		return;
	flags = itrace_enter();
	if (thread && !itrace_task_dormant(thread))
		thread->writer.counters->own[ITRACE_COUNT_SWITCHES]++;
	if (thread) {
		itrace_put_back(thread);
		record_switch(thread, preempt || prev_state == TASK_RUNNING);
		itrace_syscall_step_switch_out(thread);
	}
	itrace_engine_switch(coming);
	if (coming)
		itrace_syscall_step_switch_in(coming);
	itrace_leave(flags);
}

struct delivery {
	int signal;
	struct kernel_siginfo *info;	/* NULL when the whole process is dying */
	const struct k_sigaction *action;
};

static bool is_fault(const struct delivery *delivery)
{
	int signal = delivery->signal;

	return delivery->info && delivery->info->si_code > 0 &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE);
}

static bool is_synchronous(const struct delivery *delivery)
{
	return is_fault(delivery) || (delivery->signal == SIGTRAP && delivery->info &&
				      delivery->info->si_code == TRAP_BRKPT);
}

static void record_signal(struct itrace_output *out, const struct delivery *delivery)
{
	u64 numbers[] = {
		delivery->signal,
		itrace_zigzag(delivery->info ? delivery->info->si_code : SI_KERNEL),
		(unsigned long)delivery->action->sa.sa_handler,
	};

	itrace_record_event(out, ITRACE_REC_SIGNAL, numbers, ARRAY_SIZE(numbers), NULL);
}

/* Only a fault shows how far a rep has got: otherwise that is one instruction, yet to run. */
static void record_interrupted(struct itrace_task *thread, struct itrace_output *out, bool faulted)
{
	struct itrace_registers now;

	itrace_arch_registers(faulted ? NULL : &thread->step, task_pt_regs(current), &now);
	if (itrace_checkpoint_near(out))
		itrace_checkpoint(thread, out,
				  &(struct itrace_checkpoint) { ITRACE_IP_UNKNOWN, &now });
	itrace_record_stamp(out, itrace_now(), 0);
	itrace_record_registers(out, &now, false);
}

static void record_delivery(struct itrace_task *thread, const struct delivery *delivery)
{
	bool was_stepping = thread->step.pending, in_copy;
	struct itrace_output *out;
	u64 ip;

	itrace_put_back(thread);
	in_copy = is_fault(delivery) && itrace_mend_fault(thread, delivery->info);
	ip = instruction_pointer(task_pt_regs(current));
	out = itrace_engine_enter(thread, ITRACE_ENTRY_SIGNAL);
	if (!out)
		return;
	itrace_state_settle_frame(&thread->state, out, task_pt_regs(current));
	/* The instruction did not complete, but the thread has got there. */
	if (was_stepping && ip == thread->step.ip && is_synchronous(delivery))
		itrace_visit_spots(thread, out, ip);
	itrace_window_lose_track(&thread->window);
	if (thread->window.state == ITRACE_WINDOW_OPEN && !thread->dropping) {
		bool faulted = in_copy || (was_stepping && is_fault(delivery));

		itrace_record_skipped(out);
		record_interrupted(thread, out, faulted);
		if (faulted) {
			u64 fault[] = { ip, (unsigned long)delivery->info->si_addr };

			itrace_record_event(out, ITRACE_REC_FAULT, fault, ARRAY_SIZE(fault), NULL);
		}
		record_signal(out, delivery);
		if (out->mode == ITRACE_MODE_STEP)
			itrace_frame_expect(&thread->state.frame, delivery->action,
					    task_pt_regs(current));
	}
	if (delivery->action->sa.sa_handler == SIG_DFL && sig_kernel_coredump(delivery->signal))
		itrace_window_freeze(thread->writer.group);
}

static void signal_delivered(struct itrace_task *thread, const void *delivery)
{
	thread->state.holds_siglock = true;
	record_delivery(thread, delivery);
	thread->state.holds_siglock = false;
}

static void on_signal(void *unused, int signal, struct kernel_siginfo *info,
		      struct k_sigaction *action)
{
	struct delivery delivery = { .signal = signal, .info = info, .action = action };

	if_traced(signal_delivered, &delivery);
}

static void record_fork(struct itrace_task *thread, const void *data)
{
	struct itrace_output *out = itrace_engine_enter(thread, ITRACE_ENTRY_OTHER);
	struct task_struct *child = (struct task_struct *)data;
	u64 numbers[] = {
		task_tgid_nr_ns(child, thread->pid_ns),
		task_pid_nr_ns(child, thread->pid_ns),
		child->mm == current->mm,
	};

	if (out)
		itrace_record_event(out, ITRACE_REC_FORK, numbers, ARRAY_SIZE(numbers), NULL);
}

/* The reasons for which @parent hands tracing on to @child. */
static unsigned int inherited_reasons(const struct itrace_task *parent, struct task_struct *child)
{
	unsigned int reasons = READ_ONCE(parent->reasons);

	if (same_thread_group(parent->task, child))
		return reasons & (ITRACE_BY_PROCESS | ITRACE_BY_EXEC);
	if (reasons & (ITRACE_BY_THREAD | ITRACE_BY_PROCESS) &&
	    itrace_setting(parent->writer.group, ITRACE_SET_INHERIT))
		return ITRACE_BY_PROCESS;
	return 0;
}

static bool is_followed_with(const struct task_struct *child, const struct itrace_task *parent)
{
	const struct itrace_task *thread = itrace_task_find(child);

	return thread && thread->writer.group == parent->writer.group;
}

static void on_fork(void *unused, struct task_struct *forker, struct task_struct *child)
{
	struct itrace_task *parent;
	unsigned long flags;

	if (!itrace_is_user_task(child))
		return;
	flags = itrace_enter();
	if_traced(record_fork, child);
	itrace_breakpoints_bequeath(child);

	/* Either we see the parent claimed, or its claimant sees the child. */
	smp_mb();
	parent = itrace_task_find(forker);
	if (parent) {
		struct itrace_claim claim = {
			.group = parent->writer.group,
			.pid_ns = parent->pid_ns,
			.reasons = inherited_reasons(parent, child),
			.origin = parent->origin,
			.parent = parent,
		};

		if (claim.reasons)
			itrace_task_follow(child, &claim);
	}
	itrace_cgroups_follow(child, parent);
	if (parent && child->mm == current->mm && !is_followed_with(child, parent))
		itrace_state_lose_child(&parent->state, child);
	itrace_breakpoints_forked(child, itrace_task_find(child));
	itrace_leave(flags);
}

static bool has_own_root(void)
{
	return !path_equal(&current->fs->root, &userspace_init_fs->root);
}

static void did_exec(struct itrace_task *thread, const void *data)
{
	const struct linux_binprm *program = data;
	const char *path = program->filename;
	struct itrace_output *out;

	itrace_task_did_exec(thread);
	/* The path is the first thing that was put on the new stack. */
	itrace_state_exec(&thread->state, program->exec + strlen(path) + 1);
	thread->known_layout = 0;
	thread->copy.warmth = 0;
	out = itrace_output_get(&thread->writer);
	/* The tid in the chunk's header may be out of date. */
	itrace_output_flush(out);
	itrace_record_name(out);
	itrace_record_event(out, ITRACE_REC_EXEC, NULL, 0, path);
	itrace_writer_miss(&thread->writer, ITRACE_MISSED_EXEC);
	itrace_record_tag(out, 0);
	if (thread->window.place != ITRACE_NO_CALL)
		itrace_window_stop(&thread->window, out);
	if (READ_ONCE(thread->writer.group->rules.nr_triggers) &&
	    !itrace_breakpoints_survey(current->mm))
		itrace_record_gap(out, ITRACE_LOST_UNSEEN);
	if (itrace_setting(thread->writer.group, ITRACE_SET_HOLD_CONTAINERS) && has_own_root())
		itrace_hold(thread);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *program)
{
	unsigned long flags;

	/* An "exec:" target must not miss this, though its CPU may not have been told yet. */
	flags = itrace_enter();
	itrace_engine_sync_local(NULL);
	if_traced(did_exec, program);
	itrace_leave(flags);
}

/*
 * seccomp and an oops end a thread with no other hook on the way. Its memory
 * may be gone by now, so only a system call, which needs none, can be finished.
 */
static void record_last_step(struct itrace_task *thread)
{
	const struct itrace_step *step = &thread->step;
	const struct itrace_executed *insn = &step->executed;

	if (!step->pending || instruction_pointer(task_pt_regs(current)) == step->ip)
		return;
	if (insn->ip == step->ip && insn->kind == ITRACE_INSN_SYSCALL)
		record_syscall(thread);
	else if (thread->window.state == ITRACE_WINDOW_OPEN)
		itrace_record_gap(itrace_output_get(&thread->writer), ITRACE_LOST_UNSEEN);
}

static void on_exit(void *unused, ITRACE_EXIT_PROBE_ARGS(task))
{
	u64 status = task->exit_code;
	struct itrace_task *thread;
	unsigned long flags;

	flags = itrace_enter();
	thread = itrace_task_remove_current();
	if (thread) {
		itrace_syscall_step_unfollow(thread);
		record_last_step(thread);
	}
	itrace_engine_switch(NULL);
	if (thread)
		itrace_engine_retire(thread, ITRACE_REC_EXIT, &status, 1);
	itrace_leave(flags);
}

static void on_cgroup_attach(void *unused, struct cgroup *to, const char *path,
			     struct task_struct *task, bool whole_process)
{
	unsigned long flags = itrace_enter();

	itrace_cgroups_moved(task, whole_process);
	itrace_leave(flags);
}

/* The call is never made, but fails the build if the probe's prototype is wrong. */
#define HOOK(name, probe) \
	{ #name, __builtin_choose_expr(1, probe, check_trace_callback_type_##name(probe)) }

static struct hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;
} hooks[] = {
	HOOK(sys_enter, on_sys_enter),
	HOOK(sys_exit, on_sys_exit),
	HOOK(sched_switch, on_switch),
	HOOK(signal_deliver, on_signal),
	HOOK(sched_process_fork, on_fork),
	HOOK(sched_process_exec, on_exec),
	HOOK(sched_process_exit, on_exit),
	HOOK(cgroup_attach_task, on_cgroup_attach),
};

static bool started;

static void match_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(hooks); i++)
		if (!strcmp(tracepoint->name, hooks[i].name))
			hooks[i].tracepoint = tracepoint;
}

int itrace_hooks_init(void)
{
	unsigned int i;

	for_each_kernel_tracepoint(match_tracepoint, NULL);
	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (!hooks[i].tracepoint) {
			pr_err("this kernel lacks the %s tracepoint\n", hooks[i].name);
			return -ENODEV;
		}
	}
	return itrace_arch_init();
}

void itrace_hooks_exit(void)
{
	wait_var_event(&started, !READ_ONCE(started));
	tracepoint_synchronize_unregister();
	itrace_arch_exit();
}

static void unregister_probes(unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(hooks[count].tracepoint, hooks[count].probe, NULL);
}

int itrace_hooks_start(void)
{
	unsigned int i;
	int err;

	if (started)
		return 0;
	err = itrace_cpu_states_start();
	if (err)
		return err;
	err = itrace_arch_start();
	if (err)
		goto stop_cpu_states;
	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		err = tracepoint_probe_register(hooks[i].tracepoint, hooks[i].probe, NULL);
		if (err)
			goto unregister;
	}
	itrace_syscall_step_start();
	started = true;
	return 0;

unregister:
	unregister_probes(i);
	itrace_arch_stop();
stop_cpu_states:
	itrace_cpu_states_stop();
	return err;
}

void itrace_hooks_stop(void)
{
	if (!started)
		return;
	/* The last thread may have left the table and still be writing its end. */
	itrace_engine_sync();
	unregister_probes(ARRAY_SIZE(hooks));
	itrace_syscall_step_stop();
	itrace_arch_stop();
	itrace_cpu_states_stop();
	/* The store comes before the look for waiters. */
	smp_store_mb(started, false);
	wake_up_var(&started);
}
