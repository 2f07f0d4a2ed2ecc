/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each thread's counters, which outlive it in its group's ledger.
 *
 * A thread adds to its own with interrupts off. Totals are worked out only when
 * they are read, so that an exit costs the same however deep the family is.
 */
#ifndef ITRACE_COUNTERS_H
#define ITRACE_COUNTERS_H

#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* Past this many ended threads, the oldest remain only in their parents' totals. */
#define ITRACE_ENDED_MAX	16384

enum itrace_counter {
	ITRACE_COUNT_INSTRUCTIONS,
	ITRACE_COUNT_KERNEL_INSTRUCTIONS,
	ITRACE_COUNT_BRANCHES,
	ITRACE_COUNT_LOADS,
	ITRACE_COUNT_STORES,
	ITRACE_COUNT_SYSCALLS,
	ITRACE_COUNT_SWITCHES,
	ITRACE_COUNT_TSC,
	ITRACE_NR_COUNTERS
};

struct itrace_counters {
	u64 own[ITRACE_NR_COUNTERS];
	u64 on_cpu_since;	/* the time stamp counter that @own is good up to */
	u32 pid, tid;
	char name[TASK_COMM_LEN];
	bool ended;		/* the thread has let go of this */

	/* Under the ledger's mutex, once it is in the list. */
	struct list_head node;
	u64 number;
	struct itrace_counters *parent;
	bool forgotten;
	struct itrace_counters *next_gone;
	u64 absorbed[ITRACE_NR_COUNTERS];	/* from descendants that were forgotten */
	unsigned int row;			/* in the text being made */
};

struct itrace_ledger {
	struct mutex mutex;	/* held to remove from the list, or to walk it */
	raw_spinlock_t lock;	/* held to change the list */
	struct list_head list;	/* a parent comes before its children */
	u64 last_number;
	atomic_t nr_ended;
	struct work_struct trim;
	u64 forgotten[ITRACE_NR_COUNTERS];	/* from all threads that have left the list */
};

void itrace_ledger_init(struct itrace_ledger *ledger);
/* All its threads have ended. Sleeps. */
void itrace_ledger_destroy(struct itrace_ledger *ledger);
/* The text of the "counters" file, to be freed with kvfree(), or NULL. Sleeps. */
char *itrace_ledger_show(struct itrace_ledger *ledger);

/* Interrupts off. The ledger takes over @counters, from kzalloc(). @parent has not ended. */
void itrace_ledger_add(struct itrace_ledger *ledger, struct itrace_counters *counters,
		       struct itrace_counters *parent);
/* Not from the scheduler. The caller must not touch @counters again. */
void itrace_ledger_end(struct itrace_ledger *ledger, struct itrace_counters *counters);

#endif /* ITRACE_COUNTERS_H */
