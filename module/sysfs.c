// SPDX-License-Identifier: GPL-2.0
/* The files of /sys/kernel/itrace. sysfs-docs/sysfs-kernel-itrace describes each. */

#include <linux/capability.h>
#include <linux/slab.h>

#include "control.h"
#include "group.h"
#include "sysfs.h"

struct group_file {
	struct kobj_attribute attr;
	/* @text is without the white space around it. */
	int (*write)(struct itrace_stream *stream, const struct group_file *file, const char *text);
	unsigned int index;		/* of the setting or counter */
	const char *const *choices;	/* in the order of the setting's values; NULL ends them */
};

static struct itrace_stream *stream_of(struct kobject *kobj)
{
	return &itrace_group_of(kobj)->stream;
}

static const struct group_file *file_of(struct kobj_attribute *attr)
{
	return container_of(attr, struct group_file, attr);
}

static ssize_t checked_write(struct kobject *kobj, const struct group_file *file, const char *buf,
			     size_t count)
{
	char *text;
	int err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	/* Sysfs cuts a longer write at a page, perhaps within a number. */
	if (count >= PAGE_SIZE)
		return -E2BIG;
	text = kmemdup_nul(buf, count, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	err = file->write(stream_of(kobj), file, strim(text));
	kfree(text);
	return err ?: (ssize_t)count;
}

static ssize_t store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
		     size_t count)
{
	return checked_write(kobj, file_of(attr), buf, count);
}

#define GROUP_FILE(name, mode, show, ...) \
	(&(struct group_file) { .attr = __ATTR(name, mode, show, store), __VA_ARGS__ }.attr.attr)

static int write_enable(struct itrace_stream *stream, const struct group_file *file,
			const char *text)
{
	struct itrace_targets *targets = itrace_targets_parse(text);
	int err;

	if (IS_ERR(targets))
		return PTR_ERR(targets);
	err = itrace_enable(stream, targets);
	itrace_targets_free(targets);
	return err;
}

static int write_disable(struct itrace_stream *stream, const struct group_file *file,
			 const char *text)
{
	struct itrace_targets *targets = itrace_targets_parse(text);

	if (IS_ERR(targets))
		return PTR_ERR(targets);
	itrace_disable(stream, targets);
	itrace_targets_free(targets);
	return 0;
}

static ssize_t enable_write(struct file *filp, struct kobject *kobj, struct bin_attribute *attr,
			    char *buf, loff_t offset, size_t count)
{
	static const struct group_file file = { .write = write_enable };

	return checked_write(kobj, &file, buf, count);
}

static ssize_t enable_read(struct file *filp, struct kobject *kobj, struct bin_attribute *attr,
			   char *buf, loff_t offset, size_t count)
{
	char *text = itrace_list_pids(stream_of(kobj));
	ssize_t size;

	if (!text)
		return -ENOMEM;
	size = memory_read_from_buffer(buf, count, &offset, text, strlen(text));
	kvfree(text);
	return size;
}

/* Binary, because the list may be longer than the page that a text file gets. */
static BIN_ATTR(enable, 0600, enable_read, enable_write, 0);

static ssize_t show_setting(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct group_file *file = file_of(attr);

	return sysfs_emit(buf, "%s\n", file->choices[itrace_setting(stream_of(kobj), file->index)]);
}

static int write_setting(struct itrace_stream *stream, const struct group_file *file,
			 const char *text)
{
	unsigned int value = 0;

	while (strcasecmp(text, file->choices[value]))
		if (!file->choices[++value])
			return -EINVAL;
	return itrace_set(stream, file->index, value);
}

#define SETTING_FILE(name, setting, ...) \
	GROUP_FILE(name, 0644, show_setting, .write = write_setting, .index = setting, \
		   .choices = (const char *const []) { __VA_ARGS__, NULL })

static ssize_t show_size(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(stream_of(kobj)->channel->size_kb));
}

static int write_size(struct itrace_stream *stream, const struct group_file *file, const char *text)
{
	unsigned int size_kb;

	return kstrtouint(text, 10, &size_kb) ?: itrace_resize(stream, size_kb);
}

static ssize_t show_syscalls(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return itrace_filter_show(&stream_of(kobj)->syscalls, buf);
}

static int write_syscalls(struct itrace_stream *stream, const struct group_file *file,
			  const char *text)
{
	return itrace_filter_parse(&stream->syscalls, text);
}

static const struct attribute_group control_files = {
	.bin_attrs = (struct bin_attribute *[]) { &bin_attr_enable, NULL },
	.attrs = (struct attribute *[]) {
		GROUP_FILE(disable, 0200, NULL, .write = write_disable),
		GROUP_FILE(buffer_size_kb, 0644, show_size, .write = write_size),
		GROUP_FILE(syscalls, 0644, show_syscalls, .write = write_syscalls),
		SETTING_FILE(mode, ITRACE_SET_MODE, "step", "branch", "count"),
		SETTING_FILE(engine, ITRACE_SET_ENGINE, "fast", "trap"),
		SETTING_FILE(on_full, ITRACE_SET_ON_FULL, "drop", "wait", "overwrite"),
		SETTING_FILE(values, ITRACE_SET_VALUES, "0", "1"),
		SETTING_FILE(inherit, ITRACE_SET_INHERIT, "0", "1"),
		SETTING_FILE(kernel, ITRACE_SET_KERNEL, "0", "1"),
		NULL
	},
};

static ssize_t show_stat(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", itrace_stream_stat(stream_of(kobj), file_of(attr)->index));
}

/* Exact counts of what a process does would tell others of its secrets. */
#define STAT_FILE(name, stat)	GROUP_FILE(name, 0400, show_stat, .index = stat)

static const struct attribute_group stat_files = {
	.name = "stats",
	.attrs = (struct attribute *[]) {
		STAT_FILE(instructions, ITRACE_STAT_INSTRUCTIONS),
		STAT_FILE(kernel_instructions, ITRACE_STAT_KERNEL_INSTRUCTIONS),
		STAT_FILE(interpreted, ITRACE_STAT_INTERPRETED),
		STAT_FILE(traps, ITRACE_STAT_TRAPS),
		STAT_FILE(branches, ITRACE_STAT_BRANCHES),
		STAT_FILE(loads, ITRACE_STAT_LOADS),
		STAT_FILE(stores, ITRACE_STAT_STORES),
		STAT_FILE(syscalls, ITRACE_STAT_SYSCALLS),
		STAT_FILE(bytes, ITRACE_STAT_BYTES),
		STAT_FILE(lost, ITRACE_STAT_LOST),
		STAT_FILE(waits, ITRACE_STAT_WAITS),
		NULL
	},
};

const struct attribute_group *itrace_group_files[] = { &control_files, &stat_files, NULL };

static int write_new_group(struct itrace_stream *stream, const struct group_file *file,
			   const char *name)
{
	struct itrace_group *group = itrace_group_create(name);

	if (IS_ERR(group))
		return PTR_ERR(group);
	kobject_put(&group->kobj);
	return 0;
}

static int write_delete_group(struct itrace_stream *stream, const struct group_file *file,
			      const char *name)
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
