// SPDX-License-Identifier: GPL-2.0

#include <linux/slab.h>
#include <linux/sysfs.h>

#include "filter/syscall_filter.h"

int itrace_syscall_filter_parse(struct itrace_syscall_filter *filter, const char *text)
{
	DECLARE_BITMAP(chosen, ITRACE_FILTER_CALLS);
	char *list = kstrdup(text, GFP_KERNEL);
	int err;

	if (!list)
		return -ENOMEM;
	/* The parser would stop at a newline. It knows "all". */
	strreplace(list, '\n', ',');
	err = bitmap_parselist(list, chosen, ITRACE_FILTER_CALLS);
	kfree(list);
	if (err)
		return err;
	if (bitmap_empty(chosen, ITRACE_FILTER_CALLS))
		return -EINVAL;
	bitmap_complement(filter->blocked, chosen, ITRACE_FILTER_CALLS);
	return 0;
}

ssize_t itrace_syscall_filter_show(const struct itrace_syscall_filter *filter, char *page)
{
	DECLARE_BITMAP(chosen, ITRACE_FILTER_CALLS);

	bitmap_complement(chosen, filter->blocked, ITRACE_FILTER_CALLS);
	if (bitmap_full(chosen, ITRACE_FILTER_CALLS))
		return sysfs_emit(page, "all\n");
	return sysfs_emit(page, "%*pbl\n", ITRACE_FILTER_CALLS, chosen);
}
