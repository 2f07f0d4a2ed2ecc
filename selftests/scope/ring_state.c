// SPDX-License-Identifier: GPL-2.0
/*
 * A ring that is attached to busy threads may come to begin at any of its sub-buffers.
 * From each, every thread has its registers and its callers at its first instruction.
 *
 * selftest: x86 races long=interpret
 */
#include <glob.h>
#include <pthread.h>
#include <sched.h>

#include "replayed.h"
#include "test.h"

#define THREADS		3
#define DEEP		THREADS	/* the number of a thread that runs alone */
#define DEEP_BYTES	40000
#define NUMBERS		64
#define RING_KB		2048

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Some hundreds of libc's blocks, which each span has to define again. */
static void __attribute__((noipa)) sort_numbers(uint64_t *seed, int count)
{
	static __thread char own[NUMBERS][32];

	for (int i = 0; i < count; i++) {
		pthread_mutex_lock(&lock);
		*seed = *seed * 6364136223846793005 + 1;
		pthread_mutex_unlock(&lock);
		snprintf(own[i], sizeof(own[i]), "%lu %.3f", *seed >> 20, (*seed >> 44) / 7.0);
	}
	qsort(own, count, sizeof(*own), compare_texts);
}

/*
 * Only a copy of the stack shows its caller. Two threads stay apart, and one hops between them.
 * The deep one hops about once in a sub-buffer, so that some copies run over into the next.
 */
static void __attribute__((noipa)) keep_sorting(uint64_t number)
{
	size_t depth = number == DEEP ? DEEP_BYTES : 1;
	char frame[depth];

	explicit_bzero(frame, depth);
	for (uint64_t seed = number, round = 0; seed != 1UL << 63; round++) {
		cpu_set_t one = {};

		CPU_SET((number < 2 ? number : round) % 2, &one);
		sched_setaffinity(0, sizeof(one), &one);
		sort_numbers(&seed, number < 2 ? NUMBERS : number == DEEP ? 24 + (seed >> 59) : 2);
	}
}

static __attribute__((noipa)) void *outermost(void *number)
{
	keep_sorting((uintptr_t)number);
	return NULL;
}

static pid_t start_threads(bool deep)
{
	pthread_t thread;
	int ready[2];
	pid_t pid;

	if (pipe(ready))
		err(1, "pipe");
	pid = fork_child();
	if (!pid) {
		for (long i = deep ? DEEP : 0; i < THREADS + deep; i++)
			pthread_create(&thread, NULL, outermost, (void *)i);
		/* By then they are all within keep_sorting(). */
		while (clock() < CLOCKS_PER_SEC / 5)
			usleep(10000);
		close(ready[1]);
		pause();
	}
	close(ready[1]);
	if (read(ready[0], &thread, 1))
		err(1, "read");
	return pid;
}

static bool has_callers(const struct itrace_frame *frame)
{
	while (frame && strcmp(frame->function->name, "keep_sorting"))
		frame = frame->caller;
	return frame && frame->caller && !strcmp(frame->caller->function->name, "outermost");
}

struct findings {
	bool first_only;	/* for a stack so deep that its later copies have no room */
	size_t beginnings, instructions, without_registers, without_callers;
};

/* Without warnings, as most of these traces are cut short. */
static void examine(struct findings *findings, char *const *paths, size_t count, pid_t idler)
{
	const uint64_t all = (1ULL << ITRACE_X86_REGISTERS) - 1;
	const struct itrace_options options = {
		.size = sizeof(options),
		.flags = ITRACE_READ_REGISTERS | ITRACE_READ_STACKS | ITRACE_READ_NO_INLINED,
	};
	struct itrace_reader *reader;

	if (itrace_open(&reader, (const char *const *)paths, count, &options))
		errx(1, "%s", itrace_error());
	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		const struct itrace_regs *regs = itrace_regs_before(reader);
		const struct itrace_frame *frame = itrace_stack(reader);

		frame->notes[0] = frame->notes[0] || has_callers(frame);
		findings->instructions++;
		findings->without_registers += !regs || (regs->known & all) != all;
		findings->without_callers += event->tid != idler && !frame->notes[0];
		if (findings->first_only && event->tid != idler)
			break;
	}
	findings->beginnings++;
	itrace_close(reader);
}

/* Each span alone, which is the least that a reader could be left with. */
static void examine_spans(struct findings *findings, const char *path, pid_t idler)
{
	size_t size, start = 0;
	const char *stream = read_file(path, &size);
	struct itrace_chunk chunk;

	for (size_t at = 0; at < size; at += chunk.size) {
		char *part;
		FILE *file;

		memcpy(&chunk, stream + at, sizeof(chunk));
		if (chunk.span_index || !at)
			continue;
		part = scratch("span");
		file = fopen(part, "w");
		if (!file || !fwrite(stream + start, at - start, 1, file) || fclose(file))
			err(1, "%s", part);
		examine(findings, &part, 1, idler);
		start = at;
	}
}

FIXTURE(ring) {};
FIXTURE_SETUP(ring) {}
FIXTURE_TEARDOWN(ring) {}

FIXTURE_VARIANT(ring) { const char *engine; bool deep; };
FIXTURE_VARIANT_ADD(ring, fast) { "fast" };
FIXTURE_VARIANT_ADD(ring, interpret) { "interpret" };
FIXTURE_VARIANT_ADD(ring, deep) { "interpret", true };

TEST_F(ring, begins_whole_anywhere)
{
	bool compiles = !strcmp(variant->engine, "fast");
	struct group *group = group_open(variant->engine);
	struct findings findings = { variant->deep };
	pid_t pid = start_threads(variant->deep);
	glob_t files;

	group_set(group, "on_full", "overwrite");
	group_set(group, "buffer_size_kb", format("%d", RING_KB));
	compile_at_once(true);
	group_set(group, "enable", format("%d", pid));
	ASSERT_TRUE(eventually(group_stat(group, "bytes") > 3 * 1024UL * RING_KB));
	group_set(group, "disable", "all");
	kill(pid, SIGKILL);
	EXPECT_EQ(compiles, group_stat(group, "compiled") > group_stat(group, "instructions") / 2);

	ASSERT_EQ(0, glob(group_drain_ended(group), 0, NULL, &files));
	for (char **path = files.gl_pathv; *path; path++)
		examine_spans(&findings, *path, pid);
	examine(&findings, files.gl_pathv, files.gl_pathc, pid);
	TH_LOG("%zu instructions from %zu beginnings", findings.instructions, findings.beginnings);
	EXPECT_GT(findings.beginnings, 8);
	EXPECT_EQ(0, findings.without_registers);
	EXPECT_EQ(0, findings.without_callers);
	expect_verified(group->drained);
}

TEST_HARNESS_MAIN
