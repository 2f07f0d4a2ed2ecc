// SPDX-License-Identifier: GPL-2.0
/* What a followed call passes over, and how the trace says so. */
/* selftest: races */
#include <fcntl.h>
#include <linux/kvm.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "support/decode.h"
#include "support/memory.h"
#include "support/subject.h"
#include "test.h"
#include "whole_calls.h"

#define PAGE		4096
#define HUGE_PAGE	(2 << 20)

static void __attribute__((constructor)) prepare(void)
{
	load_symbols();
}

static void *map(size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(memory != MAP_FAILED);
	return memory;
}

/* Whenever the kernel looks up the current task it gets the same, and no switch is stepped. */
static void check_one_task(const char *trace)
{
	uint64_t current = symbol_range(has_symbol("pcpu_hot") ? "pcpu_hot" : "current_task").start;
	struct range switch_to = symbol_range("__switch_to"), entry = {
		symbol_range("__entry_text_start").start, symbol_range("__entry_text_end").start
	};
	struct itrace_reader *reader = trace_open(trace);
	uint64_t task = 0;

	for_each_kernel_insn(event, reader) {
		const struct itrace_insn *code = event->insn.code;
		struct decoded decoded = decode(code->ip, code->bytes, code->length);

		check(!within(switch_to, code->ip) && !within(entry, code->ip));
		if (decoded.per_cpu && decoded.per_cpu_offset == current) {
			task = task ?: event->insn.accesses->value;
			check_equal(event->insn.accesses->value, task);
		}
	}
	check(task && !itrace_thread_at(reader, 1));
}

/* The one call of that number ran to its end on both CPUs. */
static struct call check_moved(const char *trace, long nr)
{
	struct flow flow = flow_check_whole(trace);
	struct call call = flow_call(&flow, nr);

	check_one_task(trace);
	check_equal(call.passed & (PASSED(EXIT) | CUT_SHORT), PASSED(EXIT));
	check_equal(call.cpus, 3);
	check(call.returned);
	return call;
}

static int ends[2];

static void read_a_byte(void)
{
	char byte = 0;

	check_equal(read(ends[0], &byte, 1), 1);
	check_equal(byte, 'x');
}

TEST(sleeps_and_wakes_on_another_cpu)
{
	struct group *group = kernel_group(CALLS(SYS_read));
	struct call call;
	pid_t pid;

	ASSERT_EQ(0, pipe(ends));
	pid = subject_start(group, read_a_byte);
	group_drain_start(group);
	ASSERT_TRUE(eventually(asleep_in(pid, SYS_read)));
	move_to_cpu(pid, 1);
	ASSERT_EQ(1, write(ends[1], "x", 1));
	call = check_moved(subject_finish(group, pid), SYS_read);
	EXPECT_TRUE(call.slept);
	EXPECT_TRUE(call.passed & PASSED(SWITCH));
}

static void move_self(void)
{
	move_to_cpu(0, 1);
}

static struct flow follow_move(char **trace)
{
	*trace = subject_run(kernel_group(CALLS(SYS_sched_setaffinity)), move_self);
	return flow_check_whole(*trace);
}

TEST(moves_itself_to_another_cpu)
{
	char *trace;

	try_for_whole_calls(follow_move(&trace));
	EXPECT_EQ(0, check_moved(trace, SYS_sched_setaffinity).result);
}

/* Without preemption the call yields by itself; with it, it is switched out in an interrupt. */
static void preempt_and_move(const char *model)
{
	struct group *group = roomy_kernel_group(CALLS(SYS_readv));
	const char *before = set_preemption(model);
	struct call call;
	pid_t pid;

	move_to_cpu(0, 1);
	pid = subject_start(group, spin_in_kernel);
	group_drain_start(group);
	await_kernel_steps(group);
	move_to_cpu(pid, 1);
	move_to_cpu(0, 0);
	await_kernel_steps(group);
	kill(pid, SIGUSR1);
	call = check_moved(subject_finish(group, pid), SYS_readv);
	set_preemption(before);
	check(call.preempted);
	check(call.passed & PASSED(INTERRUPT));
}

TEST(is_preempted_voluntarily_and_moved)
{
	if (!has_preemption("voluntary"))
		SKIP(return, "this kernel always preempts");
	preempt_and_move("voluntary");
}

TEST(is_preempted_by_force_and_moved)
{
	preempt_and_move("full");
}

static void draw_random_bytes(void)
{
	static char random[1 << 14];

	memset(random, 0, sizeof(random));
	check_equal(syscall(SYS_getrandom, random, sizeof(random), 0), sizeof(random));
}

/* Stepping the scheduler takes longer than a time slice, after which it is called again. */
TEST(makes_progress_beside_a_busy_task)
{
	struct group *group = roomy_kernel_group(CALLS(SYS_getrandom));
	struct range schedule = symbol_range("__schedule");
	struct itrace_reader *reader;
	int schedules = 0;
	char *trace;

	if (!fork_child())
		for (move_to_cpu(0, 0);;)
			;
	trace = subject_run(group, draw_random_bytes);
	EXPECT_GT(flow_check_whole(trace).all.instructions, 100000);
	reader = trace_open(trace);
	for_each_kernel_insn(event, reader)
		schedules += event->insn.code->ip == schedule.start;
	TH_LOG("%d calls of the scheduler in %lu instructions", schedules,
	       group_stat(group, "kernel_instructions"));
	/* Going round the scheduler's loop takes 4,000 instructions, or 22,000 on the debug kernel. */
	EXPECT_LT(schedules * 40000, group_stat(group, "kernel_instructions"));
}

static char *untouched;

static void store_in_new_page(void)
{
	check(!syscall(SYS_getcpu, untouched, NULL, NULL));
}

TEST(page_fault_is_marked_before_its_instruction)
{
	struct itrace_reader *reader;
	int faults = 0, stores = 0;
	bool marked = false;
	char *trace;

	untouched = map(PAGE, PROT_READ | PROT_WRITE);
	trace = subject_run(kernel_group(CALLS(SYS_getcpu)), store_in_new_page);
	flow_check_whole(trace);
	reader = trace_open(trace);
	for_each_event(event, reader) {
		if (event->type == ITRACE_EVENT_PASSED &&
		    event->passed.reason == ITRACE_PASSED_PAGE_FAULT) {
			marked = true;
			faults++;
		} else if (event->type == ITRACE_EVENT_INSN && marked) {
			ASSERT_EQ(1, event->insn.access_count);
			EXPECT_EQ((uintptr_t)untouched, event->insn.accesses->address);
			stores += event->insn.accesses->store && event->insn.accesses->bytes;
			marked = false;
		}
	}
	EXPECT_EQ(1, faults);
	EXPECT_EQ(1, stores);
}

static void use_bad_addresses(void)
{
	char *edge = (char *)map(2 * PAGE, PROT_READ | PROT_WRITE) + PAGE;
	int zeros = open("/dev/zero", O_RDONLY);

	check(!mprotect(edge, PAGE, PROT_NONE));
	check(syscall(SYS_getcpu, edge, NULL, NULL) < 0 && errno == EFAULT);
	/* A string instruction that runs into the edge. */
	memset(edge - 1000, 1, 1000);
	check_equal(syscall(SYS_read, zeros, edge - 1000, 2000), 1000);
	check(!memchr(edge - 1000, 1, 1000));
}

TEST(fault_that_is_fixed_up_is_marked)
{
	struct group *group = kernel_group(CALLS(SYS_getcpu, SYS_read));
	struct flow flow = flow_check_whole(subject_run(group, use_bad_addresses));

	EXPECT_EQ(-EFAULT, flow_call(&flow, SYS_getcpu).result);
	EXPECT_TRUE(flow_call(&flow, SYS_getcpu).passed & PASSED(EXCEPTION));
	EXPECT_TRUE(flow_call(&flow, SYS_read).passed & PASSED(EXCEPTION));
	EXPECT_EQ(0, flow.all.passed & CUT_SHORT);
}

static void fill_huge_page(void)
{
	check(!madvise(untouched, HUGE_PAGE, MADV_POPULATE_WRITE));
	check(!strstr(read_file("/proc/self/smaps_rollup", NULL), "AnonHugePages:         0 kB"));
}

TEST(clearing_a_huge_page_takes_few_traps)
{
	struct group *group = roomy_kernel_group(CALLS(SYS_madvise));
	uintptr_t room = (uintptr_t)map(2 * HUGE_PAGE, PROT_READ | PROT_WRITE);
	uint64_t cleared = 0, instructions, pages = HUGE_PAGE / PAGE;
	struct itrace_reader *reader;
	struct call all;
	char *trace;

	untouched = (char *)((room + HUGE_PAGE) & -HUGE_PAGE);
	ASSERT_EQ(0, madvise(untouched, HUGE_PAGE, MADV_HUGEPAGE));
	trace = subject_run(group, fill_huge_page);
	all = flow_check_whole(trace).all;
	ASSERT_EQ(0, all.passed & CUT_SHORT);
	instructions = all.instructions;
	reader = trace_open(trace);
	for_each_kernel_insn(event, reader)
		if (event->insn.access_count == 1 && event->insn.accesses->store &&
		    event->insn.accesses->size >= PAGE)
			cleared += event->insn.accesses->size / PAGE;
	TH_LOG("%lu traps for %lu kernel instructions", group_stat(group, "traps"), instructions);
	EXPECT_GE(cleared, pages);
	/* A trap for each iteration would add at least 512 a page. */
	EXPECT_LT(group_stat(group, "traps"), instructions + 8 * pages);
}

#define ROUNDS (on_debug_kernel() ? 10 : 200)

static void pass_bytes(void)
{
	check(!pipe(ends));
	for (int i = ROUNDS; i; i--) {
		check_equal(write(ends[1], "x", 1), 1);
		read_a_byte();
	}
}

TEST(ordinary_calls_wait_for_the_reader)
{
	struct group *group = kernel_group(CALLS(SYS_read, SYS_write));
	struct flow flow;
	int whole = 0;
	pid_t pid;

	group_set(group, "buffer_size_kb", on_debug_kernel() ? "4096" : "1024");
	pid = subject_start(group, pass_bytes);
	ASSERT_TRUE(eventually(group_stat(group, "waits")));
	group_drain_start(group);
	flow = flow_check_whole(subject_finish(group, pid));
	for (size_t i = 0; i < flow.call_count; i++)
		whole += flow.calls[i].instructions && flow.calls[i].result == 1 &&
			 flow.calls[i].passed & PASSED(EXIT);
	EXPECT_EQ(2 * ROUNDS, whole);
}

static void outgrow_and_go_on(void)
{
	static char random[1 << 16];

	check_equal(syscall(SYS_getrandom, random, sizeof(random), 0), sizeof(random));
	syscall(SYS_getuid);
}

TEST(call_that_outgrows_the_buffer_has_a_gap)
{
	struct group *group = kernel_group(CALLS(SYS_getrandom, SYS_getuid));
	struct call big, after;
	struct flow flow;
	pid_t pid;

	group_set(group, "buffer_size_kb", on_debug_kernel() ? "2048" : "256");
	pid = subject_start(group, outgrow_and_go_on);
	ASSERT_TRUE(eventually(group_stat(group, "lost")));
	group_drain_start(group);
	flow = flow_check(subject_finish(group, pid));
	big = flow_call(&flow, SYS_getrandom);
	after = flow_call(&flow, SYS_getuid);
	EXPECT_EQ(LOST(FULL), big.lost);
	EXPECT_GT(big.instructions, 1000);
	EXPECT_EQ(1 << 16, big.result);
	EXPECT_EQ(0, after.lost);
	EXPECT_GT(after.instructions, 0);
	EXPECT_EQ(1, group_stat(group, "lost"));
}

/* Makes a guest that writes 42 to a port, and runs it. */
static void run_kvm_guest(void)
{
	struct kvm_userspace_memory_region slot = {
		.memory_size = PAGE,
		.userspace_addr = (uintptr_t)memcpy(map(PAGE, PROT_READ | PROT_WRITE),
						    "\xb0\x2a\xe6\x10", 4),
	};
	int machine = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);
	int cpu = ioctl(machine, KVM_CREATE_VCPU, 0);
	struct kvm_run *run = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, cpu, 0);
	struct kvm_regs regs = { .rflags = 2 };
	struct kvm_sregs segments;

	check(run != MAP_FAILED && !ioctl(machine, KVM_SET_USER_MEMORY_REGION, &slot));
	check(!ioctl(cpu, KVM_GET_SREGS, &segments));
	segments.cs.base = 0;
	segments.cs.selector = 0;
	check(!ioctl(cpu, KVM_SET_SREGS, &segments) && !ioctl(cpu, KVM_SET_REGS, &regs));
	raise(SIGSTOP);
	check(!ioctl(cpu, KVM_RUN, 0));
	check_equal(run->exit_reason, KVM_EXIT_IO);
	check_equal(((char *)run)[run->io.data_offset], 42);
}

TEST(entering_a_kvm_guest_is_passed_over)
{
	struct group *group = kernel_group(CALLS(SYS_getuid));
	struct flow flow;
	pid_t pid;

	if (on_debug_kernel())
		SKIP(return, "stepped, this kernel takes minutes to reach the guest, if it ever does");
	if (access("/dev/kvm", F_OK))
		shell("modprobe --dirname=\"$ITRACE_KERNEL_ROOT\" --all kvm-amd kvm-intel");
	if (access("/dev/kvm", F_OK))
		SKIP(return, "this processor cannot run a guest");
	pid = subject_start(group, run_kvm_guest);
	group_drain_start(group);
	subject_wait(pid);
	group_set(group, "syscalls", CALLS(SYS_ioctl));
	kill(pid, SIGCONT);
	flow = flow_check_whole(subject_finish(group, pid));
	EXPECT_GT(flow.all.instructions, 100);
	EXPECT_EQ(PASSED(UNSAFE), flow_calls(&flow, SYS_ioctl).passed & CUT_SHORT);
}

TEST_HARNESS_MAIN
