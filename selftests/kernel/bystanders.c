// SPDX-License-Identifier: GPL-2.0
/* What following a call must not do to other tasks. */
#include <linux/btf.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include "support/memory.h"
#include "support/subject.h"
#include "test.h"
#include "whole_calls.h"

#define FEW_WAKEUPS	6
#define MANY_WAKEUPS	1024
#define POLLERS		6

static unsigned int wakeups;
static int ends[2];

static void __attribute__((constructor)) prepare(void)
{
	load_symbols();
}

/* One call, which wakes the reader and then offers the CPU, for each message. */
static void send_messages(void)
{
	static struct mmsghdr messages[MANY_WAKEUPS];
	struct iovec byte = { "x", 1 };

	for (unsigned int i = 0; i < wakeups; i++)
		messages[i].msg_hdr = (struct msghdr) { .msg_iov = &byte, .msg_iovlen = 1 };
	check_equal(syscall(SYS_sendmmsg, ends[0], messages, wakeups, 0), wakeups);
}

static void become_real_time(int priority)
{
	move_to_cpu(0, 0);
	check(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { priority }));
}

/* Waking these too makes the first giving way dear, which earns the sender a long grace. */
static void start_poller(void)
{
	pid_t pid = fork_child();

	if (!pid) {
		become_real_time(2);
		_exit(ppoll(&(struct pollfd) { ends[1], POLLIN, 0 }, 1, NULL, NULL) != 1);
	}
	check(eventually(asleep_in(pid, SYS_ppoll)));
}

/* It finds a second message only if the sender has kept the CPU after waking it. */
static void read_in_real_time(void)
{
	char byte;

	become_real_time(1);
	for (unsigned int i = 0; i < wakeups; i++) {
		check_equal(read(ends[1], &byte, 1), 1);
		check_equal(recv(ends[1], &byte, 1, MSG_DONTWAIT), -1);
	}
	_exit(0);
}

static struct call wake_real_time_task(unsigned int times)
{
	struct group *group = roomy_kernel_group(CALLS(SYS_sendmmsg));
	const char *before;
	struct flow flow;
	pid_t reader;

	wakeups = times;
	check(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	for (int i = 0; i < POLLERS; i++)
		start_poller();
	reader = fork_child();
	if (!reader)
		read_in_real_time();
	check(eventually(asleep_in(reader, SYS_read)));
	/* With full preemption, the timer's interrupt would end a wait. */
	before = set_preemption(has_preemption("voluntary") ? "voluntary" : "full");
	flow = flow_check(subject_run(group, send_messages));
	set_preemption(before);
	check_equal(wait_child(reader), 0);
	return flow_call(&flow, SYS_sendmmsg);
}

TEST(real_time_task_runs_at_each_chance)
{
	/* The debug kernel's call can reach a limit. Then only the wake-ups before it were stepped. */
	unsigned int excused = on_debug_kernel() ? PASSED(TOO_LONG) : 0;
	struct call call = wake_real_time_task(FEW_WAKEUPS);

	TH_LOG("%lu instructions, markers %#x", call.instructions, call.passed);
	EXPECT_EQ(0, call.passed & CUT_SHORT & ~excused);
}

TEST(call_that_only_gives_way_ends_at_full_speed)
{
	if (on_debug_kernel())
		SKIP(return, "on this kernel each message takes seconds, and the call gets on");
	EXPECT_EQ(PASSED(TOO_LONG), wake_real_time_task(MANY_WAKEUPS).passed & CUT_SHORT);
}

/* The bytes that follow a type's description. */
static size_t btf_tail(const struct btf_type *type)
{
	size_t count = BTF_INFO_VLEN(type->info);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT: case BTF_KIND_VAR: case BTF_KIND_DECL_TAG:
		return sizeof(__u32);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_ENUM: case BTF_KIND_FUNC_PROTO:
		return count * sizeof(struct btf_param);
	case BTF_KIND_STRUCT: case BTF_KIND_UNION: case BTF_KIND_DATASEC: case BTF_KIND_ENUM64:
		return count * sizeof(struct btf_member);
	default:
		return 0;
	}
}

#define BTF_FILE	"/sys/kernel/btf/vmlinux"

static unsigned int offset_in_task(const char *field)
{
	const struct btf_header *header = (void *)read_file(BTF_FILE, NULL);
	const char *body = (char *)header + header->hdr_len, *names = body + header->str_off;
	const char *at = body + header->type_off, *end = at + header->type_len;

	while (at < end) {
		const struct btf_type *type = (void *)at;
		const struct btf_member *member = (void *)(type + 1);

		at += sizeof(*type) + btf_tail(type);
		if (BTF_INFO_KIND(type->info) != BTF_KIND_STRUCT ||
		    strcmp(names + type->name_off, "task_struct"))
			continue;
		for (; (char *)member < at; member++)
			if (!strcmp(names + member->name_off, field))
				return BTF_MEMBER_BIT_OFFSET(member->offset) / 8;
	}
	errx(1, "a task has no %s", field);
}

static void start_polling_thread(void)
{
	struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL };

	check(syscall(SYS_io_uring_setup, 1, &params) >= 0);
}

#define TRACING		"/sys/kernel/tracing/"
#define PF_IO_WORKER	"0x10"

static struct flow follow_polling_start(void)
{
	struct group *group = roomy_kernel_group(CALLS(SYS_io_uring_setup));
	struct flow flow = flow_check(subject_run(group, start_polling_thread));

	check(flow_call(&flow, SYS_io_uring_setup).instructions);
	group_close(group);
	return flow;
}

/* A stepped thread is hidden from ftrace by bits of its own, and a new task is a copy of it. */
TEST(worker_of_io_uring_is_not_hidden_from_ftrace)
{
	unsigned int passed;
	char *log;

	if (access(BTF_FILE, F_OK))
		SKIP(return, "this kernel does not describe its types");
	/* Newer kernels patch their text for the first ring, and no call is followed through that. */
	check(syscall(SYS_io_uring_setup, 1, &(struct io_uring_params) {}) >= 0);
	check(!write_file(TRACING "kprobe_events",
			  format("p:born wake_up_new_task kind=+%u($arg1):u32 bits=+%u($arg1):u64",
				 offset_in_task("flags"), offset_in_task("trace_recursion"))));
	check(!write_file(TRACING "events/kprobes/born/filter", "kind & " PF_IO_WORKER));
	check(!write_file(TRACING "events/kprobes/born/enable", "1"));
	passed = try_for_whole_calls(follow_polling_start()).all.passed;
	check(!write_file(TRACING "events/kprobes/born/enable", "0"));
	log = read_file(TRACING "trace", NULL);
	check(!write_file(TRACING "kprobe_events", "-:born"));

	EXPECT_EQ(0, passed & CUT_SHORT);
	ASSERT_NE(NULL, strstr(log, "bits="));
	while ((log = strstr(log, "bits=")))
		EXPECT_EQ(0, strtoull(log + strlen("bits="), &log, 10));
}

TEST_HARNESS_MAIN
