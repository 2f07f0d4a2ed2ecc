// SPDX-License-Identifier: GPL-2.0
/* A trigger on any instruction fires each time, and the program computes what it does untraced. */
/* selftest: repeat races long=trap on=6.1,6.12 */
#include "support/sequence.h"
#include "support/symbols.h"
#include "test.h"

#define PLACES_MAX	1024
/* So far apart that the thread comes to each at full speed. */
#define STRIDE		8

struct place {
	uint64_t address;
	unsigned int runs;
	bool retried;	/* a trap ends a reservation, so its loop may truly run again */
};

static struct place places[PLACES_MAX];
static size_t count;
static struct sequence whole;
static char *path, *untraced;

static struct place *place_at(struct place *list, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].address == address)
			return &list[i];
	return NULL;
}

static void count_run(uint64_t address)
{
	if (!place_at(places, address))
		places[count++].address = address;
	place_at(places, address)->runs++;
}

__attribute__((constructor)) static void prepare(void)
{
	path = workload("mixture-static");
	untraced = process_run(ARGV(path))->out;
	whole = sequence_whole(ARGV(path), false);
	for (size_t i = 0; i < whole.count && count < PLACES_MAX; i++) {
		const struct executed *insn = &whole.list[i];

		if (strncmp(insn->symbol, "mix_", 4))
			continue;
		count_run(insn->address);
#ifndef __x86_64__
		place_at(places, insn->address)->retried = !strcmp(insn->symbol, "mix_locked");
#endif
		/* The division faults, and so is not among the instructions. */
		if (!strcmp(insn->symbol, "mix_divide") && strcmp(insn[1].symbol, "mix_divide"))
			count_run(insn->address + insn->code.length);
	}
}

static void add_event(struct group *group, const char *verb, uint64_t address, const char *rest)
{
	group_set(group, "events",
		  format("%s %lx@%s %s", verb, file_offset(path, address), path, rest));
}

/* Whether markers on the places from @first on, @stride apart, see each of their runs. */
static bool markers_fire(struct group *group, size_t first, size_t stride)
{
	unsigned int hits[PLACES_MAX] = {};
	struct itrace_reader *reader;
	struct process *process;
	bool right = true;

	group_set(group, "events", "clear");
	for (size_t i = first; i < count; i += stride)
		add_event(group, "marker", places[i].address, "mix:here");
	process = group_run(group, ARGV(path));
	reader = trace_open(group->drained);
	for_each_event_of(event, reader, ITRACE_EVENT_MARKER)
		hits[place_at(places, event->marker.ip) - places]++;
	for (size_t i = first; i < count; i += stride) {
		if (hits[i] == places[i].runs || (places[i].retried && hits[i] > places[i].runs))
			continue;
		warnx("%#lx: %u hits of %u", places[i].address, hits[i], places[i].runs);
		right = false;
	}
	if (strcmp(process->out, untraced))
		warnx("the result is %s, not %s", process->out, untraced);
	return right && !process->status && !strcmp(process->out, untraced);
}

/* For a thread that is stepped throughout: QEMU's xsave cannot mend what mix_x87() reads. */
static void keep_x87_uncompiled(void)
{
#ifdef __x86_64__
	if (!strcmp(getenv("ITRACE_EMULATOR") ?: "", "qemu"))
		compile_at_once(false);
#endif
}

ENGINE_FIXTURE(every);

TEST_F(every, in_batches_at_full_speed)
{
	ASSERT_GT(count, 40);
	group_set(self->group, "wait_for_start", "1");
	for (size_t first = 0; first < STRIDE; first++)
		EXPECT_TRUE(markers_fire(self->group, first, STRIDE));
	EXPECT_TRUE(markers_fire(self->group, 0, 1));
	EXPECT_EQ(0, group_stat(self->group, "instructions"));
}

TEST_F(every, at_once_within_a_window)
{
	EXPECT_TRUE(markers_fire(self->group, 0, 1));
	EXPECT_TRUE(sequence_equal(sequence_read(self->group->drained), whole, SAME_CODE));
}

TEST_F(every, opens_a_window_with_itself)
{
	struct sequence got, wanted = { .list = calloc(whole.count, sizeof(*whole.list)) };

	keep_x87_uncompiled();
	for (size_t i = 0; i < count; i++)
		add_event(self->group, "start", places[i].address, "");
	group_set(self->group, "count", "1");
	EXPECT_STREQ(untraced, group_run(self->group, ARGV(path))->out);
	got = sequence_read(self->group->drained);
	/* The window that opens at the division ends in its handler. */
	for (size_t i = 0; i < whole.count; i++)
		if (place_at(places, whole.list[i].address) ||
		    (i && !strcmp(whole.list[i - 1].symbol, "mix_divide")))
			wanted.list[wanted.count++] = whole.list[i];
	wanted.windows = wanted.count;
	EXPECT_TRUE(sequence_equal(got, wanted, SAME_CODE));
}

#ifdef __x86_64__
TEST_F(every, breakpoint_of_the_program_itself)
{
	keep_x87_uncompiled();
	group_set(self->group, "wait_for_start", "1");
	add_event(self->group, "marker", symbol_address(path, "own_breakpoint"), "mix:own");
	add_event(self->group, "marker", places[0].address, "mix:here");
	EXPECT_STREQ(untraced, group_run(self->group, ARGV(path))->out);
	EXPECT_EQ(2 + places[0].runs, trace_finish(trace_open(self->group->drained)).markers);
}
#endif

/* While a breakpoint is lifted for one thread, the others must not slip past. */
TEST_F(every, thread_is_seen_once_in_a_race)
{
	group_set(self->group, "wait_for_start", "1");
	add_event(self->group, "marker", symbol_address(path, "race_locked"), "mix:race");
	EXPECT_STREQ("2000\n", group_run(self->group, ARGV(path, "locked", "4", "500"))->out);
	EXPECT_EQ(2000, trace_finish(trace_open(self->group->drained)).markers);
}

/* Out of line, a thread that is preempted would not be sent back to the start. */
TEST(restartable_sequence_stays_atomic)
{
	struct sequence one = sequence_whole(ARGV(path, "restartable", "1", "1"), false);
	struct group *group = group_open("fast");
	size_t added = 0;

	group_set(group, "wait_for_start", "1");
	for (size_t i = 0; i < one.count; i++) {
		if (strcmp(one.list[i].symbol, "race_restartable"))
			continue;
		add_event(group, "marker", one.list[i].address, "mix:race");
		added++;
	}
	ASSERT_GT(added, 10);
	EXPECT_STREQ("400\n", group_run(group, ARGV(path, "restartable", "4", "100"))->out);
}

TEST_HARNESS_MAIN
