// SPDX-License-Identifier: GPL-2.0
/* Short versions of the runs in storm.c and endurance.c. */
/* selftest: races long=trap */
#include "support/crowd.h"
#include "support/storm.h"
#include "test.h"

ENGINE_FIXTURE(load);

TEST_F(load, crowd)
{
	expect_crowd_counted(self->group, 20, 8);
}

TEST_F(load, shared_totals)
{
	expect_shared_totals(self->group, 1000);
}

TEST(short_storm)
{
	/* That kernel is the one that notices a leak or a stale pointer. */
	weather_storm(1, on_debug_kernel() ? 100 : 20);
}

TEST_HARNESS_MAIN
