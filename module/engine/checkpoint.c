// SPDX-License-Identifier: GPL-2.0

#include <linux/sched/task_stack.h>

#include "engine/checkpoint.h"
#include "state/memory.h"
#include "thread/wait.h"
#include "trigger/breakpoints.h"

/* For an event or two, or a stepped block's definition with a mapping of the usual size. */
#define SPARE_ROOM	512

static enum itrace_patching patching_of(const struct itrace_task *thread)
{
	const struct itrace_breakpoints *breakpoints = itrace_task_breakpoints(thread);

	if (likely(!breakpoints))
		return ITRACE_UNPATCHED;
	return itrace_breakpoints_stale(breakpoints) ? ITRACE_BEING_PATCHED : ITRACE_PATCHED;
}

bool itrace_note_memory(struct itrace_task *thread, struct itrace_output *out, struct pt_regs *regs)
{
	struct itrace_moment moment = {
		.recording = out->mode == ITRACE_MODE_STEP && !thread->dropping &&
			     itrace_window_records(&thread->window, out, itrace_task_mappings(thread),
						   instruction_pointer(regs)),
		.patching = patching_of(thread),
	};

	return itrace_state_note(&thread->state, out, regs, moment);
}

static void tell_memory(struct itrace_task *thread, struct itrace_output *out,
			const struct itrace_checkpoint *point, unsigned int missed)
{
	struct itrace_moment moment = { true, true, patching_of(thread) };

	if (thread->task != current || !current->mm || out->mode != ITRACE_MODE_STEP)
		return;
	itrace_state_note(&thread->state, out, task_pt_regs(current), moment);
	itrace_state_copy_stack(&thread->state, out, point->registers, point->ran, missed);
}

void itrace_bound_stores(struct itrace_task *thread, struct itrace_output *out,
			 const struct itrace_executed *insn)
{
	size_t size;
	u64 addr;

	if (thread->task != current || out->mode != ITRACE_MODE_STEP || insn->ip != thread->step.ip)
		return;
	size = itrace_arch_saved_area(&thread->step, task_pt_regs(current), &addr);
	if (size && itrace_record_resume(out, insn->ip))
		itrace_record_memory(out, ITRACE_MEMORY_PERHAPS, addr, size, 0);
}

static bool write_if_due(struct itrace_task *thread, struct itrace_output *out,
			 const struct itrace_checkpoint *point)
{
	struct itrace_writer *writer = out->writer;
	unsigned int missed;

	itrace_output_foresee(out, ITRACE_CONTEXT_MAX + SPARE_ROOM + point->room, 1);
	if (!itrace_checkpoint_reasons(out))
		return false;
	if ((point->ip != ITRACE_IP_UNKNOWN && !itrace_record_resume(out, point->ip)) ||
	    !itrace_output_room(out, ITRACE_CONTEXT_MAX))
		return false;

	itrace_record_stamp(out, point->ran ? point->ran->began : itrace_now(), 0);
	itrace_record_registers(out, point->registers, true);
	missed = itrace_checkpoint_reasons(out);
	writer->missed = 0;
	writer->checkpoint_span = out->span;
	tell_memory(thread, out, point, missed);
	return true;
}

void itrace_checkpoint(struct itrace_task *thread, struct itrace_output *out,
		       const struct itrace_checkpoint *point)
{
	/* Its stack or mappings may fill the sub-buffer, and the next one needs its own. */
	if (write_if_due(thread, out, point))
		write_if_due(thread, out, point);
}
