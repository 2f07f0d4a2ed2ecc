// SPDX-License-Identifier: GPL-2.0
/* Each thread's counters, read through libitrace while it runs. */
/* selftest: long=trap */
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "support/puppet.h"
#include "test.h"

ENGINE_FIXTURE(counted);

static const struct itrace_thread_counters *counters_of(const struct group *group,
							const struct puppet *puppet)
{
	const struct itrace_thread_counters *thread;
	struct itrace_counters *counters;

	if (itrace_counters_read(&counters, group->name))
		errx(1, "%s", itrace_error());
	for (size_t i = 1; (thread = itrace_counters_at(counters, i)); i++) {
		if (thread->tid == puppet->tid)
			return thread;
	}
	errx(1, "thread %d has no counters", puppet->tid);
}

static const struct itrace_thread_counters *at_rest(const struct group *group,
						    const struct puppet *puppet)
{
	if (!eventually(process_state(puppet->tid) == 'S'))
		errx(1, "thread %d does not sleep", puppet->tid);
	return counters_of(group, puppet);
}

static struct puppet *start_counting(struct group *group)
{
	struct puppet *puppet = puppet_fork(NULL);

	group_set(group, "mode", "count");
	group_set(group, "enable", format("%d", puppet->pid));
	puppet_do(puppet, work, 1);
	return puppet;
}

#define INSTRUCTIONS(counts) ((counts)[ITRACE_COUNTER_INSTRUCTIONS])

/* The semaphores take a path that depends on who comes first. */
#define HANDSHAKE 500

TEST_F(counted, children_start_at_zero_and_are_added_when_they_end)
{
	struct puppet *parent = start_counting(self->group), *child, *grandchild;
	const struct itrace_thread_counters *counters;
	uint64_t of_child, of_grandchild, before;

	puppet_do(parent, work, 20000);
	child = puppet_fork(parent);
	grandchild = puppet_thread(child);
	before = INSTRUCTIONS(at_rest(self->group, child)->own);
	EXPECT_LT(before, 20000 * WORK_ROUND_INSNS);
	puppet_do(child, work, 5000);
	of_child = INSTRUCTIONS(at_rest(self->group, child)->own);
	EXPECT_LT(of_child - before - 5000 * WORK_ROUND_INSNS, HANDSHAKE);
	of_grandchild = INSTRUCTIONS(at_rest(self->group, grandchild)->own);

	counters = at_rest(self->group, parent);
	EXPECT_EQ(INSTRUCTIONS(counters->own), INSTRUCTIONS(counters->total));
	EXPECT_EQ(counters->number, counters_of(self->group, child)->parent);

	group_set(self->group, "disable", format("tid:%d", child->tid));
	counters = counters_of(self->group, parent);
	EXPECT_EQ(INSTRUCTIONS(counters->own) + of_child, INSTRUCTIONS(counters->total));

	/* One that outlives its parent still reaches the top. */
	kill(child->pid, SIGKILL);
	ASSERT_TRUE(eventually(counters_of(self->group, grandchild)->ended));
	counters = at_rest(self->group, parent);
	EXPECT_EQ(INSTRUCTIONS(counters->own) + of_child + of_grandchild,
		  INSTRUCTIONS(counters->total));
	EXPECT_EQ(group_stat(self->group, "instructions"), INSTRUCTIONS(counters->total));
	EXPECT_EQ(0, group_stat(self->group, "bytes"));
}

static uint64_t kernel_switches(pid_t tid)
{
	char *status = read_file(format("/proc/%d/status", tid), NULL);

	return atol(strchr(strstr(status, "\nvoluntary_ctxt"), ':') + 1) +
	       atol(strchr(strstr(status, "\nnonvoluntary_ctxt"), ':') + 1);
}

static long nap(long times)
{
	while (times--)
		usleep(20000);
	return 0;
}

TEST_F(counted, switches_and_time_on_a_cpu)
{
	struct puppet *puppet = start_counting(self->group);
	const uint64_t *before = at_rest(self->group, puppet)->own, *after;
	uint64_t switches = kernel_switches(puppet->tid), began = isa_clock();

	puppet_do(puppet, nap, 10);
	after = at_rest(self->group, puppet)->own;
	EXPECT_GT(after[ITRACE_COUNTER_SWITCHES], before[ITRACE_COUNTER_SWITCHES]);
	EXPECT_EQ(kernel_switches(puppet->tid) - switches,
		  after[ITRACE_COUNTER_SWITCHES] - before[ITRACE_COUNTER_SWITCHES]);
	EXPECT_GT(after[ITRACE_COUNTER_TSC], before[ITRACE_COUNTER_TSC]);
	EXPECT_LT(after[ITRACE_COUNTER_TSC] - before[ITRACE_COUNTER_TSC], isa_clock() - began);
	EXPECT_EQ(after[ITRACE_COUNTER_TSC], counters_of(self->group, puppet)->own[ITRACE_COUNTER_TSC]);
}

TEST(counts_grow_while_running_and_past_32_bits)
{
	struct group *group = group_open("fast");
	struct puppet *puppet = start_counting(group);
	uint64_t instructions = INSTRUCTIONS(at_rest(group, puppet)->own);

	puppet_start(puppet, work, -1);
	EXPECT_TRUE(eventually(INSTRUCTIONS(counters_of(group, puppet)->own) > instructions + 100000));
	EXPECT_TRUE(eventually(counters_of(group, puppet)->own[ITRACE_COUNTER_TSC] > UINT32_MAX));
}

TEST_F(counted, new_threads_can_be_held)
{
	struct puppet *parent = start_counting(self->group);
	struct puppet *child = puppet_fork(NULL);
	struct pollfd news = { .events = POLLPRI };
	uint64_t before;

	group_set(self->group, "hold_new", "1");
	news.fd = open(format("%s/held_threads", self->group->sysfs), O_RDONLY);
	ASSERT_EQ(0, read(news.fd, &before, 1));
	EXPECT_EQ(0, poll(&news, 1, 0));
	group_set(self->group, "enable", format("%d", child->pid));
	EXPECT_EQ(1, poll(&news, 1, 60000));
	EXPECT_STREQ(format("%d 2", child->tid), group_get(self->group, "held_threads"));
	puppet_start(child, work, 1000);
	puppet_do(parent, work, 1000);
	before = INSTRUCTIONS(at_rest(self->group, child)->own);
	EXPECT_LT(before, 10);
	group_set(self->group, "held_threads", format("%d", child->tid));
	puppet_finish(child);
	EXPECT_STREQ("", group_get(self->group, "held_threads"));
	EXPECT_GT(INSTRUCTIONS(at_rest(self->group, child)->own), 1000 * WORK_ROUND_INSNS);
}

static long take_name(long name)
{
	return prctl(PR_SET_NAME, name);
}

TEST(odd_names)
{
	static const char *const names[] = { "", "a b\n\\101\033\377\"", "123456789012345" };
	struct group *group = group_open("fast");
	struct puppet *puppet = start_counting(group);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		puppet_do(puppet, take_name, (long)names[i]);
		EXPECT_STREQ(names[i], counters_of(group, puppet)->name);
	}
}

/* The file takes many reads, between which the threads' figures grow longer. */
TEST(a_long_list_is_of_one_moment)
{
	struct group *group = group_open("fast");
	struct puppet *first = start_counting(group), *last = first;
	const struct itrace_thread_counters *thread;
	struct itrace_counters *counters;
	uint64_t sum = 0;
	size_t count = 1;
	char block[1000];
	int file, threads = MAX(100, getpagesize() / 64);

	for (int i = 0; i < threads; i++)
		last = puppet_thread(first);
	puppet_start(last, work, -1);
	ASSERT_GT(strlen(group_get(group, "counters")), getpagesize());
	ASSERT_EQ(0, itrace_counters_read(&counters, group->name));
	for (; (thread = itrace_counters_at(counters, count)); count++)
		sum += thread->own[ITRACE_COUNTER_TSC];
	EXPECT_EQ(2 + threads, count);
	EXPECT_EQ(sum, itrace_counters_at(counters, 0)->total[ITRACE_COUNTER_TSC]);

	file = open(format("%s/counters", group->sysfs), O_RDONLY);
	while (read(file, block, sizeof(block)) > 0)
		;
	puppet_thread(first);
	EXPECT_EQ(0, read(file, block, sizeof(block)));
}

TEST_HARNESS_MAIN
