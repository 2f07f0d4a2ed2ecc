// SPDX-License-Identifier: GPL-2.0
/* Whole programs with all their calls followed. stress.c has the longer runs. */
/* selftest: long on=6.1,6.12 */
#include "support/company.h"
#include "support/scenario.h"
#include "support/subject.h"
#include "test.h"

/* The kernel's own result for a call that is to be made again. */
#define ERESTARTSYS 512

/* There was such a call, and each was stepped to its end. */
static bool followed(const struct flow *flow, long nr)
{
	struct call calls = flow_calls(flow, nr);

	if (calls.passed & CUT_SHORT)
		printf("# call %ld has markers %#x\n", nr, calls.passed);
	return calls.instructions && (calls.passed & (PASSED(EXIT) | CUT_SHORT)) == PASSED(EXIT);
}

TEST(fork_exec_and_exit)
{
	struct flow flow = try_for_whole_calls(follow_uses("fork exec"));

	EXPECT_TRUE(followed(&flow, SYS_clone));
	EXPECT_TRUE(followed(&flow, SYS_vfork));
	EXPECT_TRUE(followed(&flow, SYS_execve));
	EXPECT_TRUE(followed(&flow, SYS_wait4));
	EXPECT_TRUE(followed(&flow, SYS_exit_group));
	EXPECT_FALSE(flow_call(&flow, SYS_exit_group).returned);
	EXPECT_EQ(3, flow.all.cpus);
}

TEST(futex_sleep_and_signals)
{
	struct flow flow = try_for_whole_calls(follow_uses("futex nanosleep signal restart"));
	int restarted = 0;

	EXPECT_TRUE(followed(&flow, SYS_futex));
	EXPECT_TRUE(flow_calls(&flow, SYS_futex).slept);
	EXPECT_TRUE(followed(&flow, SYS_nanosleep));
	EXPECT_TRUE(followed(&flow, SYS_kill));
	EXPECT_TRUE(followed(&flow, SYS_rt_sigreturn));
	EXPECT_TRUE(followed(&flow, SYS_exit));
	for (size_t i = 0; i < flow.call_count; i++)
		restarted += flow.calls[i].nr == SYS_read && flow.calls[i].result == -ERESTARTSYS;
	EXPECT_EQ(1, restarted);
	EXPECT_EQ(3, flow.all.cpus);
}

TEST(memory_files_and_sockets)
{
	static const long calls[] = {
		SYS_mmap, SYS_mprotect, SYS_munmap, SYS_openat, SYS_unlink, SYS_write, SYS_read,
		SYS_connect, SYS_accept, SYS_close,
	};
	struct flow flow = try_for_whole_calls(follow_uses("mmap file socket"));

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		EXPECT_TRUE(followed(&flow, calls[i]))
			TH_LOG("call %ld", calls[i]);
	}
}

TEST(shell_pipeline)
{
	struct flow flow = try_for_whole_calls(follow_pipeline());

	EXPECT_TRUE(followed(&flow, SYS_clone));
	EXPECT_TRUE(followed(&flow, SYS_read));
}

/* A breakpoint's handler sends the thread to a copy of the instruction, and back. */
TEST(probed_calls)
{
	struct flow flow;

	with_kprobes.start();
	flow = try_for_whole_calls(follow_uses("pipe nanosleep"));
	EXPECT_GT(with_kprobes.stop(), 0);
	EXPECT_TRUE(followed(&flow, SYS_write));
	EXPECT_TRUE(flow_call(&flow, SYS_write).passed & PASSED(EXCEPTION));
}

TEST_HARNESS_MAIN
