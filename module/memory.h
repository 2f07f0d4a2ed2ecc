/* SPDX-License-Identifier: GPL-2.0 */
/* Large allocations, which fail rather than cost a process its life. */
#ifndef ITRACE_MEMORY_H
#define ITRACE_MEMORY_H

#include <linux/gfp.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/sizes.h>

/* Reclaims as GFP_KERNEL does, but fails where that would call the OOM killer. */
#define ITRACE_GFP_LARGE	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * Whether @size bytes can be kept for long. Taking the last of the memory would
 * only leave the OOM killer to whoever allocates next, such as the recorder.
 */
static inline bool itrace_memory_to_spare(u64 size)
{
	u64 least = min_t(u64, (u64)totalram_pages() * PAGE_SIZE / 32, SZ_64M);

	return size + clamp_t(u64, size, least, SZ_256M) <= (u64)si_mem_available() * PAGE_SIZE;
}

#endif /* ITRACE_MEMORY_H */
