// SPDX-License-Identifier: GPL-2.0
/* Stressors followed into the kernel, and calls that ftrace makes much longer. */
/* selftest: long on=6.1,6.12 */
#include "support/company.h"
#include "support/scenario.h"
#include "support/subject.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1200

TEST(stressors_one_by_one)
{
	/*
	 * Even untraced, the one named "syscall" can wait for ever for a child that came too
	 * soon. "mmap" stays in user mode for minutes, so it runs only beside others.
	 */
	static const char *const names[] = {
		"dup", "get", "fork", "clone", "pthread", "futex", "nanosleep", "sigq",
		"pipe", "open", "poll", "sockpair", "switch", "timer",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_GT(follow_stressors(names[i], 150000).all.instructions, 0);
}

TEST(beside_the_graph_tracer)
{
	with_graph_tracer.start();
	EXPECT_EQ(3, follow_uses("futex nanosleep signal pipe").all.cpus);
	EXPECT_GT(with_graph_tracer.stop(), 0);
}

FIXTURE(under) {};
FIXTURE_VARIANT(under) { const struct company *company; };
FIXTURE_VARIANT_ADD(under, all_functions) { &with_all_functions };
FIXTURE_VARIANT_ADD(under, whole_graph) { &with_whole_graph };

FIXTURE_SETUP(under)
{
	if (access(variant->company->file, F_OK))
		SKIP(return, "this kernel has no %s", variant->company->file);
	variant->company->start();
}

FIXTURE_TEARDOWN(under)
{
	EXPECT_GT(variant->company->stop(), 0);
}

static void sleep_briefly(void)
{
	check(!usleep(100000));
}

TEST_F(under, one_call)
{
	struct group *group = kernel_group(CALLS(SYS_clock_nanosleep));
	struct flow flow = flow_check_whole(subject_run(group, sleep_briefly));

	TH_LOG("%lu kernel instructions, markers %#x", flow.all.instructions, flow.all.passed);
	EXPECT_GT(flow.all.instructions, 1000);
}

TEST_HARNESS_MAIN
