/* SPDX-License-Identifier: GPL-2.0 */
/* The fast engine. */
#ifndef ITRACE_BATCH_H
#define ITRACE_BATCH_H

#include "thread/task.h"

/*
 * Interprets and records what it can from @regs onwards, for a bounded time.
 * Returns how many instructions that was. Interrupts are off.
 */
unsigned int itrace_run_batch(struct itrace_task *thread, struct pt_regs *regs,
			      struct itrace_output *out);

#endif /* ITRACE_BATCH_H */
