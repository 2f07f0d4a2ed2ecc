/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernel versions. */
#ifndef ITRACE_COMPAT_H
#define ITRACE_COMPAT_H

#include <linux/fs.h>
#include <linux/sched.h>
#include <linux/uprobes.h>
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

struct uprobe;

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#define ITRACE_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm
#define itrace_uprobe_register(inode, offset, semaphore, consumer, handle) \
	uprobe_register_refctr(inode, offset, semaphore, consumer)
#define itrace_uprobe_unregister(inode, offset, consumer, handle) \
	uprobe_unregister(inode, offset, consumer)
#define itrace_uprobe_sync()	do { } while (0)
#else
#define ITRACE_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, struct mm_struct *mm
#define itrace_uprobe_register(inode, offset, semaphore, consumer, handle) \
	PTR_ERR_OR_ZERO(*(handle) = uprobe_register(inode, offset, semaphore, consumer))
#define itrace_uprobe_unregister(inode, offset, consumer, handle) \
	uprobe_unregister_nosync(handle, consumer)
#define itrace_uprobe_sync()	uprobe_unregister_sync()
#endif

#ifdef CONFIG_X86
#ifdef CONFIG_X86_FRED
#define itrace_x86_has_fred()		cpu_feature_enabled(X86_FEATURE_FRED)
#else
#define itrace_x86_has_fred()		false
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0) && LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
#define itrace_x86_preempt_count_ptr()	(&this_cpu_ptr(&pcpu_hot)->preempt_count)
#else
#define itrace_x86_preempt_count_ptr()	this_cpu_ptr(&__preempt_count)
#endif
#endif /* CONFIG_X86 */

#endif /* ITRACE_COMPAT_H */
