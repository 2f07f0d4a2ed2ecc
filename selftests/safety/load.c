// SPDX-License-Identifier: GPL-2.0
/* Short versions of the runs in storm.c and endurance.c. */
/* selftest: races */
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
	weather_storm(1, 20);
}

TEST_HARNESS_MAIN
