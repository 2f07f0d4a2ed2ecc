// SPDX-License-Identifier: GPL-2.0
/*
 * What the usual guest's processor lacks, and an old one of Intel's has: sysenter and PTI.
 *
 * selftest: x86 long on=6.12 cpu=vendor=GenuineIntel
 */
#include "support/claims.h"
#include "support/compat.h"
#include "test.h"

ENGINE_FIXTURE(intel);

TEST_F(intel, isolated_page_tables)
{
	ASSERT_STREQ("Mitigation: PTI\n",
		     read_file("/sys/devices/system/cpu/vulnerabilities/meltdown", NULL));
	EXPECT_TRUE(hazard_holds("fault_fetch_runs_off_page", variant->engine));
	EXPECT_TRUE(hazard_holds("fault_kernel_load", variant->engine));
}

TEST_F(intel, sysenter_matches_ptrace)
{
	expect_compat_steps(self->group, "compat32-static", SYSENTER_OPCODE);
}

TEST_F(intel, sysenter_with_exec_and_signal)
{
	expect_compat_exec(self->group);
}

TEST_HARNESS_MAIN
