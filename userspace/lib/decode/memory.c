// SPDX-License-Identifier: LGPL-2.1
/* The records of what the kernel wrote to a process's memory, and of what it mapped there. */
#include "lib/decode/records.h"

/* Of one system call. Beyond the first only ranges are kept, and beyond the second not even those. */
#define CONTENTS_MAX	(16 * MIB)
#define WRITES_MAX	65536

/* A long write is spread over several records. */
static bool continues(const struct itrace_write *last, const struct itrace_write *next)
{
	return last->cause == next->cause && last->length && next->length &&
	       next->address > last->address && next->address - last->address == last->length &&
	       (last->known == last->length || !next->known);
}

static int add_call_write(struct strand *strand, struct itrace_write write)
{
	struct itrace_write *last = NULL;

	if (strand->writes.count)
		last = (struct itrace_write *)strand->writes.items + strand->writes.count - 1;
	else
		strand->written.count = 0;
	if (strand->written.count >= CONTENTS_MAX)
		write.known = 0;
	if (write.known && vector_append(&strand->written, write.bytes, write.known, 1))
		return out_of_memory();

	if (last && continues(last, &write)) {
		last->length += write.length;
		last->known += write.known;
	} else if (last && strand->writes.count == WRITES_MAX) {
		*last = (struct itrace_write){ .cause = ITRACE_MEMORY_PERHAPS };
	} else if (vector_append(&strand->writes, &write, 1, sizeof(write))) {
		return out_of_memory();
	}
	return 0;
}

void give_call_writes(struct strand *strand, struct itrace_event *event)
{
	struct itrace_write *writes = strand->writes.items;
	size_t offset = 0;

	for (size_t i = 0; i < strand->writes.count; i++) {
		writes[i].bytes = writes[i].known ? (uint8_t *)strand->written.items + offset : NULL;
		offset += writes[i].known;
	}
	event->syscall.writes = writes;
	event->syscall.write_count = strand->writes.count;
	strand->writes.count = 0;
}

int decode_memory(struct decoder *decoder, struct cursor *record)
{
	struct itrace_write write = { .cause = get_at_most(record, UINT32_MAX) };
	struct bytes contents;
	int err = 0;

	write.address = get_number(record);
	write.length = get_at_most(record, ~write.address);
	contents = get_bytes(record, get_at_most(record, MIN(write.length, ITRACE_MEMORY_MAX)));
	if (record->bad)
		return 0;
	write.known = contents.size;
	write.bytes = contents.size ? contents.data : NULL;
	if (write.cause == ITRACE_MEMORY_SYSCALL || write.cause == ITRACE_MEMORY_PERHAPS)
		err = add_call_write(decoder->strand, write);
	else if (write.cause == ITRACE_MEMORY_STACK && decoder->finds_callers)
		err = outset_add_stack(decoder->strand, write.address, contents);
	else if (write.cause == ITRACE_MEMORY_SIGNAL && decoder->finds_callers)
		err = outset_add_signal_frame(decoder->strand, write.address, contents);
	if (err || !decoder->gives_memory)
		return err;
	decoder->event.memory = write;
	return emit(decoder, record, ITRACE_EVENT_MEMORY);
}

int decode_region(struct decoder *decoder, struct cursor *record)
{
	struct itrace_mapping *mapping = &decoder->event.region.mapping;
	uint32_t cause = get_at_most(record, UINT32_MAX), flags = get_at_most(record, UINT32_MAX);
	bool has_code = decoder->finds_callers && flags & ITRACE_REGION_EXECUTE;
	struct map_record map;

	mapping_parse(record, &map);
	if (map.length > ~map.start)
		cursor_reject(record);
	if (record->bad || !(decoder->gives_memory || has_code))
		return 0;
	decoder->event.region.cause = cause;
	*mapping = (struct itrace_mapping){ map.start, map.length, map.file_offset, NULL, flags };
	if (map.identity.path.size) {
		mapping->object = objects_get(&decoder->objects, &map.identity);
		if (!mapping->object)
			return out_of_memory();
	}
	decoder->region_map = has_code ? objects_get_map(&decoder->objects, &map, decoder->chunk.pid) :
					 NULL;
	if (has_code && !decoder->region_map)
		return out_of_memory();
	return emit(decoder, record, ITRACE_EVENT_REGION);
}
