/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ends a group's tracing when its recorder cannot: the duration is up, or targets
 * wait for a recorder that has long been stopped, or that is held up in exiting.
 */
#ifndef ITRACE_WATCHDOG_H
#define ITRACE_WATCHDOG_H

#include "stream/group.h"

#define ITRACE_DURATION_MS_MAX	(KTIME_MAX / NSEC_PER_MSEC / 2)

/* @stop is called from a worker, and may sleep. */
void itrace_watchdog_init(struct itrace_group *group, struct pid *owner,
			  void (*stop)(struct itrace_group *group));
/* Sleeps, and not under the control lock. The group must have no target. */
void itrace_watchdog_destroy(struct itrace_group *group);

/* Under the control lock. Counts the duration from @delay_ms after now. */
void itrace_watchdog_start(struct itrace_group *group, unsigned int delay_ms);
bool itrace_watchdog_due(const struct itrace_group *group);

#endif /* ITRACE_WATCHDOG_H */
