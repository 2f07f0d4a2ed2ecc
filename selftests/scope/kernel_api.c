// SPDX-License-Identifier: GPL-2.0
/* <linux/itrace.h>, as probe/itrace_probe.c uses it from kprobes. */
/* selftest: repeat long=trap */
#include <fcntl.h>
#include <sys/syscall.h>

#include "support/scenes.h"
#include "support/walk.h"
#include "test.h"

#define PARAMETERS "/sys/module/itrace_probe/parameters/"

__attribute__((constructor)) static void prepare(void)
{
	walk_prepare();
}

/* Both return 0 or the errno. */
static int load(const char *parameters)
{
	const char *ours = getenv("ITRACE_MODULE");
	char *path = format("%.*s../probe/itrace_probe.ko", (int)(basename(ours) - ours), ours);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;
}

static int unload(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}

static int walk_status(void)
{
	return process_run(ARGV(walk.path))->status;
}

static bool is_from_getppid_to_getuid(const char *pattern)
{
	return walk_equal(sequence_read(pattern), (struct cut) {
		.start = walk_label("after_getppid"), .stop = walk_label("after_getuid"),
	});
}

FIXTURE(client) { struct group *group; };
ENGINE_VARIANTS(client);

FIXTURE_SETUP(client)
{
	self->group = group_open(variant->engine);
	ASSERT_EQ(0, load(format("comm=walk group=%s", self->group->name)));
}

FIXTURE_TEARDOWN(client)
{
	unload("itrace_probe");
	group_close(self->group);
}

TEST_F(client, kprobes_open_and_close_windows)
{
	group_drain_start(self->group);
	EXPECT_EQ(W_EXITCODE(walk.status, 0), walk_status());
	EXPECT_EQ(0, process_state(self->group->drainer) == 'Z') TH_LOG("readers must wait");
	ASSERT_EQ(0, unload("itrace_probe"));
	EXPECT_TRUE(is_from_getppid_to_getuid(group_drain_finish(self->group)));
}

TEST_F(client, another_task_and_unloading_within_its_window)
{
	struct process *server = server_start();
	char *pid = format("%d", server->pid);
	uint64_t counted;

	ASSERT_EQ(0, write_file(PARAMETERS "start", pid));
	ASSERT_TRUE(eventually(!strcmp(pid, group_get(self->group, "enable"))));
	server_ask(server);
	ASSERT_EQ(0, write_file(PARAMETERS "stop", pid));
	server_ask(server);
	counted = group_stat(self->group, "instructions");
	EXPECT_GT(counted, 100);
	server_ask(server);
	EXPECT_EQ(counted, group_stat(self->group, "instructions"));

	ASSERT_EQ(0, write_file(PARAMETERS "start", pid));
	EXPECT_TRUE(eventually(server_ask(server) &&
			       group_stat(self->group, "instructions") > counted));
	ASSERT_EQ(0, unload("itrace_probe"));
	EXPECT_STREQ("", group_get(self->group, "enable"));
	EXPECT_EQ(2, sequence_read(group_drain(self->group)).windows);
	server_stop(server);
}

TEST_F(client, group_is_deleted_within_a_window)
{
	struct process *busy = process_spawn(ARGV(workload("scenes"), "churn", "1000000000000"));

	process_release(busy);
	ASSERT_EQ(0, write_file(PARAMETERS "start", format("%d", busy->pid)));
	ASSERT_TRUE(eventually(group_stat(self->group, "instructions") > 1000));
	group_close(self->group);
	EXPECT_EQ(0, write_file(PARAMETERS "start", format("%d", busy->pid)));
	EXPECT_EQ(W_EXITCODE(walk.status, 0), walk_status());
	EXPECT_EQ(0, unload("itrace_probe"));
	kill(busy->pid, SIGTERM);
	EXPECT_EQ(SIGTERM, process_wait(busy)->status);
}

TEST_F(client, disabling_all_cuts_it_off)
{
	group_set(self->group, "disable", "all");
	EXPECT_EQ(W_EXITCODE(walk.status, 0), walk_status());
	EXPECT_EQ(0, group_stat(self->group, "instructions"));
}

TEST_F(client, task_of_another_group_is_left_alone)
{
	EXPECT_TRUE(walk_equal(walk_trace(group_open(variant->engine)), (struct cut) {}));
	EXPECT_EQ(0, group_stat(self->group, "instructions"));
}

TEST(default_group_and_refusals)
{
	EXPECT_EQ(ENOENT, load("group=missing"));
	ASSERT_EQ(0, load("comm=walk"));
	EXPECT_EQ(EINVAL, write_file(PARAMETERS "start", "2")) TH_LOG("pid 2 is kthreadd");
	EXPECT_EQ(EWOULDBLOCK, unload("itrace"));
	EXPECT_EQ(W_EXITCODE(walk.status, 0), walk_status());
	ASSERT_EQ(0, unload("itrace_probe"));
	EXPECT_TRUE(is_from_getppid_to_getuid(group_drain(group_at(NULL))));
}

TEST_HARNESS_MAIN
