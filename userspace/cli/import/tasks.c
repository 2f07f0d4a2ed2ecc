// SPDX-License-Identifier: GPL-2.0
#include "cli/import/perf_file.h"
#include "cli/import/tasks.h"
#include "support/list.h"

/* Of threads that keep their parent's name. In a damaged file one may be its own ancestor. */
#define GENERATIONS_MAX	4096

void tasks_add(struct itrace_table *tasks, uint32_t tid, const struct task_event *event)
{
	uint32_t key[] = { tid, 0 };

	*append(&entry_for(tasks, &key, struct task)->events, struct task_event) = *event;
}

void tasks_sort(struct itrace_table *tasks)
{
	for (size_t i = 0; i < tasks->count; i++) {
		struct task *task = tasks->entries[i];
		const struct task_event *first;

		vector_sort(&task->events, sizeof(*first), compare_dated);
		first = task->events.items;
		task->author.pid = first->pid;
		task->reached = first->kind == TASK_IS_BORN ? first->at.time : 0;
	}
}

struct task *tasks_get(struct itrace_table *tasks, uint32_t pid, uint32_t tid, uint32_t cpu)
{
	uint32_t key[] = { tid, tid ? 0 : cpu };
	struct task *task = entry_for(tasks, &key, struct task);

	task->author.tid = tid;
	if (!task->author.pid)
		task->author.pid = pid == NO_ID ? tid : pid;
	return task;
}

const char *tasks_name(const struct itrace_table *tasks, uint32_t tid, uint64_t time)
{
	for (int generation = 0; generation < GENERATIONS_MAX; generation++) {
		uint32_t key[] = { tid, 0 };
		const struct task *task = itrace_table_find(tasks, key, sizeof(key));
		const struct task_event *event;
		size_t past = task ? count_up_to(&task->events, sizeof(*event), time) : 0;

		do {
			if (!past)
				return "";
			event = (struct task_event *)task->events.items + --past;
		} while (event->kind == TASK_FORKS || event->kind == TASK_EXITS);
		if (event->kind != TASK_IS_BORN)
			return event->name;
		tid = event->other_tid;
		time = event->at.time;
	}
	return "";
}
