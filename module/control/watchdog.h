/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ends a group's tracing when its recorder cannot: the duration is up, or the
 * recorder is exiting and is held up, perhaps by a target that waits for it.
 */
#ifndef ITRACE_WATCHDOG_H
#define ITRACE_WATCHDOG_H

#include <linux/ktime.h>
#include <linux/workqueue.h>

#define ITRACE_DURATION_MS_MAX	(KTIME_MAX / NSEC_PER_MSEC / 2)

struct itrace_stream;

struct itrace_watchdog {
	u64 duration_ms;	/* 0 is no limit */
	ktime_t deadline;	/* 0 is none */
	struct pid *owner;	/* the process that opened the session, or NULL */
	bool owner_was_stuck;	/* at the last look */
	void (*stop)(struct itrace_stream *stream);
	struct delayed_work work;
};

/* @stop is called from a worker, and may sleep. */
void itrace_watchdog_init(struct itrace_stream *stream, struct pid *owner,
			  void (*stop)(struct itrace_stream *stream));
/* Sleeps, and not under the control lock. The stream must have no target. */
void itrace_watchdog_destroy(struct itrace_stream *stream);

/* Under the control lock. Counts the duration from @delay_ms after now. */
void itrace_watchdog_start(struct itrace_stream *stream, unsigned int delay_ms);
bool itrace_watchdog_due(const struct itrace_stream *stream);

#endif /* ITRACE_WATCHDOG_H */
