// SPDX-License-Identifier: GPL-2.0
/* A function's window stays with its call, on whatever stack and thread that goes on. */
#include "support/symbols.h"
#include "test.h"

#define CALLS_MAX	16

struct seen {
	uint64_t windows, outside;
	unsigned int inside[CALLS_MAX + 1];	/* by the window's number */
};

static struct seen trace_calls(struct group *group, char *path, char *scene, const char *package)
{
	uint64_t inside = symbol_address(path, format("%sinside", package));
	uint64_t outside = symbol_address(path, format("%soutside", package));
	static uint64_t window_of_thread[1 << 16];
	struct itrace_reader *reader;
	struct seen seen = {};

	group_set(group, "events", "clear");
	group_set(group, "events",
		  format("function %s", symbol_place(path, format("%sserve", package))));
	if (group_run(group, ARGV(path, scene))->status)
		errx(1, "%s failed", scene);
	reader = trace_open(group->drained);
	for_each_event(event, reader) {
		uint64_t *window = &window_of_thread[event->tid & 0xffff];

		if (event->type == ITRACE_EVENT_WINDOW)
			*window = event->window.open ? event->window.number : 0;
		if (event->type == ITRACE_EVENT_INSN && *window <= CALLS_MAX) {
			seen.inside[*window] += event->insn.code->ip == inside;
			seen.outside += event->insn.code->ip == outside;
		}
	}
	seen.windows = trace_finish(reader).windows;
	return seen;
}

static bool is_right(struct seen seen, unsigned int calls, unsigned int each)
{
	bool right = seen.windows == calls && !seen.outside;

	for (unsigned int number = 1; number <= calls; number++)
		right &= seen.inside[number] == each;
	if (!right) {
		warnx("%lu windows, %lu runs of outside()", seen.windows, seen.outside);
		for (unsigned int number = 1; number <= calls; number++)
			warnx("window %u: %u runs of inside()", number, seen.inside[number]);
	}
	return right;
}

ENGINE_FIXTURE(switches);

TEST_F(switches, fibers)
{
	static const struct {
		char *name;
		unsigned int calls, each;
	} scenes[] = {
		{ "above", 1, 3 }, { "below", 1, 3 }, { "turns", 3, 3 }, { "ring", 3, 3 },
		{ "migrate", 1, 3 }, { "unwind", 1, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(scenes); i++) {
		struct seen seen = trace_calls(self->group, workload("fibers-static"),
					       scenes[i].name, "");

		EXPECT_TRUE(is_right(seen, scenes[i].calls, scenes[i].each))
			TH_LOG("%s", scenes[i].name);
	}
}

TEST(goroutines)
{
	setenv("GOMAXPROCS", "2", 1);
	EXPECT_TRUE(is_right(trace_calls(group_open("fast"), workload("goroutines"), "", "main."),
			     8, 3));
}

TEST_HARNESS_MAIN
