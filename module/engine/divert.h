/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs the current thread as compiled code. Interrupts are off.
 *
 *   return to user mode:  divert it to the copy of the block that it is at
 *   any hook after that:  put it back, and record what the log holds
 *
 * So the rest of the kernel meets a diverted thread only in an interrupt or a fault.
 */
#ifndef ITRACE_DIVERT_H
#define ITRACE_DIVERT_H

#include "thread/task.h"
#include "trigger/breakpoints.h"

/* Blocks are cut to fit ranges and spots, so these are part of their key. */
static inline u64 itrace_cut_key(const struct itrace_ranges *ranges,
				 const struct itrace_spots *spots)
{
	return (ranges ? ranges->id << 40 : 0) ^ (spots ? spots->key : 0);
}

#ifdef ITRACE_ARCH_COMPILES

/* This CPU's region, brought up to date, if the thread may run in one now. */
struct itrace_region *itrace_region_for(struct itrace_task *thread, struct itrace_output *out,
					struct itrace_breakpoints *breakpoints);
/* Whether the thread could run compiled code, once it had a region. */
bool itrace_may_compile(struct itrace_task *thread, struct itrace_output *out);

/* Returns whether it did. */
bool itrace_divert(struct itrace_task *thread, struct pt_regs *regs, struct itrace_output *out,
		   struct itrace_breakpoints *breakpoints);

void __itrace_put_back(struct itrace_task *thread);

/* Whether the thread is diverted, and @addr is in the code of its area. */
static inline bool itrace_diverted_to(const struct itrace_task *thread, u64 addr)
{
	return thread->copy.region && itrace_area_holds(thread->copy.region->area, addr);
}

/* May be called from the scheduler's switch. */
static inline void itrace_put_back(struct itrace_task *thread)
{
	if (thread->copy.region)
		__itrace_put_back(thread);
}

/* For the fault that is being delivered. Returns whether it was raised in a copy. */
bool itrace_mend_fault(struct itrace_task *thread, struct kernel_siginfo *info);

#else

static inline struct itrace_region *itrace_region_for(struct itrace_task *thread,
						      struct itrace_output *out,
						      struct itrace_breakpoints *breakpoints)
{
	return NULL;
}

static inline bool itrace_divert(struct itrace_task *thread, struct pt_regs *regs,
				 struct itrace_output *out, struct itrace_breakpoints *breakpoints)
{
	return false;
}

static inline bool itrace_diverted_to(const struct itrace_task *thread, u64 addr) { return false; }
static inline void itrace_put_back(struct itrace_task *thread) { }

static inline bool itrace_mend_fault(struct itrace_task *thread, struct kernel_siginfo *info)
{
	return false;
}

#endif

#endif /* ITRACE_DIVERT_H */
