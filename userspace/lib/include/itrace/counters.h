/* SPDX-License-Identifier: LGPL-2.1 */
/* Each thread's counters, which need no trace. Part of <itrace/itrace.h>. */
#ifndef ITRACE_COUNTERS_H
#define ITRACE_COUNTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum itrace_counter {
	ITRACE_COUNTER_INSTRUCTIONS,		/* in user mode */
	ITRACE_COUNTER_KERNEL_INSTRUCTIONS,	/* of the calls that are followed */
	ITRACE_COUNTER_BRANCHES,		/* taken */
	ITRACE_COUNTER_LOADS,
	ITRACE_COUNTER_STORES,
	ITRACE_COUNTER_SYSCALLS,
	ITRACE_COUNTER_SWITCHES,		/* times that it left a CPU */
	ITRACE_COUNTER_TSC,			/* ticks on a CPU, the tracer's among them */
};

/* The name in sysfs and JSON, or NULL past the last. */
const char *itrace_counter_name(enum itrace_counter counter);

struct itrace_thread_counters {
	size_t size;
	uint64_t number;	/* from 1, in the order in which threads joined the group */
	uint64_t parent;	/* the number of the thread that made it, or 0 */
	uint32_t pid;
	uint32_t tid;
	bool ended;		/* or was disabled */
	const char *name;
	/* Both are indexed by enum itrace_counter. */
	const uint64_t *own;
	const uint64_t *total;	/* with the totals of its children that have ended */
};

/* A group's counters at one moment. */
struct itrace_counters;

/*
 * Reads them, while the threads run or afterwards. @group is a name, such as
 * itrace_session_name() gives, or NULL for the default group. Needs root.
 */
int itrace_counters_read(struct itrace_counters **counters, const char *group);
void itrace_counters_free(struct itrace_counters *counters);

/*
 * Index 0 is the group, with number 0: its total covers every thread, and its
 * own counts those that ended too long ago to be listed. The threads follow,
 * parents before their children. NULL past the last.
 */
const struct itrace_thread_counters *itrace_counters_at(const struct itrace_counters *counters,
							size_t index);

#ifdef __cplusplus
}
#endif

#endif /* ITRACE_COUNTERS_H */
