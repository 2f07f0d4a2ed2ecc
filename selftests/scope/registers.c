// SPDX-License-Identifier: GPL-2.0
/* However a trace is cut, on each engine, its registers are the stepper's at every instruction. */
/* selftest: x86 intel */
#include <glob.h>

#include "replayed.h"
#include "support/symbols.h"
#include "test.h"

#define ENGINES ARGV("trap", "interpret", "fast")

/* Pairs of a file and its value, or a rule for "ranges" or "events" and its functions. */
static const struct cut {
	const char *name, *pairs[5], *rule, *first, *last;
} cuts[] = {
	{ "kernel", { "kernel", "1", "syscalls", "13" } },
	{ "count", { "skip", "1001", "count", "7002" } },
	{ "samples", { "count", "1001", "period", "6002" } },
	{ "include", .rule = "include", .first = "integers", .last = "close" },
	{ "exclude", .rule = "exclude", .first = "compute", .last = "integers" },
	{ "function", .rule = "function", .first = "compute" },
};

static void prepare(struct __test_metadata *_metadata)
{
	if (!__builtin_cpu_supports("avx2"))
		SKIP(exit(KSFT_SKIP), "this processor lacks AVX2");
	compile_at_once(true);
}

static struct group *open_with(const char *engine, const struct cut *cut, const char *path)
{
	struct group *group = group_open(engine);

	for (const char *const *pair = cut->pairs; *pair; pair += 2)
		group_set(group, pair[0], pair[1]);
	if (cut->last)
		group_set(group, "ranges", format("%s %lx-%lx", cut->rule,
						  symbol_address(path, cut->first),
						  symbol_address(path, cut->last)));
	else if (cut->rule)
		group_set(group, "events", format("%s %s", cut->rule, symbol_place(path, cut->first)));
	return group;
}

/* The sum of what the chunks' headers say. */
static uint64_t chunks_count(const char *pattern)
{
	uint64_t count = 0;
	glob_t files;

	if (glob(pattern, 0, NULL, &files))
		errx(1, "no file matches %s", pattern);
	for (char **path = files.gl_pathv; *path; path++) {
		struct { struct itrace_chunk chunk; struct itrace_chunk_order order; } header;
		size_t size;
		const char *stream = read_file(*path, &size);

		for (size_t at = 0; at < size; at += header.chunk.size) {
			memcpy(&header, stream + at, sizeof(header));
			count += header.order.instructions;
		}
	}
	return count;
}

/* It is found in a system call, and runs on through libc to its exec. */
static void check_attach(struct __test_metadata *_metadata, char *path, const char *engine,
			 const struct steps *steps)
{
	struct process *process = process_spawn(ARGV(path));
	struct group *group = group_open(engine);

	TH_LOG("an attach, on the %s engine", engine);
	ASSERT_TRUE(eventually(process_state(process->pid) == 'S'));
	group_set(group, "enable", format("%d", process->pid));
	group_drain_start(group);
	process_release(process);
	ASSERT_EQ(0, process_wait(process)->status);
	group_drain_finish(group);
	EXPECT_EQ(steps->count, expect_among_steps(group->drained, steps));
	EXPECT_GT(group_stat(group, "instructions"), steps->count);
	expect_verified(group->drained);
	group_close(group);
}

/* Stepping is slow, so all are held against one run of it. */
TEST(settings_filters_and_attach)
{
	char *path = workload("results");
	struct steps steps;

	prepare(_metadata);
	steps = stepper_run(ARGV(path), 0);
	ASSERT_EQ(0, steps.process->status);
	for (const struct cut *cut = cuts; cut < cuts + ARRAY_SIZE(cuts); cut++) {
		for (char *const *engine = ENGINES; *engine; engine++) {
			struct group *group = open_with(*engine, cut, path);
			struct itrace_counts totals;
			size_t count;

			TH_LOG("%s, on the %s engine", cut->name, *engine);
			ASSERT_EQ(0, group_run(group, ARGV(path))->status);
			count = expect_among_steps(group->drained, &steps);
			totals = trace_finish(trace_open(group->drained));
			EXPECT_GT(count, 1000);
			EXPECT_EQ(totals.instructions - totals.skipped, count);
			EXPECT_EQ(count + totals.kernel_instructions, chunks_count(group->drained));
			EXPECT_EQ(!strcmp(*engine, "fast"), group_stat(group, "compiled") > count / 4);
			group_close(group);
		}
	}
	for (char *const *engine = ENGINES; *engine; engine++)
		check_attach(_metadata, path, *engine, &steps);
}

/* Whichever sub-buffer comes to be the oldest, it has them from its first instruction on. */
TEST(ring)
{
	char *const *argv = ARGV(workload("results"), "long");
	struct group *whole = group_open("interpret");
	struct steps steps;

	prepare(_metadata);
	move_to_cpu(0, 0);
	ASSERT_EQ(0, group_run(whole, argv)->status);
	steps = steps_of_trace(whole->drained);

	for (char *const *engine = ENGINES; *engine; engine++) {
		struct process *process = process_spawn(argv);
		struct group *group = group_open(*engine);
		bool fast = !strcmp(*engine, "fast");
		size_t count;

		TH_LOG("%s engine", *engine);
		group_set(group, "buffer_size_kb", fast ? "256" : "64");
		group_set(group, "on_full", "overwrite");
		/* Enough to go round, and soon done. */
		if (!strcmp(*engine, "trap"))
			group_set(group, "count", "10000");
		group_set(group, "enable", format("exec:%d", process->pid));
		process_release(process);
		ASSERT_EQ(0, process_wait(process)->status);
		count = expect_among_steps(group_drain(group), &steps);
		EXPECT_GT(count, 1000);
		EXPECT_LT(count, group_stat(group, "instructions"));
		EXPECT_EQ(fast, group_stat(group, "compiled") > steps.count / 4);
		group_close(group);
	}
}

TEST_HARNESS_MAIN
