/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ITRACE_BUILD_ID_H
#define ITRACE_BUILD_ID_H

#include <linux/mm_types.h>
#include <linux/sizes.h>
#include <itrace/format.h>

#define ITRACE_IMAGE_HEAD	SZ_4K

/*
 * Reads the build id of the ELF image that is mapped at @header, a page's start.
 * Returns its size, or 0. Sleeps, and takes the mmap lock.
 */
unsigned int itrace_read_build_id(struct mm_struct *mm, unsigned long header,
				  u8 id[ITRACE_BUILD_ID_MAX]);
/* The same for a regular file whose start is cached, with room at @head. Does not sleep. */
unsigned int itrace_cached_build_id(struct file *file, void *head, u8 id[ITRACE_BUILD_ID_MAX]);

#endif /* ITRACE_BUILD_ID_H */
