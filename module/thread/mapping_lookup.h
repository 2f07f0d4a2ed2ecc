/* SPDX-License-Identifier: GPL-2.0 */
/* The worker that does for a thread what its hooks cannot: learning mappings, and faulting. */
#ifndef ITRACE_MAPPING_LOOKUP_H
#define ITRACE_MAPPING_LOOKUP_H

#include "thread/task.h"

/* These two sleep. A look-up ends with @await, for the breakpoints of the thread's process. */
int itrace_lookups_init(void (*await)(struct mm_struct *mm));
void itrace_lookups_exit(void);

void itrace_lookup_init(struct itrace_task *thread);
/* Cuts short what is being done for a thread that has left the table. Interrupts off. */
void itrace_lookup_abandon(struct itrace_task *thread);

/* Has a worker bring in the watched variables and @touch_addr. Not from the scheduler. */
void itrace_ask_worker(struct itrace_task *thread);
/* And learn the mapping at @addr. Only for the current thread, or one that is being added. */
void itrace_ask_lookup(struct itrace_task *thread, unsigned long addr);

/* Sleep, for a bounded time, until watched variables are in, or what @thread asked for. */
void itrace_await_workers(void);
void itrace_await_lookup(struct itrace_task *thread);

static inline bool itrace_looked_up(const struct itrace_task *thread)
{
	return READ_ONCE(thread->lookups_done) == READ_ONCE(thread->lookups_asked);
}

#endif /* ITRACE_MAPPING_LOOKUP_H */
