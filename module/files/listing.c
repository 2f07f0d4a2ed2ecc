// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>
#include <linux/sort.h>

#include "control/control.h"
#include "engine/engine.h"
#include "files/listing.h"
#include "memory.h"

#define LINE_CHARS	sizeof("2147483647 18446744073709551615\n")

struct entry {
	pid_t id;
	u64 number;
};

struct entries {
	enum itrace_listing listing;
	unsigned int count;
	struct entry list[ITRACE_TASKS_MAX];
};

static bool add_entry(struct itrace_task *thread, void *data)
{
	struct entries *entries = data;
	struct entry entry = { .number = thread->writer.counters->number };

	if (entries->listing != ITRACE_LIST_PIDS && !READ_ONCE(thread->held))
		return false;
	entry.id = entries->listing == ITRACE_LIST_HELD_THREADS ? task_pid_vnr(thread->task) :
								  task_tgid_vnr(thread->task);
	if (entry.id)
		entries->list[entries->count++] = entry;
	return false;
}

static int compare_ids(const void *a, const void *b)
{
	return ((const struct entry *)a)->id - ((const struct entry *)b)->id;
}

char *itrace_list_threads(struct itrace_group *group, unsigned int listing)
{
	struct entries *entries = kvmalloc(sizeof(*entries), ITRACE_GFP_LARGE);
	size_t size, used = 0;
	unsigned int i;
	char *text;

	if (!entries)
		return NULL;
	entries->listing = listing;
	entries->count = 0;
	itrace_tasks_visit(group, add_entry, entries, NULL);
	sort(entries->list, entries->count, sizeof(struct entry), compare_ids, NULL);

	size = entries->count * LINE_CHARS + 1;
	text = kvzalloc(size, ITRACE_GFP_LARGE);
	for (i = 0; text && i < entries->count; i++) {
		const struct entry *entry = &entries->list[i];

		if (listing == ITRACE_LIST_HELD_THREADS)
			used += scnprintf(text + used, size - used, "%d %llu\n", entry->id,
					  entry->number);
		else if (!i || entry->id != entry[-1].id)
			used += scnprintf(text + used, size - used, "%d\n", entry->id);
	}
	kvfree(entries);
	return text;
}

char *itrace_list_counters(struct itrace_group *group, unsigned int unused)
{
	/* This brings the time of the running threads up to date. */
	itrace_control_lock();
	if (itrace_task_count())
		itrace_engine_sync();
	itrace_control_unlock();
	return itrace_ledger_show(&group->stream.ledger);
}
