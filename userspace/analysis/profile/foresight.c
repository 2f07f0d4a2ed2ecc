// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/foresight.h"
#include "support/message.h"

/* A seek costs about as much as reading this many instructions. */
#define SEEK_DISTANCE	4000000

enum outcome { UNTOUCHED, FOUND, DOUBTFUL };

static bool overlaps(const struct sought_bytes *sought, uint64_t address, uint64_t size)
{
	return address - sought->address < sought->size || sought->address - address < size;
}

/* Looks at the block's instructions from @first on. */
static enum outcome search_block(const struct itrace_event *event, size_t first,
				 const struct sought_bytes *sought)
{
	size_t next = first && event->block.access_count ? event->block.access_ends[first - 1] : 0;

	if (event->block.accesses_unknown || !(event->chunk_flags & ITRACE_CHUNK_VALUES))
		return DOUBTFUL;
	for (; next < event->block.access_count; next++) {
		const struct itrace_access *access = &event->block.accesses[next];
		uint64_t offset = sought->address - access->address;

		if (!overlaps(sought, access->address, access->size))
			continue;
		if (access->store)
			return DOUBTFUL;
		if (access->bytes && offset < access->size && sought->size <= access->size - offset) {
			memcpy(sought->bytes, access->bytes + offset, sought->size);
			return FOUND;
		}
	}
	return UNTOUCHED;
}

/* Threads that come and go, and unrecorded code, may write unseen. */
static bool may_write(const struct itrace_event *event, const struct sought_bytes *sought)
{
	switch (event->type) {
	case ITRACE_EVENT_MEMORY:
		return event->memory.cause != ITRACE_MEMORY_STACK &&
		       (!event->memory.length ||
			overlaps(sought, event->memory.address, event->memory.length));
	case ITRACE_EVENT_REGION:
		return overlaps(sought, event->region.mapping.start, event->region.mapping.length);
	case ITRACE_EVENT_START:
	case ITRACE_EVENT_STOP:
	case ITRACE_EVENT_EXIT:
	case ITRACE_EVENT_FORK:
	case ITRACE_EVENT_EXEC:
	case ITRACE_EVENT_LOST:
	case ITRACE_EVENT_WINDOW:
	case ITRACE_EVENT_SKIPPED:
		return true;
	default:
		return false;
	}
}

bool foresee(struct foresight *ahead, struct itrace_reader *trace, uint64_t position,
	     const struct sought_bytes *sought)
{
	enum outcome outcome = UNTOUCHED;
	const struct itrace_event *event;

	if (position < ahead->position)
		return false;
	if (!ahead->reader)
		check(itrace_open_again(&ahead->reader, trace,
					ITRACE_READ_BLOCKS | ITRACE_READ_MEMORY));
	if (position - ahead->position > SEEK_DISTANCE) {
		check(itrace_seek(ahead->reader, position));
		ahead->position = position;
	}
	while (outcome == UNTOUCHED && check(itrace_next(ahead->reader, &event))) {
		bool is_block = event->type == ITRACE_EVENT_BLOCK;
		uint64_t start = is_block ? itrace_position(ahead->reader) : 0;

		if (is_block)
			ahead->position = start + event->block.code->insn_count;
		if (ahead->position <= position || (event->thread && event->pid != sought->pid))
			continue;
		if (is_block)
			outcome = search_block(event, position - MIN(start, position), sought);
		else if (may_write(event, sought))
			outcome = DOUBTFUL;
	}
	if (outcome == UNTOUCHED)
		ahead->position = UINT64_MAX;
	return outcome == FOUND;
}

void foresight_clear(struct foresight *ahead)
{
	itrace_close(ahead->reader);
}
