// SPDX-License-Identifier: GPL-2.0
/*
 * A mapping is looked up once, however many there are. A thread sleeps for each look-up.
 *
 * selftest: x86
 */
#include "test.h"

#define MAPPINGS	3000

TEST(are_looked_up_once)
{
	struct group *group = group_open("fast");
	struct itrace_reader *reader;
	struct process *process;
	unsigned int calls = 0;

	/* That would ask the worker about each mapping. */
	compile_at_once(false);
	group_set(group, "buffer_size_kb", "16384");
	process = group_run(group, ARGV(workload("mappings-static"), format("%d", MAPPINGS), "3"));
	ASSERT_EQ(0, process->status);
	EXPECT_LT(atoi(process->out), MAPPINGS / 30);

	reader = trace_open(group->drained);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		const struct itrace_map *map = event->insn.code->map;

		ASSERT_NE(NULL, map);
		calls += map->start == event->insn.code->ip && strstr(map->object->path, "memfd:code");
	}
	EXPECT_EQ(3 * MAPPINGS, calls);
	group_close(group);
}

TEST_HARNESS_MAIN
