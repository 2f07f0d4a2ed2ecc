// SPDX-License-Identifier: GPL-2.0
/* Threads, children, exec, signals and exit are followed. */
/* selftest: repeat oldest at_once */
#include <sys/syscall.h>

#include "test.h"

#define MAX_THREADS 8

ENGINE_FIXTURE(family);

/* What a thread did, in words, with its calls of tick() counted. */
struct story {
	uint32_t pid, tid, parent_tid;
	char *text;
	unsigned long ticks;
};

struct stories {
	struct process *process;
	struct story of[MAX_THREADS];
	size_t count;
	uint32_t forked[MAX_THREADS];
	size_t forks;
};

static void tell(struct story *story, const char *words)
{
	if (story->ticks)
		story->text = format("%s, %lu ticks", story->text, story->ticks);
	story->ticks = 0;
	story->text = story->text ? format("%s, %s", story->text, words) : format("%s", words);
}

static const char *words_for(const struct itrace_event *event)
{
	switch (event->type) {
	case ITRACE_EVENT_EXEC:
		return format("exec %s", basename(event->exec.path));
	case ITRACE_EVENT_EXIT:
		return format("exit %#x", event->exit.status);
	case ITRACE_EVENT_SIGNAL:
		return event->signal.number == SIGCHLD ? NULL :
		       format("SIG%s", sigabbrev_np(event->signal.number));
	case ITRACE_EVENT_SYSCALL:
		return event->syscall.nr == SYS_rt_sigreturn ? "sigreturn" : NULL;
	case ITRACE_EVENT_START:
		return "start";
	case ITRACE_EVENT_FORK:
		return "fork";
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_FAULT:
	case ITRACE_EVENT_LOST:
		return itrace_event_name(event->type);
	default:
		return NULL;
	}
}

static struct stories follow(struct group *group, char *scene)
{
	struct stories stories = {
		.process = group_run(group, ARGV(workload("family-static"), scene)),
	};
	struct itrace_reader *reader = trace_open(group->drained);

	for_each_event(event, reader) {
		const char *words = words_for(event);
		struct story *story;

		if (!event->thread || event->thread->index >= MAX_THREADS ||
		    stories.forks == MAX_THREADS)
			errx(1, "an event of no known thread");
		story = &stories.of[event->thread->index];
		stories.count += !story->tid;
		story->pid = event->pid;
		story->tid = event->tid;
		if (event->type == ITRACE_EVENT_INSN)
			story->ticks += !strcmp(trace_symbol(reader, event), "tick");
		else if (event->type == ITRACE_EVENT_START)
			story->parent_tid = event->start.parent_tid;
		else if (event->type == ITRACE_EVENT_FORK)
			stories.forked[stories.forks++] = event->fork.child_tid;
		if (words)
			tell(story, words);
	}
	trace_finish(reader);
	return stories;
}

#define OPENING "start, exec family-static, 10 ticks, "

TEST_F(family, exit)
{
	struct stories stories = follow(self->group, "exit");

	EXPECT_EQ(W_EXITCODE(42, 0), stories.process->status);
	ASSERT_EQ(1, stories.count);
	EXPECT_EQ(stories.process->pid, stories.of[0].pid);
	EXPECT_EQ(stories.process->pid, stories.of[0].tid);
	EXPECT_STREQ("start, exec family-static, 15 ticks, exit 0x2a00", stories.of[0].text);
	EXPECT_STREQ("", group_get(self->group, "enable"));
}

TEST_F(family, threads)
{
	struct stories stories = follow(self->group, "threads");

	EXPECT_EQ(0, stories.process->status);
	ASSERT_EQ(4, stories.count);
	EXPECT_STREQ(OPENING "fork, fork, fork, 5 ticks, exit 0", stories.of[0].text);
	for (size_t i = 1; i < stories.count; i++) {
		const struct story *story = &stories.of[i];
		int order = 0;

		while (order < 3 && stories.forked[order] != story->tid)
			order++;
		EXPECT_EQ(stories.process->pid, story->pid);
		EXPECT_EQ(stories.process->pid, story->parent_tid);
		EXPECT_STREQ(format("start, %d ticks, exit 0", 1000 * (order + 1)), story->text);
	}
}

TEST_F(family, child)
{
	struct stories stories = follow(self->group, "child");

	EXPECT_EQ(0, stories.process->status);
	ASSERT_EQ(2, stories.count);
	EXPECT_STREQ(OPENING "fork, 5 ticks, exit 0", stories.of[0].text);
	EXPECT_STREQ("start, 200 ticks, exit 0x700", stories.of[1].text);
	EXPECT_EQ(stories.forked[0], stories.of[1].pid);
	EXPECT_EQ(stories.process->pid, stories.of[1].parent_tid);
}

TEST_F(family, child_without_inherit)
{
	struct stories stories;

	group_set(self->group, "inherit", "0");
	stories = follow(self->group, "child");
	EXPECT_EQ(0, stories.process->status);
	EXPECT_EQ(1, stories.count);
}

TEST_F(family, exec)
{
	struct stories stories = follow(self->group, "exec");

	ASSERT_EQ(1, stories.count);
	EXPECT_STREQ(OPENING "exec family-static, 15 ticks, exit 0x2a00", stories.of[0].text);
}

TEST_F(family, signal_handler)
{
	struct stories stories = follow(self->group, "signal");

	ASSERT_EQ(1, stories.count);
	EXPECT_STREQ(OPENING "SIGUSR1, 30 ticks, sigreturn, 5 ticks, exit 0", stories.of[0].text);
}

TEST_F(family, fatal_signal)
{
	struct stories stories = follow(self->group, "killed");

	EXPECT_EQ(SIGTERM, stories.process->status);
	ASSERT_EQ(1, stories.count);
	/* The kernel may turn a fatal signal into SIGKILL before it is delivered. */
	EXPECT_TRUE(!strcmp(OPENING "SIGTERM, exit 0xf", stories.of[0].text) ||
		    !strcmp(OPENING "SIGKILL, exit 0xf", stories.of[0].text))
		TH_LOG("%s", stories.of[0].text);
}

TEST_F(family, system_call)
{
	struct process *process = group_run(self->group, ARGV(workload("libc_mix-static"), "1"));
	struct itrace_reader *reader = trace_open(self->group->drained);
	int writes = 0;

	for_each_event_of(event, reader, ITRACE_EVENT_SYSRET) {
		if (event->syscall.nr != SYS_write)
			continue;
		EXPECT_EQ(STDOUT_FILENO, event->syscall.args[0]);
		EXPECT_EQ(strlen(process->out), event->syscall.args[2]);
		EXPECT_EQ(strlen(process->out), event->syscall.result);
		writes++;
	}
	EXPECT_EQ(1, writes);
}

TEST_HARNESS_MAIN
