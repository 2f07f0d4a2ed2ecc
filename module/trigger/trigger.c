// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/slab.h>

#include "thread/task.h"
#include "trigger/trigger.h"

LIST_HEAD(itrace_triggers);
DEFINE_MUTEX(itrace_triggers_lock);

void itrace_trigger_put(struct itrace_trigger *trigger)
{
	if (!refcount_dec_and_test(&trigger->refs))
		return;
	if (trigger->file)
		fput(trigger->file);
	kfree(trigger);
}

static bool uses_mm(struct itrace_task *thread, void *mm)
{
	return READ_ONCE(thread->task->mm) == mm;
}

static bool is_traced_in(struct itrace_task *thread, void *mm)
{
	return uses_mm(thread, mm) && !itrace_task_dormant(thread);
}

bool itrace_traces_in(struct itrace_group *group, struct mm_struct *mm, bool soon)
{
	return itrace_tasks_search(group, soon ? uses_mm : is_traced_in, mm);
}
