// SPDX-License-Identifier: GPL-2.0
/*
 * The library's memory at a position, against that of the live process, wherever it is
 * known. The process stops itself at those positions, and is copied through /proc.
 *
 * selftest: x86
 */
#include <fcntl.h>
#include <linux/sched.h>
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
				       (unsigned long)(part->start + i), part->bytes[i], bytes[i]);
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
	struct itrace_reader *reader =
		trace_open(group->drainer ? group_drain_finish(group) : group_drain_ended(group));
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

/* Attaches to a child that runs @scene at its first stop, and follows it through @stops more. */
static struct tally follow_scene(struct group *group, void (*scene)(void), size_t stops)
{
	pid_t pid = fork_child();

	if (!pid) {
		scene();
		_exit(0);
	}
	if (waitpid(pid, NULL, WUNTRACED) != pid)
		err(1, "waitpid");
	group_set(group, "enable", format("%d", pid));
	if (strcmp(group_get(group, "on_full"), "overwrite"))
		group_drain_start(group);
	kill(pid, SIGCONT);
	return follow(group, pid, stops);
}

TEST_F(memory, after_an_attach)
{
	struct tally tally = follow_scene(self->group, threads_and_mappings, 2);

	EXPECT_EQ(0, tally.wrong);
	/* The three buffers, at both stops. */
	EXPECT_GT(tally.writable_known, 6 * BUFFER);
}

/* The child, which has no use for a stack, waits for the word to be 1 and makes it 2. */
static void share_with_a_child(void)
{
	struct clone_args args = { .flags = CLONE_VM, .exit_signal = SIGCHLD };
	volatile uint32_t word = 0;
	long pid = SYS_clone3;

	stop();
	asm volatile("syscall; test %%rax, %%rax; jnz 2f\n"
		     "1: cmpl $1, %[word]; jne 1b; movl $2, %[word]; mov %[exit], %%eax; syscall; 2:"
		     : "+a"(pid), [word] "+m"(word)
		     : "D"(&args), "S"(sizeof(args)), [exit] "i"(SYS_exit) : "rcx", "r11", "memory");
	word = 1;
	if (waitpid(pid, NULL, 0) != pid)
		err(1, "clone3");
	stop();
}

TEST_F(memory, beside_a_child_that_is_not_followed)
{
	group_set(self->group, "inherit", "0");
	EXPECT_EQ(0, follow_scene(self->group, share_with_a_child, 1).wrong);
}

struct leaver {
	volatile pid_t tid;
	uint32_t word;
};

static void *exit_as_32_bit_code_does(void *argument)
{
	struct leaver *leaver = argument;

	leaver->word = 1;
	leaver->tid = syscall(SYS_set_tid_address, &leaver->word);
	asm volatile("int $0x80" : : "a"(1), "b"(0));
	abort();
}

/* The kernel clears the word, and no load shows that. */
static void outlive_a_thread(void)
{
	struct leaver leaver = {};
	pthread_t thread;

	stop();
	pthread_create(&thread, NULL, exit_as_32_bit_code_does, &leaver);
	while (!leaver.tid || !tgkill(getpid(), leaver.tid, 0))
		usleep(1000);
	stop();
}

TEST_F(memory, after_a_32_bit_exit)
{
	EXPECT_EQ(0, follow_scene(self->group, outlive_a_thread, 1).wrong);
}

#define RING_KB		2048
#define WORDS		512

static volatile uint64_t stale[WORDS], scrap[WORDS];
static pthread_barrier_t barrier;

/* Irregular values, of which each takes eight bytes of a buffer or more. */
static void scribble(volatile uint64_t *words, size_t count)
{
	static uint64_t value;

	for (size_t i = 0; i < count; i++) {
		value = value * 6364136223846793005 + 1;
		words[i % WORDS] = value;
	}
}

static void *idle_between(void *own)
{
	move_to_cpu(0, 1);
	pthread_barrier_wait(&barrier);
	scribble(stale, WORDS);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return work(own);
}

/* The idle CPU keeps stores whose successors the busy one has overwritten. */
static void one_cpu_goes_round(void)
{
	static uint8_t own[2][BUFFER];
	pthread_t thread;

	move_to_cpu(0, 0);
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&thread, NULL, idle_between, own[0]);
	stop();

	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	scribble(stale, WORDS);
	scribble(scrap, RING_KB * 1024 / 8 * 3 / 2);
	stop();

	pthread_barrier_wait(&barrier);
	work(own[1]);
	pthread_join(thread, NULL);
	stop();
}

TEST_F(memory, in_a_ring)
{
	struct tally tally;

	group_set(self->group, "on_full", "overwrite");
	group_set(self->group, "buffer_size_kb", format("%d", RING_KB));
	tally = follow_scene(self->group, one_cpu_goes_round, 2);
	EXPECT_GT(group_stat(self->group, "bytes"), RING_KB * 1024 * 3 / 2);
	EXPECT_EQ(0, tally.wrong);
	/* What the reads gave, and the scrap at both stops. Code is known from the lists. */
	EXPECT_GT(tally.writable_known, BUFFER + 2 * sizeof(scrap));
	EXPECT_GT(tally.known, tally.writable);
}

TEST_HARNESS_MAIN
