/* SPDX-License-Identifier: GPL-2.0 */
/* Holds a trace against the list of accesses that its program prints. */
#ifndef TRACE_KNOWN_LIST_H
#define TRACE_KNOWN_LIST_H

#include "test.h"

/* In the notation of workloads/known.inc. */
static char *describe_accesses(const struct itrace_event *event)
{
	char *text = event->insn.accesses_unknown ? "unknown" : "";

	for (size_t i = 0; i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		text = format("%s%s%c%lx/%lx%s", text, i ? " " : "", access->store ? 'w' : 'r',
			      access->address, access->size, access->bytes ? "=" : "");
		for (size_t byte = access->size; access->bytes && byte--;)
			text = format("%s%02x", text, access->bytes[byte]);
	}
	return text;
}

static char *without_values(const char *text)
{
	char *result = format("%s", text);

	for (char *value; (value = strchr(result, '='));) {
		const char *rest = strchrnul(value, ' ');

		memmove(value, rest, strlen(rest) + 1);
	}
	return result;
}

struct seen {
	uint64_t ip;
	char *instruction, *accesses;
};

/* Runs the workload @name, which must list more than @least instructions. */
static void check_list(struct __test_metadata *_metadata, struct group *group, const char *name,
		       size_t least, bool values)
{
	struct process *process = group_run(group, ARGV(workload(name)));
	struct itrace_reader *reader = trace_open(group->drained);
	size_t size, count = 0, listed = 0;
	char *list = read_file(process->out_path, &size);
	struct seen *seen = NULL;

	ASSERT_EQ(0, process->status);
	for_each_event_of(event, reader, ITRACE_EVENT_INSN) {
		seen = grow(seen, count, sizeof(*seen));
		seen[count++] = (struct seen){
			.ip = event->insn.code->ip,
			.instruction = format("%s", itrace_disassemble(reader, event->insn.code)),
			.accesses = describe_accesses(event),
		};
	}
	for (char *entry = list; entry < list + size; entry += 8 + strlen(entry + 8) + 1) {
		const char *wanted = values ? entry + 8 : without_values(entry + 8);
		size_t runs = 0;
		uint64_t ip;

		memcpy(&ip, entry, sizeof(ip));
		for (size_t i = 0; i < count; i++) {
			if (seen[i].ip != ip)
				continue;
			runs++;
			EXPECT_STREQ(wanted, seen[i].accesses)
				TH_LOG("%lx: %s", ip, seen[i].instruction);
		}
		EXPECT_EQ(1, runs)
			TH_LOG("%lx: %s", ip, wanted);
		listed++;
	}
	EXPECT_GT(listed, least);
}

#endif
