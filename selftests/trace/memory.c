// SPDX-License-Identifier: GPL-2.0
/*
 * The library's memory at a position, against that of the live process, wherever it is
 * known. The process stops itself at those positions, and is copied through /proc.
 *
 * selftest: x86
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test.h"

#define STOPS_MAX	8
/* Of a mapping, at each end. */
#define PART_MAX	(192 * 1024)
#define BUFFER		(32 * 1024)

struct part {
	uint64_t start, size;
	bool writable;
	uint8_t *bytes;
};

struct snapshot {
	struct part *parts;
	size_t count;
};

struct tally {
	size_t known, wrong, writable, writable_known;
};

static void add_part(struct snapshot *snapshot, int memory, struct part part)
{
	part.bytes = malloc(part.size);
	if (!part.size || pread(memory, part.bytes, part.size, part.start) != (ssize_t)part.size)
		return;
	snapshot->parts = grow(snapshot->parts, snapshot->count, sizeof(part));
	snapshot->parts[snapshot->count++] = part;
}

static struct snapshot take_snapshot(pid_t pid)
{
	char *maps = read_file(format("/proc/%d/maps", pid), NULL);
	int memory = open(format("/proc/%d/mem", pid), O_RDONLY);
	struct snapshot snapshot = {};

	for (char *line = strtok(maps, "\n"); line; line = strtok(NULL, "\n")) {
		uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
		uint64_t head = MIN(end - start, PART_MAX), tail = MIN(end - start - head, PART_MAX);

		if (line[1] != 'r')
			continue;
		add_part(&snapshot, memory, (struct part){ start, head, line[2] == 'w', NULL });
		add_part(&snapshot, memory, (struct part){ end - tail, tail, line[2] == 'w', NULL });
	}
	close(memory);
	return snapshot;
}

/* Until it ends. Returns how often it stopped. */
static size_t take_snapshots(pid_t pid, struct snapshot *snapshots)
{
	size_t count = 0;
	int status;

	while (waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status) && count < STOPS_MAX) {
		snapshots[count++] = take_snapshot(pid);
		kill(pid, SIGCONT);
	}
	if (status)
		errx(1, "the process ended with status %#x", status);
	return count;
}

static struct tally compare(struct itrace_history *history, pid_t pid, uint64_t position,
			    const struct snapshot *snapshot)
{
	static uint8_t bytes[PART_MAX];
	static bool known[PART_MAX];
	struct tally tally = {};

	for (const struct part *part = snapshot->parts; part < snapshot->parts + snapshot->count; part++) {
		size_t wrong = tally.wrong, before = tally.known;

		if (itrace_memory_at(history, pid, position, part->start, part->size, bytes, known) < 0)
			errx(1, "%s", itrace_error());
		for (size_t i = 0; i < part->size; i++) {
			tally.known += known[i];
			if (known[i] && bytes[i] != part->bytes[i] && tally.wrong++ == wrong)
				printf("# at %lu, %#lx is %#x and not %#x\n", position,
				       part->start + i, part->bytes[i], bytes[i]);
		}
		tally.writable += part->writable ? part->size : 0;
		tally.writable_known += part->writable ? tally.known - before : 0;
	}
	return tally;
}

/* Returns the sum over the process's @stops, once it has ended. */
static struct tally follow(struct group *group, pid_t pid, size_t stops)
{
	struct snapshot snapshots[STOPS_MAX];
	size_t count = take_snapshots(pid, snapshots), seen = 0;
	struct itrace_reader *reader = trace_open(group_drain_finish(group));
	struct itrace_history *history;
	struct tally sum = {};

	if (itrace_history_open(&history, reader, NULL))
		errx(1, "%s", itrace_error());
	for_each_event_of(event, reader, ITRACE_EVENT_SYSCALL) {
		struct tally tally;

		if (event->syscall.nr != SYS_kill || event->syscall.args[1] != SIGSTOP || seen == count)
			continue;
		tally = compare(history, pid, itrace_position(reader), &snapshots[seen++]);
		sum.known += tally.known;
		sum.wrong += tally.wrong;
		sum.writable += tally.writable;
		sum.writable_known += tally.writable_known;
	}
	if (count != stops || seen != stops)
		errx(1, "of %zu stops, %zu were made and %zu recorded", stops, count, seen);
	printf("# %zu bytes are known, and %zu of the %zu writable ones\n", sum.known,
	       sum.writable_known, sum.writable);
	return sum;
}

FIXTURE(memory) { struct group *group; };
FIXTURE_SETUP(memory) { self->group = group_open("fast"); }
FIXTURE_TEARDOWN(memory) { group_close(self->group); }

static struct tally follow_command(struct group *group, char *const argv[], size_t stops)
{
	struct process *process = process_spawn(argv);

	group_set(group, "enable", format("exec:%d", process->pid));
	group_drain_start(group);
	process_release(process);
	return follow(group, process->pid, stops);
}

TEST_F(memory, of_a_shell)
{
	struct tally tally = follow_command(self->group, ARGV("dash", "-c",
		"kill -STOP $$; trap 'set -- /etc/p*' USR1; kill -USR1 $$; v=$(echo x); kill -STOP $$"), 2);

	EXPECT_EQ(0, tally.wrong);
	EXPECT_GT(tally.known, 2 * tally.writable);
	EXPECT_GT(tally.writable_known, tally.writable / 100 * 98);
}

static void stop(void)
{
	kill(getpid(), SIGSTOP);
}

static uint8_t *buffers[3];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *own)
{
	static uint64_t shared[16];
	int file = open("/proc/self/exe", O_RDONLY);

	for (int i = 0; i < 50; i++) {
		pthread_mutex_lock(&lock);
		shared[i % 16] = shared[(i + 5) % 16] * 3 + (uintptr_t)own;
		pthread_mutex_unlock(&lock);
	}
	return (void *)read(file, own, BUFFER);
}

static void handle(int signal)
{
	stop();
}

static void threads_and_mappings(void)
{
	pthread_t threads[2];
	uint8_t *moved;

	for (int i = 0; i < 3; i++)
		buffers[i] = memset(mmap(NULL, BUFFER, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), i + 1, BUFFER);
	signal(SIGUSR1, handle);
	stop();

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, work, buffers[i]);
	work(buffers[2]);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	stop();

	madvise(buffers[0], BUFFER / 2, MADV_DONTNEED);
	moved = mremap(buffers[1], BUFFER, 8 * BUFFER, MREMAP_MAYMOVE);
	mmap(moved + BUFFER, BUFFER, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
	     open("/proc/self/exe", O_RDONLY), 4096);
	moved[BUFFER + 9]++;
	raise(SIGUSR1);
}

TEST_F(memory, after_an_attach)
{
	pid_t pid = fork_child();
	struct tally tally;

	if (!pid) {
		threads_and_mappings();
		_exit(0);
	}
	ASSERT_EQ(pid, waitpid(pid, NULL, WUNTRACED));
	group_set(self->group, "enable", format("%d", pid));
	group_drain_start(self->group);
	kill(pid, SIGCONT);
	tally = follow(self->group, pid, 2);
	EXPECT_EQ(0, tally.wrong);
	/* The three buffers, at both stops. */
	EXPECT_GT(tally.writable_known, 6 * BUFFER);
}

TEST_HARNESS_MAIN
