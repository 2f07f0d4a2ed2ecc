/* SPDX-License-Identifier: GPL-2.0 */
/* How an ELF file is laid out in memory. */
#ifndef ITRACE_SEGMENTS_H
#define ITRACE_SEGMENTS_H

#include <linux/fs.h>

#define ITRACE_SEGMENTS_MAX	8

struct itrace_segment {
	u64 offset, size;	/* in the file */
	u64 address;		/* as linked */
};

struct itrace_segments {
	unsigned int count;
	struct itrace_segment list[ITRACE_SEGMENTS_MAX];
};

/* A file of another kind is one segment. Sleeps. */
void itrace_segments_read(struct itrace_segments *segments, struct file *file);
/* The address at which @offset is linked, or @offset if it is in no segment. */
u64 itrace_segments_address(const struct itrace_segments *segments, u64 offset);

#endif /* ITRACE_SEGMENTS_H */
