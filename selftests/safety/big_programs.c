// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that take millions of instructions to get going.
 *
 * selftest: long
 */
#include "support/compat.h"
#include "support/programs.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1800

ENGINE_FIXTURE(big);

TEST_F(big, python_with_threads)
{
	struct audit audit = run_as_untraced(self->group, ARGV("/usr/bin/python3", "-ISc",
		"import _thread\n"
		"sums, locks = {}, [_thread.allocate_lock() for _ in range(4)]\n"
		"def add(n): sums[n] = sum(i * i for i in range(200 * n)); locks[n].release()\n"
		"for n in range(4): locks[n].acquire(); _thread.start_new_thread(add, (n,))\n"
		"for lock in locks: lock.acquire()\n"
		"print(sorted(sums.items()))"));

	EXPECT_EQ(5, audit.starts);
}

TEST_F(big, dynamic_compat_matches_ptrace)
{
	expect_compat_steps(self->group, "compat32", SYSCALL_OPCODE);
}

FIXTURE(stress) {};
FIXTURE_SETUP(stress) {}
FIXTURE_TEARDOWN(stress) {}
FIXTURE_VARIANT(stress) {
	const char *name, *options;
};

#define STRESSOR(stressor, text) \
	FIXTURE_VARIANT_ADD(stress, stressor) { .name = #stressor, .options = text }

STRESSOR(atomic, "--atomic-ops 2");
STRESSOR(bsearch, "--bsearch-ops 1 --bsearch-size 1024");
STRESSOR(cpu, "--cpu-ops 1 --cpu-method int64");
STRESSOR(fork, "--fork-ops 20");
STRESSOR(futex, "--futex-ops 50");
STRESSOR(longjmp, "--longjmp-ops 2");
STRESSOR(mmap, "--mmap-ops 2 --mmap-bytes 64k");
STRESSOR(pipe, "--pipe-ops 50");
STRESSOR(pthread, "--pthread-ops 20 --pthread-max 4");
STRESSOR(qsort, "--qsort-ops 1 --qsort-size 1024");
STRESSOR(sigfpe, "--sigfpe-ops 100");
STRESSOR(sigsegv, "--sigsegv-ops 100");
STRESSOR(sigtrap, "--sigtrap-ops 100");
STRESSOR(str, "--str-ops 20");

TEST_F(stress, fast)
{
	expect_stressor_passes("fast", variant->name, variant->options);
}

TEST_F(stress, trap)
{
	expect_stressor_passes("trap", variant->name, variant->options);
}

TEST_HARNESS_MAIN
