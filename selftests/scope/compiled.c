// SPDX-License-Identifier: GPL-2.0
/* Under each setting and filter, compiled code gives the interpreter's trace and counts. */
/* selftest: x86 */
#include "difference.h"
#include "support/symbols.h"
#include "test.h"

FIXTURE(setting) {};
FIXTURE_SETUP(setting) {}
FIXTURE_TEARDOWN(setting) {}

/* Pairs of a file and its value, or a rule for "ranges" or "events" and its functions. */
FIXTURE_VARIANT(setting) { const char *pairs[7], *rule, *first, *last; };
FIXTURE_VARIANT_ADD(setting, none) {};
FIXTURE_VARIANT_ADD(setting, no_values) { { "values", "0" } };
FIXTURE_VARIANT_ADD(setting, branches) { { "mode", "branch" } };
FIXTURE_VARIANT_ADD(setting, counting) { { "mode", "count" } };
FIXTURE_VARIANT_ADD(setting, small_buffer) { { "buffer_size_kb", "256" } };
FIXTURE_VARIANT_ADD(setting, kernel) { { "kernel", "1", "syscalls", "13" } };
FIXTURE_VARIANT_ADD(setting, count) { { "skip", "15001", "count", "20002" } };
FIXTURE_VARIANT_ADD(setting, samples) { { "count", "1001", "period", "20002" } };
FIXTURE_VARIANT_ADD(setting, include) { .rule = "include", .first = "mix", .last = "gather" };
FIXTURE_VARIANT_ADD(setting, exclude) { .rule = "exclude", .first = "mix", .last = "copy" };
FIXTURE_VARIANT_ADD(setting, function) { .rule = "function", .first = "scramble" };

static struct group *record(const FIXTURE_VARIANT(setting) * variant, const char *engine)
{
	struct group *group = group_open(engine);
	char *path = workload("hot_mix");

	for (const char *const *pair = variant->pairs; *pair; pair += 2)
		group_set(group, pair[0], pair[1]);
	if (variant->last)
		group_set(group, "ranges", format("%s %lx-%lx", variant->rule,
						  symbol_address(path, variant->first),
						  symbol_address(path, variant->last)));
	else if (variant->rule)
		group_set(group, "events", format("%s %s", variant->rule,
						  symbol_place(path, variant->first)));
	if (group_run(group, ARGV(path))->status)
		errx(1, "it failed on the %s engine", engine);
	return group;
}

TEST_F(setting, compiled_equals_interpreted)
{
	struct group *interpreted, *compiled;

	if (!__builtin_cpu_supports("avx2"))
		SKIP(return, "this processor lacks AVX2");
	compile_at_once(true);
	interpreted = record(variant, "interpret");
	compiled = record(variant, "fast");

	EXPECT_EQ(0, group_stat(interpreted, "compiled"));
	EXPECT_GT(group_stat(compiled, "compiled"), group_stat(compiled, "instructions") / 4);
	for (char *const *name = ARGV("instructions", "syscalls", "lost"); *name; name++)
		EXPECT_EQ(group_stat(interpreted, *name), group_stat(compiled, *name));
	/* The kernel's part of these varies. */
	if (!group_stat(compiled, "kernel_instructions"))
		for (char *const *name = ARGV("branches", "loads", "stores"); *name; name++)
			EXPECT_EQ(group_stat(interpreted, *name), group_stat(compiled, *name));
	if (strcmp(group_get(compiled, "mode"), "count"))
		EXPECT_GT(expect_same_trace(compiled->drained, interpreted->drained, NULL), 2000);
}

TEST_HARNESS_MAIN
