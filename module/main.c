// SPDX-License-Identifier: GPL-2.0
/* itrace: records the instructions that chosen processes execute. */

#include <linux/debugfs.h>
#include <linux/module.h>
#include <itrace/version.h>

#include "control/control.h"
#include "files/groups.h"
#include "files/session.h"
#include "files/snapshot.h"
#include "files/sysfs.h"

static struct itrace_group *root;
static struct dentry *session_file;

static int __init itrace_init(void)
{
	int err;

	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		pr_err("PREEMPT_RT is not supported: following a fork allocates in atomic context\n");
		return -EOPNOTSUPP;
	}

	err = itrace_channels_init();
	if (err)
		return err;
	err = itrace_control_init();
	if (err)
		goto exit_channels;
	root = itrace_groups_init(itrace_group_files);
	err = PTR_ERR_OR_ZERO(root);
	if (err)
		goto exit_control;
	err = sysfs_create_group(&root->kobj, &itrace_root_files);
	if (err)
		goto exit_groups;
	session_file = debugfs_create_file("session", 0400, root->dir, NULL, &itrace_session_fops);
	return 0;

exit_groups:
	itrace_groups_exit();
	itrace_snapshots_exit();
exit_control:
	itrace_control_exit();
exit_channels:
	itrace_channels_exit();
	return err;
}

static void __exit itrace_exit(void)
{
	debugfs_remove(session_file);
	sysfs_remove_group(&root->kobj, &itrace_root_files);
	itrace_groups_exit();
	itrace_snapshots_exit();
	itrace_control_exit();
	itrace_channels_exit();
}

module_init(itrace_init);
module_exit(itrace_exit);

MODULE_DESCRIPTION("Instruction and branch tracing without trace hardware");
MODULE_LICENSE("GPL");
MODULE_VERSION(ITRACE_VERSION);
