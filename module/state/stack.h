/* SPDX-License-Identifier: GPL-2.0 */
/* The current task's stack, and the frames that signals put on it. Interrupts are off. */
#ifndef ITRACE_STATE_STACK_H
#define ITRACE_STATE_STACK_H

#include <linux/signal_types.h>

#include "stream/stream.h"

/*
 * Copies up to @limit bytes, from below the red zone upwards, and returns how many. It
 * leaves out the stores of @later, unless that is NULL, which the reader has yet to see.
 */
size_t itrace_record_stack(struct itrace_output *out, u64 sp, const struct itrace_accesses *later,
			   size_t limit);

/* A frame that the kernel is about to write. */
struct itrace_signal_frame {
	u64 end;	/* 0 if there is none */
	u64 sp_before;
};

void itrace_frame_expect(struct itrace_signal_frame *frame, const struct k_sigaction *action,
			 struct pt_regs *regs);
/* At the first hook after that, before the thread has run. */
void itrace_record_frame(struct itrace_signal_frame *frame, struct itrace_output *out,
			 struct pt_regs *regs);

#endif /* ITRACE_STATE_STACK_H */
