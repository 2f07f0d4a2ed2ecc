// SPDX-License-Identifier: GPL-2.0
/*
 * Many tasks, much contention and many random programs.
 *
 * selftest: long race
 */
#include "support/audit.h"
#include "support/crowd.h"
#include "support/puppet.h"
#include "support/random.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1800

#define MAX_THREADS 4096

ENGINE_FIXTURE(endurance);

TEST_F(endurance, two_hundred_processes_and_64_threads)
{
	expect_crowd_counted(self->group, 200, 64);
}

TEST_F(endurance, shared_totals)
{
	expect_shared_totals(self->group, 10000);
}

TEST(limit_on_threads)
{
	struct puppet *many = puppet_fork(NULL), *last = puppet_fork(NULL);
	struct puppet *pair = puppet_fork(NULL);
	struct group *group = group_open("fast");
	struct audit audit;

	for (int threads = 1; threads < MAX_THREADS - 1; threads++)
		puppet_thread(many);
	puppet_thread(pair);
	group_set(group, "enable", format("%d", many->pid));
	EXPECT_EQ(ENOSPC, group_write(group, "enable", format("%d", pair->pid)));
	EXPECT_STREQ(format("%d", many->pid), group_get(group, "enable"));

	/* A child past the limit runs untraced, and the trace says so. */
	group_set(group, "enable", format("%d", last->pid));
	puppet_do(puppet_fork(last), work, 10);
	audit = audit_group(group);
	EXPECT_TRUE(audit_sound(&audit));
	EXPECT_EQ(1, audit.totals.lost);
	EXPECT_EQ(0, audit.work);
}

TEST(random_programs)
{
	/* At seed 346 QEMU garbles the flags at a fault, and kills even the untraced run. */
	for (unsigned int seed = 40; seed < 340; seed += 50)
		expect_random_programs_agree(seed, 50);
}

TEST_HARNESS_MAIN
