// SPDX-License-Identifier: GPL-2.0
/* Instructions and data accesses are those that Valgrind's lackey reports. */
/* selftest: x86 on=6.12 */
#include "test.h"

/* A line of lackey's: I for an instruction, then L for each load and S for each store. */
struct line {
	char kind;
	uint64_t address, size;
};

struct listing {
	struct line *lines;
	size_t count;
	uint64_t start, end;	/* of the stretch that is compared */
	bool inside;
};

static void add(struct listing *listing, char kind, uint64_t address, uint64_t size)
{
	if (kind == 'I' && (address == listing->start || address == listing->end))
		listing->inside = address == listing->start;
	if (!listing->inside)
		return;
	listing->lines = grow(listing->lines, listing->count, sizeof(*listing->lines));
	listing->lines[listing->count++] = (struct line){ kind, address, size };
}

static struct listing empty_listing(const struct process *process)
{
	struct listing listing = {};
	char *rest;

	listing.start = strtoull(process->out, &rest, 16);
	listing.end = strtoull(rest, NULL, 16);
	return listing;
}

static struct listing parse_lackey(const struct process *lackey)
{
	struct listing listing = empty_listing(lackey);

	for (char *line = strtok(lackey->err, "\n"); line; line = strtok(NULL, "\n")) {
		uint64_t address, size;
		char kind;

		if (sscanf(line, " %c %lx,%lu", &kind, &address, &size) != 3)
			continue;
		if (kind == 'M') {
			add(&listing, 'L', address, size);
			kind = 'S';
		}
		add(&listing, kind, address, size);
	}
	return listing;
}

static struct listing list_trace(struct group *group, char *program)
{
	struct listing listing = empty_listing(group_run(group, ARGV(program)));
	struct itrace_reader *reader = trace_open(group->drained);

	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		add(&listing, 'I', event->insn.code->ip, event->insn.code->length);
		for (size_t i = 0; i < event->insn.access_count; i++) {
			const struct itrace_access *access = &event->insn.accesses[i];

			add(&listing, access->store ? 'S' : 'L', access->address, access->size);
		}
	}
	return listing;
}

static size_t count_of(const struct listing *listing, char kind, uint64_t size)
{
	size_t count = 0;

	for (size_t i = 0; i < listing->count; i++)
		count += listing->lines[i].kind == kind && listing->lines[i].size == size;
	return count;
}

TEST(both_engines_equal_lackey)
{
	char *program = workload("kernels-static");
	/* Chasing branches makes Valgrind report instructions that it ran on speculation. */
	struct process *lackey = process_run(ARGV("valgrind", "--tool=lackey", "--trace-mem=yes",
						  "--vex-guest-chase=no", "--vgdb=no", program));
	struct listing wanted;

	ASSERT_EQ(0, lackey->status);
	wanted = parse_lackey(lackey);
	ASSERT_GT(wanted.count, 20000);
	for (int size = 1; size <= 32; size *= 2) {
		ASSERT_GT(count_of(&wanted, 'L', size), 0);
		ASSERT_GT(count_of(&wanted, 'S', size), 0);
	}

	for (char *const *engine = ARGV("trap", "fast"); *engine; engine++) {
		struct listing got = list_trace(group_open(*engine), program);

		TH_LOG("%s engine, %zu lines", *engine, wanted.count);
		for (size_t i = 0; i < wanted.count && i < got.count; i++) {
			const struct line *a = &wanted.lines[i], *b = &got.lines[i];

			ASSERT_TRUE(a->kind == b->kind && a->address == b->address &&
				    a->size == b->size)
				TH_LOG("after %lx lackey has %c %lx,%lu and the trace %c %lx,%lu",
				       wanted.lines[i - !!i].address, a->kind, a->address, a->size,
				       b->kind, b->address, b->size);
		}
		EXPECT_EQ(wanted.count, got.count);
	}
}

TEST_HARNESS_MAIN
