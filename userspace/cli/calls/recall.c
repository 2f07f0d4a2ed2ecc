// SPDX-License-Identifier: GPL-2.0
#include "cli/calls/recall.h"
#include "support/message.h"

void recall_open(struct recall *recall, uint64_t flags, bool is_selective)
{
	if (is_selective)
		check(itrace_open_again(&recall->whole, recall->reader, flags));
	check(itrace_follower_open(&recall->follower, recall->whole ?: recall->reader, true));
}

void recall_close(struct recall *recall)
{
	itrace_follower_close(recall->follower);
	if (recall->whole)
		itrace_close(recall->whole);
}

static bool has_values(const struct itrace_event *event)
{
	return event->chunk_flags & ITRACE_CHUNK_VALUES;
}

static void follow(struct recall *recall, const struct itrace_event *event)
{
	recall->notice(recall->context, event);
	check(itrace_follow(recall->follower, event));
}

static bool is_placed(const struct itrace_event *event)
{
	return event->type == ITRACE_EVENT_BLOCK || event->type == ITRACE_EVENT_SYSCALL ||
	       event->type == ITRACE_EVENT_SYSRET;
}

/* Whether the second reader has come to its copy of @event, or would pass that */
static bool has_caught_up(struct recall *recall, const struct itrace_event *event)
{
	uint64_t goal = itrace_position(recall->reader), position = itrace_position(recall->whole);
	const struct itrace_event *ahead = recall->ahead;

	if (ahead->type == ITRACE_EVENT_BLOCK)
		return position + ahead->block.code->insn_count > goal;
	return position >= goal && ahead->type == event->type && ahead->tid == event->tid;
}

void recall_arrive(struct recall *recall, const struct itrace_event *event)
{
	if (!recall->whole || !is_placed(event) || !has_values(event))
		return;
	while (!recall->ahead || !has_caught_up(recall, event)) {
		if (recall->ahead)
			follow(recall, recall->ahead);
		if (!check(itrace_next(recall->whole, &recall->ahead))) {
			recall->ahead = NULL;
			return;
		}
	}
}

void recall_pass(struct recall *recall, const struct itrace_event *event)
{
	if (!recall->whole) {
		if (event->type != ITRACE_EVENT_BLOCK || has_values(event))
			follow(recall, event);
	} else if (recall->ahead && is_placed(event) && recall->ahead->type == event->type) {
		follow(recall, recall->ahead);
		recall->ahead = NULL;
	}
}

static void read_memory(void *context, uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	const struct recall *recall = context;

	if (itrace_followed_memory(recall->follower, recall->pid, address, size, bytes, known) < 0)
		memset(known, false, size);
	for (size_t i = 0; i < recall->earlier_count; i++) {
		const struct itrace_access *access = &recall->earlier[i];

		for (size_t k = 0; k < size && (access->store || access->bytes); k++) {
			uint64_t offset = address + k - access->address;

			if (offset < access->size) {
				known[k] = access->bytes;
				bytes[k] = access->bytes ? access->bytes[offset] : 0;
			}
		}
	}
}

struct memory_source recall_memory(struct recall *recall, uint32_t pid)
{
	recall->pid = pid;
	recall->earlier_count = 0;
	return (struct memory_source){ read_memory, recall };
}

struct memory_source recall_memory_within(struct recall *recall, const struct itrace_event *event,
					  size_t index)
{
	struct memory_source memory = recall_memory(recall, event->pid);

	recall->earlier = event->block.accesses;
	recall->earlier_count = index ? event->block.access_ends[index - 1] : 0;
	return memory;
}
