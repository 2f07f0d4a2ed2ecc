/* SPDX-License-Identifier: GPL-2.0 */
/* Which system calls are followed into the kernel. */
#ifndef ITRACE_SYSCALL_FILTER_H
#define ITRACE_SYSCALL_FILTER_H

#include <linux/bitmap.h>
#include <linux/nospec.h>

#include "stream/group.h"

/* The numbers are the native ABI's, so other calls pass only if everything does. */
static inline bool itrace_syscall_filter_passes(const struct itrace_syscall_filter *filter,
						unsigned long nr, bool compat)
{
	if (compat || nr >= ITRACE_FILTER_CALLS)
		return bitmap_empty(filter->blocked, ITRACE_FILTER_CALLS);
	return !test_bit(array_index_nospec(nr, ITRACE_FILTER_CALLS), filter->blocked);
}

int itrace_syscall_filter_parse(struct itrace_syscall_filter *filter, const char *text);
/* For a sysfs page. */
ssize_t itrace_syscall_filter_show(const struct itrace_syscall_filter *filter, char *page);

#endif /* ITRACE_SYSCALL_FILTER_H */
