// SPDX-License-Identifier: GPL-2.0
/*
 * A thread has hit one of our uprobes. The breakpoint is not the program's, so
 * it leaves no record. The instruction under it is armed from the file's bytes,
 * and is finished once uprobes has emulated it or run its copy.
 */

#include "engine/actions.h"
#include "engine/checkpoint.h"
#include "engine/engine.h"
#include "engine/syscall_step.h"
#include "engine/trigger_hit.h"
#include "filter/watch.h"
#include "thread/wait.h"

/* Returns the current thread's output if it is still being traced. Within itrace_enter(). */
static struct itrace_output *output_of(struct itrace_task *thread)
{
	if (thread != __this_cpu_read(itrace_running) || itrace_task_dormant(thread) ||
	    READ_ONCE(thread->writer.group->frozen))
		return NULL;
	return itrace_output_get(&thread->writer);
}

static bool needs_lookup(struct itrace_task *thread, struct itrace_output *out, u64 ip)
{
	return itrace_window_stepped(&thread->window) &&
	       (!itrace_mappings_find(itrace_task_mappings(thread), ip) ||
		(itrace_watching(&thread->window, out) && !thread->window.watches_known));
}

/* The instruction may be over by the next hook. Returns whether there is more to write. */
static bool note_memory(struct itrace_task *thread, struct pt_regs *regs)
{
	unsigned long flags = itrace_enter();
	struct itrace_output *out = output_of(thread);
	bool more = out && itrace_note_memory(thread, out, regs);

	itrace_leave(flags);
	return more;
}

static void arm(struct itrace_task *thread, struct itrace_trigger *trigger, struct pt_regs *regs)
{
	unsigned long flags = itrace_enter();
	struct itrace_output *out = output_of(thread);

	if (out && itrace_window_stepped(&thread->window) && !thread->dropping) {
		itrace_window_note_state(&thread->window, out);
		thread->before = *regs;
		itrace_step_arm_probed(&thread->step, regs, trigger->code,
				       itrace_output_has_values(out));
		itrace_engine_time_step(&thread->step, out);
	}
	itrace_leave(flags);
}

/* Returns whether a worker was asked for what the instruction's record needs. */
static bool arrive(struct itrace_task *thread, struct itrace_trigger *trigger,
		   const struct itrace_visit *visit, struct pt_regs *regs)
{
	unsigned long flags = itrace_enter();
	struct itrace_output *out = output_of(thread);
	bool asked = false;

	if (out) {
		/* The instruction before may have held back its trap. */
		itrace_engine_enter(thread, ITRACE_ENTRY_OTHER);
		/* A uprobe is hit again at each iteration. */
		if (!itrace_step_repeats(&thread->step, regs))
			itrace_visit_act(visit, thread, out, trigger, regs);
		asked = needs_lookup(thread, out, instruction_pointer(regs));
	}
	if (asked)
		itrace_ask_lookup(thread, instruction_pointer(regs));
	itrace_leave(flags);
	return asked;
}

bool itrace_trigger_hit(struct itrace_trigger *trigger, struct pt_regs *regs)
{
	struct itrace_visit visit = {};
	struct itrace_task *thread;
	bool ours;

	rcu_read_lock();
	thread = itrace_task_find(current);
	if (thread && !refcount_inc_not_zero(&thread->refs))
		thread = NULL;
	rcu_read_unlock();
	if (!thread)
		return false;

	/* A thread of another group only gets its instruction armed, which saves it a gap. */
	ours = thread->writer.group == trigger->group;
	if (ours && !itrace_task_dormant(thread))
		itrace_visit_read(&visit, thread, trigger, regs, true);
	/* No step exception comes at which the thread could wait for this. */
	if (arrive(thread, trigger, &visit, regs))
		itrace_await_lookup(thread);
	while (note_memory(thread, regs))
		cond_resched();
	arm(thread, trigger, regs);
	itrace_task_put(thread);
	return ours;
}
