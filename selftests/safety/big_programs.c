// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that take millions of instructions to get going.
 *
 * selftest: x86 long on=6.12
 */
#include "../workloads/check.h"
#include "support/compat.h"
#include "support/programs.h"
#include "test.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1800

TEST(python_with_threads)
{
	struct audit audit = run_as_untraced(group_open("fast"), ARGV("/usr/bin/python3", "-ISc",
		"import _thread\n"
		"sums, locks = {}, [_thread.allocate_lock() for _ in range(4)]\n"
		"def add(n): sums[n] = sum(i * i for i in range(200 * n)); locks[n].release()\n"
		"for n in range(4): locks[n].acquire(); _thread.start_new_thread(add, (n,))\n"
		"for lock in locks: lock.acquire()\n"
		"print(sorted(sums.items()))"));

	EXPECT_EQ(5, audit.starts);
}

/* The rest run for too long to be recorded, so their traces are overwritten. */
static void expect_compiled_as_untraced(char *const argv[])
{
	const struct process *plain = process_run(argv);
	struct process *traced = process_spawn(argv);
	struct group *group = group_open("fast");

	group_set(group, "on_full", "overwrite");
	group_set(group, "enable", format("exec:%d", traced->pid));
	process_release(traced);
	if (process_wait(traced)->status || plain->status || !*plain->out ||
	    strcmp(plain->out, traced->out))
		errx(1, "untraced:\n%s%straced, with status %#x:\n%s%s", plain->out, plain->err,
		     traced->status, traced->out, traced->err);
	printf("# %lu of %lu instructions compiled\n", group_stat(group, "compiled"),
	       group_stat(group, "instructions"));
	check(group_stat(group, "compiled") > group_stat(group, "instructions") / 4);
}

TEST(python_under_a_timer)
{
	expect_compiled_as_untraced(ARGV("/usr/bin/python3", "-ISc",
		"import signal\n"
		"ticks = []\n"
		"signal.signal(signal.SIGALRM, lambda *_: ticks.append(1))\n"
		"signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)\n"
		"print(sum(hash(i / 7) % 1001 for i in range(100000)), bool(ticks))\n"
		"signal.setitimer(signal.ITIMER_REAL, 0)"));
}

TEST(go_with_preemption_and_collections)
{
	expect_compiled_as_untraced(ARGV(workload("collected")));
}

TEST(exceptions_under_a_timer)
{
	expect_compiled_as_untraced(ARGV(workload("throw"), "2000"));
}

/* Either engine steps all 32-bit code. */
TEST(dynamic_compat_matches_ptrace)
{
	expect_compat_steps(group_open("fast"), "compat32", SYSCALL_OPCODE);
}

#define STRESSOR(name, options) "--" name " 1 --" name "-ops " options " "

#define CONTROL_FLOW							\
	STRESSOR("fork", "20") STRESSOR("longjmp", "2")			\
	STRESSOR("pthread", "20 --pthread-max 4") STRESSOR("sigfpe", "100")	\
	STRESSOR("sigsegv", "100") STRESSOR("sigtrap", "100")

#define COMPUTATION							\
	STRESSOR("atomic", "2") STRESSOR("bsearch", "1 --bsearch-size 1024")	\
	STRESSOR("cpu", "1 --cpu-method int64") STRESSOR("futex", "50")	\
	STRESSOR("mmap", "2 --mmap-bytes 64k") STRESSOR("pipe", "50")	\
	STRESSOR("qsort", "1 --qsort-size 1024") STRESSOR("str", "20")

TEST(stress_ng_on_the_fast_engine)
{
	expect_stressors_pass("fast", CONTROL_FLOW COMPUTATION, 14);
}

TEST(stress_ng_on_the_trap_engine)
{
	expect_stressors_pass("trap", CONTROL_FLOW, 6);
}

TEST_HARNESS_MAIN
