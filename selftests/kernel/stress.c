// SPDX-License-Identifier: GPL-2.0
/* Programs and stressors followed into the kernel, beside the kernel's other tracers. */
/* selftest: long race */
#include "support/company.h"
#include "support/scenario.h"
#include "support/subject.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1200

TEST(stressors_one_by_one)
{
	static const char *const names[] = {
		"syscall", "get", "fork", "clone", "pthread", "futex", "nanosleep", "mmap", "sigq",
		"pipe", "open", "poll", "sockpair", "switch", "timer",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_GT(follow_stressors(names[i], 150000).all.instructions, 0);
}

FIXTURE(beside) {};
FIXTURE_VARIANT(beside) { const struct company *company; };
FIXTURE_VARIANT_ADD(beside, kprobes) { &with_kprobes };
FIXTURE_VARIANT_ADD(beside, perf) { &with_perf };
FIXTURE_VARIANT_ADD(beside, function_tracer) { &with_function_tracer };
FIXTURE_VARIANT_ADD(beside, graph_tracer) { &with_graph_tracer };
FIXTURE_VARIANT_ADD(beside, full_preemption) { &with_full_preemption };

FIXTURE_SETUP(beside)
{
	if (access(variant->company->file, F_OK))
		SKIP(return, "this kernel has no %s", variant->company->file);
	variant->company->start();
}

FIXTURE_TEARDOWN(beside)
{
	EXPECT_GT(variant->company->stop(), 0);
}

TEST_F(beside, everything)
{
	follow_everything();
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
