// SPDX-License-Identifier: GPL-2.0
/* Whatever a program does to its areas, it harms neither the kernel nor its group's other traces. */
/* selftest: x86 races */
#include <sys/wait.h>

#include "support/areas.h"
#include "support/audit.h"
#include "support/machine.h"
#include "support/puppet.h"
#include "test.h"

#define BURSTS	10
#define BURST	2000

FIXTURE(deed) {};
FIXTURE_SETUP(deed) { compile_at_once(true); }
FIXTURE_TEARDOWN(deed) {}

FIXTURE_VARIANT(deed) { char *name; };
#define DEED(name) FIXTURE_VARIANT_ADD(deed, name) { #name }
DEED(scribble_on_log);
DEED(scribble_by_shuffling);
DEED(scribble_on_slots);
DEED(unmap);
DEED(punch);
DEED(map_over);
DEED(move);
DEED(protect);
DEED(discard);
DEED(seal);
DEED(overstep);

static long work_in_bursts(long unused)
{
	for (int i = 0; i < BURSTS; i++) {
		work(BURST);
		usleep(10000);
	}
	return 0;
}

struct witness {
	pid_t tid;
	uint64_t value;
	unsigned long rounds, faults;
};

/* Follows the values that work() stores. */
static void watch(const struct itrace_event *event, void *context)
{
	struct witness *witness = context;

	if (event->thread && event->tid != witness->tid)
		return;
	witness->faults += event->type == ITRACE_EVENT_LOST;
	if (event->type != ITRACE_EVENT_INSN || event->insn.code->ip != (uintptr_t)work_round + 7)
		return;
	witness->value = (witness->rounds++ % BURST ? witness->value : 1) * 0x5851f42d;
	witness->faults += event->insn.access_count != 1 || event->insn.accesses->value != witness->value;
}

static bool anywhere(uint64_t ip, void *context)
{
	return true;
}

TEST_F(deed, harms_only_the_doer)
{
	struct process *meddler = process_spawn(ARGV(workload("meddler-static"), variant->name));
	struct puppet *bystander = puppet_fork(NULL);
	struct witness witness = { .tid = bystander->tid };
	struct audit audit = { .visit = watch, .context = &witness };
	bool scribbles = strstr(variant->name, "scribble");
	struct group *group = group_open("fast");
	siginfo_t change;

	move_to_cpu(bystander->tid, 0);
	group_set(group, "enable", format("%d exec:%d", bystander->pid, meddler->pid));
	group_drain_start(group);
	process_release(meddler);
	ASSERT_TRUE(eventually(area_bytes(meddler->pid) || process_state(meddler->pid) == 'Z' ||
			       process_state(meddler->pid) == 'T'));
	puppet_do(bystander, work_in_bursts, 0);
	ASSERT_EQ(0, waitid(P_PID, meddler->pid, &change, WEXITED | WSTOPPED | WNOWAIT));
	group_set(group, "disable", "all");

	if (!scribbles) {
		ASSERT_EQ(CLD_STOPPED, change.si_code)
			TH_LOG("status %d: %s", change.si_status, process_wait(meddler)->err);
		if (strcmp(variant->name, "seal"))
			EXPECT_EQ(0, area_bytes(meddler->pid));
	}
	kill(meddler->pid, scribbles ? SIGKILL : SIGCONT);
	EXPECT_STREQ("meddling\n", process_wait(meddler)->out);
	EXPECT_TRUE(scribbles || !meddler->status);

	audit.may_jump_to = scribbles ? anywhere : NULL;
	audit_read(&audit, group_drain_finish(group));
	EXPECT_TRUE(scribbles ? audit.complete : audit_exact(&audit));
	EXPECT_EQ(BURSTS * BURST, witness.rounds);
	EXPECT_EQ(0, witness.faults);
	EXPECT_GT(group_stat(group, "compiled"), BURSTS * BURST);
}

TEST_HARNESS_MAIN
