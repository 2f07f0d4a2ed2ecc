// SPDX-License-Identifier: GPL-2.0
#include "cli/calls/unread.h"

static bool is_open(const struct unread *unread)
{
	for (size_t i = 0; i < unread->length; i++) {
		if (!unread->known[i] || !unread->bytes[i])
			return !unread->known[i];
	}
	return false;
}

bool unread_begin(struct unread *unread, const struct itrace_event *event,
		  struct memory_source memory, uint64_t address)
{
	unread->pid = event->pid;
	unread->tid = event->tid;
	unread->address = address;
	unread->length = UNREAD_SIZE;
	memory.read(memory.context, address, UNREAD_SIZE, unread->bytes, unread->known);
	return is_open(unread);
}

/* As unread_follow() */
static bool take_access(struct unread *unread, const struct itrace_access *access)
{
	if (access->address - unread->address >= unread->length &&
	    unread->address - access->address >= access->size)
		return true;
	for (size_t i = 0; i < unread->length; i++) {
		uint64_t offset = unread->address + i - access->address;

		if (unread->known[i] || offset >= access->size)
			continue;
		if (access->store) {
			unread->length = i;
		} else if (access->bytes) {
			unread->bytes[i] = access->bytes[offset];
			unread->known[i] = true;
		}
	}
	return is_open(unread);
}

bool unread_follow(struct unread *unread, const struct itrace_event *event)
{
	if (event->pid != unread->pid)
		return event->thread;
	switch (event->type) {
	case ITRACE_EVENT_BLOCK:
		if (event->block.accesses_unknown)
			return false;
		for (size_t i = 0; i < event->block.access_count; i++) {
			if (!take_access(unread, &event->block.accesses[i]))
				return false;
		}
		return true;
	case ITRACE_EVENT_MEMORY:
		return event->memory.length && take_access(unread, &(struct itrace_access){
			.address = event->memory.address,
			.size = event->memory.length,
			.store = event->memory.cause != ITRACE_MEMORY_STACK,
		});
	case ITRACE_EVENT_REGION:
		return take_access(unread, &(struct itrace_access){
			.address = event->region.mapping.start,
			.size = event->region.mapping.length,
			.store = true,
		});
	case ITRACE_EVENT_LOST:
	case ITRACE_EVENT_SKIPPED:
	case ITRACE_EVENT_WINDOW:
	case ITRACE_EVENT_EXEC:
		return event->tid != unread->tid;
	default:
		return true;
	}
}

static void read_unread(void *context, uint64_t address, size_t size, uint8_t *bytes, bool *known)
{
	const struct unread *unread = context;

	memcpy(bytes, unread->bytes, MIN(size, UNREAD_SIZE));
	memcpy(known, unread->known, MIN(size, UNREAD_SIZE));
}

bool unread_print(FILE *out, struct unread *unread)
{
	return memory_print_text(out, (struct memory_source){ read_unread, unread }, unread->address,
				 UP_TO_NUL);
}
