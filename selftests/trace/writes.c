// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel is recorded to have written, against what really changed in a
 * program's memory during each of many system calls and signals.
 *
 * selftest: repeat
 */
#include <itrace/format.h>
#include <sys/syscall.h>

#include "../workloads/writes.h"
#include "test.h"

/* Padding is shorter. */
#define UNWRITTEN_RUN	8

enum knowledge { UNTOUCHED, KNOWN, COVERED };

/* The arena as the trace has it. */
struct shadow {
	const struct write_case *truth;
	uint8_t bytes[ARENA_SIZE], knowledge[ARENA_SIZE];
	bool certain[ARENA_SIZE];
	size_t by_cause[ITRACE_MEMORY_VOLATILE + 1], contents;
	bool anywhere;
};

static void take(struct shadow *shadow, const struct itrace_write *write, bool by_kernel)
{
	uint64_t start = write->address - shadow->truth->arena;

	shadow->anywhere |= !write->length;
	for (uint64_t i = 0; start < ARENA_SIZE && i < write->length && start + i < ARENA_SIZE; i++) {
		shadow->knowledge[start + i] = i < write->known ? KNOWN : COVERED;
		shadow->bytes[start + i] = i < write->known ? write->bytes[i] : 0;
		if (!by_kernel)
			continue;
		shadow->certain[start + i] |= write->cause == ITRACE_MEMORY_SYSCALL;
		shadow->by_cause[write->cause]++;
		shadow->contents += i < write->known;
	}
}

static void take_event(struct shadow *shadow, const struct itrace_event *event)
{
	if (event->type == ITRACE_EVENT_MEMORY && event->memory.cause < ITRACE_MEMORY_STACK)
		take(shadow, &event->memory, true);
	for (size_t i = 0; event->type == ITRACE_EVENT_INSN && i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		if (access->store)
			take(shadow, &(struct itrace_write){ access->address, access->size }, false);
	}
}

static const char *fault_in_bytes(const struct shadow *shadow)
{
	const struct write_case *truth = shadow->truth;
	size_t run = 0;

	for (size_t at = 0; at < ARENA_SIZE; at++) {
		if (shadow->knowledge[at] == KNOWN && shadow->bytes[at] != truth->after[at])
			return format("the contents at %zu are wrong", at);
		if (!shadow->knowledge[at] && truth->before[at] != truth->after[at] &&
		    !shadow->anywhere)
			return format("the change at %zu is not covered", at);
		run = shadow->certain[at] && truth->after[at] == POISON ? run + 1 : 0;
		if (run == UNWRITTEN_RUN)
			return format("nothing was written at %zu", at);
	}
	return NULL;
}

/* With little room, a call may be said to have written anywhere. */
static const char *fault_in(const struct shadow *shadow, bool roomy, bool values)
{
	const size_t *by_cause = shadow->by_cause;
	size_t certain = by_cause[ITRACE_MEMORY_SYSCALL] + by_cause[ITRACE_MEMORY_SIGNAL];
	enum expectation found = shadow->anywhere ? ANYWHERE :
				 by_cause[ITRACE_MEMORY_SIGNAL] ? FRAMES :
				 by_cause[ITRACE_MEMORY_SYSCALL] ? WRITES :
				 by_cause[ITRACE_MEMORY_PERHAPS] ? DOUBTS : SILENT;

	if (found != shadow->truth->expectation && (roomy || found != ANYWHERE))
		return format("it is of kind %d", found);
	if (values ? roomy && shadow->contents < certain : shadow->contents)
		return format("%zu bytes of %zu have contents", shadow->contents, certain);
	return fault_in_bytes(shadow);
}

static bool is_mark(const struct itrace_event *event, uint64_t mark)
{
	return event->type == ITRACE_EVENT_SYSCALL && event->syscall.nr == SYS_getppid &&
	       event->syscall.args[0] == mark;
}

FIXTURE(writes) { struct group *group; };
FIXTURE_SETUP(writes) { self->group = group_open("fast"); }
FIXTURE_TEARDOWN(writes) { group_close(self->group); }

FIXTURE_VARIANT(writes) { const char *buffer_kb, *values; };
FIXTURE_VARIANT_ADD(writes, with_room) { "32768", "1" };
FIXTURE_VARIANT_ADD(writes, without_values) { "32768", "0" };
FIXTURE_VARIANT_ADD(writes, in_the_smallest_buffers) { "64", "1" };

TEST_F(writes, are_what_changed)
{
	struct shadow *shadow = calloc(1, sizeof(*shadow));
	const struct write_case *cases;
	char *log = scratch("cases");
	struct itrace_reader *reader;
	struct process *process;
	size_t size, count = 0;

	group_set(self->group, "buffer_size_kb", variant->buffer_kb);
	group_set(self->group, "values", variant->values);
	process = group_run(self->group, ARGV(workload("writes-static"), log));
	ASSERT_EQ(0, process->status) TH_LOG("%s", process->err);
	cases = (void *)read_file(log, &size);
	unlink(log);

	reader = trace_open(self->group->drained);
	ASSERT_EQ(0, itrace_set_flags(reader, ITRACE_READ_MEMORY));
	for_each_event(event, reader) {
		if (event->pid != process->pid)
			continue;
		if (is_mark(event, CASE_BEGINS)) {
			ASSERT_LT(count, size / sizeof(*cases));
			memset(shadow, 0, sizeof(*shadow));
			shadow->truth = &cases[count++];
		} else if (is_mark(event, CASE_ENDS)) {
			const char *fault = fault_in(shadow, atoi(variant->buffer_kb) > 64,
						     atoi(variant->values));

			EXPECT_EQ(NULL, fault) TH_LOG("%s: %s", shadow->truth->name, fault);
			shadow->truth = NULL;
		} else if (shadow->truth) {
			take_event(shadow, event);
		}
	}
	EXPECT_EQ(size / sizeof(*cases), count);
	EXPECT_GT(count, 80);
	EXPECT_EQ(0, trace_finish(reader).lost);
}

TEST_HARNESS_MAIN
