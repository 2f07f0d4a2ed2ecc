// SPDX-License-Identifier: GPL-2.0
/* The files of /sys/kernel/itrace. sysfs-docs/sysfs-kernel-itrace describes each. */

#include <linux/capability.h>
#include <linux/slab.h>

#include "compat.h"
#include "control/control.h"
#include "files/groups.h"
#include "files/listing.h"
#include "files/rule_files.h"
#include "files/snapshot.h"
#include "files/sysfs.h"
#include "filter/syscall_filter.h"
#include "thread/wait.h"

struct group_file {
	struct kobj_attribute attr;
	/* @text is without the white space around it. */
	int (*write)(struct itrace_group *group, const struct group_file *file, char *text);
	unsigned int index;		/* of the setting, limit, list or counter */
	const char *const *choices;	/* in the order of the setting's values; NULL ends them */
};

static const struct group_file *file_of(struct kobj_attribute *attr)
{
	return container_of(attr, struct group_file, attr);
}

static ssize_t checked_write(struct kobject *kobj, const struct group_file *file, const char *buf,
			     size_t count)
{
	char *text;
	int err;

	if (!capable(CAP_SYS_ADMIN) || !file->write)
		return -EPERM;
	/* Sysfs cuts a longer write at a page, perhaps within a number. */
	if (count >= PAGE_SIZE)
		return -E2BIG;
	text = kmemdup_nul(buf, count, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	err = file->write(itrace_group_of(kobj), file, strim(text));
	kfree(text);
	return err ?: (ssize_t)count;
}

static ssize_t store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
		     size_t count)
{
	return checked_write(kobj, file_of(attr), buf, count);
}

#define GROUP_FILE(name, mode, show, ...) \
	(&((struct group_file) { .attr = __ATTR(name, mode, show, store), __VA_ARGS__ }).attr.attr)

static int write_enable(struct itrace_group *group, const struct group_file *file,
			char *text)
{
	struct itrace_targets *targets = itrace_targets_parse(text);
	int err;

	if (IS_ERR(targets))
		return PTR_ERR(targets);
	err = itrace_enable(group, targets);
	itrace_targets_free(targets);
	return err;
}

static bool names_all(const struct itrace_targets *targets)
{
	const struct itrace_target *target;

	itrace_for_each_target(target, targets)
		if (target->kind == ITRACE_TARGET_ALL)
			return true;
	return false;
}

static int write_disable(struct itrace_group *group, const struct group_file *file,
			 char *text)
{
	struct itrace_targets *targets = itrace_targets_parse(text);

	if (IS_ERR(targets))
		return PTR_ERR(targets);
	if (names_all(targets))
		itrace_disable_all(itrace_group_is_default(group) ? NULL : group);
	else
		itrace_disable(group, targets);
	itrace_targets_free(targets);
	return 0;
}

/* Binary, because a list may be longer than the page that a text file gets. */
struct list_file {
	struct bin_attribute attr;
	struct group_file file;
	/* Returns text to be freed with kvfree(). */
	char *(*list)(struct itrace_group *group, unsigned int index);
};

static ssize_t write_list(struct file *filp, struct kobject *kobj, itrace_bin_attribute *attr,
			  char *buf, loff_t offset, size_t count)
{
	return checked_write(kobj, &container_of(attr, struct list_file, attr)->file, buf, count);
}

static ssize_t read_list(struct file *filp, struct kobject *kobj, itrace_bin_attribute *attr,
			 char *buf, loff_t offset, size_t count)
{
	const struct list_file *file = container_of(attr, struct list_file, attr);
	ssize_t size;
	char *text;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	size = offset ? itrace_snapshot_read(filp, NULL, buf, offset, count) : -ESTALE;
	if (size != -ESTALE)
		return size;
	text = file->list(itrace_group_of(kobj), file->file.index);
	return text ? itrace_snapshot_read(filp, text, buf, offset, count) : -ENOMEM;
}

#define LIST_FILE(name, mode, lister, writer, which) \
	(&((struct list_file) { .attr = __BIN_ATTR(name, mode, read_list, write_list, 0), \
				.file = { .write = writer, .index = which }, .list = lister }).attr)

static int write_held(struct itrace_group *group, const struct group_file *file, char *text)
{
	pid_t pid = 0;

	if (strcasecmp(text, "all") && (kstrtoint(text, 10, &pid) || pid <= 0))
		return -EINVAL;
	itrace_release_held(group, pid,
			    file->index == ITRACE_LIST_HELD_THREADS ? PIDTYPE_PID : PIDTYPE_TGID);
	return 0;
}

static char *list_rules(struct itrace_group *group, unsigned int list)
{
	return itrace_rules_show(group, list);
}

static int write_rule(struct itrace_group *group, const struct group_file *file, char *text)
{
	return itrace_rules_write(group, file->index, text);
}

static ssize_t show_limit(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n",
			  READ_ONCE(itrace_group_of(kobj)->settings.limits[file_of(attr)->index]));
}

static int write_limit(struct itrace_group *group, const struct group_file *file, char *text)
{
	u64 value;
	int err = kstrtou64(text, 10, &value);

	if (!err)
		WRITE_ONCE(group->settings.limits[file->index], value);
	return err;
}

#define LIMIT_FILE(name, limit) \
	GROUP_FILE(name, 0644, show_limit, .write = write_limit, .index = limit)

static ssize_t show_setting(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct group_file *file = file_of(attr);

	return sysfs_emit(buf, "%s\n",
			  file->choices[itrace_setting(itrace_group_of(kobj), file->index)]);
}

static int write_setting(struct itrace_group *group, const struct group_file *file,
			 char *text)
{
	unsigned int value = 0;

	while (strcasecmp(text, file->choices[value]))
		if (!file->choices[++value])
			return -EINVAL;
	return itrace_set(group, file->index, value);
}

#define SETTING_FILE(name, setting, ...) \
	GROUP_FILE(name, 0644, show_setting, .write = write_setting, .index = setting, \
		   .choices = (const char *const []) { __VA_ARGS__, NULL })

static ssize_t show_size(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(itrace_group_of(kobj)->stream.channel->size_kb));
}

static int write_size(struct itrace_group *group, const struct group_file *file, char *text)
{
	unsigned int size_kb;

	return kstrtouint(text, 10, &size_kb) ?: itrace_resize(group, size_kb);
}

static ssize_t show_duration(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", READ_ONCE(itrace_group_of(kobj)->watchdog.duration_ms));
}

static int write_duration(struct itrace_group *group, const struct group_file *file, char *text)
{
	u64 ms;

	return kstrtou64(text, 10, &ms) ?: itrace_set_duration(group, ms);
}

static ssize_t show_syscalls(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return itrace_syscall_filter_show(&itrace_group_of(kobj)->settings.syscalls, buf);
}

static int write_syscalls(struct itrace_group *group, const struct group_file *file,
			  char *text)
{
	return itrace_syscall_filter_parse(&group->settings.syscalls, text);
}

static const struct attribute_group control_files = {
	.bin_attrs = (itrace_listed_bin_attr_t *[]) {
		LIST_FILE(enable, 0600, itrace_list_threads, write_enable, ITRACE_LIST_PIDS),
		LIST_FILE(held, 0600, itrace_list_threads, write_held, ITRACE_LIST_HELD_PIDS),
		LIST_FILE(held_threads, 0600, itrace_list_threads, write_held,
			  ITRACE_LIST_HELD_THREADS),
		LIST_FILE(counters, 0400, itrace_list_counters, NULL, 0),
		LIST_FILE(ranges, 0600, list_rules, write_rule, ITRACE_RULES_RANGES),
		LIST_FILE(events, 0600, list_rules, write_rule, ITRACE_RULES_EVENTS),
		LIST_FILE(watches, 0600, list_rules, write_rule, ITRACE_RULES_WATCHES),
		LIST_FILE(unreached, 0400, list_rules, NULL, ITRACE_RULES_UNREACHED),
		NULL
	},
	.attrs = (struct attribute *[]) {
		GROUP_FILE(disable, 0200, NULL, .write = write_disable),
		GROUP_FILE(buffer_size_kb, 0644, show_size, .write = write_size),
		GROUP_FILE(duration_ms, 0644, show_duration, .write = write_duration),
		GROUP_FILE(syscalls, 0644, show_syscalls, .write = write_syscalls),
		SETTING_FILE(mode, ITRACE_SET_MODE, "step", "branch", "count"),
		SETTING_FILE(engine, ITRACE_SET_ENGINE, "fast", "interpret", "trap"),
		SETTING_FILE(on_full, ITRACE_SET_ON_FULL, "drop", "wait", "overwrite"),
		SETTING_FILE(values, ITRACE_SET_VALUES, "0", "1"),
		SETTING_FILE(inherit, ITRACE_SET_INHERIT, "0", "1"),
		SETTING_FILE(kernel, ITRACE_SET_KERNEL, "0", "1"),
		SETTING_FILE(wait_for_start, ITRACE_SET_WAIT_FOR_START, "0", "1"),
		SETTING_FILE(freeze, ITRACE_SET_FREEZE, "0", "1"),
		SETTING_FILE(gs_tag, ITRACE_SET_GS_TAG, "0", "1"),
		SETTING_FILE(hold_containers, ITRACE_SET_HOLD_CONTAINERS, "0", "1"),
		SETTING_FILE(hold_new, ITRACE_SET_HOLD_NEW, "0", "1"),
		SETTING_FILE(stop_after_nth, ITRACE_SET_STOP_AFTER_NTH, "0", "1"),
		LIMIT_FILE(skip, ITRACE_LIMIT_SKIP),
		LIMIT_FILE(count, ITRACE_LIMIT_COUNT),
		LIMIT_FILE(period, ITRACE_LIMIT_PERIOD),
		LIMIT_FILE(nth, ITRACE_LIMIT_NTH),
		NULL
	},
};

static ssize_t show_stat(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	return sysfs_emit(buf, "%llu\n",
			  itrace_stream_stat(itrace_group_of(kobj), file_of(attr)->index));
}

/* Exact counts of what a process does would tell others of its secrets. */
#define STAT_FILE(name, stat)	GROUP_FILE(name, 0400, show_stat, .index = stat)

static const struct attribute_group stat_files = {
	.name = "stats",
	.attrs = (struct attribute *[]) {
		STAT_FILE(instructions, ITRACE_COUNT_INSTRUCTIONS),
		STAT_FILE(kernel_instructions, ITRACE_COUNT_KERNEL_INSTRUCTIONS),
		STAT_FILE(interpreted, ITRACE_STAT_INTERPRETED),
		STAT_FILE(compiled, ITRACE_STAT_COMPILED),
		STAT_FILE(traps, ITRACE_STAT_TRAPS),
		STAT_FILE(branches, ITRACE_COUNT_BRANCHES),
		STAT_FILE(loads, ITRACE_COUNT_LOADS),
		STAT_FILE(stores, ITRACE_COUNT_STORES),
		STAT_FILE(syscalls, ITRACE_COUNT_SYSCALLS),
		STAT_FILE(bytes, ITRACE_STAT_BYTES),
		STAT_FILE(lost, ITRACE_STAT_LOST),
		STAT_FILE(waits, ITRACE_STAT_WAITS),
		NULL
	},
};

const struct attribute_group *itrace_group_files[] = { &control_files, &stat_files, NULL };

static int write_new_group(struct itrace_group *group, const struct group_file *file,
			   char *name)
{
	struct itrace_group *created = itrace_group_create(name, NULL);

	if (IS_ERR(created))
		return PTR_ERR(created);
	kobject_put(&created->kobj);
	return 0;
}

static int write_delete_group(struct itrace_group *group, const struct group_file *file,
			      char *name)
{
	return itrace_group_delete_named(name);
}

const struct attribute_group itrace_root_files = {
	.attrs = (struct attribute *[]) {
		GROUP_FILE(new_group, 0200, NULL, .write = write_new_group),
		GROUP_FILE(delete_group, 0200, NULL, .write = write_delete_group),
		NULL
	},
};
