// SPDX-License-Identifier: GPL-2.0
/* Debuggers, perf, uprobes and breakpoints on a traced task: each still does its job. */
/* selftest: x86 */
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "support/audit.h"
#include "support/puppet.h"
#include "test.h"

#define ROUNDS 100

FIXTURE(beside) {
	struct group *group;
	struct puppet *task;
	char *pid;
};

FIXTURE_VARIANT(beside) {
	const char *engine;
	bool itrace_first;
};

FIXTURE_VARIANT_ADD(beside, fast_first) { "fast", true };
FIXTURE_VARIANT_ADD(beside, fast_second) { "fast", false };
FIXTURE_VARIANT_ADD(beside, trap_first) { "trap", true };
FIXTURE_VARIANT_ADD(beside, trap_second) { "trap", false };

FIXTURE_SETUP(beside)
{
	self->task = puppet_fork(NULL);
	self->pid = format("%d", self->task->pid);
	self->group = group_open(variant->engine);
	if (variant->itrace_first)
		group_set(self->group, "enable", self->pid);
}

FIXTURE_TEARDOWN(beside)
{
	group_close(self->group);
}

/* Enabling again does nothing, so each test enables once its tool is attached. */
#define ENABLE() group_set(self->group, "enable", self->pid)

/* Of @rounds, up to @hidden may be missing, provided that a gap is marked. */
static void expect_rounds(struct __test_metadata *_metadata, FIXTURE_DATA(beside) *self,
			  unsigned long rounds, unsigned long hidden)
{
	struct audit audit = audit_group(self->group);

	EXPECT_TRUE(hidden ? audit_sound(&audit) : audit_exact(&audit));
	EXPECT_LE(audit.work, rounds);
	EXPECT_GE(audit.work, rounds - (audit.totals.lost ? hidden : 0));
	puppet_do(self->task, work, 1);
	EXPECT_EQ(0, puppet_end(self->task));
}

static struct process *start(char *const argv[])
{
	struct process *process = process_spawn(argv);

	process_release(process);
	return process;
}

static bool has_said(const char *path, const char *text)
{
	return strstr(read_file(path, NULL), text);
}

static long call_and_work(long rounds)
{
	work(rounds);
	return syscall(SYS_getppid);
}

TEST_F(beside, strace)
{
	struct process *strace = start(ARGV("strace", "-p", self->pid));

	ASSERT_TRUE(eventually(has_said(strace->err_path, "futex(")));
	ENABLE();
	EXPECT_EQ(getpid(), puppet_do(self->task, call_and_work, ROUNDS));
	kill(strace->pid, SIGINT);
	process_wait(strace);
	EXPECT_NE(NULL, strstr(strace->err, "getppid()"));
	EXPECT_EQ(NULL, strstr(strace->err, "SIGTRAP"));
	expect_rounds(_metadata, self, ROUNDS, 0);
}

static struct user_regs_struct stopped_registers(pid_t pid)
{
	struct user_regs_struct registers = {};

	if (WIFSTOPPED(wait_child(pid)))
		ptrace(PTRACE_GETREGS, pid, 0, &registers);
	return registers;
}

/* What a debugger does: a breakpoint, then steps, then on. */
TEST_F(beside, ptrace)
{
	pid_t pid = self->task->pid;
	struct user_regs_struct registers;
	struct audit audit;
	long text;

	ASSERT_EQ(0, ptrace(PTRACE_SEIZE, pid, 0, 0) || ptrace(PTRACE_INTERRUPT, pid, 0, 0));
	EXPECT_EQ(0x002, stopped_registers(pid).eflags & 0x102);
	ENABLE();
	text = ptrace(PTRACE_PEEKTEXT, pid, work, 0);
	ptrace(PTRACE_POKETEXT, pid, work, (text & ~0xffL) | 0xcc);
	ptrace(PTRACE_CONT, pid, 0, 0);
	puppet_start(self->task, work, ROUNDS);
	registers = stopped_registers(pid);
	ASSERT_EQ((uintptr_t)work, --registers.rip);
	EXPECT_EQ(0, registers.eflags & 0x100);
	ptrace(PTRACE_SETREGS, pid, 0, &registers);
	ptrace(PTRACE_POKETEXT, pid, work, text);
	for (int step = 0; step < 10 * WORK_ROUND_INSNS; step++) {
		ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
		registers = stopped_registers(pid);
		ASSERT_EQ(step % WORK_ROUND_INSNS == 0, registers.rip == (uintptr_t)work_round);
	}
	EXPECT_EQ(ROUNDS - 10, registers.rdi);
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, pid, 0, 0));
	puppet_finish(self->task);
	audit = audit_group(self->group);
	/* The debugger moved the thread back by a byte. */
	EXPECT_LE(audit.breaks, 1);
	EXPECT_TRUE(audit.work == ROUNDS || (audit.work >= ROUNDS - 10 && audit.totals.lost));
	EXPECT_EQ(0, puppet_end(self->task));
}

/* Returns the count of a perf event on the task over ROUNDS of work. */
static long count_event(FIXTURE_DATA(beside) *self, struct perf_event_attr attributes)
{
	uint64_t count;
	int event;

	attributes.size = sizeof(attributes);
	event = syscall(SYS_perf_event_open, &attributes, self->task->pid, -1, -1, 0);
	ENABLE();
	for (int i = 0; i < 4; i++)
		puppet_do(self->task, work, ROUNDS / 4);
	if (read(event, &count, sizeof(count)) != sizeof(count))
		return -1;
	close(event);
	return count;
}

TEST_F(beside, perf_sampling)
{
	long nanoseconds = count_event(self, (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = 2000000,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN,
	});

	EXPECT_GT(nanoseconds, 0);
	expect_rounds(_metadata, self, ROUNDS, 0);
}

TEST_F(beside, hardware_breakpoint)
{
	long hits = count_event(self, (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = (uintptr_t)work_round,
		.bp_len = sizeof(long),
	});
	/* QEMU sets the resume flag at an interrupt, so one that comes just there hides a hit. */
	long hidden = strcmp(getenv("ITRACE_EMULATOR") ?: "", "qemu") ? 0 : ROUNDS / 5;

	EXPECT_LE(hits, ROUNDS);
	EXPECT_GE(hits, ROUNDS - hidden);
	expect_rounds(_metadata, self, ROUNDS, 0);
}

static long count_uprobe(FIXTURE_DATA(beside) *self, const char *address, bool at_return)
{
	extern const char __executable_start[];

	/* The code lies as far into the file as it does into the mapping. */
	return count_event(self, (struct perf_event_attr){
		.type = atoi(read_file("/sys/bus/event_source/devices/uprobe/type", NULL)),
		.config = at_return,
		.uprobe_path = (uintptr_t)"/proc/self/exe",
		.probe_offset = address - __executable_start,
	});
}

TEST_F(beside, uprobe)
{
	EXPECT_EQ(ROUNDS, count_uprobe(self, work_round, false));
	expect_rounds(_metadata, self, ROUNDS, ROUNDS);
}

TEST_F(beside, return_uprobe)
{
	EXPECT_EQ(4, count_uprobe(self, (const char *)work, true));
	expect_rounds(_metadata, self, ROUNDS, 1);
}

TEST_HARNESS_MAIN
