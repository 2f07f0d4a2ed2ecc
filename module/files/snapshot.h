/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sysfs reads a long file a page at a time, and does not say when it is closed.
 * So a text is kept here between one read and the next, and its pages fit
 * together though the list changes meanwhile. Both functions sleep.
 */
#ifndef ITRACE_SNAPSHOT_H
#define ITRACE_SNAPSHOT_H

#include <linux/fs.h>

/*
 * Reads from @text, from kvmalloc(), which is taken over. With NULL, reads on
 * in the text that @file was last given, or fails with -ESTALE.
 */
ssize_t itrace_snapshot_read(const struct file *file, char *text, char *buf, loff_t offset,
			     size_t count);
void itrace_snapshots_exit(void);

#endif /* ITRACE_SNAPSHOT_H */
