// SPDX-License-Identifier: GPL-2.0
/*
 * Whole programs, with all that complicates a step at once: kprobes, ftrace, perf, full
 * preemption, and page table isolation, under which each exception switches page tables.
 *
 * selftest: long on=6.12 boot=pti=on boot=preempt=full
 */
#include "support/company.h"
#include "support/scenario.h"
#include "support/subject.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 7000

TEST(everything)
{
	ASSERT_NE(NULL, strstr(read_file("/proc/cpuinfo", NULL), " pti "));
	ASSERT_STREQ("full", set_preemption("full"));
	with_kprobes.start();
	with_perf.start();
	with_function_tracer.start();
	follow_everything();
	EXPECT_GT(with_function_tracer.stop(), 0);
	EXPECT_GT(with_perf.stop(), 0);
	EXPECT_GT(with_kprobes.stop(), 0);
}

TEST_HARNESS_MAIN
