/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Returns to user mode, for an architecture that has no notifier of them. This
 * provides itrace_arch_watch_returns() and itrace_arch_ask_return(), and calls
 * itrace_engine_returning() once signals, uprobes and rseq have had their turn.
 *
 * Only a return that was asked for is heard of. An interrupt or a page fault
 * that passes no hook is not, so a step must stay armed across those.
 */
#ifndef ITRACE_USER_RETURN_H
#define ITRACE_USER_RETURN_H

#include <linux/ptrace.h>

/* For the itrace_arch_*() functions of the same names. */
int itrace_user_return_init(void);
void itrace_user_return_exit(void);
int itrace_user_return_start(void);
void itrace_user_return_stop(void);

/* Follows itrace_engine_stepped(), with interrupts still off: gets the next step armed. */
void itrace_user_return_after_step(struct pt_regs *regs);
/* For a thread that is let go unarmed to get past a reservation loop. Interrupts are off. */
void itrace_user_return_soon(void);

#endif /* ITRACE_USER_RETURN_H */
