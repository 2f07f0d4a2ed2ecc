// SPDX-License-Identifier: GPL-2.0
/* With page table isolation each entry switches page tables, the step exception's too. */
/* selftest: long boot=pti=on boot=preempt=full */
#include "support/scenario.h"
#include "support/subject.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1200

TEST(everything)
{
	ASSERT_NE(NULL, strstr(read_file("/proc/cpuinfo", NULL), " pti "));
	ASSERT_NE(NULL, strstr(read_file(PREEMPT_FILE, NULL), "(full)"));
	follow_everything();
}

TEST_HARNESS_MAIN
