// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/task_stack.h>
#include <linux/smp.h>
#include <linux/timex.h>

#include "batch.h"
#include "engine.h"
#include "kernel.h"
#include "park.h"
#include "watch.h"
#include "workspace.h"

DEFINE_PER_CPU(struct itrace_task *, itrace_running);

void itrace_engine_count_time(struct itrace_task *thread)
{
	struct itrace_counters *counters = thread->writer.counters;
	u64 now = get_cycles();

	if (!itrace_task_dormant(thread))
		counters->own[ITRACE_COUNT_TSC] += now - counters->on_cpu_since;
	counters->on_cpu_since = now;
}

void itrace_engine_switch(struct itrace_task *thread)
{
	struct itrace_task *old = __this_cpu_read(itrace_running);

	if (old) {
		itrace_step_disarm(&old->step, task_pt_regs(current));
		itrace_kernel_leave_cpu(old);
		itrace_engine_count_time(old);
		itrace_output_flush(this_cpu_ptr(old->writer.stream->outputs));
	}
	if (thread) {
		thread->writer.counters->on_cpu_since = get_cycles();
		itrace_arch_ask_return(thread->task);
	}
	if (!old != !thread)
		itrace_arch_watch_returns(thread);
	__this_cpu_write(itrace_running, thread);
}

/* A dying thread has lost its mm, but not the mappings that it has run in since its exec. */
static struct itrace_space *space_of_step(struct itrace_task *thread)
{
	if (unlikely(!READ_ONCE(thread->task->mm)) && thread->known_layout)
		return rcu_dereference_sched(thread->space);
	return itrace_task_space(thread);
}

static void record_outcome(struct itrace_task *thread, struct itrace_output *out)
{
	struct itrace_step *step = &thread->step;
	unsigned int i;

	for (i = 0; i < step->nr_executed; i++)
		itrace_scope_step(&thread->scope, out, space_of_step(thread), &step->executed[i]);
	if (step->unseen && thread->scope.window == ITRACE_WINDOW_OPEN)
		itrace_record_gap(out, ITRACE_LOST_UNSEEN);
	step->nr_executed = 0;
	step->unseen = false;
}

static bool wants_values(const struct itrace_output *out)
{
	return out->flags & ITRACE_CHUNK_VALUES;
}

struct itrace_output *itrace_engine_enter(struct itrace_task *thread, enum itrace_entry entry)
{
	struct itrace_output *out;

	if (itrace_task_dormant(thread))
		return NULL;
	itrace_unpark(thread);
	out = itrace_output_get(&thread->writer);
	if (thread->step.pending)
		itrace_step_finish(&thread->step, task_pt_regs(current), entry, wants_values(out));
	record_outcome(thread, out);
	return out;
}

/* Whether the step ran in a mapping that has yet to be looked up. */
static bool lacks_mapping(struct itrace_task *thread, const struct itrace_output *out,
			  const struct pt_regs *regs)
{
	struct itrace_space *space = itrace_task_space(thread);
	u64 ip = thread->step.ip, layout = itrace_space_layout(space);
	const struct itrace_mapping *mapping;

	if (likely(layout == thread->known_layout && ip >= thread->known_start &&
		   ip <= thread->known_last && space))
		return false;
	if (out->mode == ITRACE_MODE_COUNT || !itrace_scope_stepped(&thread->scope) ||
	    (!thread->step.nr_executed && !itrace_step_repeats(&thread->step, regs)))
		return false;

	mapping = itrace_space_find(space, ip);
	if (!mapping)
		return true;
	thread->known_layout = layout;
	thread->known_start = mapping->range.start;
	thread->known_last = mapping->range.last;
	return false;
}

void itrace_engine_note_state(struct itrace_task *thread, struct itrace_output *out)
{
	itrace_watch_refresh(&thread->scope, out, false);
	if (unlikely(itrace_setting(thread->writer.stream, ITRACE_SET_GS_TAG)) &&
	    thread->scope.window == ITRACE_WINDOW_OPEN)
		itrace_record_tag(out, itrace_arch_register_tag());
}

void itrace_engine_freeze(struct itrace_stream *stream)
{
	if (!itrace_setting(stream, ITRACE_SET_FREEZE))
		return;
	WRITE_ONCE(stream->frozen, true);
	itrace_tasks_tidy();
}

void itrace_engine_breakpoint(struct pt_regs *regs)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);

	if (thread)
		itrace_step_disarm(&thread->step, regs);
}

static bool wants_batch(struct itrace_task *thread)
{
	if (unlikely(thread->step.starved)) {
		thread->step.starved = false;
		return true;
	}
	return itrace_setting(thread->writer.stream, ITRACE_SET_ENGINE) == ITRACE_ENGINE_FAST;
}

__flatten bool itrace_engine_stepped(struct pt_regs *regs, bool quiet)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);
	struct itrace_output *out;
	bool ours;

	if (!thread || !thread->step.pending || thread->step.probed)
		return false;
	out = itrace_output_get(&thread->writer);
	out->stats[ITRACE_STAT_TRAPS]++;
	ours = itrace_step_finish(&thread->step, regs, ITRACE_ENTRY_STEP, wants_values(out));
	quiet &= ours;

	if (unlikely(thread->step.unwritable)) {
		itrace_park_for_write(thread);
		return ours;
	}
	/* The next hook records the step, before anything else has run. */
	if (lacks_mapping(thread, out, regs)) {
		itrace_ask_lookup(thread, thread->step.ip);
		if (quiet)
			itrace_park_for_lookup(thread);
		return ours;
	}
	record_outcome(thread, out);
	if (!quiet)
		return ours;

	if (READ_ONCE(thread->held)) {
		itrace_park_while_held(thread);
		return true;
	}

	if (wants_batch(thread) && itrace_scope_stepped(&thread->scope) &&
	    !itrace_output_low(out)) {
		itrace_engine_note_state(thread, out);
		itrace_run_batch(&thread->step, regs, out, itrace_task_space(thread),
				 &thread->scope);
	}
	itrace_workspace_tend();

	thread->overdrawn = itrace_output_must_wait(out);
	if (thread->overdrawn) {
		out->stats[ITRACE_STAT_WAITS]++;
		itrace_park_for_room(thread, out);
	}
	return true;
}

static void update_window(struct itrace_task *thread, struct itrace_output *out)
{
	enum itrace_request request = READ_ONCE(thread->request);

	if (unlikely(request))
		request = xchg(&thread->request, ITRACE_REQUEST_NONE);
	if (request == ITRACE_REQUEST_START)
		itrace_scope_start(&thread->scope, out, NULL);
	else if (request == ITRACE_REQUEST_STOP)
		itrace_scope_stop(&thread->scope, out);
	else if (thread->scope.window == ITRACE_WINDOW_NEW)
		itrace_scope_begin(&thread->scope, out);
}

__flatten void itrace_engine_returning(struct pt_regs *regs)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);
	struct itrace_output *out;
	bool stepped;

	if (unlikely(thread->step.probed) && itrace_step_out_of_line(&thread->step))
		return;
	out = itrace_engine_enter(thread, ITRACE_ENTRY_OTHER);
	if (unlikely(thread->write_fault.addr))
		itrace_conclude_write(thread, regs);
	if (!out || READ_ONCE(thread->writer.stream->frozen))
		return;
	update_window(thread, out);
	stepped = itrace_scope_stepped(&thread->scope);

	thread->dropping = stepped && itrace_output_must_drop(out);
	if (thread->dropping) {
		itrace_record_gap(out, ITRACE_LOST_FULL);
		itrace_output_flush(out);
		itrace_await_room(thread, out);
	} else {
		WRITE_ONCE(thread->awaited, NULL);
		itrace_engine_note_state(thread, out);
	}

	/* A thread can only be parked at a step, whether or not that is recorded. */
	if (unlikely(thread->overdrawn))
		thread->overdrawn = itrace_output_must_wait(out);
	if (((stepped && !thread->dropping) || thread->overdrawn || READ_ONCE(thread->held)) &&
	    !itrace_step_arm(&thread->step, regs, wants_values(out)) &&
	    thread->scope.window == ITRACE_WINDOW_OPEN)
		itrace_record_gap(out, ITRACE_LOST_UNSEEN);
	thread->step.let_go |= !thread->step.pending;
}

void itrace_engine_retire(struct itrace_task *thread, enum itrace_record_type type,
			  const u64 *numbers, unsigned int count)
{
	if (!itrace_task_dormant(thread)) {
		struct itrace_output *out = itrace_output_get(&thread->writer);

		record_outcome(thread, out);
		itrace_record_skipped(out);
		itrace_record_event(out, type, numbers, count, NULL);
		itrace_output_flush(out);
	}
	itrace_lookup_abandon(thread);
	itrace_ledger_end(&thread->writer.stream->ledger, thread->writer.counters);
	itrace_channel_drop_target(thread->writer.stream->channel);
	itrace_task_put(thread);
}

void itrace_engine_sync_local(void *unused)
{
	unsigned long flags = itrace_enter();
	struct itrace_task *thread = itrace_task_find(current);

	if (thread != __this_cpu_read(itrace_running)) {
		itrace_engine_switch(thread);
	} else if (thread) {
		itrace_engine_count_time(thread);
		itrace_arch_ask_return(current);
	}
	itrace_leave(flags);
}

/* Every hook has interrupts off, so this also waits for those that are under way. */
void itrace_engine_sync(void)
{
	on_each_cpu(itrace_engine_sync_local, NULL, true);
}

void itrace_engine_stop(struct list_head *removed)
{
	struct itrace_task *thread, *next;

	itrace_engine_sync();
	list_for_each_entry_safe(thread, next, removed, node) {
		unsigned long flags;

		if (READ_ONCE(thread->parked))
			wake_up_process(thread->task);
		flags = itrace_enter();
		itrace_engine_retire(thread, ITRACE_REC_STOP, NULL, 0);
		itrace_leave(flags);
		cond_resched();
	}
}
