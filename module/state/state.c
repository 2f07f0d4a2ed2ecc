// SPDX-License-Identifier: GPL-2.0
/* Decides when the reader needs a list of mappings, a stack, or a warning. */

#include <linux/sched/signal.h>

#include "compat.h"
#include "state/memory.h"
#include "state/state.h"
#include "stream/context.h"

/* Of a stack that is copied so often that it would outweigh the instructions. */
#define SHORT_STACK	SZ_8K
/* A ring's lists take this part of it at most. */
#define RING_SHARE	4
/* The kernel writes to no field beyond these bytes. */
#define RSEQ_SIZE	32
/* In a list of registers, which only x86-64 has. */
#define STACK_POINTER	4

void itrace_state_init(struct itrace_state *state, struct itrace_process_state *process,
		       struct task_struct *task, const struct itrace_state *parent)
{
	state->process = process;
	state->doubts = atomic_read(&process->doubts);
	state->restatements = atomic_read(&process->restatements) - 1;
	if (parent)
		state->arrival = parent->in_call ? ITRACE_ARRIVES_BORN_IN_SIGHT : ITRACE_ARRIVES_BORN;
	else if (task_is_running(task) || test_bit(ITRACE_PROCESS_BEGUN, &process->flags))
		state->arrival = ITRACE_ARRIVES_RUNNING;
	else
		state->arrival = ITRACE_ARRIVES_ASLEEP;
}

void itrace_state_exit(struct itrace_state *state, bool runs_on)
{
	if (state->list.under_way || state->mapped)
		set_bit(ITRACE_PROCESS_REMAPPED, &state->process->flags);
	if (runs_on)
		itrace_process_state_expose(state->process);
	itrace_process_state_put(state->process);
}

void itrace_state_exec(struct itrace_state *state, u64 stack_end)
{
	struct itrace_process_state *process = state->process;

	/* The other threads are gone, and so is whatever the old program had begun. */
	clear_bit(ITRACE_PROCESS_EXPOSED, &process->flags);
	clear_bit(ITRACE_PROCESS_POKED, &process->flags);
	set_bit(ITRACE_PROCESS_WHOLE, &process->flags);
	set_bit(ITRACE_PROCESS_REMAPPED, &process->flags);
	WRITE_ONCE(process->paid_by, 0);
	state->arrival = ITRACE_ARRIVED;
	state->list.under_way = false;
	state->exec_end = stack_end;
}

void itrace_state_doubt(struct itrace_state *state, struct itrace_output *out)
{
	itrace_record_memory(out, ITRACE_MEMORY_PERHAPS, 0, 0, 0);
	atomic_inc(&state->process->doubts);
}

static bool is_exposed(const struct itrace_state *state)
{
	const unsigned long *flags = &state->process->flags;

	return state->ptraced || test_bit(ITRACE_PROCESS_EXPOSED, flags) ||
	       !test_bit(ITRACE_PROCESS_WHOLE, flags);
}

static void arrive(struct itrace_state *state, struct itrace_output *out, bool recording)
{
	u64 tid_at = (unsigned long)current->set_child_tid;

	state->stack_known = state->arrival == ITRACE_ARRIVES_BORN_IN_SIGHT;
	if (state->arrival >= ITRACE_ARRIVES_BORN) {
		if (tid_at && recording)
			itrace_record_written(out, ITRACE_MEMORY_KERNEL, tid_at, sizeof(u32));
	} else if (atomic_read(&current->signal->live) > 1 &&
		   (state->arrival == ITRACE_ARRIVES_RUNNING || !recording)) {
		/* It has run beside its siblings' records, or will with none of its own. */
		itrace_state_doubt(state, out);
	}
}

/* What is written next holds from now on, and not from the thread's last stamp. */
static void catch_up(struct itrace_output *out, struct itrace_moment *moment)
{
	if (moment->at_checkpoint || moment->stamped)
		return;
	itrace_record_skipped(out);
	itrace_record_stamp(out, itrace_now(), 0);
	moment->stamped = true;
}

/* Whether this CPU's span is new to @spans, in a ring, where it may come to be the first. */
static bool is_new_in_ring(const struct itrace_output *out, u64 *spans)
{
	u64 *latest = &spans[smp_processor_id() % ITRACE_RECENT_SPANS];

	if (out->on_full != ITRACE_ON_FULL_OVERWRITE || READ_ONCE(*latest) == out->span)
		return false;
	WRITE_ONCE(*latest, out->span);
	return true;
}

static bool ring_needs_list(struct itrace_process_state *process, const struct itrace_output *out)
{
	s64 debt;

	if (!is_new_in_ring(out, process->spans))
		return false;
	debt = READ_ONCE(process->ring_debt) - out->buffer->ring.subbuf_size;
	WRITE_ONCE(process->ring_debt, debt);
	return debt <= 0;
}

static bool take_on_list(struct itrace_process_state *process, const struct itrace_output *out)
{
	if (ring_needs_list(process, out)) {
		clear_bit(ITRACE_PROCESS_REMAPPED, &process->flags);
		/* Either the list shows a change, or the bit is set again for it. */
		smp_mb__after_atomic();
		return true;
	}
	return test_bit(ITRACE_PROCESS_REMAPPED, &process->flags) &&
	       itrace_rate_allows(&process->paid_by) &&
	       test_and_clear_bit(ITRACE_PROCESS_REMAPPED, &process->flags);
}

static bool go_on_listing(struct itrace_state *state, struct itrace_output *out,
			  struct itrace_moment *moment)
{
	struct itrace_process_state *process = state->process;
	struct itrace_region_list *list = &state->list;
	size_t cost_before = list->cost;
	bool has_begun = list->next;
	enum itrace_list_progress progress;

	if (itrace_state_room(out, ITRACE_FOR_REGIONS))
		catch_up(out, moment);
	progress = itrace_record_regions(list, out, moment->patching, state->exec_end);
	state->cost += list->cost - cost_before;
	if (progress == ITRACE_LIST_PAUSED)
		return true;
	if (progress == ITRACE_LIST_STUCK && list->next)
		return false;

	list->under_way = false;
	if (progress != ITRACE_LIST_ENDED) {
		set_bit(ITRACE_PROCESS_REMAPPED, &process->flags);
		return false;
	}
	itrace_rate_spend(&process->paid_by, list->cost);
	WRITE_ONCE(process->ring_debt, RING_SHARE * list->cost);
	clear_bit(ITRACE_PROCESS_DOUBTED, &process->flags);
	atomic_inc(&process->restatements);
	/* Its callers may lie in the mappings that came late. */
	state->stack_due |= has_begun;
	return false;
}

static bool write_mappings(struct itrace_state *state, struct itrace_output *out,
			   struct itrace_moment *moment)
{
	if (unlikely(state->mapped))
		state->mapped = !itrace_record_mapped(out, state->call.result, state->call.args[1],
						      moment->patching);
	if (!state->list.under_way && take_on_list(state->process, out))
		state->list = (struct itrace_region_list) { .under_way = true };
	return unlikely(state->list.under_way) && go_on_listing(state, out, moment);
}

static bool note_mappings(struct itrace_state *state, struct itrace_output *out,
			  struct itrace_moment *moment)
{
	struct itrace_process_state *process = state->process;

	/* d_path() waits for writers, whom an interrupt that wants the signal lock may hold up. */
	if (likely(!state->holds_siglock) && write_mappings(state, out, moment))
		return true;

	/* Until there is a list, the reader must not trust its own. */
	if (unlikely(test_bit(ITRACE_PROCESS_REMAPPED, &process->flags)) &&
	    !test_bit(ITRACE_PROCESS_DOUBTED, &process->flags)) {
		set_bit(ITRACE_PROCESS_DOUBTED, &process->flags);
		catch_up(out, moment);
		itrace_record_memory(out, ITRACE_MEMORY_VOLATILE, 0, 0, 0);
	}
	return false;
}

static void note_writers(struct itrace_state *state, struct itrace_output *out,
			 struct itrace_moment *moment)
{
	struct itrace_process_state *process = state->process;
	const void __user *rseq = itrace_rseq_area(current);
	bool ptraced = current->ptrace;
	int restatements;

	if (unlikely(state->lent || test_bit(ITRACE_PROCESS_POKED, &process->flags))) {
		state->lent = false;
		clear_bit(ITRACE_PROCESS_POKED, &process->flags);
		catch_up(out, moment);
		itrace_state_doubt(state, out);
	}
	if (unlikely(itrace_does_async_io(current)))
		itrace_process_state_expose(process);
	restatements = atomic_read(&process->restatements);
	if (likely(restatements == state->restatements && rseq == state->rseq &&
		   ptraced == state->ptraced))
		return;

	if (state->ptraced && !ptraced)
		set_bit(ITRACE_PROCESS_REMAPPED, &process->flags);
	state->restatements = restatements;
	state->rseq = rseq;
	state->ptraced = ptraced;
	catch_up(out, moment);
	if (is_exposed(state))
		itrace_record_memory(out, ITRACE_MEMORY_VOLATILE, 0, 0, 0);
	else if (rseq)
		itrace_record_memory(out, ITRACE_MEMORY_VOLATILE, (unsigned long)rseq, RSEQ_SIZE, 0);
}

static void note_exec(struct itrace_state *state, struct itrace_output *out, struct pt_regs *regs)
{
	u64 sp = user_stack_pointer(regs);

	if (sp < state->exec_end)
		itrace_record_written(out, ITRACE_MEMORY_KERNEL, sp, state->exec_end - sp);
	state->exec_end = 0;
	state->stack_known = true;
}

/* A debugger needs the return addresses, which the reader no longer trusts. */
static void note_doubts(struct itrace_state *state)
{
	int doubts = atomic_read(&state->process->doubts);

	if (likely(doubts == state->doubts))
		return;
	state->doubts = doubts;
	state->stack_due |= !is_exposed(state) && itrace_rate_allows(&state->stacks_paid_by);
}

bool itrace_state_note(struct itrace_state *state, struct itrace_output *out, struct pt_regs *regs,
		       struct itrace_moment moment)
{
	bool more;

	if (out->mode == ITRACE_MODE_STEP) {
		itrace_state_settle_frame(state, out, regs);
		if (unlikely(state->arrival))
			arrive(state, out, moment.recording);
	}
	state->arrival = ITRACE_ARRIVED;
	if (!moment.recording || out->mode != ITRACE_MODE_STEP) {
		state->frame.end = 0;
		state->exec_end = 0;
		state->stack_known = false;
		return false;
	}

	if (unlikely(!test_bit(ITRACE_PROCESS_BEGUN, &state->process->flags)))
		set_bit(ITRACE_PROCESS_BEGUN, &state->process->flags);
	more = note_mappings(state, out, &moment);
	if (unlikely(state->exec_end) && !state->holds_siglock) {
		note_exec(state, out, regs);
		/* A signal may have had the exec's checkpoint, which is what ends stack_known. */
		if (!moment.at_checkpoint)
			out->writer->checkpoint_span = 0;
	}
	note_writers(state, out, &moment);
	note_doubts(state);
	/* That brings on a checkpoint. */
	if (unlikely(state->stack_due) && !moment.at_checkpoint &&
	    itrace_state_room(out, ITRACE_FOR_STACK))
		out->writer->checkpoint_span = 0;
	return more;
}

void itrace_state_copy_stack(struct itrace_state *state, struct itrace_output *out,
			     const struct itrace_registers *registers,
			     const struct itrace_executed *ran, unsigned int missed)
{
	/* With ranges, code is skipped between nearly any two calls. */
	unsigned int lost = ITRACE_MISSED_START | ITRACE_MISSED_GAP | ITRACE_MISSED_WINDOW |
			    ITRACE_MISSED_SETTINGS |
			    (itrace_output_ranges(out) ? 0 : ITRACE_MISSED_SKIPPED);
	size_t limit = itrace_state_room(out, ITRACE_FOR_STACK), copied;

	state->stack_due |= missed & lost && !state->stack_known;
	state->stack_due |= is_new_in_ring(out, state->stack_spans);
	/*
	 * It is back from another CPU, whose records may be overwritten first. Such copies
	 * leave some room for the threads that have yet to make their first.
	 */
	state->stack_due |= missed & ITRACE_MISSED_SPAN && out->on_full == ITRACE_ON_FULL_OVERWRITE &&
			    itrace_state_room(out, ITRACE_FOR_REGIONS);
	state->stack_due &= registers->known;
	state->stack_known = false;
	if (!state->stack_due || !limit || (ran && ran->accesses.unknown))
		return;

	if (!itrace_rate_allows(&state->stacks_paid_by))
		limit = min_t(size_t, limit, SHORT_STACK);
	copied = itrace_record_stack(out, registers->values[STACK_POINTER],
				     ran ? &ran->accesses : NULL, limit);
	itrace_rate_spend(&state->stacks_paid_by, copied);
	state->cost += copied;
	/* Its callers may lie in mappings whose list has to wait. */
	state->stack_due = state->holds_siglock &&
			   test_bit(ITRACE_PROCESS_REMAPPED, &state->process->flags);
}
