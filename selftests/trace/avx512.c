// SPDX-License-Identifier: GPL-2.0
/* A program that uses AVX-512 runs as it does untraced, and its trace is right. */
/* selftest: x86 on=6.12 model=intel long=hot_code_seldom_traps */
#include "../workloads/avx512.h"
#include "difference.h"
#include "replayed.h"
#include "test.h"

#define PROGRAM ARGV(workload("avx512-static"))
#define EVEX_PREFIX 0x62

static void check_steps(struct __test_metadata *_metadata, const char *trace,
			const struct steps *steps)
{
	struct itrace_reader *reader = trace_open(trace);
	size_t count = 0, in_libc = 0;

	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		ASSERT_LT(count, steps->count);
		ASSERT_EQ(steps->ips[count++], event->insn.code->ip);
		in_libc += event->insn.code->bytes[0] == EVEX_PREFIX &&
			   strstr(trace_symbol(reader, event), "_evex");
	}
	EXPECT_EQ(steps->count, count);
	EXPECT_GT(in_libc, 0);
	EXPECT_EQ(0, trace_finish(reader).lost);
}

/* In the order of access_memory(). A value's bytes go up from @first by @step. */
static const struct known {
	const char *mnemonic;
	unsigned int offset, size, store, first, step;
} knowns[] = {
	{ "vmovdqu64", 64, 64, false, 64, 1 },
	{ "vmovdqu64", 256, 64, true, 64, 1 },
	{ "vpaddd", 32, 32, false, 32, 1 },
	{ "vpaddq", 24, 8, false, 24, 1 },
	{ "vpmovqb", 320, 8, true, 64, 8 },
	{ "kmovw", 6, 2, false, 6, 1 },
	{ "kmovw", 328, 2, true, 6, 1 },
	{ "vmovdqu8", 4096 - 32, 32, true, 64, 1 },
};

static const struct itrace_event *next_named(struct itrace_reader *reader, const char *mnemonic)
{
	for_each_event_of(event, reader, ITRACE_EVENT_INSN)
		if (strstr(itrace_disassemble(reader, event->insn.code), mnemonic) &&
		    !strcmp(trace_symbol(reader, event), "access_memory"))
			return event;
	errx(1, "the trace has no %s", mnemonic);
}

static void check_accesses(struct __test_metadata *_metadata, const char *trace)
{
	struct itrace_reader *reader = trace_open(trace);

	for (const struct known *known = knowns; known < knowns + ARRAY_SIZE(knowns); known++) {
		const struct itrace_event *event = next_named(reader, known->mnemonic);
		const struct itrace_access *access = event->insn.accesses;

		ASSERT_EQ(1, event->insn.access_count);
		EXPECT_EQ(AVX512_DATA + known->offset, access->address);
		EXPECT_EQ(known->store, access->store);
		ASSERT_EQ(known->size, access->size);
		ASSERT_NE(NULL, access->bytes);
		for (unsigned int i = 0; i < known->size; i++)
			EXPECT_EQ(known->first + i * known->step, access->bytes[i]);
	}
}

/* Stepping is slow, so all engines are held against one run of it. */
TEST(engines_equal_the_stepper_and_the_manual)
{
	char *traces[3], **trace = traces;
	struct steps steps;

	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
		SKIP(return, "this processor lacks AVX-512");
	steps = stepper_run(PROGRAM, 0);
	ASSERT_EQ(0, steps.process->status);

	compile_at_once(true);
	for (char *const *engine = ARGV("trap", "interpret", "fast"); *engine; engine++) {
		struct group *group = group_open(*engine);

		TH_LOG("%s engine, %zu instructions", *engine, steps.count);
		ASSERT_EQ(0, group_run(group, PROGRAM)->status);
		check_steps(_metadata, group->drained, &steps);
		check_accesses(_metadata, group->drained);
		EXPECT_EQ(!strcmp(*engine, "trap"), group_untrapped(group) == 0);
		*trace++ = group->drained;
	}
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
		EXPECT_LT(expect_stepped_registers(traces[i], traces[!i], &steps), steps.count / 2);
}

static struct group *run_hot(const char *engine, const char *on_full, char *rounds)
{
	struct process *process = process_spawn(ARGV(workload("hot_avx512-static"), rounds));
	struct group *group = group_open(engine);
	bool keep = !strcmp(on_full, "wait");

	group_set(group, "on_full", on_full);
	group_set(group, "enable", format("exec:%d", process->pid));
	if (keep)
		group_drain_start(group);
	process_release(process);
	if (process_wait(process)->status)
		errx(1, "it ended with %#x on the %s engine: %s", process->status, engine, process->err);
	if (keep)
		group_drain_finish(group);
	return group;
}

TEST(compiled_equals_stepped)
{
	struct group *trap, *fast;

	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
		SKIP(return, "this processor lacks AVX-512");
	trap = run_hot("trap", "wait", "24");
	compile_at_once(true);
	fast = run_hot("fast", "wait", "24");
	compile_at_once(false);
	EXPECT_GT(group_stat(fast, "compiled"),
		  expect_same_trace(fast->drained, trap->drained, "exercise") * 3 / 4);
	expect_verified(trap->drained);
	expect_verified(fast->drained);
}

/* The difference between two runs leaves out the time that it takes to get hot. */
TEST(hot_code_seldom_traps)
{
	uint64_t instructions, traps;
	struct group *brief, *longer;

	if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
		SKIP(return, "this processor lacks AVX-512");
	compile_at_once(false);
	brief = run_hot("fast", "overwrite", "0300");
	longer = run_hot("fast", "overwrite", "3000");
	instructions = group_stat(longer, "instructions") - group_stat(brief, "instructions");
	traps = group_stat(longer, "traps") - group_stat(brief, "traps");
	TH_LOG("%ld traps in %lu instructions", traps, instructions);
	EXPECT_LE((int64_t)traps * 10000, (int64_t)instructions);
}

TEST_HARNESS_MAIN
