/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded threads, each with what perf says happened to it. */
#ifndef CLI_IMPORT_TASKS_H
#define CLI_IMPORT_TASKS_H

#include "cli/import/chunks.h"

struct task_event {
	struct dated at;
	enum { TASK_IS_BORN, TASK_IS_NAMED, TASK_EXECS, TASK_FORKS, TASK_EXITS } kind;
	uint32_t pid;
	uint32_t other_pid;	/* the parent, or the child */
	uint32_t other_tid;
	char name[16];
};

/* A thread id, through all the threads that had it. Each CPU has an idle task of its own. */
struct task {
	uint32_t key[2];
	struct vector events;
	size_t passed;		/* of those */
	uint64_t reached;	/* a time that its trace is known to have got to */
	bool exited;
	uint32_t parent_pid;
	uint32_t parent_tid;
	uint32_t gap;		/* the reason for the one that it is in, or 0 */
	uint32_t owed_gap;	/* for one that is yet to be marked */
	struct track *track;	/* where it ran last */
	struct chunk_author author;
};

/* All is added, and then sorted, before anything is asked. */
void tasks_add(struct itrace_table *tasks, uint32_t tid, const struct task_event *event);
void tasks_sort(struct itrace_table *tasks);
/* @pid may be NO_ID. */
struct task *tasks_get(struct itrace_table *tasks, uint32_t pid, uint32_t tid, uint32_t cpu);
/* What the thread was called at @time, or "" */
const char *tasks_name(const struct itrace_table *tasks, uint32_t tid, uint64_t time);

static inline const struct task_event *task_next_event(const struct task *task)
{
	return task->passed < task->events.count ?
	       (struct task_event *)task->events.items + task->passed : NULL;
}

#endif
