/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernel versions. */
#ifndef ITRACE_COMPAT_H
#define ITRACE_COMPAT_H

#include <linux/fs.h>
#include <linux/sched.h>
#include <linux/version.h>

#ifdef PF_USER_WORKER
#define ITRACE_PF_USER_WORKER	PF_USER_WORKER
#else
#define ITRACE_PF_USER_WORKER	0
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define itrace_file_path(file)		(&(file)->f_path)
#define itrace_inode_mtime(inode)	((inode)->i_mtime)
#else
#define itrace_file_path(file)		file_user_path(file)
#define itrace_inode_mtime(inode)	inode_get_mtime(inode)
#endif

#endif /* ITRACE_COMPAT_H */
