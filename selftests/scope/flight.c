// SPDX-License-Identifier: GPL-2.0
/* "record --ring" keeps the last instructions before a crash, a stop event or Ctrl-C. */
/* selftest: long=trap */
#include <glob.h>

#include "support/recorder.h"
#include "support/sequence.h"
#include "support/symbols.h"
#include "test.h"

/* Enough to fill a ring of 64 KB a few times. */
#define ROUNDS "20000"

/* Whether the trace has lost its beginning, and ends as @wanted does. */
static bool is_end_of(const char *path, struct sequence wanted)
{
	struct sequence got = sequence_read_end(path);

	if (got.count < 10 || got.count >= wanted.count) {
		printf("# %zu instructions of %zu were kept\n", got.count, wanted.count);
		return false;
	}
	wanted.list += wanted.count - got.count;
	wanted.count = got.count;
	wanted.windows = got.windows;
	return sequence_equal(got, wanted, SAME_CODE);
}

/* The first window of a whole trace of @scene. */
static struct sequence first_window(char *scene, const char *start, const char *stop)
{
	char *path = workload("scenes");

	return sequence_cut(sequence_whole(ARGV(path, scene, ROUNDS), false), (struct cut) {
		path, symbol_address(path, start), symbol_address(path, stop), .nth = 1,
	});
}

FIXTURE(flight) { char *scenes, *options; };
ENGINE_VARIANTS(flight);
FIXTURE_TEARDOWN(flight) {}

FIXTURE_SETUP(flight)
{
	self->scenes = workload("scenes");
	self->options = format("--ring 64K --engine %s", variant->engine);
}

TEST_F(flight, crash_ends_at_the_faulting_instruction)
{
	char *words = format("%s --start sym:main -- %s crash " ROUNDS, self->options,
			     self->scenes);
	char *path = record_finish(record_start(words), 128 + SIGSEGV);
	struct itrace_reader *reader = trace_open(path);
	uint64_t bias = 0, next = 0, faults = 0;

	EXPECT_TRUE(is_end_of(path, first_window("crash", "main", NULL)));
	for_each_event(event, reader) {
		if (event->type == ITRACE_EVENT_INSN) {
			const struct itrace_insn *code = event->insn.code;

			ASSERT_EQ(0, faults);
			bias = code->ip - itrace_locate(reader, code)->address;
			next = event->insn.taken ? event->insn.target : code->ip + code->length;
		} else if (event->type == ITRACE_EVENT_FAULT) {
			EXPECT_EQ(bias + symbol_address(self->scenes, "faulting"), event->fault.ip);
			EXPECT_EQ(next, event->fault.ip);
			EXPECT_EQ(8, event->fault.address);
			faults++;
		}
	}
	EXPECT_EQ(1, faults);
	EXPECT_TRUE(itrace_complete(reader));
}

/* As much runs after the event as before it. */
TEST_F(flight, stop_event)
{
	char *path = record(format("%s --start sym:churn --stop sym:target -- %s churn " ROUNDS,
				   self->options, self->scenes));

	EXPECT_TRUE(is_end_of(path, first_window("churn", "churn", "target")));
}

static uint64_t bytes_recorded(void)
{
	glob_t files;

	if (glob(SYSFS_ROOT "/groups/*/stats/bytes", 0, NULL, &files))
		return 0;
	return strtoull(read_file(files.gl_pathv[0], NULL), NULL, 10);
}

TEST_F(flight, ctrl_c)
{
	struct process *busy = process_spawn(ARGV(self->scenes, "churn", "1000000000000"));
	struct recording recording;
	struct sequence got;

	process_release(busy);
	recording = record_start(format("%s -p %d", self->options, busy->pid));
	ASSERT_TRUE(eventually(bytes_recorded() > 400000));
	kill(recording.process->pid, SIGINT);
	got = sequence_read_end(record_finish(recording, 0));

	ASSERT_GT(got.count, 0);
	EXPECT_STREQ("churn", got.list[got.count - 1].symbol);
	EXPECT_LT(trace_finish(trace_open(recording.path)).stores, 2 * 65536 / 8);
	kill(busy->pid, SIGTERM);
	EXPECT_EQ(SIGTERM, process_wait(busy)->status);
}

TEST_HARNESS_MAIN
