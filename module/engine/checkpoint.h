/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A checkpoint is where a reader can take up a thread's state. One comes before its first
 * instruction in each span, and before the first after anything that the reader has missed.
 * Spans and sub-buffers are ended early so that they end just before one. Interrupts are off.
 */
#ifndef ITRACE_CHECKPOINT_H
#define ITRACE_CHECKPOINT_H

#include "stream/context.h"
#include "thread/task.h"

/* Enough for any block to be defined and run once. */
#define ITRACE_LOOKAHEAD	SZ_4K

struct itrace_checkpoint {
	u64 ip;		/* of the next instruction; ITRACE_IP_UNKNOWN if a signal comes next */
	const struct itrace_registers *registers;
	/* That instruction if it was stepped, and so has made its stores already, or NULL. */
	const struct itrace_executed *ran;
	size_t room;	/* that the instruction or its block asks for, if that is known */
};

/* ITRACE_MISSED_* for each reason that the thread has for a checkpoint. */
static inline unsigned int itrace_checkpoint_reasons(const struct itrace_output *out)
{
	const struct itrace_writer *writer = out->writer;

	return writer->missed | (writer->checkpoint_span != out->span ? ITRACE_MISSED_SPAN : 0);
}

/* Unless this holds, itrace_checkpoint() has nothing to do. */
static inline bool itrace_checkpoint_near(const struct itrace_output *out)
{
	return out->mode != ITRACE_MODE_COUNT &&
	       unlikely(itrace_checkpoint_reasons(out) || itrace_output_span_is_long(out) ||
			itrace_output_left(out) < ITRACE_LOOKAHEAD);
}

/* Writes one if it is due. The caller knows that what comes next is recorded. */
void itrace_checkpoint(struct itrace_task *thread, struct itrace_output *out,
		       const struct itrace_checkpoint *point);

/* Before the thread goes on from @regs: see itrace_state_note(). */
bool itrace_note_memory(struct itrace_task *thread, struct itrace_output *out, struct pt_regs *regs);
/* Before the record of a step whose accesses are unknown: says where it stored, if it can. */
void itrace_bound_stores(struct itrace_task *thread, struct itrace_output *out,
			 const struct itrace_executed *insn);

#endif /* ITRACE_CHECKPOINT_H */
