// SPDX-License-Identifier: GPL-2.0
/* Each kind of target brings in just the threads that it names. */
/* selftest: long=trap */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "support/audit.h"
#include "support/puppet.h"
#include "test.h"

#define ROUNDS 100

ENGINE_FIXTURE(target);

#define PUPPETS(...) ((struct puppet *const []){ __VA_ARGS__, NULL })
#define NOBODY PUPPETS(NULL)

/* Has them all work, and stops tracing. Only the work of @traced is in the trace. */
static void expect_traced(struct __test_metadata *_metadata, struct group *group,
			  struct puppet *const *traced, struct puppet *const *untraced)
{
	unsigned long total = 0;
	struct audit audit;

	for (struct puppet *const *each = untraced; *each; each++)
		puppet_do(*each, work, ROUNDS);
	for (struct puppet *const *each = traced; *each; each++, total += ROUNDS)
		puppet_do(*each, work, ROUNDS);
	audit = audit_group(group);
	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_EQ(total, audit.work);
	for (struct puppet *const *each = traced; *each; each++)
		EXPECT_EQ(ROUNDS, audit_work_of(&audit, (*each)->tid));
}

#define EXPECT_TRACED(traced, untraced) expect_traced(_metadata, self->group, traced, untraced)

TEST_F(target, process_with_threads_and_children)
{
	struct puppet *process = puppet_fork(NULL), *old_thread = puppet_thread(process);
	struct puppet *old_child = puppet_fork(process), *child;

	group_set(self->group, "enable", format("%d", process->pid));
	EXPECT_STREQ(format("%d", process->pid), group_get(self->group, "enable"));
	child = puppet_fork(process);
	EXPECT_TRACED(PUPPETS(process, old_thread, puppet_thread(old_thread), child,
			      puppet_fork(child)),
		      PUPPETS(old_child));
}

TEST_F(target, without_inherit)
{
	struct puppet *process = puppet_fork(NULL);

	group_set(self->group, "inherit", "0");
	group_set(self->group, "enable", format("%d", process->pid));
	EXPECT_TRACED(PUPPETS(process, puppet_thread(process)), PUPPETS(puppet_fork(process)));
}

TEST_F(target, one_thread)
{
	struct puppet *process = puppet_fork(NULL), *thread = puppet_thread(process);

	group_set(self->group, "enable", format("tid:%d", thread->tid));
	EXPECT_TRACED(PUPPETS(thread), PUPPETS(process, puppet_thread(thread)));
}

TEST_F(target, one_thread_disabled)
{
	struct puppet *process = puppet_fork(NULL), *thread = puppet_thread(process);

	group_set(self->group, "enable", format("%d", process->pid));
	group_set(self->group, "disable", format("tid:%d", thread->tid));
	EXPECT_TRACED(PUPPETS(process), PUPPETS(thread));
}

TEST_F(target, process_group)
{
	struct puppet *leader = puppet_fork(NULL), *member = puppet_fork(NULL);
	struct puppet *late = puppet_fork(NULL), *thread = puppet_thread(member);

	ASSERT_EQ(0, setpgid(leader->pid, 0) || setpgid(member->pid, leader->pid));
	group_set(self->group, "enable", format("-%d", leader->pid));
	ASSERT_EQ(0, setpgid(late->pid, leader->pid));
	EXPECT_TRACED(PUPPETS(leader, member, thread), PUPPETS(late));
}

TEST_F(target, all_or_none)
{
	struct puppet *first = puppet_fork(NULL), *taken = puppet_fork(NULL);
	struct puppet *dead = puppet_fork(NULL);
	const struct {
		const char *second;
		int error;
	} cases[] = {
		{ format("%d", dead->pid), ESRCH }, { format("-%d", dead->pid), ESRCH },
		{ format("%d", taken->pid), EBUSY }, { "2", EINVAL }, { "tid:x", EINVAL },
		{ "cgroup:/absent", ENOENT },
	};

	ASSERT_EQ(0, puppet_end(dead));
	group_set(group_open("trap"), "enable", format("%d", taken->pid));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *targets = format("%d, %s", first->pid, cases[i].second);

		EXPECT_EQ(cases[i].error, group_write(self->group, "enable", targets))
			TH_LOG("enabling %s", targets);
		EXPECT_STREQ("", group_get(self->group, "enable"));
	}
	EXPECT_TRACED(NOBODY, PUPPETS(first));
}

/* Returns its path below the root. It stays until the guest is shut down. */
static char *new_cgroup(const char *parent)
{
	char *path = format("/sys/fs/cgroup%s/itraceXXXXXX", parent);

	return mkdtemp(path) + strlen("/sys/fs/cgroup");
}

static int move_to(const char *cgroup, pid_t pid)
{
	return write_file(format("/sys/fs/cgroup%s/cgroup.procs", cgroup), format("%d", pid));
}

static struct puppet *born_in(struct puppet *parent, const char *cgroup)
{
	return puppet_clone(parent, (struct clone_args){
		.flags = CLONE_INTO_CGROUP,
		.cgroup = open(format("/sys/fs/cgroup%s", cgroup), O_RDONLY),
	});
}

TEST_F(target, cgroup_present_and_future)
{
	char *cgroup = new_cgroup(""), *nested = new_cgroup(cgroup);
	struct puppet *present = born_in(NULL, cgroup), *late = puppet_fork(NULL);
	struct puppet *late_thread = puppet_thread(late), *outsider = puppet_fork(NULL);

	group_set(self->group, "inherit", "0");
	group_set(self->group, "enable", format("cgroup:%s", cgroup));
	ASSERT_EQ(0, move_to(nested, late->pid));
	ASSERT_TRUE(eventually(strchr(group_get(self->group, "enable"), '\n')));
	EXPECT_TRACED(PUPPETS(present, late, late_thread, puppet_fork(present),
			      born_in(NULL, cgroup), born_in(NULL, nested)),
		      PUPPETS(outsider));
}

static long join_and_work(long cgroup)
{
	return move_to((const char *)cgroup, 0) ?: !work(ROUNDS);
}

TEST_F(target, cgroup_joiner_is_traced_at_once)
{
	char *cgroup = new_cgroup("");
	struct puppet *joiner = puppet_fork(NULL);
	struct audit audit;

	group_set(self->group, "enable", format("cgroup:%s", cgroup));
	ASSERT_EQ(0, puppet_do(joiner, join_and_work, (long)cgroup));
	audit = audit_group(self->group);
	EXPECT_TRUE(audit_exact(&audit));
	EXPECT_EQ(ROUNDS, audit.work);
}

TEST_F(target, cgroup_left)
{
	char *cgroup = new_cgroup("");
	struct puppet *leaver = born_in(NULL, cgroup), *stayer = born_in(NULL, cgroup);

	group_set(self->group, "enable", format("cgroup:%s", cgroup));
	ASSERT_EQ(0, move_to("", leaver->pid));
	ASSERT_TRUE(eventually(!strchr(group_get(self->group, "enable"), '\n')));
	EXPECT_TRACED(PUPPETS(stayer), PUPPETS(leaver, puppet_fork(leaver)));
}

TEST_F(target, cgroup_disabled)
{
	char *cgroup = new_cgroup("");
	struct puppet *member = born_in(NULL, cgroup);

	group_set(self->group, "enable", format("cgroup:%s", cgroup));
	group_set(self->group, "disable", format("cgroup:%s", cgroup));
	EXPECT_TRACED(NOBODY, PUPPETS(member, born_in(NULL, cgroup)));
}

static long enable_pid_2(long group)
{
	return group_write((struct group *)group, "enable", "2");
}

/* Outside the namespace, pid 2 is a kernel thread. */
TEST_F(target, pid_namespace_of_writer)
{
	struct puppet *init = puppet_clone(NULL, (struct clone_args){ .flags = CLONE_NEWPID });
	struct puppet *second = puppet_fork(init);

	ASSERT_EQ(0, puppet_do(init, enable_pid_2, (long)self->group));
	EXPECT_STREQ(format("%d", second->pid), group_get(self->group, "enable"));
	second->tid = 2;
	EXPECT_TRACED(PUPPETS(second), PUPPETS(init));
}

TEST_F(target, pid_namespace_seen_from_outside)
{
	struct puppet *init = puppet_clone(NULL, (struct clone_args){ .flags = CLONE_NEWPID });

	group_set(self->group, "enable", format("%d", init->pid));
	EXPECT_TRACED(PUPPETS(init, puppet_fork(init)), NOBODY);
}

TEST_F(target, pid_reused)
{
	struct puppet *first = puppet_fork(NULL), *second;

	group_set(self->group, "enable", format("%d", first->pid));
	ASSERT_EQ(0, puppet_end(first));
	second = puppet_clone(NULL, (struct clone_args){
		.set_tid = (uintptr_t)&first->pid,
		.set_tid_size = 1,
	});
	ASSERT_EQ(first->pid, second->pid);
	EXPECT_TRACED(NOBODY, PUPPETS(second));
}

static long read_buffer(long group)
{
	char *path = format("%s/cpu0", ((struct group *)group)->debugfs), byte;

	return read(open(path, O_RDONLY | O_NONBLOCK), &byte, 1) < 0 ? errno : 0;
}

TEST_F(target, reader_is_left_out)
{
	char *cgroup = new_cgroup("");
	struct puppet *reader = born_in(NULL, cgroup), *member = born_in(NULL, cgroup);

	ASSERT_EQ(0, puppet_do(reader, read_buffer, (long)self->group));
	EXPECT_EQ(EBUSY, group_write(self->group, "enable", format("%d", reader->pid)));
	group_set(self->group, "enable", format("cgroup:%s", cgroup));
	EXPECT_TRACED(PUPPETS(member), PUPPETS(reader));
}

TEST_F(target, reading_ends_tracing)
{
	struct puppet *reader = puppet_fork(NULL), *thread = puppet_thread(reader);
	uint64_t before;

	group_set(self->group, "enable", format("%d", reader->pid));
	puppet_do(reader, read_buffer, (long)self->group);
	EXPECT_STREQ("", group_get(self->group, "enable"));
	before = group_stat(self->group, "instructions");
	puppet_do(thread, work, ROUNDS);
	EXPECT_EQ(before, group_stat(self->group, "instructions"));
}

static void count_values(const struct itrace_event *event, void *count)
{
	if (event->type == ITRACE_EVENT_INSN && event->insn.access_count)
		*(unsigned long *)count += !!event->insn.accesses[0].bytes;
}

TEST_F(target, groups_keep_their_own_settings)
{
	static const struct {
		const char *mode, *values;
		bool has_work, has_stores, has_values;
	} cases[] = {
		{ "step", "1", true, true, true }, { "step", "0", true, true, false },
		{ "branch", "1", true, false, false }, { "count", "1", false, false, false },
	};
	struct puppet *puppets[ARRAY_SIZE(cases)];
	struct group *groups[ARRAY_SIZE(cases)];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		puppets[i] = puppet_fork(NULL);
		groups[i] = group_open(i % 2 ? "trap" : variant->engine);
		group_set(groups[i], "buffer_size_kb", "1024");
		group_set(groups[i], "mode", cases[i].mode);
		group_set(groups[i], "values", cases[i].values);
		group_set(groups[i], "enable", format("%d", puppets[i]->pid));
	}
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		puppet_start(puppets[i], work, 3000 + i);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unsigned long values = 0;
		struct audit audit = { .visit = count_values, .context = &values };

		puppet_finish(puppets[i]);
		group_set(groups[i], "disable", "all");
		audit_read(&audit, group_drain(groups[i]));
		EXPECT_TRUE(audit_exact(&audit));
		EXPECT_GT(group_stat(groups[i], "instructions"), 4 * 3000);
		EXPECT_EQ(cases[i].has_work * (3000 + i), audit.work);
		EXPECT_EQ(cases[i].has_stores, audit.totals.stores > 0);
		EXPECT_EQ(cases[i].has_values, values > 0);
	}
}

TEST_HARNESS_MAIN
