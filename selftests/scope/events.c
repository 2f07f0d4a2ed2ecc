// SPDX-License-Identifier: GPL-2.0
/* Events, from sysfs alone: what they leave in the trace, and in the process. */
/* selftest: repeat long=trap */
#include <fcntl.h>
#include <poll.h>

#include "support/scenes.h"
#include "support/symbols.h"
#include "support/walk.h"
#include "test.h"

__attribute__((constructor)) static void prepare(void)
{
	walk_prepare();
}

/* In the order in which they run. */
static char *const *const probed = ARGV("probe_push", "probe_nop", "probe_load", "probe_store",
	"probe_modify", "probe_page_fault", "probe_call", "probe_indirect_call",
	"probe_conditional", "probe_jump", "probe_vector", "probe_indirect_jump", "probe_pop",
	"probe_return");

static uint64_t count_markers(const char *pattern)
{
	return trace_finish(trace_open(pattern)).markers;
}

ENGINE_FIXTURE(events);

TEST_F(events, probes_leave_the_trace_as_it_was)
{
	size_t count = 0;

	for (; probed[count]; count++)
		walk_event(self->group, "marker", probed[count], "walk:here");
	EXPECT_TRUE(walk_equal(walk_trace(self->group), (struct cut) {}));
	EXPECT_EQ(4 * count, count_markers(self->group->drained));
}

#ifdef __x86_64__
TEST_F(events, probe_on_a_rep)
{
	walk_event(self->group, "marker", "probe_rep", "walk:here");
	EXPECT_TRUE(walk_equal(walk_trace(self->group), (struct cut) {}));
	EXPECT_EQ(4, count_markers(self->group->drained));
}
#endif

TEST_F(events, any_instruction_starts_and_stops)
{
	for (char *const *label = probed; label[1]; label++) {
		group_set(self->group, "events", "clear");
		walk_event(self->group, "start", label[0], "");
		walk_event(self->group, "stop", label[1], "");
		EXPECT_TRUE(walk_equal(walk_trace(self->group), (struct cut) {
			.start = walk_label(label[0]), .stop = walk_label(label[1]),
		})) TH_LOG("from %s", label[0]);
	}
}

TEST_F(events, function_of_one_instruction)
{
	walk_event(self->group, "function", "probe_return", "");
	EXPECT_TRUE(walk_equal(walk_trace(self->group), (struct cut) {
		.start = walk_label("probe_return"), .count = 1,
	}));
}

TEST_F(events, probes_of_another_group_leave_no_mark)
{
	struct group *other = group_open(variant->engine);
	struct process *waiting = process_spawn(ARGV(walk.path));

	for (char *const *label = probed; *label; label++)
		walk_event(other, "start", *label, "");
	group_set(other, "enable", format("%d", waiting->pid));
	EXPECT_TRUE(walk_equal(walk_trace(self->group), (struct cut) {}));
	EXPECT_EQ(0, group_stat(other, "instructions"));
}

TEST_F(events, freeze_ends_all_at_the_first_stop)
{
	walk_event(self->group, "start", "descend", "");
	walk_event(self->group, "stop", "assorted", "");
	group_set(self->group, "freeze", "1");
	for (int run = 0; run < 2; run++)
		EXPECT_TRUE(walk_equal(walk_trace(self->group), (struct cut) {
			.start = walk_label("descend"), .stop = walk_label("assorted"), .nth = 1,
		}));
}

TEST_F(events, held_process_gets_its_events_late)
{
	struct process *process = process_spawn(ARGV(walk.path));
	struct pollfd held = { open(format("%s/held", self->group->sysfs), O_RDONLY), POLLPRI };
	char text[16];

	ASSERT_EQ(0, read(held.fd, text, sizeof(text)));
	group_set(self->group, "wait_for_start", "1");
	walk_event(self->group, "hold", "round", "");
	group_set(self->group, "enable", format("exec:%d", process->pid));
	group_drain_start(self->group);
	process_release(process);

	ASSERT_EQ(1, poll(&held, 1, 60000));
	EXPECT_STREQ(format("%d", process->pid), group_get(self->group, "held"));
	ASSERT_TRUE(eventually(process_state(process->pid) == 'S'));
	group_set(self->group, "events", "clear");
	walk_event(self->group, "start", "mid_block", "");
	group_set(self->group, "held", format("%d", process->pid));

	EXPECT_EQ(W_EXITCODE(walk.status, 0), process_wait(process)->status);
	EXPECT_TRUE(walk_equal(sequence_read(group_drain_finish(self->group)),
			       (struct cut) { .start = walk_label("mid_block") }));
}

TEST_F(events, tag_from_an_operand)
{
	uint64_t tag = 0, rounds = 4;
	struct sequence got;

	walk_event(self->group, "tag", "round", "4@" ISA_SAVED_REGISTER);
	got = walk_trace(self->group);
	EXPECT_TRUE(walk_equal(got, (struct cut) {}));
	for (size_t i = 0, round = walk_label("round"); i < got.count; i++) {
		if (got.list[i].address == round)
			tag = rounds--;
		ASSERT_EQ(tag, got.list[i].tag);
	}
}

TEST_F(events, watch_gives_the_first_value_and_each_store)
{
	uint64_t total = walk_label("total"), value = 1, seen = 0;
	struct itrace_reader *reader;
	bool owed = true;

	group_set(self->group, "watches", format("total 8 %lx", total));
	EXPECT_TRUE(walk_equal(walk_trace(self->group), (struct cut) {}));

	reader = trace_open(self->group->drained);
	for_each_event(event, reader) {
		if (event->type == ITRACE_EVENT_VALUE) {
			ASSERT_TRUE(owed);
			ASSERT_EQ(value, event->value.value);
			EXPECT_EQ(seen++ > 0, event->value.stored);
			owed = false;
		} else if (event->type == ITRACE_EVENT_INSN) {
			ASSERT_FALSE(owed) TH_LOG("no value before %#lx", event->insn.code->ip);
			for (size_t i = 0; i < event->insn.access_count; i++) {
				const struct itrace_access *access = &event->insn.accesses[i];

				if (access->store && access->address == total) {
					value = access->value;
					owed = true;
				}
			}
		}
	}
	EXPECT_GT(seen, 100);
}

static void probe_server(struct group *group)
{
	char *path = workload("scenes");

	group_set(group, "events", format("function %s", symbol_place(path, "target")));
	group_set(group, "events", format("marker %lx+%s scenes:served",
					  file_offset(path, marker_address(path, "served")),
					  symbol_place(path, "scenes_served_semaphore")));
}

TEST(only_traced_processes_are_probed)
{
	struct process *traced = server_start(), *before = server_start(), *after;
	struct group *group = group_open("fast");
	char *pid = format("%d", traced->pid);

	probe_server(group);
	EXPECT_STREQ(UNTOUCHED, server_ask(traced));
	group_set(group, "enable", pid);
	after = server_start();
	EXPECT_TRUE(server_becomes(before, false));
	EXPECT_TRUE(server_becomes(after, false));
	EXPECT_STREQ(PROBED, server_ask(traced));

	group_set(group, "disable", pid);
	EXPECT_TRUE(server_becomes(traced, false));
	EXPECT_STREQ(UNTOUCHED, server_ask(traced));
	EXPECT_EQ(1, count_markers(group_drain(group)));

	group_set(group, "enable", pid);
	EXPECT_STREQ(PROBED, server_ask(traced));
	group_set(group, "events", "clear");
	EXPECT_STREQ(UNTOUCHED, server_ask(traced));

	probe_server(group);
	EXPECT_STREQ(PROBED, server_ask(traced));
	group_close(group);
	EXPECT_TRUE(server_becomes(traced, false));
	server_stop(traced);
}

TEST(child_that_is_not_followed_runs_unharmed)
{
	struct group *group = group_open("fast");

	probe_server(group);
	group_set(group, "inherit", "0");
	EXPECT_EQ(0, group_run(group, ARGV(workload("scenes"), "fork"))->status);
	EXPECT_EQ(1, sequence_read(group->drained).windows);
}

/* A new name ends the thread's chunk, and outside a window nothing begins another. */
TEST(switch_is_recorded_after_a_chunk_has_ended)
{
	struct group *group = group_open("fast");
	char *path = workload("scenes");
	struct itrace_reader *reader;
	uint32_t cpu = 0, hops = 0;
	bool switched = false;

	group_set(group, "events", format("function %s", symbol_place(path, "target")));
	ASSERT_EQ(0, group_run(group, ARGV(path, "hops", "20"))->status);
	reader = trace_open(group->drained);
	for_each_event(event, reader) {
		switched |= event->type == ITRACE_EVENT_SWITCH;
		if (event->type != ITRACE_EVENT_INSN)
			continue;
		ASSERT_TRUE(event->cpu == cpu || switched);
		hops += event->cpu != cpu;
		cpu = event->cpu;
		switched = false;
	}
	EXPECT_EQ(19, hops);
}

TEST(a_billion_instructions_before_the_call_are_not_stepped)
{
	struct sequence wanted = scene_calls("once");
	char *path = workload("scenes");

	for (char *const *engine = ARGV("fast", "trap"); *engine; engine++) {
		struct group *group = group_open(*engine);

		group_set(group, "events", format("function %s", symbol_place(path, "target")));
		EXPECT_EQ(0, group_run(group, ARGV(path, "late", "1000000000"))->status);
		EXPECT_TRUE(sequence_equal(sequence_read(group->drained), wanted, SAME_CODE));
		EXPECT_EQ(wanted.count, group_stat(group, "instructions"));
		EXPECT_LE(group_stat(group, "traps") + group_untrapped(group),
			  wanted.count);
	}
}

TEST_HARNESS_MAIN
