/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an architecture provides to run copies, beside compiler.h. Unless they say otherwise,
 * functions run with interrupts off, for the current task, and @regs are its user registers.
 */
#ifndef ITRACE_COMPILED_PORT_H
#define ITRACE_COMPILED_PORT_H

#include <linux/signal_types.h>

#include "arch.h"
#include "compiled/log.h"

/* Whether the thread's state lets copies run as the original would. */
bool itrace_arch_may_divert(struct itrace_step *step, struct pt_regs *regs);
/* Whether the instruction that was last stepped is one that can be compiled. */
bool itrace_arch_compiles_step(const struct itrace_step *step);
/* Whether the thread may read the clock of ITRACE_COPY_TIMED, and that keeps time. */
bool itrace_arch_may_time(void);
u64 itrace_arch_ticks(void);
/* The page of @addr if the thread may execute it, and may read it whatever its keys are. */
struct page *itrace_arch_code_page(u64 addr);

/* Sends the thread to the copy of @block, until @room bytes of log are used. */
void itrace_arch_divert(struct itrace_area *area, const struct itrace_block *block,
			struct pt_regs *regs, u32 room, u64 floor, u64 ceiling);
/* Gives it back its own state. May be called from the scheduler's switch. */
void itrace_arch_put_back(struct itrace_area *area, struct itrace_step *step, struct pt_regs *regs,
			  struct itrace_stop *stop);
/* Makes a fault that was raised before that look like the original instruction's. */
void itrace_arch_mend_fault(const struct itrace_step *step, struct pt_regs *regs,
			    struct kernel_siginfo *info);

/* Where the system call that is returning has mapped a file as shared, or 0. Any context. */
unsigned long itrace_arch_shared_mapping(struct pt_regs *regs, long result);
/* A page-aligned address that is likely to be free, and is another each time. Any context. */
unsigned long itrace_arch_area_address(void);

#endif /* ITRACE_COMPILED_PORT_H */
