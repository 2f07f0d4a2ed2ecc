// SPDX-License-Identifier: GPL-2.0
/* Ranges, counts and windows, alone and together, from sysfs and from the command line. */
/* selftest: on=6.12 */
#include "support/recorder.h"
#include "support/symbols.h"
#include "support/walk.h"
#include "test.h"

__attribute__((constructor)) static void prepare(void)
{
	walk_prepare();
}

FIXTURE(filter) { struct cut cut; };
FIXTURE_TEARDOWN(filter) {}

/* All places are labels. With @function, @start is a function and @stop is where it returns to. */
FIXTURE_VARIANT(filter) {
	const char *start, *stop, *include[2], *exclude[2];
	bool function;
	uint64_t skip, count, period, nth;
};

#define FILTER(name, ...) FIXTURE_VARIANT_ADD(filter, name) { __VA_ARGS__ }

FILTER(include_mid_block, .include = { "mid_block", "mid_block_end" });
FILTER(exclude_mid_block, .exclude = { "mid_block", "mid_block_end" });
FILTER(exclude_from_include, .include = { "work", "descend" }, .exclude = { "mid_block", "leaf" });
FILTER(skip, .skip = 333);
FILTER(count_one, .count = 1);
FILTER(skip_and_count, .skip = 101, .count = 577);
FILTER(period, .skip = 5, .count = 13, .period = 47);
FILTER(period_and_range, .count = 30, .period = 31, .exclude = { "leaf", "descend" });
FILTER(start_alone, .start = "after_descend");
FILTER(stop_alone, .stop = "probe_call");
FILTER(start_and_stop, .start = "mid_block_end", .stop = "mid_block");
FILTER(stop_where_it_starts, .start = "round", .stop = "round", .nth = 2);
FILTER(count_until_next_start, .start = "leaf", .skip = 1, .count = 11);
FILTER(count_until_stop, .start = "leaf", .stop = "after_descend", .count = 20);
FILTER(nth, .start = "leaf", .stop = "after_work", .nth = 3);
FILTER(recursion, .function = true, .start = "descend", .stop = "after_descend");
FILTER(recursion_nth, .function = true, .start = "descend", .stop = "after_descend", .nth = 2);
FILTER(recursion_count, .function = true, .start = "descend", .stop = "after_descend", .skip = 1,
       .count = 2);

FIXTURE_SETUP(filter)
{
	self->cut = (struct cut) {
		.start = walk_label(variant->start), .stop = walk_label(variant->stop),
		.include = { walk_label(variant->include[0]), walk_label(variant->include[1]) },
		.exclude = { walk_label(variant->exclude[0]), walk_label(variant->exclude[1]) },
		.skip = variant->skip, .count = variant->count,
		.period = variant->period, .nth = variant->nth,
	};
}

/* An include is given by address and an exclude by offset, so that both forms are used. */
TEST_F(filter, from_sysfs)
{
	const struct cut *cut = &self->cut;

	for (char *const *engine = ARGV("fast", "trap"); *engine; engine++) {
		struct group *group = group_open(*engine);
		struct sequence got;

		if (cut->start)
			walk_event(group, variant->function ? "function" : "start", variant->start,
				   "");
		if (cut->stop && !variant->function)
			walk_event(group, "stop", variant->stop, "");
		if (cut->include[0])
			group_set(group, "ranges",
				  format("include %lx-%#lx", cut->include[0], cut->include[1]));
		if (cut->exclude[0])
			group_set(group, "ranges",
				  format("exclude %lx-%s", file_offset(walk.path, cut->exclude[0]),
					 symbol_place(walk.path, variant->exclude[1])));
		group_set(group, "buffer_size_kb", "256");
		group_set(group, "skip", format("%lu", cut->skip));
		group_set(group, "count", format("%lu", cut->count));
		group_set(group, "period", format("%lu", cut->period));
		group_set(group, "nth", format("%lu", cut->nth));

		got = walk_trace(group);
		EXPECT_TRUE(walk_equal(got, *cut)) TH_LOG("%s engine", *engine);
		EXPECT_EQ(got.count + got.skipped, group_stat(group, "instructions"));
	}
}

static char *option(const char *name, const char *prefix, uint64_t number)
{
	return number ? format(*prefix ? "--%s %s%lx " : "--%s %s%lu ", name, prefix, number) : "";
}

static char *range_option(const char *name, const uint64_t range[2])
{
	return range[0] ? format("--%s %#lx-%#lx ", name, range[0], range[1]) : "";
}

TEST_F(filter, from_record)
{
	const struct cut *cut = &self->cut;
	char *window = variant->function ? format("--function %s ", variant->start) :
		       format("%s%s", option("start", "addr:0x", cut->start),
			      option("stop", "addr:0x", cut->stop));
	char *words = format("%s%s%s%s%s%s%s-- %s", window, range_option("range", cut->include),
			     range_option("exclude", cut->exclude), option("skip", "", cut->skip),
			     option("count", "", cut->count), option("period", "", cut->period),
			     option("nth", "", cut->nth), walk.path);
	char *path = record_finish(record_start(words), walk.status);

	EXPECT_TRUE(walk_equal(sequence_read(path), *cut));
}

TEST(symbols_by_name_and_true_counts)
{
	char *words = format("--start sym:work --stop sym:assorted %s -- %s",
			     "--range work --range leaf --exclude leaf", walk.path);
	char *path = record_finish(record_start(words), walk.status);
	struct cut cut = {
		.start = walk_label("work"), .stop = walk_label("assorted"),
		.include = { walk_label("work"), walk_label("leaf") },
	};
	struct sequence wanted = sequence_cut(walk.whole, cut);

	EXPECT_TRUE(walk_equal(sequence_read(path), cut));
	EXPECT_STREQ(format("[%lu,%zu,%lu]", wanted.count + wanted.skipped, wanted.count,
			    wanted.skipped),
		     query("info --json", path, "[.instructions, .recorded, .skipped]"));
}

TEST_HARNESS_MAIN
