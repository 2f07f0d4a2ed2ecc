// SPDX-License-Identifier: GPL-2.0
/*
 * The "session" file: a group that lasts as long as the file is open. Sysfs
 * cannot tell when a recorder dies, and its targets must not wait for ever.
 * The file is read-only so that lockdown allows it.
 */

#include <linux/capability.h>
#include <linux/module.h>

#include "files/groups.h"
#include "files/session.h"

static int session_open(struct inode *inode, struct file *file)
{
	char name[sizeof("session-4294967295")];
	struct itrace_group *group;
	static atomic_t serial;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	do {
		snprintf(name, sizeof(name), "session-%u", atomic_inc_return(&serial));
		group = itrace_group_create(name, task_tgid(current));
	} while (group == ERR_PTR(-EEXIST));
	if (IS_ERR(group))
		return PTR_ERR(group);
	file->private_data = group;
	return 0;
}

static ssize_t session_read(struct file *file, char __user *to, size_t count, loff_t *offset)
{
	struct itrace_group *group = file->private_data;
	char line[ITRACE_GROUP_NAME_MAX + sizeof("\n")];
	int size = scnprintf(line, sizeof(line), "%s\n", kobject_name(&group->kobj));

	return simple_read_from_buffer(to, count, offset, line, size);
}

static int session_release(struct inode *inode, struct file *file)
{
	struct itrace_group *group = file->private_data;

	itrace_group_delete(group);
	kobject_put(&group->kobj);
	return 0;
}

const struct file_operations itrace_session_fops = {
	.owner = THIS_MODULE,
	.open = session_open,
	.read = session_read,
	.llseek = default_llseek,
	.release = session_release,
};
