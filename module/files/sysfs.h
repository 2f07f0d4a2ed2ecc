/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ITRACE_SYSFS_H
#define ITRACE_SYSFS_H

#include <linux/sysfs.h>

/* The files of every group, and those that only the default group has. */
extern const struct attribute_group *itrace_group_files[];
extern const struct attribute_group itrace_root_files;

#endif /* ITRACE_SYSFS_H */
