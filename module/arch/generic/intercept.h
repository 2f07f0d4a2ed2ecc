/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hears of calls to a kernel function, where an architecture offers modules no
 * notifier. Unlike a kprobe, this cannot be switched off behind our back, and
 * costs no exception. Only architectures that need it build it.
 */
#ifndef ITRACE_INTERCEPT_H
#define ITRACE_INTERCEPT_H

#include <linux/ftrace.h>

struct itrace_intercept {
	const char *function;
	/*
	 * Runs first, for any task, with preemption off. With @diverts it may
	 * return a function of the same type to be run instead, which must not sleep.
	 */
	void *(*entered)(void);
	bool diverts;
	struct ftrace_ops ops;
};

/* All four sleep. Finding the function is slow, so it is done once. */
int itrace_intercept_init(struct itrace_intercept *intercept);
void itrace_intercept_exit(struct itrace_intercept *intercept);
int itrace_intercept_start(struct itrace_intercept *intercept);
/* Also waits for the calls that are under way, diverted or not. */
void itrace_intercept_stop(struct itrace_intercept *intercept);

#endif /* ITRACE_INTERCEPT_H */
