// SPDX-License-Identifier: GPL-2.0
/*
 * 1,000 enable and disable cycles with 50 module reloads.
 *
 * selftest: long on=6.12,debug
 */
#include "support/storm.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 7000

TEST(storm)
{
	weather_storm(2, 1000);
}

TEST_HARNESS_MAIN
