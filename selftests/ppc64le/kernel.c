// SPDX-License-Identifier: GPL-2.0
/* Following system calls. Every change of address in these traces must be explained. */
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>

#include "../kernel/support/company.h"
#include "../kernel/support/memory.h"
#include "../kernel/support/scenario.h"
#include "support/power.h"

static void __attribute__((constructor)) prepare(void)
{
	load_symbols();
}

static bool followed_to_the_end(const struct flow *flow, long nr)
{
	struct call calls = flow_calls(flow, nr);

	return calls.instructions && (calls.passed & (PASSED(EXIT) | CUT_SHORT)) == PASSED(EXIT);
}

static int ends[2];
static const uint64_t word = 0x0123456789abcdef;

static void pass_a_word(void)
{
	uint64_t got;

	check_equal(write(ends[1], &word, sizeof(word)), sizeof(word));
	check_equal(read(ends[0], &got, sizeof(got)), sizeof(got));
	check_equal(got, word);
}

TEST(pipe_shows_its_function_the_user_copy_and_the_lock)
{
	struct range pipe_write = symbol_range("pipe_write");
	int inside = 0, copied = 0, locked = 0;
	struct itrace_reader *reader;
	struct flow flow;
	char *trace;

	ASSERT_EQ(0, pipe(ends));
	trace = subject_run(kernel_group(CALLS(SYS_write, SYS_read)), pass_a_word);
	flow = flow_check_whole(trace);
	EXPECT_TRUE(followed_to_the_end(&flow, SYS_write) && followed_to_the_end(&flow, SYS_read));
	EXPECT_EQ(0, flow.all.passed & PASSED(EXCEPTION));

	reader = trace_open(trace);
	for_each_kernel_insn(event, reader) {
		const struct itrace_access *access = event->insn.accesses;

		inside += within(pipe_write, event->insn.code->ip);
		if (!event->insn.access_count)
			continue;
		copied += access->address == (uintptr_t)&word && access->bytes &&
			  !memcmp(access->bytes, &word, access->size);
		locked += !!strstr(itrace_disassemble(reader, event->insn.code) ?: "", "cx. ");
	}
	EXPECT_GT(inside, 20);
	EXPECT_EQ(1, copied);
	EXPECT_GE(locked, 4);
}

static void read_a_byte(void)
{
	char byte;

	check_equal(read(ends[0], &byte, 1), 1);
}

TEST(sleeps_and_wakes_on_another_cpu)
{
	struct group *group = kernel_group(CALLS(SYS_read));
	struct flow flow;
	pid_t pid;

	ASSERT_EQ(0, pipe(ends));
	pid = subject_start(group, read_a_byte);
	group_drain_start(group);
	ASSERT_TRUE(eventually(asleep_in(pid, SYS_read)));
	move_to_cpu(pid, 1);
	ASSERT_EQ(1, write(ends[1], "x", 1));
	flow = flow_check_whole(subject_finish(group, pid));
	EXPECT_TRUE(followed_to_the_end(&flow, SYS_read));
	EXPECT_TRUE(flow_call(&flow, SYS_read).passed & PASSED(SWITCH));
	EXPECT_EQ(3, flow_call(&flow, SYS_read).cpus);
}

static void fault_in_calls(void)
{
	unsigned int *untouched = map(1, PROT_READ | PROT_WRITE, MAP_PRIVATE);

	check(!syscall(SYS_getcpu, untouched, NULL, NULL));
	check(syscall(SYS_time, map(1, PROT_NONE, MAP_PRIVATE)) < 0 && errno == EFAULT);
}

TEST(faults_are_marked)
{
	struct flow flow = flow_check_whole(subject_run(kernel_group(CALLS(SYS_getcpu, SYS_time)),
							fault_in_calls));

	EXPECT_TRUE(flow_call(&flow, SYS_getcpu).passed & PASSED(PAGE_FAULT));
	EXPECT_TRUE(flow_call(&flow, SYS_time).passed & PASSED(EXCEPTION));
	EXPECT_EQ(0, flow.all.passed & CUT_SHORT);
}

static unsigned int *futex_word;

static void add_through_futex(void)
{
	unsigned int nobody = 0;

	for (int i = 0; i < 2; i++)
		check(!syscall(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 1, 1, futex_word,
			       FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)));
	check_equal(*futex_word, 11);
}

/*
 * The first time, the store needs a page fault, which only the processor can raise. One may
 * do so for a store that has lost its reservation. On another, the call has to be let go.
 */
TEST(reservation_loop_on_user_memory)
{
	struct call calls[2] = {};
	struct flow flow;
	int count = 0;

	futex_word = map(1, PROT_READ | PROT_WRITE, MAP_PRIVATE);
	*futex_word = 1;
	flow = flow_check_whole(subject_run(kernel_group(CALLS(SYS_futex)), add_through_futex));
	for (size_t i = 0; i < flow.call_count; i++)
		if (flow.calls[i].nr == SYS_futex && count < 2)
			calls[count++] = flow.calls[i];
	ASSERT_EQ(2, count);
	EXPECT_EQ(calls[0].passed & PASSED(PAGE_FAULT) ? 0 : PASSED(UNSAFE),
		  calls[0].passed & CUT_SHORT);
	EXPECT_EQ(PASSED(EXIT), calls[1].passed & (PASSED(EXIT) | CUT_SHORT));
}

static void copy_with_vectors(void)
{
	static uint64_t sent[512], got[512];

	for (size_t i = 0; i < ARRAY_SIZE(sent); i++)
		sent[i] = word * i;
	check_equal(write(ends[1], sent, sizeof(sent)), sizeof(sent));
	check_equal(read(ends[0], got, sizeof(got)), sizeof(got));
	check(!memcmp(sent, got, sizeof(sent)));
}

/* The kernel turns the vector unit on for a long copy, through the MSR. */
TEST(vector_copy_is_followed)
{
	struct itrace_reader *reader;
	int msr_changes = 0;
	struct flow flow;
	char *trace;

	ASSERT_EQ(0, pipe(ends));
	trace = subject_run(kernel_group(CALLS(SYS_write, SYS_read)), copy_with_vectors);
	flow = flow_check_whole(trace);
	EXPECT_TRUE(followed_to_the_end(&flow, SYS_write) && followed_to_the_end(&flow, SYS_read));
	reader = trace_open(trace);
	for_each_kernel_insn(event, reader)
		msr_changes += !!strstr(itrace_disassemble(reader, event->insn.code) ?: "",
					"mtmsrd");
	EXPECT_GT(msr_changes, 0);
}

static void print_to_console(void)
{
	int console = open("/dev/hvc0", O_WRONLY | O_NOCTTY);

	check_equal(write(console, "\n", 1), 1);
}

TEST(hypervisor_call_is_followed)
{
	char *trace = subject_run(kernel_group(CALLS(SYS_write)), print_to_console);
	struct itrace_reader *reader = trace_open(trace);
	struct flow flow = flow_check_whole(trace);
	int calls = 0;

	for_each_kernel_insn(event, reader)
		calls += !memcmp(event->insn.code->bytes, "\x22\0\0\x44", 4);
	EXPECT_GT(calls, 0);
	EXPECT_TRUE(followed_to_the_end(&flow, SYS_write));
	EXPECT_EQ(0, flow.all.passed & PASSED(EXCEPTION));
}

TEST(call_is_left_at_a_kprobe)
{
	struct flow flow;
	uint64_t hits;
	char *trace;

	ASSERT_EQ(0, pipe(ends));
	with_kprobes.start();
	trace = subject_run(kernel_group(CALLS(SYS_write, SYS_read)), pass_a_word);
	hits = with_kprobes.stop();
	flow = flow_check_whole(trace);
	EXPECT_GT(hits, 0);
	EXPECT_TRUE(flow_calls(&flow, SYS_read).passed & PASSED(UNSAFE));
	EXPECT_TRUE(flow_calls(&flow, SYS_write).passed & PASSED(UNSAFE));
}

TEST(whole_program)
{
	struct flow flow = follow_uses("fork nanosleep signal");

	EXPECT_TRUE(followed_to_the_end(&flow, SYS_clone));
	EXPECT_TRUE(followed_to_the_end(&flow, SYS_nanosleep));
	EXPECT_TRUE(followed_to_the_end(&flow, SYS_rt_sigreturn));
	EXPECT_TRUE(flow.all.passed & PASSED(INTERRUPT));
}

TEST_HARNESS_MAIN
