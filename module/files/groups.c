// SPDX-License-Identifier: GPL-2.0

#include <linux/ctype.h>
#include <linux/debugfs.h>
#include <linux/itrace.h>
#include <linux/slab.h>

#include "control/control.h"
#include "control/watchdog.h"
#include "files/groups.h"
#include "files/rule_files.h"

/* Held while a group's files are removed, so their handlers must not take it. */
static DEFINE_MUTEX(groups_lock);
static LIST_HEAD(named_groups);
static unsigned int nr_named_groups;

static struct itrace_group *default_group;
static struct kobject *groups_folder;
static const struct attribute_group **group_files;

static void release(struct kobject *kobj)
{
	kfree(itrace_group_of(kobj));
}

static const struct kobj_type group_type = {
	.release = release,
	.sysfs_ops = &kobj_sysfs_ops,
};

static void shut_down(struct itrace_group *group)
{
	/* The events go first, as disabling would only refresh each of them. */
	itrace_rules_clear_all(group);
	itrace_disable_all(group);
	itrace_watchdog_destroy(group);
	sysfs_put(group->held_files[0]);
	sysfs_put(group->held_files[1]);
	itrace_stream_destroy(group);
}

static struct itrace_group *create(const char *name, struct kobject *folder, struct dentry *dir,
				   struct pid *owner)
{
	struct itrace_group *group = kzalloc(sizeof(*group), GFP_KERNEL);
	int err;

	if (!group)
		return ERR_PTR(-ENOMEM);
	kobject_init(&group->kobj, &group_type);
	INIT_LIST_HEAD(&group->node);
	group->settings.choices[ITRACE_SET_VALUES] = true;
	group->settings.choices[ITRACE_SET_INHERIT] = true;

	group->dir = debugfs_create_dir(name, dir);
	err = PTR_ERR_OR_ZERO(group->dir);
	if (err)
		goto put;
	err = itrace_stream_init(group, group->dir, &itrace_control_channel_ops);
	if (err)
		goto remove_dir;
	itrace_watchdog_init(group, owner, itrace_disable_if_due);
	err = kobject_add(&group->kobj, folder, "%s", name);
	if (err)
		goto stop;
	err = sysfs_create_groups(&group->kobj, group_files);
	if (err)
		goto stop;
	WRITE_ONCE(group->held_files[0], sysfs_get_dirent(group->kobj.sd, "held"));
	WRITE_ONCE(group->held_files[1], sysfs_get_dirent(group->kobj.sd, "held_threads"));
	return group;

stop:
	shut_down(group);
remove_dir:
	debugfs_remove(group->dir);
put:
	kobject_put(&group->kobj);
	return ERR_PTR(err);
}

static void destroy(struct itrace_group *group)
{
	/* This waits for writes under way, so nothing is enabled after it. */
	kobject_del(&group->kobj);
	shut_down(group);
	debugfs_remove(group->dir);
	kobject_put(&group->kobj);
}

static struct itrace_group *find(const char *name)
{
	struct itrace_group *group;

	list_for_each_entry(group, &named_groups, node)
		if (!strcmp(kobject_name(&group->kobj), name))
			return group;
	return NULL;
}

static int check_name(const char *name)
{
	const char *c;

	if (strlen(name) > ITRACE_GROUP_NAME_MAX)
		return -ENAMETOOLONG;
	/* Its debugfs folder lies among the default group's files, which "cpu*" must match. */
	if (!*name || *name == '.' || str_has_prefix(name, "cpu") || !strcmp(name, "session"))
		return -EINVAL;
	for (c = name; *c; c++)
		if (!isascii(*c) || !(isalnum(*c) || strchr("._-", *c)))
			return -EINVAL;
	if (find(name))
		return -EEXIST;
	return nr_named_groups < ITRACE_GROUPS_MAX ? 0 : -ENOSPC;
}

struct itrace_group *itrace_group_create(const char *name, struct pid *owner)
{
	struct itrace_group *group;
	int err;

	mutex_lock(&groups_lock);
	err = check_name(name);
	group = err ? ERR_PTR(err) : create(name, groups_folder, default_group->dir, owner);
	if (!IS_ERR(group)) {
		list_add(&group->node, &named_groups);
		nr_named_groups++;
		kobject_get(&group->kobj);
	}
	mutex_unlock(&groups_lock);
	return group;
}

static void delete_locked(struct itrace_group *group)
{
	list_del_init(&group->node);
	nr_named_groups--;
	destroy(group);
}

void itrace_group_delete(struct itrace_group *group)
{
	mutex_lock(&groups_lock);
	if (!list_empty(&group->node))
		delete_locked(group);
	mutex_unlock(&groups_lock);
}

int itrace_group_delete_named(const char *name)
{
	struct itrace_group *group;
	int err = -ENOENT;

	mutex_lock(&groups_lock);
	group = find(name);
	if (group) {
		delete_locked(group);
		err = 0;
	}
	mutex_unlock(&groups_lock);
	return err;
}

struct itrace_client *itrace_client_open(const char *name)
{
	struct itrace_client *client = ERR_PTR(-ENOENT);
	struct itrace_group *group;

	mutex_lock(&groups_lock);
	group = name ? find(name) : default_group;
	if (group)
		client = itrace_add_client(group);
	mutex_unlock(&groups_lock);
	return client;
}
EXPORT_SYMBOL_GPL(itrace_client_open);

struct itrace_group *itrace_groups_init(const struct attribute_group **files)
{
	group_files = files;
	default_group = create("itrace", kernel_kobj, NULL, NULL);
	if (IS_ERR(default_group))
		return default_group;
	groups_folder = kobject_create_and_add("groups", &default_group->kobj);
	if (!groups_folder) {
		destroy(default_group);
		return ERR_PTR(-ENOMEM);
	}
	return default_group;
}

void itrace_groups_exit(void)
{
	while (!list_empty(&named_groups))
		itrace_group_delete(list_first_entry(&named_groups, struct itrace_group, node));
	kobject_put(groups_folder);
	destroy(default_group);
}
