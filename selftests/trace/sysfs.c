// SPDX-License-Identifier: GPL-2.0
/* The control files: defaults, what they take, what they refuse, groups and statistics. */
/* selftest: repeat oldest */
#include <glob.h>
#include <sys/stat.h>

#include "test.h"

#define KTHREADD "2"

static const struct setting {
	const char *file;
	const char *values[4];	/* the default first */
} settings[] = {
	{ "mode", { "step", "branch", "count" } },
	{ "kernel", { "0", ISA_STEPS_KERNEL ? "1" : NULL } },
	{ "values", { "1", "0" } },
	{ "inherit", { "1", "0" } },
	{ "engine", { "fast", "interpret", "trap" } },
	{ "on_full", { "drop", "wait", "overwrite" } },
	{ "buffer_size_kb", { "8192", "64", "1024" } },
};

#define for_each_setting(each) \
	for (const struct setting *each = settings; each < settings + ARRAY_SIZE(settings); each++)

static pid_t sleeper(void)
{
	pid_t pid = fork_child();

	while (!pid)
		pause();
	return pid;
}

static pid_t dead_pid(void)
{
	return process_run(ARGV(workload("walk")))->pid;
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

/* The pids that "enable" lists are @wanted, which ends in 0, in any order. */
static bool lists(const struct group *group, const pid_t *wanted)
{
	char *text = group_get(group, "enable");
	int missing = 0;

	for (const pid_t *pid = wanted; *pid; pid++)
		missing++;
	for (char *word = strtok(text, "\n"); word; word = strtok(NULL, "\n"), missing--) {
		const pid_t *pid = wanted;

		while (*pid && *pid != atoi(word))
			pid++;
		if (!*pid)
			return false;
	}
	return !missing;
}

#define LISTS(group, ...) lists(group, (const pid_t []){ __VA_ARGS__, 0 })

FIXTURE(named) { struct group *root, *group; };

FIXTURE_SETUP(named)
{
	self->root = group_at(NULL);
	group_set(self->root, "new_group", "test\n");
	self->group = group_at("test");
}

FIXTURE_TEARDOWN(named)
{
	group_write(self->root, "disable", "all");
	group_write(self->root, "delete_group", "test");
}

TEST_F(named, defaults)
{
	for_each_setting(setting) {
		EXPECT_STREQ(setting->values[0], group_get(self->root, setting->file));
		EXPECT_STREQ(setting->values[0], group_get(self->group, setting->file));
	}
	EXPECT_STREQ("", group_get(self->root, "enable"));
	EXPECT_EQ(0, group_stat(self->group, "instructions"));
}

TEST_F(named, settings_read_back_and_belong_to_one_group)
{
	for_each_setting(setting) {
		for (const char *const *value = setting->values; *value; value++) {
			EXPECT_EQ(0, group_write(self->group, setting->file, format("%s\n", *value)));
			EXPECT_STREQ(*value, group_get(self->group, setting->file));
			EXPECT_STREQ(setting->values[0], group_get(self->root, setting->file));
		}
	}
}

TEST_F(named, kernel_is_taken_only_where_it_can_be_stepped)
{
	EXPECT_EQ(ISA_STEPS_KERNEL ? 0 : EOPNOTSUPP, group_write(self->group, "kernel", "1"));
}

TEST_F(named, settings_as_people_type_them)
{
	EXPECT_EQ(0, group_write(self->group, "mode", " Branch\r\n"));
	EXPECT_STREQ("branch", group_get(self->group, "mode"));
	EXPECT_EQ(0, group_write(self->group, "buffer_size_kb", " 1\r\n"));
	EXPECT_STREQ("64", group_get(self->group, "buffer_size_kb"));
}

TEST_F(named, bad_settings_change_nothing)
{
	for_each_setting(setting) {
		for (char *const *bad = ARGV("bogus", "\n", "-1", "1 0", "ste"); *bad; bad++) {
			EXPECT_EQ(EINVAL, group_write(self->group, setting->file, *bad))
				TH_LOG("'%s' to %s", *bad, setting->file);
			EXPECT_STREQ(setting->values[0], group_get(self->group, setting->file));
		}
	}
	EXPECT_EQ(EINVAL, group_write(self->group, "buffer_size_kb", "0"));
	EXPECT_EQ(ERANGE, group_write(self->group, "buffer_size_kb", "1048577"));
}

TEST_F(named, lists_of_targets)
{
	pid_t a = sleeper(), b = sleeper(), c = sleeper(), d = sleeper();

	group_set(self->group, "enable", format(" %d, %d\r\n%d\ttid:%d\n", a, b, c, d));
	EXPECT_TRUE(LISTS(self->group, a, b, c, d));
	EXPECT_EQ(0, group_write(self->group, "enable", format("%d", a)));
	group_set(self->group, "disable", format("%d,%d\n", a, c));
	EXPECT_TRUE(LISTS(self->group, b, d));
	EXPECT_EQ(0, group_write(self->group, "disable", format("%d", a)));
	group_set(self->group, "disable", "all\n");
	EXPECT_STREQ("", group_get(self->group, "enable"));
}

TEST_F(named, one_bad_target_enables_none)
{
	const struct { const char *target; int error; } cases[] = {
		{ format("%d", dead_pid()), ESRCH },
		{ format("tid:%d", dead_pid()), ESRCH },
		{ format("-%d", dead_pid()), ESRCH },
		{ KTHREADD, EINVAL },
		{ "tid:" KTHREADD, EINVAL },
		{ "0", EINVAL },
		{ "12x", EINVAL },
		{ "tid:", EINVAL },
		{ "all", EINVAL },
		{ "cgroup:/no/such", ENOENT },
	};
	pid_t good = sleeper();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *targets = format("%d %s", good, cases[i].target);

		EXPECT_EQ(cases[i].error, group_write(self->group, "enable", targets))
			TH_LOG("%s", cases[i].target);
		EXPECT_STREQ("", group_get(self->group, "enable"));
	}
	EXPECT_EQ(ESRCH, group_write(self->group, "disable", cases[0].target));
}

TEST_F(named, a_task_is_in_one_group)
{
	pid_t pid = sleeper();

	group_set(self->group, "enable", format("%d", pid));
	EXPECT_EQ(EBUSY, group_write(self->root, "enable", format("%d", pid)));
	group_set(self->root, "disable", format("%d", pid));
	EXPECT_TRUE(LISTS(self->group, pid));

	group_set(self->root, "delete_group", "test\n");
	EXPECT_EQ(0, group_write(self->root, "enable", format("%d", pid)));
}

TEST_F(named, making_and_deleting_groups)
{
	glob_t buffers;

	ASSERT_EQ(0, glob(DEBUGFS_ROOT "/test/cpu*", 0, NULL, &buffers));
	EXPECT_EQ(sysconf(_SC_NPROCESSORS_CONF), buffers.gl_pathc);
	EXPECT_EQ(EEXIST, group_write(self->root, "new_group", "test"));
	for (char *const *bad = ARGV("\n", "a/b", ".", ".."); *bad; bad++)
		EXPECT_EQ(EINVAL, group_write(self->root, "new_group", *bad));

	group_set(self->root, "delete_group", "test");
	EXPECT_FALSE(exists(self->group->sysfs));
	EXPECT_FALSE(exists(self->group->debugfs));
	EXPECT_EQ(ENOENT, group_write(self->root, "delete_group", "test"));
}

TEST(closing_a_session_deletes_its_group)
{
	struct group *group = group_open("fast");

	EXPECT_TRUE(exists(group->sysfs));
	group_close(group);
	EXPECT_TRUE(eventually(!exists(group->sysfs) && !exists(group->debugfs)));
}

ENGINE_FIXTURE(stats);

TEST_F(stats, equal_the_trace)
{
	struct itrace_counts counts;
	uint64_t bytes = 0;
	glob_t files;

	group_run(self->group, ARGV(workload("libc_mix-static"), "5"));
	counts = trace_finish(trace_open(self->group->drained));
	EXPECT_GT(counts.instructions, 10000);
	EXPECT_EQ(counts.instructions, group_stat(self->group, "instructions"));
	EXPECT_EQ(counts.branches, group_stat(self->group, "branches"));
	EXPECT_EQ(counts.loads, group_stat(self->group, "loads"));
	EXPECT_EQ(counts.stores, group_stat(self->group, "stores"));
	EXPECT_EQ(counts.syscalls, group_stat(self->group, "syscalls"));

	ASSERT_EQ(0, glob(self->group->drained, 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++) {
		size_t size;

		read_file(files.gl_pathv[i], &size);
		bytes += size;
	}
	EXPECT_EQ(bytes, group_stat(self->group, "bytes"));
}

TEST_F(stats, count_mode_counts_the_same_with_no_trace)
{
	char *const *argv = ARGV(workload("libc_mix-static"), "5");
	struct group *counted = group_open(variant->engine);

	group_set(counted, "mode", "count");
	group_run(counted, argv);
	group_run(self->group, argv);
	for (char *const *name = ARGV("instructions", "branches", "loads", "stores"); *name; name++)
		EXPECT_EQ(group_stat(self->group, *name), group_stat(counted, *name));
	EXPECT_LT(group_stat(counted, "bytes"), group_stat(self->group, "bytes") / 20);
}

TEST_HARNESS_MAIN
