// SPDX-License-Identifier: GPL-2.0
/* The system call for which seccomp kills a thread is the last thing that it did. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test.h"

FIXTURE(seccomp) { struct group *group; };
FIXTURE_VARIANT(seccomp) { char *engine, *how; int signal; };
FIXTURE_VARIANT_ADD(seccomp, strict) { "fast", "strict", SIGKILL };
FIXTURE_VARIANT_ADD(seccomp, strict_stepped) { "trap", "strict", SIGKILL };
FIXTURE_VARIANT_ADD(seccomp, kill_thread) { "fast", "thread", SIGSYS };
FIXTURE_VARIANT_ADD(seccomp, kill_process) { "fast", "process", SIGSYS };
FIXTURE_VARIANT_ADD(seccomp, trap) { "fast", "trap", SIGSYS };
FIXTURE_SETUP(seccomp) { self->group = group_open(variant->engine); }
FIXTURE_TEARDOWN(seccomp) { group_close(self->group); }

TEST_F(seccomp, last_call)
{
	unsigned int last_kind = ITRACE_INSN_OTHER;
	int64_t unreturned = -1, argument = 0;
	struct itrace_reader *reader;
	const char *function = "";
	int status = 0;

	group_run(self->group, ARGV(workload("sandboxed-static"), variant->how));
	reader = trace_open(self->group->drained);
	for_each_event(event, reader) {
		if (event->tid == event->pid)
			continue;
		if (event->type == ITRACE_EVENT_INSN) {
			last_kind = event->insn.code->kind;
			function = trace_symbol(reader, event);
		} else if (event->type == ITRACE_EVENT_SYSCALL) {
			unreturned = event->syscall.nr;
			argument = event->syscall.args[0];
		} else if (event->type == ITRACE_EVENT_SYSRET) {
			unreturned = -1;
		} else if (event->type == ITRACE_EVENT_EXIT) {
			status = event->exit.status;
		}
	}
	EXPECT_EQ(ITRACE_INSN_SYSCALL, last_kind);
	EXPECT_STREQ("syscall", function);
	EXPECT_EQ(SYS_getpgid, unreturned);
	EXPECT_EQ(4242, argument);
	EXPECT_EQ(variant->signal, WTERMSIG(status));
	EXPECT_EQ(0, trace_finish(reader).lost);
}

TEST_HARNESS_MAIN
