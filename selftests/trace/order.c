// SPDX-License-Identifier: GPL-2.0
/* Threads that pass a token under a lock are read in the order in which they held it. */
#include "test.h"

/* The workload's barriers make the token change hands at least this often. */
#define LEAST_HANDOVERS 20

FIXTURE(lock) {};
FIXTURE_SETUP(lock) {}
FIXTURE_TEARDOWN(lock) {}

FIXTURE_VARIANT(lock) { char *engine, *lock, *option; };
FIXTURE_VARIANT_ADD(lock, trap_mutex) { "trap", "mutex" };
FIXTURE_VARIANT_ADD(lock, trap_spin) { "trap", "spin" };
FIXTURE_VARIANT_ADD(lock, interpreted_mutex) { "interpret", "mutex" };
FIXTURE_VARIANT_ADD(lock, interpreted_spin) { "interpret", "spin" };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(lock, compiled_mutex) { "fast", "mutex" };
FIXTURE_VARIANT_ADD(lock, compiled_spin) { "fast", "spin" };
FIXTURE_VARIANT_ADD(lock, compiled_without_a_clock) { "fast", "spin", "no-clock" };
#endif

TEST_F(lock, true_order)
{
	struct group *group = group_open(variant->engine);
	uint64_t address, total, token = 0, handovers = 0, stamp = 0;
	bool compiles = !strcmp(variant->engine, "fast");
	struct itrace_reader *reader;
	struct process *process;
	uint32_t holder = 0;

	if (compiles)
		compile_at_once(true);
	process = group_run(group, ARGV(workload("token-static"), variant->lock, variant->option));
	ASSERT_EQ(0, process->status) TH_LOG("%s", process->err);
	ASSERT_EQ(2, sscanf(process->out, "%lx %lu", &address, &total));

	reader = trace_open(group->drained);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		const struct itrace_access *access = event->insn.accesses;

		for (; access < event->insn.accesses + event->insn.access_count; access++) {
			if (access->address != address)
				continue;
			token += access->store;
			ASSERT_EQ(token, access->value);
			if (!access->store)
				continue;
			/* Each taking of the lock has begun a stretch, even if nobody else wanted it. */
			ASSERT_GT(itrace_stretch_begin(reader), stamp);
			stamp = itrace_stretch_begin(reader);
			handovers += event->tid != holder;
			holder = event->tid;
		}
	}
	TH_LOG("%lu handovers, %lu compiled", handovers, group_stat(group, "compiled"));
	EXPECT_EQ(total, token);
	EXPECT_GE(handovers, LEAST_HANDOVERS);
	EXPECT_EQ(compiles, group_stat(group, "compiled") > 0);
	EXPECT_EQ(0, trace_finish(reader).lost);
}

TEST_HARNESS_MAIN
