// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/task_stack.h>

#include "engine/actions.h"
#include "engine/checkpoint.h"
#include "filter/follow_call.h"
#include "filter/watch.h"
#include "thread/wait.h"
#include "trigger/breakpoints.h"

/* A fault here would keep others from removing the uprobe for as long as it took. */
static bool read_operand(struct itrace_task *waiter, const struct itrace_operand *operand,
			 struct pt_regs *regs, u64 *value)
{
	if (!itrace_operand_read(operand, regs, value))
		return true;
	if (!waiter)
		return false;
	WRITE_ONCE(waiter->touch_addr, *value);
	itrace_ask_lookup(waiter, 0);
	itrace_await_lookup(waiter);
	WRITE_ONCE(waiter->touch_addr, 0);
	return !itrace_operand_read(operand, regs, value);
}

static void read_marker(u64 *numbers, struct itrace_task *waiter,
			const struct itrace_marker *marker, struct pt_regs *regs)
{
	u64 is_signed = 0, unreadable = 0;
	unsigned int i;

	for (i = 0; i < marker->nr_args; i++) {
		u64 value;

		if (!read_operand(waiter, &marker->args[i], regs, &value)) {
			unreadable |= BIT(i);
			value = 0;
		}
		if (marker->args[i].is_signed)
			is_signed |= BIT(i);
		numbers[4 + i] = itrace_zigzag(value);
	}
	numbers[0] = instruction_pointer(regs);
	numbers[1] = is_signed;
	numbers[2] = unreadable;
	numbers[3] = marker->nr_args;
}

void itrace_visit_read(struct itrace_visit *visit, struct itrace_task *thread,
		       struct itrace_trigger *trigger, struct pt_regs *regs, bool may_sleep)
{
	struct itrace_task *waiter = may_sleep ? thread : NULL;

	WRITE_ONCE(trigger->reached, true);
	/* Pairs with add_action(). */
	visit->actions = smp_load_acquire(&trigger->actions);
	if (visit->actions & BIT(ITRACE_ACTION_TAG) &&
	    !read_operand(waiter, &trigger->tag, regs, &visit->tag))
		visit->actions &= ~BIT(ITRACE_ACTION_TAG);
	if (visit->actions & ITRACE_INLINE_ACTIONS) {
		if (!read_operand(waiter, &trigger->inlining.frame, regs, &visit->cfa))
			visit->actions &= ~ITRACE_INLINE_ACTIONS;
		visit->cfa += trigger->inlining.frame_offset;
	}
	if (visit->actions & BIT(ITRACE_ACTION_MARKER))
		read_marker(visit->marker, waiter, &trigger->marker, regs);
}

static void record_marker(struct itrace_output *out, const struct itrace_marker *marker,
			  const u64 *numbers)
{
	itrace_record_skipped(out);
	if (itrace_output_must_drop(out))
		itrace_record_gap(out, ITRACE_LOST_FULL);
	else if (itrace_record_event(out, ITRACE_REC_MARKER, numbers, 4 + marker->nr_args,
				     marker->name))
		out->writer->in_gap = false;
}

/* The copies that are under way in the frame of @cfa, if the window is theirs. */
static u64 *copies_in(struct itrace_window *window, struct pt_regs *regs, u64 cfa)
{
	return window->place == ITRACE_CALL_HERE && window->call.copies &&
	       window->call.frame == itrace_call_frame(regs, cfa) ? &window->call.copies : NULL;
}

static void leave_copies(struct itrace_window *window, struct itrace_output *out, u64 left,
			 struct pt_regs *regs, u64 cfa)
{
	u64 *copies = copies_in(window, regs, cfa);

	if (copies && *copies & ~left)
		*copies &= ~left;
	else if (copies)
		itrace_window_stop(window, out);
}

/* With no copies, it is the function itself that is entered. */
static void enter(struct itrace_window *window, struct itrace_output *out, u64 entered,
		  struct pt_regs *regs, u64 cfa)
{
	u64 *copies = entered ? copies_in(window, regs, cfa) : NULL;
	struct itrace_call call;

	if (copies) {
		*copies |= entered;
	} else if (window->place != ITRACE_CALL_HERE) {
		itrace_call_begin(&call, regs, entered, cfa);
		itrace_window_start_call(window, out, &call, user_stack_pointer(regs));
	}
}

void itrace_visit_act(const struct itrace_visit *visit, struct itrace_task *thread,
		      struct itrace_output *out, const struct itrace_trigger *trigger,
		      struct pt_regs *regs)
{
	struct itrace_window *window = &thread->window;

	if (window->state == ITRACE_WINDOW_NEW)
		itrace_window_begin(window, out);
	if (visit->actions & BIT(ITRACE_ACTION_STOP) && itrace_window_stop(window, out))
		itrace_window_freeze(trigger->group);
	if (visit->actions & BIT(ITRACE_ACTION_LEAVE))
		leave_copies(window, out, READ_ONCE(trigger->inlining.left), regs, visit->cfa);
	if (visit->actions & BIT(ITRACE_ACTION_FUNCTION))
		enter(window, out, 0, regs, 0);
	if (visit->actions & BIT(ITRACE_ACTION_ENTER))
		enter(window, out, READ_ONCE(trigger->inlining.entered), regs, visit->cfa);
	if (visit->actions & BIT(ITRACE_ACTION_START))
		itrace_window_start(window, out);
	if (visit->actions & BIT(ITRACE_ACTION_TAG))
		itrace_record_tag(out, visit->tag);
	if (visit->actions & BIT(ITRACE_ACTION_MARKER))
		record_marker(out, &trigger->marker, visit->marker);
	if (visit->actions & BIT(ITRACE_ACTION_HOLD))
		itrace_hold(thread);
	thread->overdrawn = itrace_output_must_wait(out);
}

static noinline bool visit_spots(struct itrace_task *thread, struct itrace_output *out,
				 const struct itrace_spots *spots, u64 ip)
{
	const struct itrace_spot *spot;
	struct itrace_visit visit;
	bool any = false;

	itrace_for_each_spot(spot, spots, ip, ip) {
		struct itrace_trigger *trigger = spot->trigger;

		if (!itrace_spot_by_address(spot))
			continue;
		thread->steps_past_spot = 0;
		if (trigger->group != thread->writer.group || READ_ONCE(trigger->removed) ||
		    READ_ONCE(trigger->group->frozen))
			continue;
		instruction_pointer_set(&thread->before, ip);
		itrace_visit_read(&visit, thread, trigger, &thread->before, false);
		itrace_visit_act(&visit, thread, out, trigger, &thread->before);
		any = true;
	}
	return any;
}

void itrace_visit_spots(struct itrace_task *thread, struct itrace_output *out, u64 ip)
{
	visit_spots(thread, out, itrace_spots_of(itrace_task_breakpoints(thread)), ip);
}

static bool may_store(const struct itrace_accesses *accesses)
{
	unsigned int i;

	for (i = 0; i < accesses->count; i++)
		if (accesses->list[i].flags & ITRACE_ACCESS_STORE)
			return true;
	return accesses->unknown;
}

void itrace_account_step(struct itrace_task *thread, struct itrace_output *out,
			 struct itrace_mappings *mappings, const struct itrace_executed *insn)
{
	struct itrace_breakpoints *breakpoints = itrace_task_breakpoints(thread);
	struct itrace_move move = { insn->kind, insn->next_ip, insn->next_sp };
	struct itrace_window *window = &thread->window;
	struct pt_regs *regs = task_pt_regs(current);

	/* After a store, it is too late to tell what a variable held when the window opened. */
	if (unlikely(breakpoints) &&
	    visit_spots(thread, out, itrace_spots_of(breakpoints), insn->ip) &&
	    !may_store(&insn->accesses))
		itrace_window_note_state(window, out);
	/* It is stepped only for the triggers' sake. */
	if (unlikely(thread->dropping)) {
		window->counted = false;
		window->recorded = false;
		return;
	}
	if (itrace_checkpoint_near(out) && itrace_window_records(window, out, mappings, insn->ip))
		itrace_checkpoint(thread, out, &(struct itrace_checkpoint) {
			insn->ip, &insn->before, insn, itrace_step_max(insn->accesses.count)
		});
	if (unlikely(insn->accesses.unknown) && itrace_window_records(window, out, mappings, insn->ip))
		itrace_bound_stores(thread, out, insn);
	itrace_window_step(window, out, mappings, insn);

	/* The last step of a thread that is being disabled is recorded by another task. */
	if (thread->task != current)
		return;
	move.link = itrace_arch_return_address(regs);
	if (itrace_follow_due(window, &move))
		itrace_follow(window, out, itrace_suspended_of(breakpoints), &move, regs);
}
