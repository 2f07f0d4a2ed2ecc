// SPDX-License-Identifier: GPL-2.0
/* Triggers in a program that copies or moves its code, or shares it with what is not traced. */
/* selftest: repeat races long=triggers_come_and_go_while_it_forks */
#include <signal.h>

#include "support/symbols.h"
#include "test.h"

FIXTURE(text) {
	char *path;
};

/* Uprobes carries the first, and the module's own breakpoint the second. */
FIXTURE_VARIANT(text) { char *function; };
FIXTURE_VARIANT_ADD(text, plain) { "plain" };
FIXTURE_VARIANT_ADD(text, odd) { "odd" };

FIXTURE_SETUP(text)
{
	self->path = workload("moving_text-static");
}

FIXTURE_TEARDOWN(text) {}

static struct group *armed_group(const char *path, const char *function)
{
	struct group *group = group_open("fast");

	group_set(group, "inherit", "0");
	group_set(group, "events", format("function %s", symbol_place(path, function)));
	return group;
}

static char *untraced(char *const argv[])
{
	struct process *process = process_run(argv);

	if (process->status)
		errx(1, "%s fails by itself", argv[1]);
	return process->out;
}

static uint64_t windows(const char *pattern)
{
	return trace_finish(trace_open(pattern)).windows;
}

static struct process *start_until_stopped(struct process *process)
{
	process_release(process);
	if (!eventually(process_state(process->pid) == 'T'))
		errx(1, "it does not stop");
	return process;
}

static char *finish(struct process *process)
{
	kill(process->pid, SIGCONT);
	return process_wait(process)->out;
}

TEST_F(text, survives_and_still_fires)
{
	struct group *group = armed_group(self->path, variant->function);

	for (char *const *scene = ARGV("remap", "refill", "shared", "move", "discard", "writable",
				       "view", "fork", "vfork"); *scene; scene++) {
		char *const *argv = ARGV(self->path, *scene, variant->function);

		EXPECT_STREQ(untraced(argv), group_run(group, argv)->out) TH_LOG("%s", *scene);
		EXPECT_EQ(5, windows(group->drained)) TH_LOG("%s", *scene);
	}
}

TEST_F(text, copy_at_another_address_runs)
{
	char *const *argv = ARGV(self->path, "elsewhere", variant->function);
	struct group *group = armed_group(self->path, variant->function);

	EXPECT_STREQ(untraced(argv), group_run(group, argv)->out);
	/* The module's own breakpoint may be lifted just when the copy is made. */
	EXPECT_GE(windows(group->drained), strcmp(variant->function, "odd") ? 5 : 2);
}

TEST_F(text, copies_are_mended_when_tracing_stops)
{
	struct group *group = armed_group(self->path, variant->function);

	for (char *const *scene = ARGV("remap", "shared", "elsewhere", "move"); *scene; scene++) {
		struct process *process =
			process_spawn(ARGV(self->path, *scene, variant->function, "after"));

		group_set(group, "enable", format("exec:%d", process->pid));
		start_until_stopped(process);
		group_set(group, "disable", "all");
		EXPECT_EQ(2, windows(group_drain_ended(group))) TH_LOG("%s", *scene);
		EXPECT_STREQ(untraced(ARGV(self->path, *scene, variant->function)),
			     finish(process)) TH_LOG("%s", *scene);
	}
}

/* Uprobes must not take the module's breakpoint for one of its own, and "restore" it. */
TEST_F(text, code_is_whole_after_both_kinds_are_cleared)
{
	struct group *group = armed_group(self->path, "plain");
	struct process *process =
		process_spawn(ARGV(self->path, "view", variant->function, "before"));

	group_set(group, "events", format("function %s", symbol_place(self->path, "odd")));
	group_set(group, "enable", format("exec:%d", process->pid));
	start_until_stopped(process);
	group_set(group, "events", "clear");
	EXPECT_STREQ(untraced(ARGV(self->path, "view", variant->function)), finish(process));
	EXPECT_EQ(2, windows(group_drain(group)));
}

TEST_F(text, fires_in_a_copy_from_before_the_attach)
{
	struct group *group = armed_group(self->path, variant->function);

	for (char *const *scene = ARGV("remap", "shared"); *scene; scene++) {
		struct process *process = start_until_stopped(
			process_spawn(ARGV(self->path, *scene, variant->function, "after")));

		group_set(group, "enable", format("%d", process->pid));
		EXPECT_STREQ(untraced(ARGV(self->path, *scene, variant->function)),
			     finish(process));
		EXPECT_EQ(3, windows(group_drain(group))) TH_LOG("%s", *scene);
	}
}

TEST_F(text, stays_when_another_thread_gets_there)
{
	struct group *group = armed_group(self->path, variant->function);
	struct process *process = start_until_stopped(
		process_spawn(ARGV(self->path, "thread", variant->function, "before")));

	group_set(group, "enable", format("tid:%d", process->pid));
	EXPECT_STREQ(untraced(ARGV(self->path, "thread", variant->function)),
		     finish(process));
	EXPECT_EQ(3, windows(group_drain(group)));
}

/* A child that is forked just then must not be left with a breakpoint that nobody knows of. */
TEST(triggers_come_and_go_while_it_forks)
{
	char *path = workload("moving_text-static");
	struct process *process = start_until_stopped(
		process_spawn(ARGV(path, "busy", "plain", "before")));
	struct group *group = group_open("fast");

	group_set(group, "on_full", "overwrite");
	group_set(group, "buffer_size_kb", "256");
	kill(process->pid, SIGCONT);
	for (int round = 0; round < 12; round++) {
		uint64_t before = group_stat(group, "instructions");

		group_set(group, "inherit", round & 1 ? "1" : "0");
		group_set(group, "events", format("function %s", symbol_place(path, "plain")));
		group_set(group, "events", format("function %s", symbol_place(path, "odd")));
		group_set(group, "enable", format(round & 2 ? "tid:%d" : "%d", process->pid));
		ASSERT_TRUE(eventually(group_stat(group, "instructions") > before + 200));
		group_set(group, round & 4 ? "events" : "disable", round & 4 ? "clear" : "all");
		group_set(group, "disable", "all");
	}
	kill(process->pid, SIGTERM);
	EXPECT_EQ(0, process_wait(process)->status) TH_LOG("%s", process->err);
}

/* A thread whose records are being dropped runs free, but a stop event must still be seen. */
TEST(stop_is_seen_while_records_are_dropped)
{
	char *path = workload("moving_text-static");
	struct process *process = process_spawn(ARGV(path, "fill", "plain"));
	struct group *group = group_open("fast");

	group_set(group, "on_full", "drop");
	group_set(group, "buffer_size_kb", "64");
	group_set(group, "events", format("start %s", symbol_place(path, "scene_fill")));
	group_set(group, "events", format("stop %s", symbol_place(path, "odd")));
	group_set(group, "enable", format("exec:%d", process->pid));
	process_release(process);
	EXPECT_EQ(0, process_wait(process)->status);
	EXPECT_GT(group_stat(group, "lost"), 0);
	EXPECT_STREQ("", group_get(group, "unreached"));
}

TEST_HARNESS_MAIN
