/* SPDX-License-Identifier: GPL-2.0 */
/* An area's memory, and its two mappings in a process. Unless they say otherwise, these sleep. */
#ifndef ITRACE_REGION_H
#define ITRACE_REGION_H

#include <linux/cred.h>
#include <linux/mm_types.h>

#include "compiled/area.h"

#define ITRACE_REGION_BLOCKS_MIN	(1 << 12)
#define ITRACE_REGION_BLOCKS_MAX	(1 << 17)

struct itrace_process;

struct itrace_region {
	struct itrace_process *process;
	struct itrace_area *area;
	void *shared;		/* the area's data and code */
	struct file *file;	/* stands for the mappings, wherever the process moves them */
	unsigned long start, size;

	/* For the one CPU that runs it, with interrupts off. */
	u64 key;		/* the ranges and spots that its blocks were cut for */
	size_t definitions;	/* bytes of stream that describing them all could take */
	size_t widest_definition;

	/* Under the process's lock: code whose copies must be retired, if @first <= @last. */
	u64 changed_first, changed_last;
};

/* Returns NULL unless the memory can be spared. It is to lie at @start. */
struct itrace_region *itrace_region_create(unsigned int capacity, unsigned long start);
/* A failure may leave something for itrace_region_unmap() to remove. */
int itrace_region_map(struct itrace_region *region, struct mm_struct *mm, const struct cred *cred);
/* With @moved, it is sought all over @mm. */
void itrace_region_unmap(struct itrace_region *region, struct mm_struct *mm, bool moved);
/* Empties whatever is still mapped, as after the process has sealed it. */
void itrace_region_destroy(struct itrace_region *region);

/* Interrupts off, on the region's CPU. */
static inline void itrace_region_empty(struct itrace_region *region, unsigned int options)
{
	itrace_area_empty(region->area, options);
	region->definitions = 0;
	region->widest_definition = 0;
}

#endif /* ITRACE_REGION_H */
