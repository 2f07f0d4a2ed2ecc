// SPDX-License-Identifier: GPL-2.0
/* The addresses executed, and on x86-64 the registers, are those that a ptrace stepper sees. */
/* selftest: on=6.12 intel long=dynamic,static */
#include "test.h"
#ifdef __x86_64__
#include "replayed.h"
#endif

FIXTURE(program) {};
FIXTURE_SETUP(program) {}
FIXTURE_TEARDOWN(program) {}

FIXTURE_VARIANT(program) { size_t least_steps; const char *name; char *size, *count; };
#ifdef RANDOM_PROGRAMS
FIXTURE_VARIANT_ADD(program, random) { 100000, "random_program-static", "7", "4" };
#else
FIXTURE_VARIANT_ADD(program, brief) { 10000, "libc_mix-static", "3" };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(program, static) { 100000, "libc_mix-static", "19" };
FIXTURE_VARIANT_ADD(program, dynamic) { 100000, "libc_mix", "4" };
#else
/* A step takes the other guests several times as long. */
FIXTURE_VARIANT_ADD(program, dynamic) { 10000, "libc_mix", "1" };
#endif
#endif

#ifdef __x86_64__
#define ENGINES ARGV("trap", "interpret", "fast")
#else
#define ENGINES ARGV("trap", "fast")
#endif

/* Stepping is slow, so all engines are held against one run of it. */
TEST_F_TIMEOUT(program, engines_equal_the_stepper, 900)
{
	char *const *argv = ARGV(workload(variant->name), variant->size, variant->count);
	struct steps steps = stepper_run(argv, 0);
	char *traces[3], **trace = traces;

	ASSERT_EQ(0, steps.process->status);
	ASSERT_GT(steps.count, variant->least_steps);

#ifdef __x86_64__
	compile_at_once(true);
#endif
	for (char *const *engine = ENGINES; *engine; engine++) {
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
		EXPECT_EQ(!!strcmp(*engine, "trap"), group_untrapped(group) > count / 2);
		*trace++ = group->drained;
	}
#ifdef __x86_64__
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
		size_t excused = expect_stepped_registers(traces[i], traces[!i], &steps);

		TH_LOG("%s engine: %zu with a register that is new in each run", ENGINES[i], excused);
		EXPECT_LT(excused, steps.count / 2);
	}
#endif
}

TEST_HARNESS_MAIN
