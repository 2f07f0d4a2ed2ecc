/* SPDX-License-Identifier: GPL-2.0 */
/* Address filters: which user code is recorded. */
#ifndef ITRACE_RANGES_H
#define ITRACE_RANGES_H

#include <linux/fs.h>
#include <linux/seq_buf.h>

#include "mm/mappings.h"

#define ITRACE_RANGES_MAX	256

struct itrace_range {
	struct file *file;	/* if set, the numbers are offsets in it */
	const struct inode *inode;
	u64 start, end;
	bool exclude;
};

/* Constant, and replaced as a whole. Read with interrupts off. */
struct itrace_ranges {
	u64 id;			/* never reused */
	bool any_include;
	unsigned int count;
	struct itrace_range list[];
};

/*
 * Whether code at @ip, in @mapping (or NULL), is recorded. @reach, if given, is
 * lowered to the number of bytes for which the answer is sure to stay the same.
 */
bool itrace_ranges_admit(const struct itrace_ranges *ranges, const struct itrace_mapping *mapping,
			 u64 ip, u64 *reach);

/*
 * These sleep. @line is "include" or "exclude", then START-END, START-END@PATH or
 * @PATH. After success, the caller has a reference to the range's file, if any.
 */
int itrace_range_parse(struct itrace_range *range, char *line);
/* Returns a copy of @old (or NULL) with @range added. */
struct itrace_ranges *itrace_ranges_add(const struct itrace_ranges *old,
					const struct itrace_range *range);
void itrace_ranges_free(struct itrace_ranges *ranges);
void itrace_ranges_show(const struct itrace_ranges *ranges, struct seq_buf *text);

#endif /* ITRACE_RANGES_H */
