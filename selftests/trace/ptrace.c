// SPDX-License-Identifier: GPL-2.0
/* The addresses executed are those that a ptrace single-stepper sees, one for one. */
/* selftest: on=6.12 intel long=dynamic */
#include "test.h"

FIXTURE(program) {};
FIXTURE_SETUP(program) {}
FIXTURE_TEARDOWN(program) {}

FIXTURE_VARIANT(program) { const char *name; char *size; };
#ifdef __x86_64__
#define LEAST_STEPS 100000
FIXTURE_VARIANT_ADD(program, static) { "libc_mix-static", "19" };
FIXTURE_VARIANT_ADD(program, dynamic) { "libc_mix", "4" };
#else
/* A step takes the other guests several times as long. */
#define LEAST_STEPS 10000
FIXTURE_VARIANT_ADD(program, static) { "libc_mix-static", "3" };
FIXTURE_VARIANT_ADD(program, dynamic) { "libc_mix", "1" };
#endif

/* Stepping is slow, so both engines are held against one run of it. */
TEST_F_TIMEOUT(program, both_engines_equal_the_stepper, 900)
{
	char *const *argv = ARGV(workload(variant->name), variant->size);
	struct steps steps = stepper_run(argv, 0);

	ASSERT_EQ(0, steps.process->status);
	ASSERT_GT(steps.count, LEAST_STEPS);

	for (char *const *engine = ARGV("trap", "fast"); *engine; engine++) {
		struct group *group = group_open(*engine);
		struct process *traced = group_run(group, argv);
		struct itrace_reader *reader = trace_open(group->drained);
		size_t count = 0;

		TH_LOG("%s engine, %zu instructions", *engine, steps.count);
		EXPECT_EQ(0, traced->status);
		EXPECT_STREQ(steps.process->out, traced->out);
		for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
			ASSERT_LT(count, steps.count);
			ASSERT_EQ(steps.ips[count], event->insn.code->ip)
				TH_LOG("instruction %zu, in %s", count, trace_symbol(reader, event));
			count++;
		}
		EXPECT_EQ(steps.count, count);
		EXPECT_EQ(0, trace_finish(reader).lost);
		EXPECT_EQ(!strcmp(*engine, "fast"), group_untrapped(group) > count / 2);
	}
}

TEST_HARNESS_MAIN
