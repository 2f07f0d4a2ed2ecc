// SPDX-License-Identifier: GPL-2.0
/* A page with a known memory error, which the kernel could not take from the program. */
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "../workloads/check.h"
#include "test.h"

#define LOADS	200

/* The kernel unmaps no page of a ring like this. Nothing writes to the second. */
static volatile long *map_ring_page(bool poisoned)
{
	struct perf_event_attr dummy = {
		.type = PERF_TYPE_SOFTWARE, .size = sizeof(dummy), .config = PERF_COUNT_SW_DUMMY,
	};
	int event = syscall(SYS_perf_event_open, &dummy, 0, -1, -1, 0);
	long page = getpagesize();
	char *ring = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, event, 0);

	check(ring != MAP_FAILED);
	/* It marks the page, and then says that it could not recover. */
	check(!poisoned || madvise(ring + page, page, MADV_HWPOISON));
	return (void *)(ring + page);
}

/* How many instructions the processor stepped while a child made its loads. */
static uint64_t traps_for_loads(struct group *group, bool poisoned)
{
	uint64_t before = group_stat(group, "traps");
	pid_t pid = fork_child();
	int status;

	if (!pid) {
		volatile long *word = map_ring_page(poisoned);
		long sum = *word;

		raise(SIGSTOP);
		for (int i = 0; i < LOADS; i++)
			sum += *word;
		_exit(sum != 0);
	}
	check_equal(waitpid(pid, &status, WUNTRACED), pid);
	check(WIFSTOPPED(status));
	group_set(group, "enable", format("%d", pid));
	kill(pid, SIGCONT);
	check_equal(wait_child(pid), 0);
	return group_stat(group, "traps") - before;
}

/* The error is only pretended, so the loads succeed wherever they are made. */
TEST(loads_from_a_bad_page_are_left_to_the_processor)
{
	struct group *group = group_open("fast");

	EXPECT_LT(traps_for_loads(group, false), LOADS / 2);
	EXPECT_GE(traps_for_loads(group, true), LOADS);
}

TEST_HARNESS_MAIN
