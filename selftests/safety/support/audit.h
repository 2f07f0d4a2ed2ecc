/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a trace, and checks that each instruction follows from the one before. */
#ifndef AUDIT_H
#define AUDIT_H

#include <itrace/itrace.h>
#include <sys/types.h>

#include "group.h"

struct audit_thread;

struct audit {
	/* Set by the caller, if wanted. */
	void (*visit)(const struct itrace_event *event, void *context);
	bool (*may_jump_to)(uint64_t ip, void *context);
	void *context;

	struct itrace_counts totals;
	unsigned long work;	/* rounds of work(), over all threads */
	unsigned long breaks;	/* steps that nothing explains, not even a LOST record */
	unsigned long starts, ends;
	unsigned long gaps_full;
	bool complete;

	struct audit_thread *threads;
	size_t thread_count;
};

/* Reads the files that match @pattern. If all are empty, so is the trace. */
void audit_read(struct audit *audit, const char *pattern);
struct audit audit_files(const char *pattern);
/* Disables all of the group's targets first. */
struct audit audit_group(struct group *group);

/* Nothing is broken, and every thread that starts also ends. Says what is wrong. */
bool audit_sound(const struct audit *audit);
/* Nor is anything lost. */
bool audit_exact(const struct audit *audit);
unsigned long audit_work_of(const struct audit *audit, pid_t tid);

#endif
