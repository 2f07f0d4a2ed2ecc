/* SPDX-License-Identifier: GPL-2.0 */
/* Makes and deletes groups, each with a sysfs and a debugfs folder. Functions sleep. */
#ifndef ITRACE_GROUPS_H
#define ITRACE_GROUPS_H

#include "stream/group.h"

#define ITRACE_GROUPS_MAX	16	/* besides the default one */
#define ITRACE_GROUP_NAME_MAX	64

/* Makes the default group. Every group gets the sysfs @files. */
struct itrace_group *itrace_groups_init(const struct attribute_group **files);
/* Nothing may be creating or deleting groups any more. */
void itrace_groups_exit(void);

/*
 * The caller gets a reference to group->kobj, which does not keep the group from
 * being deleted. @owner is the process that its targets wait for, or NULL.
 */
struct itrace_group *itrace_group_create(const char *name, struct pid *owner);
/* Stops its tracing and discards its buffers, unless that has been done. */
void itrace_group_delete(struct itrace_group *group);
int itrace_group_delete_named(const char *name);

static inline struct itrace_group *itrace_group_of(struct kobject *kobj)
{
	return container_of(kobj, struct itrace_group, kobj);
}

static inline bool itrace_group_is_default(struct itrace_group *group)
{
	return group->kobj.parent == kernel_kobj;
}

#endif /* ITRACE_GROUPS_H */
