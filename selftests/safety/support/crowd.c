// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "../../workloads/check.h"
#include "../../workloads/rseq_counter.h"
#include "audit.h"
#include "crowd.h"
#include "machine.h"
#include "puppet.h"
#include "util.h"

#define LEAST_WORK 200

void expect_crowd_counted(struct group *group, unsigned int processes, unsigned int threads)
{
	unsigned int count = processes + threads;
	struct puppet *crowd[count];
	struct audit audit;

	for (unsigned int i = 0; i < count; i++) {
		crowd[i] = i <= processes ? puppet_fork(NULL) : puppet_thread(crowd[processes]);
		if (i <= processes)
			group_set(group, "enable", format("%d", crowd[i]->pid));
	}
	group_drain_start(group);
	for (unsigned int i = 0; i < count; i++)
		puppet_start(crowd[i], work, LEAST_WORK + i);
	for (unsigned int i = 0; i < count; i++)
		puppet_finish(crowd[i]);
	audit = audit_group(group);
	check(audit_exact(&audit));
	check_equal(audit.starts, count);
	check_equal(audit.totals.instructions, group_stat(group, "instructions"));
	for (unsigned int i = 0; i < count; i++)
		check_equal(audit_work_of(&audit, crowd[i]->tid), LEAST_WORK + i);
}

static struct {
	unsigned long added, exchanged, guarded, per_cpu[CPU_SETSIZE];
	unsigned long whole;		/* all zeros or all ones */
	unsigned long data, flag;	/* flag never runs ahead of data */
	pthread_mutex_t mutex;
	bool over;
} *shared;

#define load(word) __atomic_load_n(&shared->word, __ATOMIC_ACQUIRE)
#define store(word, value) __atomic_store_n(&shared->word, value, __ATOMIC_RELEASE)

static void add_one(unsigned long round)
{
	unsigned long seen = load(flag);

	check(load(data) >= seen);
	seen = load(whole);
	check(!seen || !~seen);
	store(whole, -(round & 1));

	__atomic_add_fetch(&shared->added, 1, __ATOMIC_RELAXED);
	seen = load(exchanged);
	while (!__atomic_compare_exchange_n(&shared->exchanged, &seen, seen + 1, false,
					    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	rseq_increment(shared->per_cpu);

	pthread_mutex_lock(&shared->mutex);
	store(data, ++shared->guarded);
	store(flag, shared->guarded);
	pthread_mutex_unlock(&shared->mutex);
}

static long add_rounds(long rounds)
{
	for (long round = 0; round < rounds; round++) {
		add_one(round);
		work(1);
	}
	return rounds;
}

/* Waking often preempts the traced thread on the same CPU at all sorts of places. */
static long add_until_over(long unused)
{
	long round = 0;

	while (!load(over)) {
		add_one(round++);
		if (round % 64 == 0)
			usleep(500);
	}
	return round;
}

void expect_shared_totals(struct group *group, unsigned long rounds)
{
	struct puppet *process, *traced[2], *untraced[2];
	unsigned long total = 0;
	struct audit audit;

	shared = shared_memory(sizeof(*shared));
	process = puppet_fork(NULL);
	for (int cpu = 0; cpu < 2; cpu++) {
		traced[cpu] = puppet_thread(process);
		untraced[cpu] = puppet_thread(process);
		move_to_cpu(traced[cpu]->tid, cpu);
		move_to_cpu(untraced[cpu]->tid, cpu);
		group_set(group, "enable", format("tid:%d", traced[cpu]->tid));
		puppet_start(untraced[cpu], add_until_over, 0);
	}
	group_drain_start(group);
	puppet_start(traced[0], add_rounds, rounds);
	total += puppet_do(traced[1], add_rounds, rounds) + puppet_finish(traced[0]);
	store(over, true);
	total += puppet_finish(untraced[0]) + puppet_finish(untraced[1]);

	check(total > 2 * rounds);
	check_equal(shared->added, total);
	check_equal(shared->exchanged, total);
	check_equal(shared->guarded, total);
	check_equal(shared->per_cpu[0] + shared->per_cpu[1], total);
	audit = audit_group(group);
	check(audit_exact(&audit));
	check_equal(audit.work, 2 * rounds);
}
