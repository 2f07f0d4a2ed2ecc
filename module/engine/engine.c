// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/task_stack.h>
#include <linux/smp.h>
#include <linux/timex.h>

#include "engine/actions.h"
#include "engine/batch.h"
#include "engine/checkpoint.h"
#include "engine/engine.h"
#include "engine/heat.h"
#include "engine/syscall_step.h"
#include "filter/follow_call.h"
#include "stream/cpu_state.h"
#include "thread/wait.h"
#include "trigger/breakpoints.h"
#include "trigger/patch.h"

/* Enough to be out of a reservation loop, which a breakpoint would make start again. */
#define STEPS_PAST_SPOT		16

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
		itrace_put_back(old);
		itrace_step_disarm(&old->step, task_pt_regs(current));
		itrace_syscall_step_leave_cpu(old);
		itrace_engine_count_time(old);
		itrace_output_flush(this_cpu_ptr(old->writer.group->stream.outputs));
	}
	if (thread) {
		thread->writer.counters->on_cpu_since = get_cycles();
		thread->writer.arrival = itrace_now();
		if (thread->writer.cpu != smp_processor_id())
			thread->window.watches_span = 0;
		itrace_arch_ask_return(thread->task);
	}
	if (!old != !thread)
		itrace_arch_watch_returns(thread);
	__this_cpu_write(itrace_running, thread);
}

/* A dying thread has lost its mm, but not the mappings that it has run in since its exec. */
static struct itrace_mappings *mappings_of_step(struct itrace_task *thread)
{
	if (unlikely(!READ_ONCE(thread->task->mm)) && thread->known_layout)
		return rcu_dereference_sched(thread->mappings);
	return itrace_task_mappings(thread);
}

static void record_outcome(struct itrace_task *thread, struct itrace_output *out)
{
	struct itrace_step *step = &thread->step;
	unsigned int i;

	for (i = 0; i < step->nr_executed; i++) {
		if (i)
			itrace_expand_unarmed(&step->executed, &step->later[i - 1]);
		itrace_account_step(thread, out, mappings_of_step(thread), &step->executed);
	}
	if (step->unseen && thread->window.state == ITRACE_WINDOW_OPEN)
		itrace_record_gap(out, ITRACE_LOST_UNSEEN);
	step->nr_executed = 0;
	step->unseen = false;
}

/* Left until now, as the scheduler may have been what put the thread back. */
static noinline void follow_copy(struct itrace_task *thread, struct itrace_output *out)
{
	struct itrace_move *move = &thread->copy.move;

	thread->copy.has_move = false;
	if (itrace_follow_due(&thread->window, move))
		itrace_follow(&thread->window, out,
			      itrace_suspended_of(itrace_task_breakpoints(thread)), move,
			      task_pt_regs(current));
}

struct itrace_output *itrace_engine_enter(struct itrace_task *thread, enum itrace_entry entry)
{
	struct itrace_output *out;

	if (itrace_task_dormant(thread))
		return NULL;
	itrace_end_wait(thread);
	itrace_put_back(thread);
	out = itrace_output_get(&thread->writer);
	if (unlikely(thread->copy.has_move))
		follow_copy(thread, out);
	if (thread->step.pending)
		itrace_step_finish(&thread->step, task_pt_regs(current), entry,
				   itrace_output_has_values(out));
	record_outcome(thread, out);
	return out;
}

/* Whether the step ran in a mapping that has yet to be looked up. */
static bool lacks_mapping(struct itrace_task *thread, const struct itrace_output *out,
			  const struct pt_regs *regs)
{
	struct itrace_mappings *mappings = itrace_task_mappings(thread);
	u64 ip = thread->step.ip, layout = itrace_mappings_layout(mappings);
	const struct itrace_mapping *mapping;

	if (likely(layout == thread->known_layout && ip >= thread->known_start &&
		   ip <= thread->known_last && mappings))
		return false;
	if (out->mode == ITRACE_MODE_COUNT || !itrace_window_stepped(&thread->window) ||
	    (!thread->step.nr_executed && !itrace_step_repeats(&thread->step, regs)))
		return false;

	mapping = itrace_mappings_find(mappings, ip);
	if (!mapping)
		return true;
	thread->known_layout = layout;
	thread->known_start = mapping->range.start;
	thread->known_last = mapping->range.last;
	return false;
}

void itrace_engine_breakpoint(struct pt_regs *regs)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);

	if (thread)
		itrace_step_disarm(&thread->step, regs);
}

/* It runs the instruction out of our sight. A debugger steps it in place. */
static void visit_under_foreign_uprobe(struct itrace_task *thread, struct pt_regs *regs, u64 addr)
{
	const struct itrace_spots *spots = itrace_spots_of(itrace_task_breakpoints(thread));
	const struct itrace_spot *spot = itrace_spots_find(spots, addr, ITRACE_SPOT_SOUGHT);

	if (!spot || current->ptrace || itrace_task_dormant(thread) ||
	    itrace_is_breakpoint(spot->trigger->code))
		return;
	thread->before = *regs;
	itrace_visit_spots(thread, itrace_output_get(&thread->writer), addr);
}

bool itrace_engine_trapped(struct pt_regs *regs, u64 addr)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);

	if (!itrace_breakpoints_hit(addr)) {
		if (thread)
			visit_under_foreign_uprobe(thread, regs, addr);
		return false;
	}
	instruction_pointer_set(regs, addr);
	/* The instruction before may have held back its trap. */
	if (thread && itrace_engine_enter(thread, ITRACE_ENTRY_OTHER)) {
		WRITE_ONCE(thread->waiting, true);
		itrace_arch_ask_return(current);
	}
	itrace_sleep_on_return();
	return true;
}

static void note_progress(struct itrace_task *thread, struct itrace_breakpoints *breakpoints,
			  unsigned int steps)
{
	if (!READ_ONCE(breakpoints->lifted) || thread->steps_past_spot >= STEPS_PAST_SPOT ||
	    itrace_window_inside(&thread->window))
		return;
	thread->steps_past_spot += steps;
	if (thread->steps_past_spot >= STEPS_PAST_SPOT)
		itrace_breakpoints_passed(breakpoints);
}

static bool wants_batch(struct itrace_task *thread)
{
	if (unlikely(thread->step.starved)) {
		thread->step.starved = false;
		return true;
	}
	return itrace_setting(thread->writer.group, ITRACE_SET_ENGINE) != ITRACE_ENGINE_TRAP;
}

/* In an exception that is ours alone, once what led to it is recorded. */
static void carry_on(struct itrace_task *thread, struct pt_regs *regs, struct itrace_output *out,
		     struct itrace_breakpoints *breakpoints, unsigned int steps)
{
	if (READ_ONCE(thread->held)) {
		itrace_wait_while_held(thread);
		return;
	}

	if (wants_batch(thread) && itrace_window_stepped(&thread->window) &&
	    !itrace_output_low(out) && !thread->dropping) {
		itrace_window_note_state(&thread->window, out);
		steps += itrace_run_batch(thread, regs, out);
	}
	if (unlikely(breakpoints))
		note_progress(thread, breakpoints, steps);
	itrace_cpu_state_tend();

	thread->overdrawn = itrace_output_must_wait(out);
	if (thread->overdrawn) {
		out->stats[ITRACE_STAT_WAITS]++;
		itrace_wait_for_room(thread, out);
	} else if (unlikely(thread->copy.awaits_worker)) {
		itrace_wait_for_lookup(thread);
	}
	thread->copy.awaits_worker = false;
}

bool itrace_engine_left_copy(struct pt_regs *regs, u64 addr)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);
	struct itrace_breakpoints *breakpoints;
	struct itrace_output *out;

	if (!thread || !itrace_diverted_to(thread, addr))
		return false;
	instruction_pointer_set(regs, addr);
	thread->copy.exited = true;
	out = itrace_engine_enter(thread, ITRACE_ENTRY_OTHER);
	if (!out)
		return true;
	out->stats[ITRACE_STAT_TRAPS]++;
	breakpoints = itrace_task_breakpoints(thread);
	if (!breakpoints || !itrace_breakpoints_stale(breakpoints))
		carry_on(thread, regs, out, breakpoints, 0);
	return true;
}

__flatten bool itrace_engine_stepped(struct pt_regs *regs, bool quiet)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);
	struct itrace_breakpoints *breakpoints;
	struct itrace_output *out;
	unsigned int steps;
	bool ours;

	if (!thread || !thread->step.pending || thread->step.probed)
		return false;
	out = itrace_output_get(&thread->writer);
	out->stats[ITRACE_STAT_TRAPS]++;
	ours = itrace_step_finish(&thread->step, regs, ITRACE_ENTRY_STEP,
				  itrace_output_has_values(out));
	quiet &= ours;

	if (unlikely(thread->step.unwritable)) {
		itrace_wait_for_write(thread);
		return ours;
	}
	/* The next hook records the step, before anything else has run. */
	breakpoints = itrace_task_breakpoints(thread);
	if (lacks_mapping(thread, out, regs) ||
	    (unlikely(breakpoints) && itrace_breakpoints_stale(breakpoints))) {
		itrace_ask_lookup(thread, thread->step.ip);
		if (quiet)
			itrace_wait_for_lookup(thread);
		return ours;
	}
	steps = thread->step.nr_executed;
	record_outcome(thread, out);
	itrace_heat_stepped(thread);
	if (quiet)
		carry_on(thread, regs, out, breakpoints, steps);
	return ours;
}

static void update_window(struct itrace_task *thread, struct itrace_output *out)
{
	enum itrace_request request = READ_ONCE(thread->request);

	if (unlikely(request))
		request = xchg(&thread->request, ITRACE_REQUEST_NONE);
	if (request == ITRACE_REQUEST_START)
		itrace_window_start(&thread->window, out);
	else if (request == ITRACE_REQUEST_STOP)
		itrace_window_stop(&thread->window, out);
	else if (thread->window.state == ITRACE_WINDOW_NEW)
		itrace_window_begin(&thread->window, out);
}

/* It will be stepped soon after, and before it can learn of the switch from this thread. */
static void kick_siblings(void)
{
	unsigned int cpu;

	/* Either we see it running, or its return hook sees the suspended call. */
	smp_mb();
	for_each_online_cpu(cpu) {
		struct itrace_task *other = READ_ONCE(per_cpu(itrace_running, cpu));

		if (other && other->task != current && READ_ONCE(other->task->mm) == current->mm) {
			itrace_arch_ask_return(other->task);
			kick_process(other->task);
		}
	}
}

static noinline void update_seeking(struct itrace_window *window, struct itrace_output *out,
				    struct itrace_breakpoints *breakpoints)
{
	const struct itrace_spots *spots = itrace_spots_of(breakpoints);

	if (unlikely(spots && spots->any_missed) && !itrace_window_inside(window))
		itrace_record_gap(out, ITRACE_LOST_UNSEEN);
	window->seeking = itrace_follow_tend(window, out, itrace_suspended_of(breakpoints)) ||
			  (breakpoints && itrace_breakpoints_missing(breakpoints));
	if (window->others_must_seek)
		kick_siblings();
	window->others_must_seek = false;
}

/* The instruction at @spot, whose breakpoint may come and go before the step. */
static const u8 *read_hidden(u8 code[ITRACE_INSN_MAX], const struct itrace_spot *spot)
{
	unsigned int at;
	u64 value;

	memcpy(code, spot->trigger->code, ITRACE_INSN_MAX);
	for (at = ITRACE_BREAKPOINT_SIZE; at < ITRACE_INSN_MAX; at++)
		if (itrace_arch_peek_user(spot->addr + at, 1, &value))
			code[at] = value;
	return code;
}

static bool arm(struct itrace_task *thread, struct pt_regs *regs, struct itrace_output *out,
		struct itrace_breakpoints *breakpoints)
{
	const struct itrace_spot *spot = NULL;
	u8 code[ITRACE_INSN_MAX];

	if (unlikely(breakpoints)) {
		thread->before = *regs;
		spot = itrace_spots_find(itrace_spots_of(breakpoints), instruction_pointer(regs),
					 ITRACE_SPOT_PLANTED);
	}
	if (!itrace_step_arm(&thread->step, regs, spot ? read_hidden(code, spot) : NULL,
			     itrace_output_has_values(out)))
		return false;
	itrace_engine_time_step(&thread->step, out);
	return true;
}

__flatten void itrace_engine_returning(struct pt_regs *regs)
{
	struct itrace_task *thread = __this_cpu_read(itrace_running);
	struct itrace_window *window = &thread->window;
	struct itrace_breakpoints *breakpoints;
	struct itrace_output *out;

	if (unlikely(thread->step.probed) && itrace_step_out_of_line(&thread->step))
		return;
	out = itrace_engine_enter(thread, ITRACE_ENTRY_OTHER);
	if (unlikely(thread->write_fault.addr))
		itrace_conclude_write(thread, regs);
	if (!out || READ_ONCE(thread->writer.group->frozen))
		return;
	update_window(thread, out);
	breakpoints = itrace_task_breakpoints(thread);
	if (unlikely(breakpoints || window->seeking))
		update_seeking(window, out, breakpoints);

	thread->dropping = itrace_window_inside(window) && itrace_output_must_drop(out);
	if (thread->dropping) {
		itrace_window_lose_track(window);
		itrace_record_gap(out, ITRACE_LOST_FULL);
		itrace_output_flush(out);
		itrace_await_room(thread, out);
	} else {
		WRITE_ONCE(thread->awaited, NULL);
		itrace_window_note_state(window, out);
	}
	/* The interrupt that wakes the reader brings the thread back before it has got far. */
	if (unlikely(itrace_note_memory(thread, out, regs))) {
		itrace_buffer_wake_readers(out->buffer);
		itrace_arch_ask_return(current);
	}

	/* A thread can only be made to wait at a step, whether or not that is recorded. */
	if (unlikely(thread->overdrawn))
		thread->overdrawn = itrace_output_must_wait(out);
	if (itrace_divert(thread, regs, out, breakpoints))
		return;
	if (((itrace_window_stepped(window) && !thread->dropping) || thread->overdrawn ||
	     READ_ONCE(thread->held) || (breakpoints && itrace_breakpoints_missing(breakpoints))) &&
	    !arm(thread, regs, out, breakpoints) && window->state == ITRACE_WINDOW_OPEN)
		itrace_record_gap(out, ITRACE_LOST_UNSEEN);
	thread->step.let_go |= !thread->step.pending;
}

void itrace_engine_retire(struct itrace_task *thread, enum itrace_record_type type,
			  const u64 *numbers, unsigned int count)
{
	if (!itrace_task_dormant(thread)) {
		struct itrace_output *out = itrace_output_get(&thread->writer);

		record_outcome(thread, out);
		if (thread->window.state == ITRACE_WINDOW_OPEN &&
		    thread->window.place != ITRACE_CALL_AWAY)
			itrace_window_closed(thread->writer.group, thread->window.number);
		itrace_record_skipped(out);
		itrace_record_event(out, type, numbers, count, NULL);
		itrace_output_flush(out);
	}
	itrace_state_exit(&thread->state, type == ITRACE_REC_STOP);
	itrace_process_leave(&thread->share, true);
	itrace_lookup_abandon(thread);
	itrace_ledger_end(&thread->writer.group->stream.ledger, thread->writer.counters);
	itrace_channel_drop_target(thread->writer.group->stream.channel);
	itrace_task_put(thread);
}

void itrace_engine_sync_local(void *unused)
{
	unsigned long flags = itrace_enter();
	struct itrace_task *thread = itrace_task_find(current);

	if (thread != __this_cpu_read(itrace_running)) {
		itrace_engine_switch(thread);
	} else if (thread) {
		itrace_put_back(thread);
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

static bool runs_traced(int cpu, void *unused)
{
	return READ_ONCE(per_cpu(itrace_running, cpu));
}

void itrace_engine_kick(bool all)
{
	/* Either we see a thread running, or its return hook sees the caller's change. */
	smp_mb();
	on_each_cpu_cond(all ? NULL : runs_traced, itrace_engine_sync_local, NULL, true);
}

void itrace_engine_stop(struct list_head *removed)
{
	struct itrace_task *thread, *next;

	itrace_engine_sync();
	list_for_each_entry_safe(thread, next, removed, node) {
		unsigned long flags;

		if (READ_ONCE(thread->waiting))
			wake_up_process(thread->task);
		flags = itrace_enter();
		itrace_engine_retire(thread, ITRACE_REC_STOP, NULL, 0);
		itrace_leave(flags);
		cond_resched();
	}
	itrace_processes_await();
}
