// SPDX-License-Identifier: GPL-2.0

#include <linux/cpuhotplug.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "cache.h"

DEFINE_PER_CPU(struct itrace_cache *, itrace_cache);
static int hotplug_state;

static int alloc_cache(unsigned int cpu)
{
	struct itrace_cache *cache = vmalloc_node(sizeof(*cache), cpu_to_node(cpu));

	if (!cache)
		return -ENOMEM;
	memset(cache, 0, offsetof(struct itrace_cache, arena));
	per_cpu(itrace_cache, cpu) = cache;
	return 0;
}

static int free_cache(unsigned int cpu)
{
	vfree(per_cpu(itrace_cache, cpu));
	per_cpu(itrace_cache, cpu) = NULL;
	return 0;
}

int itrace_caches_start(void)
{
	hotplug_state = cpuhp_setup_state(CPUHP_BP_PREPARE_DYN, "itrace:prepare", alloc_cache,
					  free_cache);
	return min(hotplug_state, 0);
}

void itrace_caches_stop(void)
{
	cpuhp_remove_state(hotplug_state);
}
