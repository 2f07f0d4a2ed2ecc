// SPDX-License-Identifier: LGPL-2.1
/* One pass over a file's headers finds its chunks and sections, and its damage. */
#include <inttypes.h>

#include "lib/file/input.h"
#include "lib/file/section.h"

struct scan {
	struct input *input;
	const struct input_file *file;
	int error;		/* of a read; after one, nothing more is found */
	uint64_t window_start;
	size_t window_size;
	uint8_t window[4096];
	bool cut_reported;
	bool in_recording;	/* between BEGIN and END */
	uint32_t next_section;
	uint64_t last_time;	/* of the last raw chunk */
};

/* A chunk or a section */
struct item {
	enum header_state state;
	bool is_section;
	uint64_t size;
	union {
		struct chunk chunk;
		struct section section;
	};
};

/* Enough bytes for any header, unless the file ends first. */
static struct bytes peek(struct scan *scan, uint64_t offset)
{
	size_t size = MIN(sizeof(struct itrace_chunk), scan->file->end - offset);

	if (offset < scan->window_start || offset + size > scan->window_start + scan->window_size) {
		scan->window_start = offset;
		scan->window_size = MIN(sizeof(scan->window), scan->file->end - offset);
		if (!scan->error)
			scan->error = input_read(scan->file, scan->window, scan->window_size,
						 offset);
	}
	return (struct bytes){ scan->window + (offset - scan->window_start),
			       scan->error ? 0 : size };
}

static enum header_state parse_item(struct scan *scan, uint64_t offset, struct item *item)
{
	struct bytes bytes = peek(scan, offset);

	item->state = chunk_parse(bytes, &item->chunk);
	item->is_section = item->state == HEADER_INVALID;
	if (item->is_section)
		item->state = section_parse(bytes, &item->section);
	if (item->state == HEADER_VALID)
		item->size = item->is_section ?
			     SECTION_HEADER_SIZE + (uint64_t)item->section.stored_size :
			     item->chunk.size;
	return item->state;
}

/*
 * The offset of the first valid header from @offset on, or else @limit. Chunk
 * headers can show through compression, so among sections they do not count.
 */
static uint64_t find_item(struct scan *scan, uint64_t offset, uint64_t limit, bool among_sections)
{
	struct item item;

	for (; offset < limit && !scan->error; offset++) {
		if (parse_item(scan, offset, &item) == HEADER_VALID &&
		    (item.is_section || !among_sections))
			return offset;
	}
	return limit;
}

int index_recognize(const struct input_file *file)
{
	uint64_t limit = MIN(file->end, file->start + INDEX_SEARCH_MAX);
	struct scan scan = { .file = file };
	struct item item;

	if (parse_item(&scan, file->start, &item) == HEADER_NEWER)
		return fail(EPROTONOSUPPORT,
			    "%s is a trace of version %u, and this itrace reads up to version %u; use a newer itrace",
			    file->name, item.is_section ? item.section.version : item.chunk.version,
			    item.is_section ? SECTION_VERSION : ITRACE_FORMAT_VERSION);
	if (item.state == HEADER_OLDER)
		return refuse_older_stream(file->name);
	if (item.state == HEADER_INVALID && find_item(&scan, file->start, limit, false) == limit)
		return scan.error ?: fail(EBADMSG, "%s is not an itrace trace", file->name);
	return scan.error;
}

/*
 * Where an item really ends. If no header follows it, then either that header
 * is damaged, or the item was cut short and another file was put after it.
 */
static uint64_t item_end(struct scan *scan, uint64_t offset, const struct item *item)
{
	uint64_t end = offset + item->size;
	struct item next;

	if (end == scan->file->end ||
	    (end < scan->file->end && parse_item(scan, end, &next) == HEADER_VALID))
		return end;
	return find_item(scan, offset + 1, MIN(end, scan->file->end), item->is_section);
}

static void report_cut(struct scan *scan, uint64_t offset, const char *where)
{
	log_damage(scan->input->log, "%s is truncated at byte %" PRIu64 ", %s", scan->file->name,
		   offset, where);
	scan->cut_reported = true;
}

static void end_recording(struct scan *scan, uint64_t offset)
{
	if (scan->in_recording && !scan->cut_reported)
		report_cut(scan, offset, "or its recording was not finished: it has no end marker");
	scan->in_recording = false;
	scan->next_section = 0;
}

static int add_chunk(struct scan *scan, uint64_t offset, const struct chunk *chunk)
{
	struct vector *extents = &scan->input->chunks;
	struct extent extent = { scan->file, offset, chunk->size, chunk->time, 0, false };
	bool in_order = chunk->time >= scan->last_time;

	scan->last_time = chunk->time;
	if (extents->count && in_order) {
		struct extent *last = (struct extent *)extents->items + extents->count - 1;

		if (last->file == scan->file && !last->unpacked_size &&
		    last->offset + last->length == offset) {
			last->length += chunk->size;
			return 0;
		}
	}
	return vector_append(extents, &extent, 1, sizeof(extent));
}

static int add_section(struct scan *scan, uint64_t offset, uint64_t end,
		       const struct section *section)
{
	struct extent extent = {
		.file = scan->file,
		.offset = offset + SECTION_HEADER_SIZE,
		.length = end - MIN(end, offset + SECTION_HEADER_SIZE),
		.time = section->time,
		.unpacked_size = section->size,
	};

	extent.cut = extent.length < section->stored_size;
	if (section->type == SECTION_BEGIN)
		end_recording(scan, offset);
	if (section->index != scan->next_section)
		log_damage(scan->input->log, "%s: a part is missing before byte %" PRIu64,
			   scan->file->name, offset);
	scan->input->has_recording = true;
	scan->in_recording = section->type != SECTION_END;
	scan->next_section = section->index + 1;

	if (section->type == SECTION_CHUNKS && section->size)
		return vector_append(&scan->input->chunks, &extent, 1, sizeof(extent));
	if (!section->size || extent.cut)
		return 0;
	if (section->type == SECTION_SYMBOLS)
		return vector_append(&scan->input->symbols, &extent, 1, sizeof(extent));
	if (section->type == SECTION_KERNEL)
		return vector_append(&scan->input->kernels, &extent, 1, sizeof(extent));
	if (section->type == SECTION_JIT)
		return vector_append(&scan->input->jits, &extent, 1, sizeof(extent));
	if (section->type == SECTION_JIT_LOG)
		return vector_append(&scan->input->jit_logs, &extent, 1, sizeof(extent));
	return 0;
}

/* Moves @offset past the item there, or past the damage. */
static int index_item(struct scan *scan, uint64_t *offset)
{
	uint64_t start = *offset;
	struct item item;
	int err = 0;

	switch (parse_item(scan, start, &item)) {
	case HEADER_VALID:
		*offset = item_end(scan, start, &item);
		if (item.is_section)
			err = add_section(scan, start, *offset, &item.section);
		else if (*offset == start + item.size)
			err = add_chunk(scan, start, &item.chunk);
		scan->cut_reported = false;
		if (*offset < start + item.size)
			report_cut(scan, *offset,
				   item.is_section ? "inside compressed data" : "inside a chunk");
		break;
	case HEADER_SHORT:
		*offset = scan->file->end;
		report_cut(scan, *offset, "inside a header");
		break;
	default:
		*offset = find_item(scan, start + 1, scan->file->end, scan->in_recording);
		log_damage(scan->input->log,
			   "%s: skipping %" PRIu64 " damaged bytes at byte %" PRIu64,
			   scan->file->name, *offset - start, start);
	}
	return err ?: scan->error;
}

int index_file(struct input *input, const struct input_file *file)
{
	struct scan scan = { .input = input, .file = file };
	uint64_t offset = file->start;

	while (offset < file->end) {
		int err = index_item(&scan, &offset);

		if (err)
			return err;
	}
	end_recording(&scan, offset);
	return 0;
}
