// SPDX-License-Identifier: GPL-2.0
/* What the processor forbids faults just as it does untraced, and the trace shows where. */
/* selftest: pages at_once */
#include "test.h"

#define ROUNDS 3

ENGINE_FIXTURE(forbidden);

static void check_fault(struct __test_metadata *_metadata, struct group *group, char *name,
			int code)
{
	char *const *argv = ARGV(workload("forbidden-static"), name);
	struct process *untraced = process_run(argv), *traced = group_run(group, argv);
	struct itrace_reader *reader = trace_open(group->drained);
	int signal, seen_code, faults = 0, signals = 0;
	uint64_t ip, address;

	ASSERT_EQ(0, untraced->status);
	ASSERT_EQ(4, sscanf(untraced->out, "signal %d code %d ip %lx address %lx",
			    &signal, &seen_code, &ip, &address));
	ASSERT_EQ(SIGSEGV, signal);
	ASSERT_EQ(code, seen_code);
	EXPECT_EQ(0, traced->status);
	EXPECT_STREQ(untraced->out, traced->out);

	for_each_event(event, reader) {
		if (event->type == ITRACE_EVENT_INSN) {
			ASSERT_NE(ip, event->insn.code->ip);
		} else if (event->type == ITRACE_EVENT_FAULT) {
			EXPECT_EQ(ip, event->fault.ip);
			EXPECT_EQ(address, event->fault.address);
			faults++;
		} else if (event->type == ITRACE_EVENT_SIGNAL) {
			EXPECT_EQ(SIGSEGV, event->signal.number);
			EXPECT_EQ(code, event->signal.code);
			signals++;
		}
	}
	EXPECT_EQ(ROUNDS, faults);
	EXPECT_EQ(ROUNDS, signals);
	EXPECT_EQ(0, trace_finish(reader).lost);
	EXPECT_EQ(!strcmp(group_get(group, "engine"), "fast"), group_stat(group, "interpreted") > 0);
}

TEST_F(forbidden, code_in_a_data_page)
{
	check_fault(_metadata, self->group, "execute-data", SEGV_ACCERR);
}

TEST_F(forbidden, store_to_a_read_only_page)
{
	check_fault(_metadata, self->group, "store-read-only", SEGV_ACCERR);
}

TEST_F(forbidden, store_that_ends_in_a_read_only_page)
{
	check_fault(_metadata, self->group, "store-into-read-only", SEGV_ACCERR);
}

TEST_F(forbidden, load_from_the_kernel)
{
	check_fault(_metadata, self->group, "load-kernel", SEGV_MAPERR);
}

TEST_F(forbidden, store_to_the_kernel)
{
	check_fault(_metadata, self->group, "store-kernel", SEGV_MAPERR);
}

TEST_F(forbidden, jump_to_the_kernel)
{
	check_fault(_metadata, self->group, "execute-kernel", SEGV_MAPERR);
}

TEST_HARNESS_MAIN
