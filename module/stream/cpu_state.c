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

DEFINE_PER_CPU(struct itrace_cpu_state *, itrace_cpu_state);
static int hotplug_state;

struct handover {
	struct itrace_cpu_state *state;
	void *memory;		/* the new, and afterwards whatever is to be freed */
};

/* Early enough that more memory usually comes before the cache has to be emptied. */
static void plan_growth(struct itrace_cpu_state *state)
{
	u64 share = ((u64)totalram_pages() << PAGE_SHIFT) / MEMORY_SHARE / num_online_cpus();
	size_t size = state->cache.size;

	if (size == ITRACE_CACHE_EXTENTS * ITRACE_EXTENT_SIZE ||
	    size + ITRACE_EXTENT_SIZE + LARGE_INDEX_SIZE > share)
		state->grow_at = SIZE_MAX;
	else
		state->grow_at = size - max(size / 8, ITRACE_EXTENT_SIZE / 2);
}

/* The index grows just once, and while there are few blocks to lose by it. */
static bool has_small_index(const struct itrace_cpu_state *state)
{
	return state->cache.buckets == state->few_buckets;
}

static void hand_over(void *data)
{
	struct handover *handover = data;
	struct itrace_cpu_state *state = handover->state;

	if (has_small_index(state))
		itrace_cache_set_index(&state->cache, handover->memory, MANY_BUCKETS);
	else
		itrace_cache_add_extent(&state->cache, handover->memory);
	handover->memory = NULL;
	plan_growth(state);
}

static void grow(struct work_struct *work)
{
	struct itrace_cpu_state *state = container_of(work, struct itrace_cpu_state, grow.work);
	struct handover handover = { state };
	int node = cpu_to_node(state->cpu);
	size_t size = has_small_index(state) ? LARGE_INDEX_SIZE : ITRACE_EXTENT_SIZE;

	if (itrace_memory_to_spare(size))
		handover.memory = kvzalloc_node(size, ITRACE_GFP_LARGE, node);
	if (!handover.memory) {
		queue_delayed_work(system_dfl_wq, &state->grow, RETRY_DELAY);
		return;
	}
	/* No block is in use while that CPU has interrupts on. */
	smp_call_function_single(state->cpu, hand_over, &handover, true);
	kvfree(handover.memory);
}

static int alloc_cpu_state(unsigned int cpu)
{
	int node = cpu_to_node(cpu);
	void *extent = kvmalloc_node(ITRACE_EXTENT_SIZE, ITRACE_GFP_LARGE, node);
	struct itrace_cpu_state *state;

	state = kvzalloc_node(struct_size(state, few_buckets, FEW_BUCKETS),
			      ITRACE_GFP_LARGE, node);
	if (!state || !extent) {
		kvfree(extent);
		kvfree(state);
		return -ENOMEM;
	}
	itrace_cache_set_index(&state->cache, state->few_buckets, FEW_BUCKETS);
	itrace_cache_add_extent(&state->cache, extent);
	plan_growth(state);
	state->journal.cache = &state->cache;
	state->cpu = cpu;
	INIT_DELAYED_WORK(&state->grow, grow);
	per_cpu(itrace_cpu_state, cpu) = state;
	return 0;
}

static int free_cpu_state(unsigned int cpu)
{
	struct itrace_cpu_state *state = per_cpu(itrace_cpu_state, cpu);
	unsigned int i;

	per_cpu(itrace_cpu_state, cpu) = NULL;
	cancel_delayed_work_sync(&state->grow);
	for (i = 0; i < ITRACE_CACHE_EXTENTS; i++)
		kvfree(state->cache.extents[i]);
	if (!has_small_index(state))
		kvfree(state->cache.buckets);
	kvfree(state);
	return 0;
}

int itrace_cpu_states_start(void)
{
	if (!itrace_memory_to_spare((u64)ITRACE_EXTENT_SIZE * num_online_cpus()))
		return -ENOMEM;
	hotplug_state = cpuhp_setup_state(CPUHP_BP_PREPARE_DYN, "itrace:prepare", alloc_cpu_state,
					  free_cpu_state);
	return min(hotplug_state, 0);
}

void itrace_cpu_states_stop(void)
{
	cpuhp_remove_state(hotplug_state);
}
