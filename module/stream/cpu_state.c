// SPDX-License-Identifier: GPL-2.0
/* A cache starts small, and grows only on the CPUs that run large programs. */

#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/topology.h>

#include "memory.h"
#include "stream/cpu_state.h"

/* A typical block takes 300 bytes. */
#define FEW_BUCKETS	SZ_8K
#define MANY_BUCKETS	SZ_256K
#define LARGE_INDEX_SIZE (MANY_BUCKETS * sizeof(struct itrace_block *))
#define RETRY_DELAY	(10 * HZ)
#define MEMORY_SHARE	8	/* together, caches grow to this part of all memory at most */

DEFINE_PER_CPU(struct itrace_workspace *, itrace_workspace);
static int hotplug_state;

struct handover {
	struct itrace_workspace *workspace;
	void *memory;		/* the new, and afterwards whatever is to be freed */
};

/* Early enough that more memory usually comes before the cache has to be emptied. */
static void plan_growth(struct itrace_workspace *workspace)
{
	u64 share = ((u64)totalram_pages() << PAGE_SHIFT) / MEMORY_SHARE / num_online_cpus();
	size_t size = workspace->cache.size;

	if (size == ITRACE_CACHE_EXTENTS * ITRACE_EXTENT_SIZE ||
	    size + ITRACE_EXTENT_SIZE + LARGE_INDEX_SIZE > share)
		workspace->grow_at = SIZE_MAX;
	else
		workspace->grow_at = size - max(size / 8, ITRACE_EXTENT_SIZE / 2);
}

/* The index grows just once, and while there are few blocks to lose by it. */
static bool has_small_index(const struct itrace_workspace *workspace)
{
	return workspace->cache.buckets == workspace->few_buckets;
}

static void hand_over(void *data)
{
	struct handover *handover = data;
	struct itrace_workspace *workspace = handover->workspace;

	if (has_small_index(workspace))
		itrace_cache_set_index(&workspace->cache, handover->memory, MANY_BUCKETS);
	else
		itrace_cache_add_extent(&workspace->cache, handover->memory);
	handover->memory = NULL;
	plan_growth(workspace);
}

static void grow(struct work_struct *work)
{
	struct itrace_workspace *workspace = container_of(work, struct itrace_workspace, grow.work);
	struct handover handover = { workspace };
	int node = cpu_to_node(workspace->cpu);
	size_t size = has_small_index(workspace) ? LARGE_INDEX_SIZE : ITRACE_EXTENT_SIZE;

	if (itrace_memory_to_spare(size))
		handover.memory = kvzalloc_node(size, ITRACE_GFP_LARGE, node);
	if (!handover.memory) {
		queue_delayed_work(system_dfl_wq, &workspace->grow, RETRY_DELAY);
		return;
	}
	/* No block is in use while that CPU has interrupts on. */
	smp_call_function_single(workspace->cpu, hand_over, &handover, true);
	kvfree(handover.memory);
}

static int alloc_workspace(unsigned int cpu)
{
	int node = cpu_to_node(cpu);
	void *extent = kvmalloc_node(ITRACE_EXTENT_SIZE, ITRACE_GFP_LARGE, node);
	struct itrace_workspace *workspace;

	workspace = kvzalloc_node(struct_size(workspace, few_buckets, FEW_BUCKETS),
				  ITRACE_GFP_LARGE, node);
	if (!workspace || !extent) {
		kvfree(extent);
		kvfree(workspace);
		return -ENOMEM;
	}
	itrace_cache_set_index(&workspace->cache, workspace->few_buckets, FEW_BUCKETS);
	itrace_cache_add_extent(&workspace->cache, extent);
	plan_growth(workspace);
	workspace->journal.cache = &workspace->cache;
	workspace->cpu = cpu;
	INIT_DELAYED_WORK(&workspace->grow, grow);
	per_cpu(itrace_workspace, cpu) = workspace;
	return 0;
}

static int free_workspace(unsigned int cpu)
{
	struct itrace_workspace *workspace = per_cpu(itrace_workspace, cpu);
	unsigned int i;

	per_cpu(itrace_workspace, cpu) = NULL;
	cancel_delayed_work_sync(&workspace->grow);
	for (i = 0; i < ITRACE_CACHE_EXTENTS; i++)
		kvfree(workspace->cache.extents[i]);
	if (!has_small_index(workspace))
		kvfree(workspace->cache.buckets);
	kvfree(workspace);
	return 0;
}

int itrace_workspaces_start(void)
{
	if (!itrace_memory_to_spare((u64)ITRACE_EXTENT_SIZE * num_online_cpus()))
		return -ENOMEM;
	hotplug_state = cpuhp_setup_state(CPUHP_BP_PREPARE_DYN, "itrace:prepare", alloc_workspace,
					  free_workspace);
	return min(hotplug_state, 0);
}

void itrace_workspaces_stop(void)
{
	cpuhp_remove_state(hotplug_state);
}
