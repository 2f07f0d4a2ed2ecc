/* SPDX-License-Identifier: GPL-2.0 */
/* Each CPU's block cache and interpreter, which all groups share. Used with interrupts off. */
#ifndef ITRACE_CPU_STATE_H
#define ITRACE_CPU_STATE_H

#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "machine.h"
#include "mm/mappings.h"

struct itrace_cpu_state {
	struct itrace_cache cache;
	struct itrace_machine machine;
	struct itrace_journal journal;
	struct itrace_executed logged;	/* too large for the stack */
	u8 scratch[ITRACE_MAPPING_MAX] __aligned(8);	/* for a mapping, or a record's contents */

	unsigned int cpu;
	size_t grow_at;		/* the cache is to be enlarged once it has used more */
	struct delayed_work grow;
	struct itrace_block *few_buckets[];	/* the cache's first index */
};

/* Valid on every online CPU between the two calls, which sleep. */
DECLARE_PER_CPU(struct itrace_cpu_state *, itrace_cpu_state);
int itrace_cpu_states_start(void);
void itrace_cpu_states_stop(void);

/* Asks for a larger cache if this one is filling up. Not from a step in kernel mode. */
static inline void itrace_cpu_state_tend(void)
{
	struct itrace_cpu_state *state = this_cpu_read(itrace_cpu_state);

	if (unlikely(state->cache.used > state->grow_at)) {
		state->grow_at = SIZE_MAX;
		queue_delayed_work(system_dfl_wq, &state->grow, 0);
	}
}

#endif /* ITRACE_CPU_STATE_H */
