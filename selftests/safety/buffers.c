// SPDX-License-Identifier: GPL-2.0
/* What happens to a task, and to its trace, when the buffer is full. */
/* selftest: pages long=trap */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <itrace/format.h>

#include "support/audit.h"
#include "support/machine.h"
#include "support/puppet.h"
#include "test.h"

/* Several times what the smallest buffer holds. */
#define OVERFLOW 25000
/* Far more than any buffer holds, but a moment untraced. */
#define ENDLESS 10000000

FIXTURE(full) {
	struct group *group;
	struct puppet *task, *sibling;	/* the second is not traced */
};

ENGINE_VARIANTS(full);

static unsigned long handled;

static void handle(int signal)
{
	work(1);
	__atomic_add_fetch(&handled, 1, __ATOMIC_RELAXED);
}

static long count_handled(long unused)
{
	return handled;
}

FIXTURE_SETUP(full)
{
	/* Everything shares one CPU, and so one buffer. */
	move_to_cpu(0, 0);
	signal(SIGRTMIN, handle);
	self->task = puppet_fork(NULL);
	self->sibling = puppet_thread(self->task);
	self->group = group_open(variant->engine);
	group_set(self->group, "buffer_size_kb", "64");
	group_set(self->group, "enable", format("tid:%d", self->task->tid));
}

FIXTURE_TEARDOWN(full)
{
	group_close(self->group);
}

static bool fill(FIXTURE_DATA(full) *self, long rounds)
{
	puppet_start(self->task, work, rounds);
	return eventually(group_stat(self->group, "waits") &&
			  process_state(self->task->pid) == 'S');
}

static void expect_whole(struct __test_metadata *_metadata, FIXTURE_DATA(full) *self, long rounds)
{
	struct audit audit = audit_group(self->group);

	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_EQ(rounds, audit.work);
}

TEST_F(full, wait_holds_up_nothing_else)
{
	struct puppet *sibling = self->sibling, *other = puppet_fork(NULL);
	struct group *other_group = group_open(variant->engine);

	group_set(other_group, "enable", format("%d", other->pid));
	ASSERT_TRUE(fill(self, OVERFLOW));

	puppet_do(other, work, 100);
	/* Forking and reading the maps need the locks of the waiting task's memory. */
	puppet_do(puppet_fork(sibling), work, 100);
	EXPECT_NE(NULL, strstr(read_file(format("/proc/%d/maps", sibling->pid), NULL), "[stack]"));
	EXPECT_EQ(100, audit_group(other_group).work);
	group_close(other_group);
	EXPECT_TRUE(puppet_busy(self->task));

	group_drain_start(self->group);
	puppet_finish(self->task);
	expect_whole(_metadata, self, OVERFLOW);
}

TEST_F(full, wait_is_killable)
{
	struct audit audit;

	ASSERT_TRUE(fill(self, OVERFLOW));
	kill(self->task->pid, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_child(self->task->pid));
	audit = audit_group(self->group);
	EXPECT_TRUE(audit_exact(&audit));
}

TEST_F(full, wait_can_be_stopped)
{
	ASSERT_TRUE(fill(self, OVERFLOW));
	kill(self->task->pid, SIGSTOP);
	ASSERT_TRUE(eventually(process_state(self->task->pid) == 'T'));
	kill(self->task->pid, SIGCONT);
	group_drain_start(self->group);
	puppet_finish(self->task);
	expect_whole(_metadata, self, OVERFLOW);
}

TEST_F(full, wait_ends_at_disable)
{
	struct audit audit;

	ASSERT_TRUE(fill(self, ENDLESS));
	group_set(self->group, "disable", "all");
	puppet_finish(self->task);
	audit = audit_group(self->group);
	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_GT(audit.work, 0);
}

TEST_F(full, wait_ends_with_the_group)
{
	ASSERT_TRUE(fill(self, ENDLESS));
	group_close(self->group);
	puppet_finish(self->task);
	EXPECT_EQ(0, puppet_end(self->task));
}

TEST_F(full, wait_ends_at_drop)
{
	ASSERT_TRUE(fill(self, ENDLESS));
	group_set(self->group, "on_full", "drop");
	puppet_finish(self->task);
	EXPECT_EQ(1, audit_group(self->group).gaps_full);
}

/* Real-time signals queue, so each one is handled. */
TEST_F(full, wait_loses_nothing_under_signals)
{
	const int signals = 1000;

	ASSERT_TRUE(fill(self, OVERFLOW));
	for (int i = 0; i < signals; i++) {
		ASSERT_EQ(0, tgkill(self->task->pid, self->task->tid, SIGRTMIN));
		ASSERT_TRUE(eventually(process_state(self->task->pid) == 'S'));
	}
	group_drain_start(self->group);
	puppet_finish(self->task);
	EXPECT_EQ(signals, puppet_do(self->task, count_handled, 0));
	expect_whole(_metadata, self, OVERFLOW + signals);
}

TEST_F(full, wait_outlasts_a_killed_reader)
{
	struct process *reader = process_spawn(ARGV("busybox", "head", "-c", "999999999",
						    format("%s/cpu1", self->group->debugfs)));

	process_release(reader);
	ASSERT_TRUE(fill(self, OVERFLOW));
	ASSERT_TRUE(eventually(process_state(reader->pid) == 'S'));
	kill(reader->pid, SIGKILL);
	EXPECT_EQ(SIGKILL, process_wait(reader)->status);
	group_drain_start(self->group);
	puppet_finish(self->task);
	expect_whole(_metadata, self, OVERFLOW);
}

TEST_F(full, drop_runs_on_and_marks_the_gap)
{
	struct audit audit;
	uint64_t before;

	group_set(self->group, "on_full", "drop");
	puppet_do(self->task, work, ENDLESS);
	EXPECT_LT(group_stat(self->group, "instructions"), 4 * OVERFLOW);
	EXPECT_EQ(1, group_stat(self->group, "lost"));

	before = group_stat(self->group, "instructions");
	group_drain_start(self->group);
	ASSERT_TRUE(eventually(puppet_do(self->task, work, 1) &&
			       group_stat(self->group, "instructions") > before));
	audit = audit_group(self->group);
	EXPECT_TRUE(audit_sound(&audit));
	EXPECT_EQ(group_stat(self->group, "lost"), audit.gaps_full);
	EXPECT_EQ(group_stat(self->group, "instructions"), audit.totals.instructions);
}

/* Ends the trace on either side of the point where the buffer fills, and right on it. */
TEST_F(full, drop_at_the_brim)
{
	long brim;

	group_set(self->group, "on_full", "drop");
	puppet_do(self->task, work, OVERFLOW);
	brim = audit_group(self->group).work;
	for (long rounds = brim - 120; rounds < brim + 120; rounds += 30) {
		struct audit audit;

		self->group->drainer = 0;
		group_set(self->group, "enable", format("tid:%d", self->task->tid));
		puppet_do(self->task, work, rounds);
		audit = audit_group(self->group);
		EXPECT_TRUE(audit_sound(&audit));
		EXPECT_TRUE(audit.work == rounds || (audit.work < rounds && audit.gaps_full));
	}
}

static void keep_last_store(const struct itrace_event *event, void *last)
{
	if (event->type == ITRACE_EVENT_INSN && event->insn.access_count &&
	    event->insn.code->ip - (uintptr_t)work_round < 8)
		*(uint64_t *)last = event->insn.accesses[0].value;
}

TEST_F(full, overwrite_keeps_the_newest)
{
	uint64_t result, last = 0;
	struct audit audit = { .visit = keep_last_store, .context = &last };

	group_set(self->group, "on_full", "overwrite");
	result = puppet_do(self->task, work, OVERFLOW);
	group_set(self->group, "disable", "all");
	audit_read(&audit, group_drain(self->group));
	EXPECT_TRUE(audit.complete);
	EXPECT_EQ(0, audit.breaks);
	EXPECT_EQ(result, last);
	/* A step's record has registers too. */
	EXPECT_GT(audit.work, strcmp(variant->engine, "trap") ? 1000 : 300);
	EXPECT_LT(audit.work, OVERFLOW);
	EXPECT_EQ(0, group_stat(self->group, "waits"));
}

TEST_F(full, overwrite_races_a_reader)
{
	struct audit audit;

	group_set(self->group, "on_full", "overwrite");
	group_drain_start(self->group);
	puppet_do(self->task, work, 2 * OVERFLOW);
	audit = audit_group(self->group);
	EXPECT_TRUE(audit.complete);
	EXPECT_EQ(0, audit.breaks);
	EXPECT_TRUE(audit.work == 2 * OVERFLOW || audit.totals.lost);
}

/* The reader takes the start of a span and loses its end, and the next span is whole. */
TEST_F(full, overwrite_overtakes_a_reader)
{
	int buffer = open(format("%s/cpu0", self->group->debugfs), O_RDONLY);
	static char bytes[ITRACE_CHUNK_MAX];
	struct itrace_chunk *chunk = (void *)bytes;
	char *path = scratch("overtaken");
	FILE *file = fopen(path, "w");
	struct audit audit;
	ssize_t size;

	group_set(self->group, "on_full", "overwrite");
	/* It keeps up at first, so that it has the trace's start. */
	for (int jobs = 1; group_stat(self->group, "bytes") < 3 * 64 * 1024; jobs = 4) {
		for (int i = 0; i < jobs; i++)
			puppet_do(self->task, work, 40);
		ASSERT_EQ(sizeof(*chunk), read(buffer, chunk, sizeof(*chunk)));
		size = chunk->size - sizeof(*chunk);
		ASSERT_EQ(size, read(buffer, chunk + 1, size));
		fwrite(chunk, chunk->size, 1, file);
	}
	group_set(self->group, "disable", "all");
	while ((size = read(buffer, bytes, sizeof(bytes))) > 0)
		fwrite(bytes, size, 1, file);
	ASSERT_EQ(0, fclose(file));

	audit = audit_files(path);
	EXPECT_TRUE(audit_sound(&audit));
	EXPECT_GT(audit.totals.lost, 0);
}

TEST_F(full, short_trace_arrives_while_tracing)
{
	struct pollfd buffer = {
		.fd = open(format("%s/cpu0", self->group->debugfs), O_RDONLY),
		.events = POLLIN,
	};

	puppet_do(self->task, work, 2);
	ASSERT_EQ(1, poll(&buffer, 1, -1));
	expect_whole(_metadata, self, 2);
}

TEST_HARNESS_MAIN
