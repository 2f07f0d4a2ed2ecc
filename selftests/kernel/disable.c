// SPDX-License-Identifier: GPL-2.0
/* Tracing ends in the middle of a followed call, and the module is removed. */
/* selftest: repeat races long=voluntary */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "support/subject.h"
#include "test.h"

#define PAGE ISA_LARGEST_PAGE

FIXTURE(mid_call) {
	struct group *group;
	const char *preemption;
};

FIXTURE_VARIANT(mid_call) { const char *preemption; };
FIXTURE_VARIANT_ADD(mid_call, voluntary) { "voluntary" };
#ifdef __x86_64__
FIXTURE_VARIANT_ADD(mid_call, full) { "full" };
#endif

/* The default group, since an open session would keep the module loaded. */
FIXTURE_SETUP(mid_call)
{
	if (!has_preemption(variant->preemption))
		SKIP(return, "this kernel always preempts");
	self->preemption = set_preemption(variant->preemption);
	self->group = group_at(NULL);
	group_set(self->group, "kernel", "1");
	group_set(self->group, "on_full", "wait");
	group_set(self->group, "buffer_size_kb", "32768");
	group_set(self->group, "syscalls", CALLS(SYS_read, SYS_readv, SYS_getcpu));
}

FIXTURE_TEARDOWN(mid_call)
{
	if (self->preemption)
		set_preemption(self->preemption);
	if (access(SYSFS_ROOT, F_OK))
		check_equal(process_run(ARGV("insmod", getenv("ITRACE_MODULE")))->status, 0);
}

/* Disables the subject, whose trace must end within call @nr, and starts rmmod. */
static struct process *disable_and_remove(struct group *group, pid_t pid, long nr)
{
	struct process *rmmod;
	struct flow flow;

	group_set(group, "disable", format("%d", pid));
	flow = flow_check_whole(group_drain(group));
	check(flow_call(&flow, nr).instructions && !flow_call(&flow, nr).returned);
	rmmod = process_spawn(ARGV("rmmod", "itrace"));
	process_release(rmmod);
	return rmmod;
}

static void check_removed(struct process *rmmod)
{
	check_equal(process_wait(rmmod)->status, 0);
	check(access("/sys/module/itrace", F_OK));
}

static int ends[2];

static void read_word(void)
{
	char word[8] = "";

	check_equal(read(ends[0], word, sizeof(word)), 5);
	check(!strcmp(word, "late"));
}

TEST_F(mid_call, asleep)
{
	pid_t pid;

	ASSERT_EQ(0, pipe(ends));
	pid = subject_start(self->group, read_word);
	ASSERT_TRUE(eventually(asleep_in(pid, SYS_read)));
	check_removed(disable_and_remove(self->group, pid, SYS_read));
	ASSERT_EQ(5, write(ends[1], "late", 5));
	subject_wait(pid);
}

static void disable_spinner(struct group *group, int from_cpu)
{
	pid_t pid = subject_start(group, spin_in_kernel);

	move_to_cpu(0, from_cpu);
	await_kernel_steps(group);
	check_removed(disable_and_remove(group, pid, SYS_readv));
	kill(pid, SIGUSR1);
	subject_wait(pid);
}

TEST_F(mid_call, spinning)
{
	disable_spinner(self->group, 1);
}

TEST_F(mid_call, preempted)
{
	disable_spinner(self->group, 0);
}

static unsigned int *held_page;

static void store_in_held_page(void)
{
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = {
		.range = { (uintptr_t)held_page, PAGE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int faults = syscall(SYS_userfaultfd, 0);

	check(!ioctl(faults, UFFDIO_API, &api) && !ioctl(faults, UFFDIO_REGISTER, &range));
	check_equal(write(ends[1], &faults, sizeof(faults)), sizeof(faults));
	check(!syscall(SYS_getcpu, held_page, NULL, NULL));
	check_equal(held_page[0], 0);
	check_equal(held_page[1], 0x77777777);
}

/* Returns a copy of the subject's userfaultfd, once that holds up its call. */
static int hold_in_fault(struct group *group, pid_t *pid)
{
	struct uffd_msg fault;
	int faults;

	held_page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(held_page != MAP_FAILED && !pipe(ends));
	*pid = subject_start(group, store_in_held_page);
	close(ends[1]);
	check_equal(read(ends[0], &faults, sizeof(faults)), sizeof(faults));
	faults = syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, *pid, 0), faults, 0);
	check_equal(read(faults, &fault, sizeof(fault)), sizeof(fault));
	check(eventually(asleep_in(*pid, SYS_getcpu)));
	return faults;
}

/* The fault's frame has the trap flag, so the module must stay for one more trap. */
static struct process *remove_behind_fault(struct group *group, pid_t pid)
{
	struct process *rmmod = disable_and_remove(group, pid, SYS_getcpu);

	check(eventually(access(SYSFS_ROOT, F_OK) && asleep_in(rmmod->pid, SYS_delete_module)));
	return rmmod;
}

TEST_F(mid_call, in_a_page_fault_that_is_resolved)
{
	static char contents[PAGE];
	struct uffdio_copy copy = { .src = (uintptr_t)memset(contents, 0x77, PAGE), .len = PAGE };
	struct process *rmmod;
	int faults;
	pid_t pid;

	if (access("/proc/sys/vm/unprivileged_userfaultfd", F_OK))
		SKIP(return, "this kernel has no userfaultfd");
	faults = hold_in_fault(self->group, &pid);
	rmmod = remove_behind_fault(self->group, pid);
	copy.dst = (uintptr_t)held_page;
	ASSERT_EQ(0, ioctl(faults, UFFDIO_COPY, &copy));
	subject_wait(pid);
	check_removed(rmmod);
}

TEST_F(mid_call, in_a_page_fault_until_killed)
{
	struct process *rmmod;
	pid_t pid;

	if (access("/proc/sys/vm/unprivileged_userfaultfd", F_OK))
		SKIP(return, "this kernel has no userfaultfd");
	hold_in_fault(self->group, &pid);
	rmmod = remove_behind_fault(self->group, pid);
	kill(pid, SIGKILL);
	EXPECT_EQ(SIGKILL, wait_child(pid));
	check_removed(rmmod);
}

TEST_HARNESS_MAIN
