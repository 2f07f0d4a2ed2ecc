// SPDX-License-Identifier: GPL-2.0
/*
 * Lists of mappings against /proc, and when they and the warnings of unseen writers come.
 *
 * selftest: repeat
 */
#include <errno.h>
#include <fcntl.h>
#include <itrace/format.h>
#include <linux/aio_abi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "support/subject.h"
#include "test.h"

#define RIGHTS	(ITRACE_REGION_READ | ITRACE_REGION_WRITE | ITRACE_REGION_EXECUTE)
#define PAGE	((size_t)getpagesize())

/* What a trace says beside its instructions. */
struct told {
	struct itrace_reader *reader;
	struct itrace_mapping *list, *mapped;	/* the last list, and what came after it */
	size_t count, nr_mapped, lists, lists_begun;
	size_t stacks, all_volatile, all_doubted;
	bool listed_first;	/* before any instruction */
};

static void take_region(struct told *told, const struct itrace_event *event)
{
	if (event->region.cause == ITRACE_REGION_MAPPED) {
		told->mapped = grow(told->mapped, told->nr_mapped, sizeof(*told->mapped));
		told->mapped[told->nr_mapped++] = event->region.mapping;
		return;
	}
	if (event->region.cause == ITRACE_REGION_FIRST) {
		told->count = 0;
		told->list = NULL;
		told->lists_begun++;
	}
	told->list = grow(told->list, told->count, sizeof(*told->list));
	told->list[told->count++] = event->region.mapping;
	told->lists += event->region.mapping.flags & ITRACE_REGION_LAST && told->lists_begun;
}

static struct told read_told(const char *trace)
{
	struct told told = { .reader = trace_open(trace) };
	bool ran = false;

	itrace_set_flags(told.reader, ITRACE_READ_MEMORY);
	for_each_event(event, told.reader) {
		const struct itrace_write *write = &event->memory;

		if (event->type == ITRACE_EVENT_INSN && !ran)
			told.listed_first = told.lists;
		ran |= event->type == ITRACE_EVENT_INSN;
		if (event->type == ITRACE_EVENT_REGION)
			take_region(&told, event);
		if (event->type != ITRACE_EVENT_MEMORY)
			continue;
		told.stacks += write->cause == ITRACE_MEMORY_STACK;
		told.all_volatile += write->cause == ITRACE_MEMORY_VOLATILE && !write->length;
		told.all_doubted += write->cause == ITRACE_MEMORY_PERHAPS && !write->length;
	}
	return told;
}

static char *line_of(const struct itrace_mapping *mapping)
{
	const char *path = mapping->object ? mapping->object->path : "";

	return format("%lx-%lx %x %lx %s", mapping->start, mapping->start + mapping->length,
		      mapping->flags & RIGHTS, mapping->file_offset, *path == '/' ? path : "");
}

static bool lists_path(const struct told *told, const char *path)
{
	for (size_t i = 0; i < told->count; i++)
		if (told->list[i].object && !strcmp(told->list[i].object->path, path))
			return true;
	return false;
}

/* Returns the first difference, or NULL. */
static char *against_proc(const struct told *told, pid_t pid)
{
	char *maps = read_file(format("/proc/%d/maps", pid), NULL);
	size_t i = 0;

	for (char *line = strtok(maps, "\n"); line; line = strtok(NULL, "\n")) {
		const char *path = strchr(line, '/') ?: "";
		uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, &line, 16);
		int rights = (line[1] == 'r') | (line[2] == 'w') << 1 | (line[3] == 'x') << 2;
		char *wanted = format("%lx-%lx %x %llx %s", start, end, rights,
				      strtoull(line + 6, NULL, 16), path);

		if (strstr(line, "[vsyscall]") || !strcmp(path, "/itrace (deleted)"))
			continue;
		if (i == told->count)
			return format("%s is missing", wanted);
		if (strcmp(wanted, line_of(&told->list[i])) ||
		    (line[4] == 's' && !(told->list[i].flags & ITRACE_REGION_SHARED)))
			return format("%s is listed as %s", wanted, line_of(&told->list[i]));
		i++;
	}
	return i < told->count ? format("%s is too many", line_of(&told->list[i])) : NULL;
}

/* As far as 64 KB, and the file's end. */
static bool is_pristine(const struct itrace_mapping *mapping)
{
	static char live[1 << 16], original[1 << 16];
	ssize_t size = mapping->length < sizeof(live) ? mapping->length : sizeof(live);
	int fd = open(mapping->object ? mapping->object->path : "/dev/zero", O_RDONLY);

	size = pread(fd, original, size, mapping->file_offset);
	close(fd);
	return size >= 0 && subject_read(mapping->start, live, size) && !memcmp(live, original, size);
}

static void *map_self(int protection, int flags)
{
	return mmap(NULL, PAGE, protection, flags, open("/proc/self/exe", O_RDONLY), 0);
}

static void idle(void)
{
	subject_pause();
	/* Each return to user mode has a piece of the list. */
	for (int i = 0; i < 500; i++)
		getppid();
	subject_pause();
}

static void map_variously(void)
{
	char *altered = map_self(PROT_READ | PROT_WRITE, MAP_PRIVATE);

	*altered = 0;
	mprotect(altered, PAGE, PROT_READ);
	map_self(PROT_READ, MAP_SHARED);
	/* One page of a private mapping is all that a debugger's breakpoint changes. */
	if (pwrite(open("/proc/self/mem", O_WRONLY), "x", 1,
		   (uintptr_t)map_self(PROT_READ | PROT_EXEC, MAP_PRIVATE)) != 1)
		err(1, "poking");
	idle();
}

FIXTURE(regions) { struct group *group; };
FIXTURE_SETUP(regions) { self->group = group_open("fast"); }
FIXTURE_TEARDOWN(regions) { group_close(self->group); }

TEST_F(regions, at_an_attach)
{
	pid_t pid = subject_start(map_variously);
	struct told told = read_told(subject_record(self->group));
	const char *difference = against_proc(&told, pid);
	size_t pristine = 0;

	EXPECT_EQ(NULL, difference) TH_LOG("%s", difference);
	EXPECT_TRUE(told.listed_first);
	EXPECT_EQ(1, told.lists);
	EXPECT_EQ(0, told.all_volatile + told.all_doubted);
	for (const struct itrace_mapping *at = told.list; at < told.list + told.count; at++) {
		if (!(at->flags & ITRACE_REGION_PRISTINE))
			continue;
		pristine++;
		EXPECT_TRUE(is_pristine(at)) TH_LOG("%s", line_of(at));
		EXPECT_TRUE(!at->object || at->object->build_id_size) TH_LOG("%s", line_of(at));
	}
	EXPECT_GE(pristine, 4);
}

static void map_thousands(void)
{
	char *pages = mmap(NULL, 6000 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 6000; i += 2)
		mprotect(pages + i * PAGE, PAGE, PROT_NONE);
	idle();
}

TEST_F(regions, by_the_thousand_in_the_smallest_buffers)
{
	pid_t pid = subject_start(map_thousands);
	const char *difference;
	struct told told;

	group_set(self->group, "buffer_size_kb", "64");
	told = read_told(subject_record(self->group));
	difference = against_proc(&told, pid);
	EXPECT_EQ(NULL, difference) TH_LOG("%s", difference);
	EXPECT_GT(told.count, 6000);
	EXPECT_EQ(1, told.lists);
	EXPECT_EQ(0, trace_finish(told.reader).lost);
}

static void map_in_sight(void)
{
	subject_pause();
	map_self(PROT_READ, MAP_PRIVATE);
	munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
	map_self(PROT_READ, MAP_SHARED);
	subject_pause();
}

TEST_F(regions, made_by_recorded_calls)
{
	struct told told;

	subject_start(map_in_sight);
	told = read_told(subject_record(self->group));
	ASSERT_EQ(2, told.nr_mapped);
	EXPECT_EQ(1, told.lists);
	EXPECT_EQ(ITRACE_REGION_READ | ITRACE_REGION_PRISTINE, told.mapped[0].flags);
	EXPECT_EQ(ITRACE_REGION_READ | ITRACE_REGION_SHARED, told.mapped[1].flags);
	EXPECT_EQ(PAGE, told.mapped[0].length);
	EXPECT_NE(0, told.mapped[0].object->build_id_size);
	EXPECT_TRUE(is_pristine(&told.mapped[0]));
}

static void __attribute__((noipa)) windowed(void)
{
	getppid();
}

static void map_between_windows(void)
{
	/* On POWER, a direct call would enter past the function's address. */
	void (*volatile call)(void) = windowed;

	subject_pause();
	for (int i = 0; i < 100; i++) {
		if (i == 50)
			map_self(PROT_READ, MAP_PRIVATE);
		call();
	}
	subject_pause();
}

TEST_F(regions, are_listed_again_only_after_a_change)
{
	extern char __executable_start[];
	struct told told;

	subject_start(map_between_windows);
	group_set(self->group, "events", format("function %lx@%s", (char *)windowed - __executable_start,
						realpath("/proc/self/exe", NULL)));
	told = read_told(subject_record(self->group));
	EXPECT_EQ(100, trace_finish(told.reader).windows);
	EXPECT_EQ(2, told.lists);
	EXPECT_TRUE(told.listed_first);
	EXPECT_FALSE(lists_path(&told, "[uprobes]"));
#ifdef __x86_64__
	EXPECT_GE(told.stacks, 100);
#endif
}

TEST_F(regions, and_stacks_are_in_a_ring)
{
	struct process *process;
	struct told told;

	group_set(self->group, "on_full", "overwrite");
	group_set(self->group, "buffer_size_kb", "256");
	move_to_cpu(0, 0);
	process = process_spawn(ARGV("bash", "-c", "for i in {1..200}; do :; done"));
	group_set(self->group, "enable", format("exec:%d", process->pid));
	process_release(process);
	ASSERT_EQ(0, process_wait(process)->status);
	told = read_told(group_drain_ended(self->group));
	EXPECT_NE(0, trace_finish(told.reader).overwritten);
	EXPECT_GE(told.lists, 3);
#ifdef __x86_64__
	EXPECT_GE(told.stacks, 7);
	EXPECT_NE(0, group_stat(self->group, "compiled"));
	EXPECT_FALSE(lists_path(&told, "/itrace (deleted)"));
#endif
}

/* A ring wants a list on each CPU, but naming a file under the signal lock can deadlock. */
TEST_F(regions, wait_while_a_signal_is_delivered)
{
	enum itrace_event_type last = ITRACE_EVENT_START;
	struct itrace_reader *reader;
	size_t signals = 0;
	pid_t pid;

	group_set(self->group, "on_full", "overwrite");
	move_to_cpu(0, 0);
	pid = subject_start(idle);
	group_set(self->group, "enable", format("%d", pid));
	subject_continue();
	move_to_cpu(pid, 1);
	kill(pid, SIGTERM);
	wait_child(pid);

	reader = trace_open(group_drain_ended(self->group));
	itrace_set_flags(reader, ITRACE_READ_MEMORY);
	for_each_event(event, reader) {
		signals += event->type == ITRACE_EVENT_SIGNAL;
		if (event->type == ITRACE_EVENT_INSN || event->type == ITRACE_EVENT_REGION)
			last = event->type;
	}
	EXPECT_EQ(1, signals);
	EXPECT_EQ(ITRACE_EVENT_INSN, last);
}

static void *sleep_on(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void idle_beside_a_thread(void)
{
	pthread_create(&(pthread_t){ 0 }, NULL, sleep_on, NULL);
	idle();
}

TEST_F(regions, an_untraced_thread_makes_memory_volatile)
{
	pid_t pid = subject_start(idle_beside_a_thread);

	group_set(self->group, "enable", format("tid:%d", pid));
	group_drain_start(self->group);
	subject_continue();
	group_set(self->group, "disable", format("tid:%d", pid));
	EXPECT_EQ(1, read_told(group_drain_finish(self->group)).all_volatile);
}

static void begin_async_io(void)
{
	subject_pause();
	if (syscall(SYS_io_setup, 1, &(aio_context_t){ 0 }))
		err(1, "io_setup");
	subject_pause();
}

TEST_F(regions, so_does_asynchronous_io)
{
	if (syscall(SYS_io_destroy, 0) && errno == ENOSYS)
		SKIP(return, "this kernel has no asynchronous I/O");
	subject_start(begin_async_io);
	EXPECT_EQ(1, read_told(subject_record(self->group)).all_volatile);
}

TEST_F(regions, a_write_by_another_process_is_told)
{
	static char poked;
	struct iovec place = { &poked, 1 };
	pid_t pid = subject_start(idle);

	group_set(self->group, "enable", format("%d", pid));
	ASSERT_EQ(1, process_vm_writev(pid, &place, 1, &place, 1, 0));
	EXPECT_EQ(1, read_told(subject_record(self->group)).all_doubted);
}

TEST_HARNESS_MAIN
