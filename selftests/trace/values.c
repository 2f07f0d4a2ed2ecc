// SPDX-License-Identifier: GPL-2.0
/* Loads and stores have the addresses, sizes and values that their programs list. */
/* selftest: x86 at_once */
#include "known_list.h"

ENGINE_FIXTURE(known);

TEST_F(known, with_values)
{
	check_list(_metadata, self->group, "known_values", 50, true);
}

TEST_F(known, without_values)
{
	group_set(self->group, "values", "0");
	check_list(_metadata, self->group, "known_values", 50, false);
}

#ifdef __x86_64__
TEST_F(known, lanes)
{
	check_list(_metadata, self->group, "known_lanes", 20, true);
}

TEST_F(known, lanes_without_values)
{
	group_set(self->group, "values", "0");
	check_list(_metadata, self->group, "known_lanes", 20, false);
}
#endif

/* The linker puts the file's second page at 0x401000. */
TEST_F(known, code_bytes)
{
	char *path = workload("known_values"), *file = read_file(path, NULL);
	struct itrace_reader *reader;

	group_run(self->group, ARGV(path));
	reader = trace_open(self->group->drained);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		const struct itrace_insn *code = event->insn.code;

		ASSERT_EQ(0, memcmp(code->bytes, file + code->ip - 0x400000, code->length));
		ASSERT_TRUE(code->map && code->map->object);
		ASSERT_STREQ(path, code->map->object->path);
	}
	EXPECT_GT(trace_finish(reader).instructions, 50);
}

TEST_HARNESS_MAIN
