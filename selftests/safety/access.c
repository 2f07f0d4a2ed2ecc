// SPDX-License-Identifier: GPL-2.0
/* Who may trace, and how much. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "support/audit.h"
#include "support/puppet.h"
#include "test.h"

#define MAX_GROUPS	16
#define MAX_CGROUPS	16
#define NOBODY		65534

static int drop_sys_admin(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];

	if (syscall(SYS_capget, &header, data))
		return -1;
	data[0].effective &= ~(1 << CAP_SYS_ADMIN);
	return syscall(SYS_capset, &header, data);
}

/* The files' owner is still this process, which has every capability in there. */
static int enter_user_namespace(void)
{
	return unshare(CLONE_NEWUSER);
}

static int become_nobody(void)
{
	return setuid(NOBODY);
}

FIXTURE(outsider) {};
FIXTURE_SETUP(outsider) {}
FIXTURE_TEARDOWN(outsider) {}
FIXTURE_VARIANT(outsider) {
	int (*become)(void);
	int error;
};

FIXTURE_VARIANT_ADD(outsider, root_without_capability) { drop_sys_admin, EPERM };
FIXTURE_VARIANT_ADD(outsider, user_namespace) { enter_user_namespace, EPERM };
FIXTURE_VARIANT_ADD(outsider, other_user) { become_nobody, EACCES };

static const struct {
	const char *file, *text;
} writes[] = {
	{ "enable", "1" }, { "disable", "all" }, { "mode", "count" }, { "kernel", "0" },
	{ "values", "0" }, { "inherit", "0" }, { "engine", "trap" }, { "on_full", "wait" },
	{ "buffer_size_kb", "128" }, { "duration_ms", "1" },
	{ "new_group", "mine" }, { "delete_group", "mine" },
};

static int error_of(long result)
{
	return result < 0 ? errno : 0;
}

TEST_F(outsider, is_refused)
{
	ASSERT_EQ(0, variant->become());
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++) {
		EXPECT_EQ(variant->error,
			  group_write(group_at(NULL), writes[i].file, writes[i].text))
			TH_LOG("writing to %s", writes[i].file);
	}
	EXPECT_EQ(variant->error, error_of(open(DEBUGFS_ROOT "/cpu0", O_RDONLY)));
	EXPECT_EQ(variant->error, error_of(open(DEBUGFS_ROOT "/session", O_RDONLY)));
	EXPECT_STREQ("step", group_get(group_at(NULL), "mode"));
}

TEST_F(outsider, cannot_use_a_descriptor_that_root_opened)
{
	int buffer = open(DEBUGFS_ROOT "/cpu0", O_RDONLY), files[ARRAY_SIZE(writes)];
	char byte;

	for (size_t i = 0; i < ARRAY_SIZE(writes); i++)
		files[i] = open(format(SYSFS_ROOT "/%s", writes[i].file), O_WRONLY);
	ASSERT_EQ(0, variant->become());
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++) {
		EXPECT_EQ(EPERM, error_of(write(files[i], writes[i].text, strlen(writes[i].text))))
			TH_LOG("writing to %s", writes[i].file);
	}
	EXPECT_EQ(EPERM, error_of(read(buffer, &byte, 1)));
}

TEST_F(outsider, cannot_read_targets_rules_or_counts)
{
	static const char *const names[] = {
		"enable", "held", "held_threads", "counters", "ranges", "events", "watches",
		"unreached", "stats/instructions", "stats/lost",
	};
	int files[ARRAY_SIZE(names)];
	char byte;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		files[i] = open(format(SYSFS_ROOT "/%s", names[i]), O_RDONLY);
		ASSERT_LE(0, files[i]);
	}
	ASSERT_EQ(0, variant->become());
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_EQ(EPERM, error_of(read(files[i], &byte, 1)))
			TH_LOG("reading %s", names[i]);
	}
}

TEST(buffers_are_private)
{
	struct stat status;

	ASSERT_EQ(0, stat(format("%s/cpu0", group_open("fast")->debugfs), &status));
	EXPECT_EQ(0, status.st_mode & 077);
}

TEST(limit_on_groups)
{
	struct group *last;

	for (int i = 0; i < MAX_GROUPS; i++)
		last = group_open("fast");
	EXPECT_EQ(ENOSPC, error_of(open(DEBUGFS_ROOT "/session", O_RDONLY)));
	EXPECT_EQ(ENOSPC, group_write(group_at(NULL), "new_group", "extra"));
	group_close(last);
	group_open("fast");
}

TEST(limit_on_cgroups)
{
	struct group *group = group_open("fast");

	for (int i = 0; i <= MAX_CGROUPS; i++) {
		char *path = mkdtemp(format("/sys/fs/cgroup/itraceXXXXXX"));

		EXPECT_EQ(i < MAX_CGROUPS ? 0 : ENOSPC,
			  group_write(group, "enable", format("cgroup:%s", path)));
	}
}

TEST(limit_on_buffers)
{
	struct group *group = group_open("fast"), *second = group_open("fast");
	char *first_pid = format("%d", puppet_fork(NULL)->pid);
	struct sysinfo machine;
	unsigned long all_kb;

	ASSERT_EQ(0, sysinfo(&machine));
	all_kb = machine.totalram / 1024 * machine.mem_unit / get_nprocs_conf();
	EXPECT_EQ(ERANGE, group_write(group, "buffer_size_kb", "1048577"));
	EXPECT_STREQ("8192", group_get(group, "buffer_size_kb"));
	group_set(group, "buffer_size_kb", format("%lu", all_kb / 2 + 4096));
	EXPECT_EQ(ENOSPC, group_write(group, "enable", first_pid));

	/* This would fit, were it not for the other group. */
	group_set(second, "enable", format("%d", puppet_fork(NULL)->pid));
	group_set(group, "buffer_size_kb", format("%lu", all_kb / 2 - 4096));
	EXPECT_EQ(ENOSPC, group_write(group, "enable", first_pid));
	EXPECT_STREQ("", group_get(group, "enable"));
	group_set(group, "buffer_size_kb", "64");
	EXPECT_EQ(0, group_write(group, "enable", first_pid));
}

#define WATERMARK_SCALE	"/proc/sys/vm/watermark_scale_factor"

static bool set_watermark_scale(int scale)
{
	FILE *file = fopen(WATERMARK_SCALE, "w");

	if (!file)
		return false;
	fprintf(file, "%d\n", scale);
	return !fclose(file);
}

TEST(buffers_must_fit_in_the_available_memory)
{
	char *pid = format("%d", puppet_fork(NULL)->pid), before[16];
	struct group *group = group_open("fast");
	FILE *file = fopen(WATERMARK_SCALE, "r");
	struct sysinfo machine;
	unsigned long kb;

	ASSERT_TRUE(file && fgets(before, sizeof(before), file));
	fclose(file);
	ASSERT_EQ(0, sysinfo(&machine));
	kb = machine.totalram / 1024 * machine.mem_unit / get_nprocs_conf() * 45 / 100;
	group_set(group, "buffer_size_kb", format("%lu", kb));

	/* This makes a third of the memory available, without the time to fill the rest. */
	ASSERT_TRUE(set_watermark_scale(3000));
	EXPECT_EQ(ENOMEM, group_write(group, "enable", pid));
	EXPECT_EQ(0, group_write(group, "buffer_size_kb", "64"));
	EXPECT_EQ(0, group_write(group, "enable", pid));
	ASSERT_TRUE(set_watermark_scale(atoi(before)));
}

TEST_HARNESS_MAIN
