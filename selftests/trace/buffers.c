// SPDX-License-Identifier: GPL-2.0
/* Reading the buffers, and what happens when they are full. */
/* selftest: pages long=trap */
#include <fcntl.h>
#include <poll.h>

#include "test.h"

#define SMALL_KB 64

/* How often a long trace fills such a buffer. A trap costs the other guests far more. */
#ifdef __x86_64__
#define FILLS 20
#else
#define FILLS 4
#endif
#define NUMBERS (6000 * FILLS)

ENGINE_FIXTURE(buffers);

struct numbers {
	uint64_t seen, last;
	uint64_t gaps;		/* places where numbers are missing */
	struct itrace_counts totals;
};

/* Reads a trace of "numbered". Whatever is missing must have a LOST event in its place. */
static struct numbers follow_numbers(struct __test_metadata *_metadata, const char *files)
{
	struct itrace_reader *reader = trace_open(files);
	struct numbers numbers = { .last = -1 };
	uint64_t next_ip = 0;
	bool marked = false;

	for_each_event(event, reader) {
		const struct itrace_insn *code;

		if (event->type == ITRACE_EVENT_LOST) {
			ASSERT_EQ(ITRACE_LOST_FULL, event->lost.reason);
			marked = true;
			next_ip = 0;
		} else if (event->type == ITRACE_EVENT_RESUME && !next_ip) {
			next_ip = event->resume.ip;
		}
		if (event->type != ITRACE_EVENT_INSN)
			continue;
		code = event->insn.code;
		ASSERT_EQ(next_ip, code->ip);
		next_ip = event->insn.taken ? event->insn.target : code->ip + code->length;

		if (!event->insn.access_count || !event->insn.accesses[0].store ||
		    strcmp(trace_symbol(reader, event), "store_number"))
			continue;
		if (event->insn.accesses[0].value != numbers.last + 1) {
			ASSERT_TRUE(marked);
			ASSERT_GT(event->insn.accesses[0].value, numbers.last + 1);
			numbers.gaps++;
		}
		numbers.last = event->insn.accesses[0].value;
		numbers.seen++;
		marked = false;
	}
	numbers.totals = trace_finish(reader);
	return numbers;
}

/*
 * Starts "numbered" on CPU 0, and returns that CPU's buffer. The caller moves there
 * too, since a STOP record may go to the buffer of the CPU that disables.
 */
static int start(struct group *group, struct process **process, char *count, char *bursts,
		 int flags)
{
	move_to_cpu(0, 0);
	*process = process_spawn(ARGV(workload("numbered-static"), count, bursts, "stop"));
	group_set(group, "enable", format("exec:%d", (*process)->pid));
	return open(format("%s/cpu0", group->debugfs), O_RDONLY | flags);
}

static bool stops(const struct process *process)
{
	int status;

	return waitpid(process->pid, &status, WUNTRACED) == process->pid && WIFSTOPPED(status);
}

/* Returns the result of the last read. Its size is odd, so as to cut chunks anywhere. */
static ssize_t copy_out(int buffer, FILE *file)
{
	char block[4099];
	ssize_t got;

	while ((got = read(buffer, block, sizeof(block))) > 0)
		fwrite(block, 1, got, file);
	fflush(file);
	return got;
}

TEST_F(buffers, wait_loses_nothing_of_a_far_larger_trace)
{
	struct process *process = process_spawn(ARGV(workload("numbered-static"),
						     format("%d", NUMBERS)));
	struct numbers numbers;

	group_set(self->group, "buffer_size_kb", format("%d", SMALL_KB));
	group_set(self->group, "enable", format("exec:%d", process->pid));
	process_release(process);
	ASSERT_TRUE(eventually(group_stat(self->group, "waits")));
	numbers = follow_numbers(_metadata, group_drain(self->group));

	EXPECT_EQ(0, process_wait(process)->status);
	EXPECT_EQ(NUMBERS, numbers.seen);
	EXPECT_EQ(0, numbers.totals.lost);
	EXPECT_EQ(0, group_stat(self->group, "lost"));
	EXPECT_GT(group_stat(self->group, "bytes"), FILLS * SMALL_KB * 1024);
}

TEST_F(buffers, drop_marks_every_gap)
{
	char *path = scratch("cpu0");
	FILE *file = fopen(path, "w");
	struct process *process;
	struct numbers numbers;
	int buffer;

	group_set(self->group, "buffer_size_kb", format("%d", SMALL_KB));
	group_set(self->group, "on_full", "drop");
	buffer = start(self->group, &process, "100000", "5", O_NONBLOCK);
	process_release(process);
	/* Each burst overflows the buffer, which is emptied only between them. */
	for (int burst = 0; burst < 5; burst++) {
		ASSERT_TRUE(stops(process));
		ASSERT_EQ(-1, copy_out(buffer, file));
		kill(process->pid, SIGCONT);
	}
	EXPECT_EQ(0, process_wait(process)->status);
	ASSERT_TRUE(eventually(!copy_out(buffer, file)));

	numbers = follow_numbers(_metadata, path);
	EXPECT_GE(numbers.gaps, 4);
	EXPECT_LT(numbers.last, 499999);
	EXPECT_GT(numbers.totals.lost, numbers.gaps);
	EXPECT_EQ(numbers.totals.lost, group_stat(self->group, "lost"));
	EXPECT_EQ(0, group_stat(self->group, "waits"));
}

TEST_F(buffers, read_gives_end_of_file_without_a_target)
{
	int buffer = open(format("%s/cpu0", self->group->debugfs), O_RDONLY);
	char byte;

	EXPECT_EQ(0, read(buffer, &byte, 1));
}

TEST_F(buffers, read_waits_while_there_is_a_target)
{
	struct process *process;
	int buffer = start(self->group, &process, "1", "1", 0);
	pid_t reader = fork_child();
	char byte;

	if (!reader)
		_exit(read(buffer, &byte, 1));
	ASSERT_TRUE(eventually(process_state(reader) == 'S'));
	/* It is woken to look again at each of the buffer's ticks, so it may be seen running. */
	usleep(300000);
	ASSERT_EQ(0, waitpid(reader, NULL, WNOHANG));
	ASSERT_TRUE(eventually(process_state(reader) == 'S'));
	group_set(self->group, "disable", "all");
	EXPECT_EQ(W_EXITCODE(0, 0), wait_child(reader));
}

TEST_F(buffers, poll_sees_a_short_trace_while_it_is_live)
{
	struct process *process;
	struct pollfd buffer = { .events = POLLIN };
	char *path = scratch("cpu0");
	FILE *file = fopen(path, "w");

	buffer.fd = start(self->group, &process, "10", "1", O_NONBLOCK);
	EXPECT_EQ(0, poll(&buffer, 1, 0));
	EXPECT_EQ(-1, copy_out(buffer.fd, file));
	EXPECT_EQ(EAGAIN, errno);

	process_release(process);
	ASSERT_TRUE(stops(process));
	ASSERT_EQ(1, poll(&buffer, 1, 60000));
	EXPECT_EQ(POLLIN, buffer.revents);
	EXPECT_EQ(-1, copy_out(buffer.fd, file));
	EXPECT_GT(ftell(file), 0);

	/* Everything can be read as soon as the write has returned. */
	group_set(self->group, "disable", format("%d", process->pid));
	EXPECT_EQ(0, copy_out(buffer.fd, file));
	EXPECT_EQ(1, poll(&buffer, 1, 0));
	EXPECT_EQ(10, follow_numbers(_metadata, path).seen);
}

TEST_F(buffers, unread_data_outlives_settings_and_refuses_a_resize)
{
	struct process *process;

	close(start(self->group, &process, "10", "1", 0));
	process_release(process);
	ASSERT_TRUE(stops(process));
	EXPECT_EQ(EBUSY, group_write(self->group, "buffer_size_kb", "128"));
	group_set(self->group, "disable", "all");
	EXPECT_EQ(EBUSY, group_write(self->group, "buffer_size_kb", "128"));
	group_set(self->group, "mode", "branch");
	group_set(self->group, "values", "0");
	group_set(self->group, "on_full", "overwrite");

	EXPECT_EQ(10, follow_numbers(_metadata, group_drain(self->group)).seen);
	EXPECT_EQ(0, group_write(self->group, "buffer_size_kb", "128"));
}

TEST_F(buffers, nothing_is_recorded_after_disable)
{
	struct process *process;

	close(start(self->group, &process, "10", "2", 0));
	process_release(process);
	ASSERT_TRUE(stops(process));
	group_set(self->group, "disable", format("%d", process->pid));
	kill(process->pid, SIGCONT);
	ASSERT_TRUE(stops(process));
	EXPECT_EQ(10, follow_numbers(_metadata, group_drain(self->group)).seen);
}

TEST_HARNESS_MAIN
