// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "compiled/port.h"
#include "engine/checkpoint.h"
#include "engine/divert.h"
#include "engine/drain.h"
#include "filter/follow_call.h"
#include "filter/watch.h"
#include "machine.h"

/* Reading a log keeps interrupts off for about as long as a batch, unless its values are wide. */
#define ROOM_USUAL		(ITRACE_LOG_SIZE / 4)
#define WIDE_RUN		SZ_16K		/* instructions */
/* With less than this the interpreter is quicker. */
#define ROOM_MIN		SZ_1K
/* So is it where copies run for fewer instructions than this. */
#define SHORT_RUN		256
#define PATIENCE_MAX		SZ_8K

/* Each would count our mappings against the process, or forbids it to gain code. */
static bool process_allows(void)
{
	struct mm_struct *mm = current->mm;

	return mm && rlimit(RLIMIT_AS) == RLIM_INFINITY &&
	       !(READ_ONCE(mm->def_flags) & VM_LOCKED) && !itrace_denies_new_code(current);
}

static bool wanted(struct itrace_task *thread)
{
	return itrace_setting(thread->writer.group, ITRACE_SET_ENGINE) == ITRACE_ENGINE_FAST &&
	       process_allows();
}

/* NULL unless the thread has a share. */
static struct itrace_process *process_of(struct itrace_task *thread)
{
	/* Pairs with join(). */
	struct itrace_process *process = smp_load_acquire(&thread->share.process);

	return process && process->mm == current->mm ? process : NULL;
}

bool itrace_may_compile(struct itrace_task *thread, struct itrace_output *out)
{
	struct itrace_process *process = process_of(thread);

	return wanted(thread) && !current->ptrace && !itrace_watching(&thread->window, out) &&
	       !(process && READ_ONCE(process->barred)) && itrace_drain_fits(out);
}

static bool is_bounded(const struct itrace_window *window)
{
	return window->place != ITRACE_NO_CALL || window->seeks_calls;
}

struct itrace_region *itrace_region_for(struct itrace_task *thread, struct itrace_output *out,
					struct itrace_breakpoints *breakpoints)
{
	unsigned int options = out->encoder.flags & (ITRACE_CHUNK_ACCESSES | ITRACE_CHUNK_VALUES);
	u64 key = itrace_cut_key(itrace_output_ranges(out), itrace_spots_of(breakpoints));
	struct itrace_process *process = process_of(thread);
	struct itrace_region *region;
	struct itrace_area *area;

	if (!process || atomic_read_acquire(&process->surveys_due) ||
	    !itrace_may_compile(thread, out) ||
	    (breakpoints && itrace_breakpoints_stale(breakpoints)))
		return NULL;
	/* Outside a window, it is stepped only until the breakpoint can go back. */
	if (breakpoints && READ_ONCE(breakpoints->lifted) && !itrace_window_inside(&thread->window))
		return NULL;
	/* Pairs with set_region(). */
	region = smp_load_acquire(&process->regions[smp_processor_id()]);
	if (!region)
		return NULL;

	/* Bounded copies serve all threads, so that two kinds do not take turns to empty it. */
	area = region->area;
	if (is_bounded(&thread->window) || area->options & ITRACE_COPY_BOUNDED)
		options |= ITRACE_COPY_BOUNDED;
	if (out->mode != ITRACE_MODE_COUNT)
		options |= area->options & ITRACE_COPY_NO_ATOMICS || !itrace_arch_may_time() ?
			   ITRACE_COPY_NO_ATOMICS : ITRACE_COPY_TIMED;
	if (area->options != options || region->key != key) {
		region->key = key;
		itrace_region_empty(region, options);
	}
	itrace_process_update(process, region);
	return itrace_area_tidy(area) ? region : NULL;
}

/* Returns how much of @room may be used. */
static u32 begin_recording(struct itrace_task *thread, struct pt_regs *regs,
			   struct itrace_output *out, const struct itrace_region *region,
			   const struct itrace_block *block, u32 room)
{
	struct itrace_diversion *copy = &thread->copy;

	copy->registers.known = false;
	if (itrace_output_has_values(out))
		itrace_arch_registers(NULL, regs, &copy->registers);
	itrace_drain_foresee(out, region);
	if (itrace_checkpoint_near(out) && block->span != ITRACE_SPAN_EXCLUDED)
		itrace_checkpoint(thread, out,
				  &(struct itrace_checkpoint) { block->ip, &copy->registers });
	room = itrace_drain_room(out, region, room);
	copy->time = itrace_drain_instant();
	return room;
}

bool itrace_divert(struct itrace_task *thread, struct pt_regs *regs, struct itrace_output *out,
		   struct itrace_breakpoints *breakpoints)
{
	struct itrace_window *window = &thread->window;
	struct itrace_diversion *copy = &thread->copy;
	u64 sp = user_stack_pointer(regs), floor = 0, ceiling = U64_MAX, room;
	struct itrace_region *region;
	struct itrace_stretch stretch;
	struct itrace_block *block;

	copy->faulted_there = false;
	if (likely(!READ_ONCE(thread->share.process)))
		return false;
	if (!wanted(thread) || !process_of(thread)) {
		itrace_process_leave(&thread->share, false);
		return false;
	}
	if (copy->stalled || !itrace_window_stepped(window) || thread->dropping ||
	    thread->overdrawn || READ_ONCE(thread->held))
		return false;
	region = itrace_region_for(thread, out, breakpoints);
	block = region ? itrace_area_find(region->area, instruction_pointer(regs)) : NULL;
	if (!block)
		return false;
	if (is_bounded(window)) {
		floor = window->floor;
		ceiling = window->ceiling;
	}
	copy->astray = sp < floor || sp > ceiling;
	if (copy->astray)
		return false;
	/* The next batch is not to end early for this copy's sake, unless it is entered now. */
	copy->declined = true;

	/* The stretch must outlast the log, whose every entry may be of a longest block. */
	stretch = itrace_window_stretch(window);
	room = min_t(u64, max(copy->room, ROOM_USUAL),
		     (max_t(u64, stretch.length / ITRACE_BLOCK_INSNS, 2) - 2) * ITRACE_HEAD_SIZE);
	if (room < ROOM_MIN || !itrace_arch_may_divert(&thread->step, regs))
		return false;
	if (stretch.record && out->mode != ITRACE_MODE_COUNT)
		room = begin_recording(thread, regs, out, region, block, room);
	if (room < ROOM_MIN)
		return false;

	copy->declined = false;
	copy->region = region;
	copy->mode = out->mode;
	copy->flags = out->encoder.flags;
	copy->records = stretch.record;
	copy->exited = false;
	itrace_arch_divert(region->area, block, regs, room, floor, ceiling);
	return true;
}

static void learn_from_run(struct itrace_diversion *copy, u64 instructions, u32 bytes)
{
	/* An interrupt that had to wait for a batch or a log says nothing about the code. */
	if (!copy->exited && instructions < SHORT_RUN)
		return;
	copy->stalled = !instructions;
	copy->backoff = instructions >= SHORT_RUN ? 0 :
			min(2 * copy->backoff + SHORT_RUN / 8, PATIENCE_MAX);
	copy->patience = copy->backoff;
	copy->room = instructions < SHORT_RUN ? 0 :
		     min_t(u64, div64_u64((u64)bytes * WIDE_RUN, instructions), ITRACE_LOG_SIZE);
}

void __itrace_put_back(struct itrace_task *thread)
{
	struct itrace_output *out = itrace_output_get(&thread->writer);
	struct itrace_diversion *copy = &thread->copy;
	struct pt_regs *regs = task_pt_regs(current);
	struct itrace_area *area = copy->region->area;
	struct itrace_drained drained;
	struct itrace_stop stop;

	copy->region = NULL;
	copy->faulted_there = true;
	itrace_arch_put_back(area, &thread->step, regs, &stop);

	/* The log is recorded as it was made, whatever the settings have become. */
	itrace_output_revert(out, copy->mode, copy->flags);
	drained = itrace_drain(out, area, &stop, thread->window.state == ITRACE_WINDOW_OPEN, copy);
	if (drained.instructions && thread->writer.registers.known)
		itrace_arch_registers(&thread->step, regs, &thread->writer.registers);
	itrace_arch_after_batch();
	/* A forged log could end the stretch, which is not to be done within the scheduler. */
	itrace_window_advance(&thread->window, out,
			      min(drained.instructions,
				  itrace_window_stretch(&thread->window).length - 1));
	itrace_area_mend(area, &stop);
	learn_from_run(copy, drained.instructions, stop.log_end - area->log_start);

	copy->just_left = true;
	copy->has_move = drained.last && !stop.nr_partial && is_bounded(&thread->window);
	if (copy->has_move)
		copy->move = (struct itrace_move) {
			drained.last->last_kind, stop.ip, user_stack_pointer(regs),
			itrace_arch_return_address(regs),
		};
}

bool itrace_mend_fault(struct itrace_task *thread, struct kernel_siginfo *info)
{
	if (!thread->copy.faulted_there)
		return false;
	itrace_arch_mend_fault(&thread->step, task_pt_regs(current), info);
	return true;
}
