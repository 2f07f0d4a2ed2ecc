// SPDX-License-Identifier: GPL-2.0

#include <linux/file.h>
#include <linux/slab.h>

#include "control/control.h"
#include "control/triggers.h"
#include "engine/engine.h"
#include "engine/syscall_step.h"
#include "engine/trigger_hit.h"
#include "filter/rule_text.h"
#include "thread/task.h"
#include "trigger/breakpoints.h"

static const char *const action_names[ITRACE_NR_ACTIONS] = {
	[ITRACE_ACTION_STOP] = "stop",
	[ITRACE_ACTION_LEAVE] = "leave",
	[ITRACE_ACTION_FUNCTION] = "function",
	[ITRACE_ACTION_ENTER] = "enter",
	[ITRACE_ACTION_START] = "start",
	[ITRACE_ACTION_TAG] = "tag",
	[ITRACE_ACTION_MARKER] = "marker",
	[ITRACE_ACTION_HOLD] = "hold",
};

static struct itrace_probe *probe_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct itrace_probe, uprobe.consumer);
}

static int on_hit(ITRACE_UPROBE_HANDLER_ARGS(consumer, regs))
{
	struct itrace_probe *probe = probe_of(consumer);
	struct itrace_trigger *trigger = probe->trigger;

	if (probe == &trigger->listener)
		return UPROBE_HANDLER_REMOVE;
	if (probe == &trigger->probe && itrace_trigger_hit(trigger, regs))
		return 0;
	/* A child may have inherited it. Older kernels remove it without asking the filter. */
	return itrace_traces_in(trigger->group, current->mm, true) ? 0 : UPROBE_HANDLER_REMOVE;
}

/* This is also how we hear that a process has mapped the file. */
static bool wanted_in(ITRACE_UPROBE_FILTER_ARGS(consumer, mm))
{
	struct itrace_probe *probe = probe_of(consumer);

	if (mm == current->mm && itrace_breakpoints_mapped())
		itrace_engine_kick(false);
	return probe != &probe->trigger->listener &&
	       itrace_traces_in(probe->trigger->group, mm, true);
}

/*
 * A listener is a uprobe that is never placed, on the file's header. It must be
 * where no breakpoint can: uprobes would take that for its own, and zero the code.
 */
static loff_t offset_of(const struct itrace_probe *probe)
{
	return probe == &probe->trigger->listener ? 0 : probe->trigger->offset;
}

static int insert_probe(struct itrace_trigger *trigger, struct itrace_probe *probe)
{
	int err;

	*probe = (struct itrace_probe) {
		.uprobe.consumer = { .handler = on_hit, .filter = wanted_in },
		.trigger = trigger,
	};
	err = itrace_uprobe_register(&probe->uprobe, trigger->inode, offset_of(probe));
	return err == -ENOTSUPP ? -EOPNOTSUPP : err;
}

static void remove_probe(struct itrace_probe *probe)
{
	itrace_uprobe_unregister(&probe->uprobe, probe->trigger->inode, offset_of(probe));
}

/* If uprobes refuses, the breakpoint will be our own. */
static void offer_to_uprobes(struct itrace_trigger *trigger)
{
	if (!trigger->has_uprobe && trigger->suits_uprobe && itrace_trigger_needs_breakpoint(trigger))
		WRITE_ONCE(trigger->has_uprobe, !insert_probe(trigger, &trigger->probe));
}

/*
 * uprobe_apply() is not exported. But a second consumer that comes and goes has
 * the filter asked again, in both directions, while the first misses no hit.
 */
static bool refresh_uprobe(struct itrace_trigger *trigger)
{
	if (insert_probe(trigger, &trigger->refresher))
		return false;
	remove_probe(&trigger->refresher);
	return true;
}

static bool survey_process(struct itrace_task *thread, void *unused)
{
	struct itrace_group *group = thread->writer.group;
	struct task_struct *task = thread->task;
	unsigned long flags;
	bool failed;

	if (!group->rules.nr_triggers || itrace_task_dormant(thread))
		return false;
	task_lock(task);
	failed = task->mm && !itrace_breakpoints_survey(task->mm);
	task_unlock(task);
	if (failed) {
		flags = itrace_enter();
		itrace_stream_lost(group, ITRACE_LOST_UNSEEN);
		itrace_leave(flags);
	}
	return false;
}

/* No thread of @group, or of any if that is NULL, runs on until its process has been surveyed. */
static void survey_processes(struct itrace_group *group)
{
	itrace_tasks_search(group, survey_process, NULL);
	itrace_engine_kick(false);
}

static void settle(void)
{
	itrace_breakpoints_survey_all();
	survey_processes(NULL);
	itrace_breakpoints_await(NULL);
}

/* Returns whether any trigger has to reach other processes than it does. */
static bool mark_due(bool *any_uprobe)
{
	bool all = itrace_breakpoints_take_inherited(), any = all;
	struct itrace_trigger *trigger;

	list_for_each_entry(trigger, &itrace_triggers, node) {
		int membership = atomic_read_acquire(&trigger->group->membership);

		if (!all && trigger->membership == membership)
			continue;
		trigger->membership = membership;
		WRITE_ONCE(trigger->uprobe_due, trigger->has_uprobe);
		*any_uprobe |= trigger->has_uprobe;
		any = true;
	}
	return any;
}

void itrace_triggers_refresh(void)
{
	bool any_uprobe = false, placed = false;
	struct itrace_trigger *trigger;

	/* The last traced thread of a process may have ended before the others. */
	if (!mark_due(&any_uprobe) && (itrace_task_count() || !itrace_breakpoints_any()))
		return;
	/* Semaphores come before their breakpoints, and our own go before uprobes looks. */
	settle();
	if (!any_uprobe)
		return;
	list_for_each_entry(trigger, &itrace_triggers, node) {
		placed |= trigger->uprobe_due && refresh_uprobe(trigger);
		WRITE_ONCE(trigger->uprobe_due, false);
	}
	if (placed)
		itrace_uprobe_sync();
	settle();
}

static int read_code(struct itrace_trigger *trigger)
{
	size_t before = min_t(u64, trigger->offset, sizeof(trigger->before));
	loff_t at = trigger->offset - before;
	ssize_t size;

	size = kernel_read(trigger->file, trigger->before + ITRACE_CODE_BEFORE - before,
			   before, &at);
	if (size >= 0)
		size = kernel_read(trigger->file, trigger->code, sizeof(trigger->code), &at);
	if (size < 0)
		return size;
	trigger->suits_uprobe = itrace_arch_suits_uprobe(trigger->code, sizeof(trigger->code));
	itrace_segments_read(&trigger->segments, trigger->file);
	return 0;
}

/* OFFSET@PATH or OFFSET+SEMAPHORE@PATH. */
static int parse_place(struct itrace_trigger *trigger, char *path)
{
	char *semaphore = strsep(&path, "@");
	const char *offset = strsep(&semaphore, "+");
	struct file *file;

	if (!path || kstrtou64(offset, 16, &trigger->offset) ||
	    (semaphore && kstrtou64(semaphore, 16, &trigger->semaphore)) ||
	    !IS_ALIGNED(trigger->semaphore, sizeof(u16)))
		return -EINVAL;
	file = itrace_open_object(path);
	if (IS_ERR(file))
		return PTR_ERR(file);
	trigger->file = file;
	trigger->inode = itrace_object_inode(file);
	if (trigger->offset >= i_size_read(file_inode(file)) || !file->f_op->read_iter ||
	    file->f_op->read)
		return -EINVAL;
	return read_code(trigger);
}

/* COPY ARG OFFSET */
static int parse_inlining(struct itrace_inlining *inlining, enum itrace_action action, char **line)
{
	u64 copy;

	if (kstrtou64(itrace_next_word(line), 10, &copy) ||
	    itrace_operand_parse(&inlining->frame, itrace_next_word(line)) ||
	    kstrtos64(itrace_next_word(line), 10, &inlining->frame_offset))
		return -EINVAL;
	if (action == ITRACE_ACTION_ENTER)
		inlining->entered = BIT_ULL(copy % BITS_PER_TYPE(u64));
	else
		inlining->left = BIT_ULL(copy % BITS_PER_TYPE(u64));
	return 0;
}

static int parse_marker(struct itrace_marker *marker, char **line)
{
	const char *name = itrace_next_word(line);
	char *word;

	if (!strchr(name, ':') || strscpy(marker->name, name, sizeof(marker->name)) < 0)
		return -EINVAL;
	while (*(word = itrace_next_word(line))) {
		if (marker->nr_args == ITRACE_MARKER_ARGS)
			return -E2BIG;
		if (itrace_operand_parse(&marker->args[marker->nr_args++], word))
			return -EINVAL;
	}
	return 0;
}

/* Returns the action. */
static int parse(struct itrace_trigger *trigger, char *line)
{
	const char *verb = itrace_next_word(&line);
	int action = 0, err;

	while (strcasecmp(verb, action_names[action]))
		if (++action == ITRACE_NR_ACTIONS)
			return -EINVAL;
	err = parse_place(trigger, itrace_next_word(&line));
	if (!err && action == ITRACE_ACTION_TAG)
		err = itrace_operand_parse(&trigger->tag, itrace_next_word(&line));
	if (!err && action == ITRACE_ACTION_MARKER)
		err = parse_marker(&trigger->marker, &line);
	if (!err && BIT(action) & ITRACE_INLINE_ACTIONS)
		err = parse_inlining(&trigger->inlining, action, &line);
	return err ?: (*itrace_next_word(&line) ? -EINVAL : action);
}

static void add_inlining(struct itrace_trigger *trigger, const struct itrace_inlining *parsed)
{
	struct itrace_inlining *inlining = &trigger->inlining;

	if (!(trigger->actions & ITRACE_INLINE_ACTIONS))
		*inlining = *parsed;
	WRITE_ONCE(inlining->entered, inlining->entered | parsed->entered);
	WRITE_ONCE(inlining->left, inlining->left | parsed->left);
}

static void add_action(struct itrace_trigger *trigger, const struct itrace_trigger *parsed,
		       enum itrace_action action)
{
	if (BIT(action) & ITRACE_INLINE_ACTIONS && trigger != parsed)
		add_inlining(trigger, &parsed->inlining);
	if (trigger->actions & BIT(action))
		return;
	if (action == ITRACE_ACTION_TAG && trigger != parsed)
		trigger->tag = parsed->tag;
	if (action == ITRACE_ACTION_MARKER && trigger != parsed)
		trigger->marker = parsed->marker;
	/* Pairs with itrace_visit_read(). */
	smp_store_release(&trigger->actions, trigger->actions | BIT(action));
}

static struct itrace_trigger *find_twin(const struct itrace_trigger *parsed)
{
	struct itrace_trigger *trigger;

	list_for_each_entry(trigger, &itrace_triggers, node)
		if (trigger->offset == parsed->offset && trigger->group == parsed->group &&
		    trigger->inode == parsed->inode)
			return trigger;
	return NULL;
}

static bool has_listener(const struct itrace_trigger *parsed)
{
	struct itrace_trigger *trigger;

	list_for_each_entry(trigger, &itrace_triggers, node)
		if (trigger->inode == parsed->inode && trigger->group == parsed->group)
			return true;
	return false;
}

static int insert(struct itrace_trigger *trigger, enum itrace_action action)
{
	bool inlined = BIT(action) & ITRACE_INLINE_ACTIONS;
	struct itrace_group *group = trigger->group;
	int err;

	if (inlined ? group->rules.nr_inline_triggers == ITRACE_INLINE_TRIGGERS_MAX :
		      group->rules.nr_triggers - group->rules.nr_inline_triggers ==
		      ITRACE_TRIGGERS_MAX)
		return -ENOSPC;
	trigger->listens = !has_listener(trigger);
	err = trigger->listens ? insert_probe(trigger, &trigger->listener) : 0;
	if (err)
		return err;
	/* The filter sees at least the threads that this counts. */
	trigger->membership = atomic_read_acquire(&group->membership);
	add_action(trigger, trigger, action);
	offer_to_uprobes(trigger);
	refcount_inc(&trigger->refs);
	mutex_lock(&itrace_triggers_lock);
	list_add_tail(&trigger->node, &itrace_triggers);
	mutex_unlock(&itrace_triggers_lock);
	WRITE_ONCE(group->rules.nr_triggers, group->rules.nr_triggers + 1);
	group->rules.nr_inline_triggers += inlined;
	return 0;
}

static int merge(struct itrace_trigger *trigger, const struct itrace_trigger *parsed,
		 enum itrace_action action)
{
	if (trigger->semaphore != parsed->semaphore)
		return -EINVAL;
	add_action(trigger, parsed, action);
	offer_to_uprobes(trigger);
	return 0;
}

static int add(struct itrace_trigger *parsed, enum itrace_action action)
{
	struct itrace_group *group = parsed->group;
	struct itrace_trigger *twin = find_twin(parsed);
	int err = twin ? merge(twin, parsed, action) : insert(parsed, action);

	if (err)
		return err;
	if (action == ITRACE_ACTION_START || action == ITRACE_ACTION_FUNCTION ||
	    action == ITRACE_ACTION_ENTER)
		WRITE_ONCE(group->rules.nr_starts, group->rules.nr_starts + 1);
	if (action == ITRACE_ACTION_STOP)
		WRITE_ONCE(group->rules.nr_stops, group->rules.nr_stops + 1);
	if (atomic_read(&group->stream.channel->targets))
		survey_processes(group);
	return 0;
}

int itrace_triggers_add(struct itrace_group *group, char *line)
{
	struct itrace_trigger *parsed = kzalloc(sizeof(*parsed), GFP_KERNEL);
	int result;

	if (!parsed)
		return -ENOMEM;
	refcount_set(&parsed->refs, 1);
	parsed->group = group;
	result = parse(parsed, line);
	if (result >= 0) {
		itrace_control_lock();
		result = add(parsed, result);
		itrace_control_unlock();
	}
	itrace_trigger_put(parsed);
	return result;
}

void itrace_triggers_clear(struct itrace_group *group)
{
	struct itrace_trigger *trigger, *next;
	LIST_HEAD(removed);

	if (!group->rules.nr_triggers)
		return;
	mutex_lock(&itrace_triggers_lock);
	list_for_each_entry_safe(trigger, next, &itrace_triggers, node) {
		if (trigger->group == group) {
			WRITE_ONCE(trigger->removed, true);
			WRITE_ONCE(trigger->uprobe_due, trigger->has_uprobe);
			list_move(&trigger->node, &removed);
		}
	}
	mutex_unlock(&itrace_triggers_lock);
	WRITE_ONCE(group->rules.nr_triggers, 0);
	group->rules.nr_inline_triggers = 0;
	WRITE_ONCE(group->rules.nr_starts, 0);
	WRITE_ONCE(group->rules.nr_stops, 0);

	/* First our own breakpoints, then those of uprobes, and last any copies. */
	settle();
	list_for_each_entry(trigger, &removed, node) {
		if (trigger->has_uprobe)
			remove_probe(&trigger->probe);
		if (trigger->listens)
			remove_probe(&trigger->listener);
		WRITE_ONCE(trigger->uprobe_due, false);
	}
	itrace_uprobe_sync();
	settle();
	list_for_each_entry_safe(trigger, next, &removed, node)
		itrace_trigger_put(trigger);
}

static void show(struct itrace_group *group, struct seq_buf *text, bool reached_too)
{
	struct itrace_trigger *trigger;
	unsigned int action;

	list_for_each_entry(trigger, &itrace_triggers, node) {
		if (trigger->group != group || (!reached_too && READ_ONCE(trigger->reached)))
			continue;
		for_each_set_bit(action, &trigger->actions, ITRACE_NR_ACTIONS) {
			seq_buf_printf(text, "%s %#llx", action_names[action], trigger->offset);
			if (trigger->semaphore)
				seq_buf_printf(text, "+%#llx", trigger->semaphore);
			itrace_show_object(text, trigger->file);
			seq_buf_printf(text, "%s%s\n", action == ITRACE_ACTION_MARKER ? " " : "",
				       action == ITRACE_ACTION_MARKER ? trigger->marker.name : "");
		}
	}
}

void itrace_triggers_show(struct itrace_group *group, struct seq_buf *text)
{
	show(group, text, true);
}

void itrace_triggers_show_unreached(struct itrace_group *group, struct seq_buf *text)
{
	show(group, text, false);
}
