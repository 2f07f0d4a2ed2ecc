// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/slab.h>

#include "control/control.h"
#include "control/triggers.h"
#include "engine/engine.h"
#include "files/rule_files.h"
#include "filter/rule_text.h"
#include "memory.h"
#include "thread/mapping_lookup.h"

static struct itrace_ranges *ranges_of(struct itrace_group *group)
{
	return rcu_dereference_protected(group->rules.ranges, true);
}

static void replace_ranges(struct itrace_group *group, struct itrace_ranges *ranges)
{
	struct itrace_ranges *old = ranges_of(group);

	rcu_assign_pointer(group->rules.ranges, ranges);
	/* Only hooks read them. */
	if (old)
		itrace_engine_sync();
	itrace_ranges_free(old);
}

static int extend_ranges(struct itrace_group *group, char *line)
{
	struct itrace_ranges *ranges;
	struct itrace_range range;
	int err = itrace_range_parse(&range, line);

	if (err)
		return err;
	itrace_control_lock();
	ranges = itrace_ranges_add(ranges_of(group), &range);
	if (!IS_ERR(ranges))
		replace_ranges(group, ranges);
	itrace_control_unlock();
	if (range.file)
		fput(range.file);
	return PTR_ERR_OR_ZERO(ranges);
}

static void clear_ranges(struct itrace_group *group)
{
	replace_ranges(group, NULL);
}

static void show_ranges(struct itrace_group *group, struct seq_buf *text)
{
	itrace_ranges_show(ranges_of(group), text);
}

struct placement {
	unsigned int index;
	u64 addr;
	pid_t pid;	/* 0 for all */
	bool found;
};

static bool place_watch(struct itrace_task *thread, void *data)
{
	struct placement *placement = data;

	if (placement->pid && task_tgid_vnr(thread->task) != placement->pid)
		return false;
	WRITE_ONCE(thread->window.watch_addrs[placement->index], placement->addr);
	if (placement->addr)
		itrace_ask_worker(thread);
	placement->found = true;
	return false;
}

/* NAME SIZE ADDRESS, and a pid if that is its address in only one process. */
static int add_watch(struct itrace_group *group, char *line)
{
	const char *name = itrace_next_word(&line), *pid;
	struct placement placement = {};
	struct itrace_watch *watch;
	u8 size;

	if (kstrtou8(itrace_next_word(&line), 10, &size) || !size || size > sizeof(u64) ||
	    kstrtou64(itrace_next_word(&line), 16, &placement.addr) || !placement.addr ||
	    placement.addr > TASK_SIZE_MAX - size)
		return -EINVAL;
	pid = itrace_next_word(&line);
	if ((*pid && (kstrtoint(pid, 10, &placement.pid) || placement.pid <= 0)) ||
	    *itrace_next_word(&line))
		return -EINVAL;
	if (strlen(name) > ITRACE_WATCH_NAME_MAX)
		return -ENAMETOOLONG;

	while (placement.index < group->rules.nr_watches &&
	       strcmp(group->rules.watches[placement.index].name, name))
		placement.index++;
	if (placement.index == ITRACE_WATCHES_MAX)
		return -ENOSPC;
	watch = &group->rules.watches[placement.index];
	if (placement.index == group->rules.nr_watches) {
		strscpy(watch->name, name, sizeof(watch->name));
		watch->size = size;
	} else if (watch->size != size) {
		return -EINVAL;
	}

	if (!placement.pid)
		WRITE_ONCE(watch->addr, placement.addr);
	itrace_tasks_visit(group, place_watch, &placement, NULL);
	if (placement.pid && !placement.found)
		return -ESRCH;
	WRITE_ONCE(group->rules.watch_changes, group->rules.watch_changes + 1);
	/* Pairs with itrace_watch_count(). */
	smp_store_release(&group->rules.nr_watches,
			  max(group->rules.nr_watches, placement.index + 1));
	return 0;
}

static int extend_watches(struct itrace_group *group, char *line)
{
	int err;

	itrace_control_lock();
	err = add_watch(group, line);
	itrace_control_unlock();
	return err;
}

static void clear_watches(struct itrace_group *group)
{
	struct placement nowhere = {};

	WRITE_ONCE(group->rules.nr_watches, 0);
	for (; nowhere.index < ITRACE_WATCHES_MAX; nowhere.index++) {
		WRITE_ONCE(group->rules.watches[nowhere.index].addr, 0);
		itrace_tasks_visit(group, place_watch, &nowhere, NULL);
	}
	/* The names may be rewritten once no hook is using them. */
	itrace_engine_sync();
}

static void show_watches(struct itrace_group *group, struct seq_buf *text)
{
	const struct itrace_watch *watch;

	for (watch = group->rules.watches; watch < group->rules.watches + group->rules.nr_watches;
	     watch++)
		seq_buf_printf(text, "%s %u %#llx\n", watch->name, watch->size, watch->addr);
}

static const struct {
	/* Takes the control lock itself, since opening a file may never end. */
	int (*add)(struct itrace_group *group, char *line);
	void (*clear)(struct itrace_group *group);
	void (*show)(struct itrace_group *group, struct seq_buf *text);
} lists[] = {
	[ITRACE_RULES_RANGES] = { extend_ranges, clear_ranges, show_ranges },
	[ITRACE_RULES_EVENTS] = { itrace_triggers_add, itrace_triggers_clear,
				  itrace_triggers_show },
	[ITRACE_RULES_WATCHES] = { extend_watches, clear_watches, show_watches },
	[ITRACE_RULES_UNREACHED] = { .show = itrace_triggers_show_unreached },
};

int itrace_rules_write(struct itrace_group *group, enum itrace_rule_list list, char *line)
{
	int err = 0;

	/* One at a time, so that a write which fails has changed nothing. */
	if (strchr(line, '\n'))
		return -EINVAL;
	if (strcasecmp(line, "clear")) {
		err = lists[list].add(group, line);
	} else {
		itrace_control_lock();
		lists[list].clear(group);
		itrace_control_unlock();
	}

	/* A value can be recorded once a worker has brought its page in. */
	if (list == ITRACE_RULES_WATCHES)
		itrace_await_workers();
	return err;
}

char *itrace_rules_show(struct itrace_group *group, enum itrace_rule_list list)
{
	size_t size;

	for (size = PAGE_SIZE; ; size *= 4) {
		char *buffer = kvzalloc(size + 1, ITRACE_GFP_LARGE);
		struct seq_buf text;

		if (!buffer)
			return NULL;
		seq_buf_init(&text, buffer, size);
		itrace_control_lock();
		lists[list].show(group, &text);
		itrace_control_unlock();
		if (!seq_buf_has_overflowed(&text))
			return buffer;
		kvfree(buffer);
	}
}

void itrace_rules_clear_all(struct itrace_group *group)
{
	itrace_control_lock();
	clear_ranges(group);
	itrace_triggers_clear(group);
	itrace_control_unlock();
}
