// SPDX-License-Identifier: LGPL-2.1
/* One pass over a file's headers finds its chunks and sections, and its damage. */
#include <inttypes.h>

#include "lib/file/input.h"
#include "lib/file/section.h"

/* Enough for a section's header with a usual summary. Most of a file is never looked at. */
#define READ_MIN	512

struct scan {
	struct input *input;
	const struct input_file *file;
	int error;		/* of a read; after one, nothing more is found */
	uint64_t window_start;
	size_t window_size;
	uint8_t window[SUMMARY_MAX];
	bool cut_reported;
	bool in_recording;	/* between BEGIN and END */
	uint32_t next_section;
	struct chunk last;	/* the last raw chunk */
	uint64_t summarized;	/* instructions, in the recording's summaries so far */
	bool lost_count;	/* some summary since the last is missing */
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

/* @size bytes, unless the file ends first */
static struct bytes peek(struct scan *scan, uint64_t offset, size_t size)
{
	size = MIN(size, scan->file->end - offset);
	if (offset < scan->window_start || offset + size > scan->window_start + scan->window_size) {
		scan->window_start = offset;
		scan->window_size = MIN(MAX(size, READ_MIN), scan->file->end - offset);
		if (!scan->error)
			scan->error = input_read(scan->file, scan->window, scan->window_size,
						 offset);
	}
	return (struct bytes){ scan->window + (offset - scan->window_start),
			       scan->error ? 0 : size };
}

static enum header_state parse_item(struct scan *scan, uint64_t offset, struct item *item)
{
	struct bytes bytes = peek(scan, offset, CHUNK_HEADER_MAX);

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
	scan->summarized = 0;
	scan->lost_count = false;
}

/* While one chunk waits for its turn, so do those after it in the extent. */
static bool can_follow(const struct chunk *chunk, const struct chunk *last)
{
	if (!chunk->stamped && !last->stamped)
		return chunk->time >= last->time;
	return chunk->group == last->group && chunk->cpu == last->cpu &&
	       chunk->stamp >= last->stamp && chunk->time > last->time;
}

static int add_chunk(struct scan *scan, uint64_t offset, const struct chunk *chunk)
{
	struct extent extent = { scan->file, offset, chunk->size, chunk->stamp, 0, false };
	struct vector *extents = &scan->input->chunks;
	struct extent *last = extents->count ? (struct extent *)extents->items + extents->count - 1 :
					       NULL;
	struct layout *layout = &scan->input->layout;
	int result;

	if (last && last->file == scan->file && !last->unpacked_size &&
	    last->offset + last->length == offset && can_follow(chunk, &scan->last))
		last->length += chunk->size;
	else if (vector_append(extents, &extent, 1, sizeof(extent)))
		return out_of_memory();
	scan->last = *chunk;
	result = layout->irregular ? 0 : slices_add(&layout->slices, extents->count - 1, chunk);
	layout->irregular = result <= 0;
	return MIN(result, 0);
}

/* Each summary repeats the sum of those before, so that no count is believed alone. */
static void check_count(struct scan *scan, uint64_t offset, uint64_t before)
{
	if (before != scan->summarized && !scan->lost_count) {
		log_damage(scan->input->log, "%s: the counts of instructions disagree at byte %" PRIu64,
			   scan->file->name, offset);
		scan->input->layout.irregular = true;
	}
	scan->summarized = before;
	scan->lost_count = false;
}

/* Returns 1 if it has added the slices of the extent that is next, 0 if not, or an error. */
static int read_summary(struct scan *scan, uint64_t offset, const struct section *section)
{
	struct vector *slices = &scan->input->layout.slices;
	size_t first = slices->count;
	uint64_t before;
	int result = summary_parse(peek(scan, offset, section->summary_size),
				   scan->input->chunks.count, section->size, slices, &before);

	if (result > 0) {
		check_count(scan, offset, before);
		scan->summarized += slices_instructions(slices, first);
	} else if (!result) {
		log_damage(scan->input->log, "%s: the summary at byte %" PRIu64 " is damaged",
			   scan->file->name, offset);
		scan->lost_count = true;
	}
	return result;
}

/* Likewise. Any damage is told when the extent is read. */
static int unpack_slices(struct scan *scan, const struct extent *extent)
{
	struct input quiet = *scan->input;
	struct vector data = {};
	struct log log = {};
	int result;

	quiet.log = &log;
	result = input_unpack_whole(&quiet, extent, &data);
	if (!result && !log.damages)
		result = slices_add_all(&scan->input->layout.slices, scan->input->chunks.count,
					(struct bytes){ data.items, data.count }, extent->cut);
	free(data.items);
	return result;
}

static int add_chunks(struct scan *scan, const struct extent *extent, const struct section *section)
{
	struct layout *layout = &scan->input->layout;
	int result = 0;

	if (section->summary_size && !extent->cut)
		result = read_summary(scan, extent->offset - section->summary_size, section);
	else
		scan->lost_count |= extent->cut;
	if (!result && !layout->irregular && section->version >= SUMMARY_VERSION)
		result = unpack_slices(scan, extent);
	layout->irregular |= !result;
	return MIN(result, 0) ?: vector_append(&scan->input->chunks, extent, 1, sizeof(*extent));
}

static int add_section(struct scan *scan, uint64_t offset, uint64_t end,
		       const struct section *section)
{
	uint64_t frame = offset + SECTION_HEADER_SIZE + section->summary_size;
	struct extent extent = {
		.file = scan->file,
		.offset = frame,
		.length = end - MIN(end, frame),
		.time = section->time,
		.unpacked_size = section->size,
		.cut = end - offset < SECTION_HEADER_SIZE + (uint64_t)section->stored_size,
	};

	if (section->type == SECTION_BEGIN)
		end_recording(scan, offset);
	if (section->index != scan->next_section) {
		log_damage(scan->input->log, "%s: a part is missing before byte %" PRIu64,
			   scan->file->name, offset);
		scan->lost_count = true;
	}
	scan->input->has_recording = true;
	scan->in_recording = section->type != SECTION_END;
	scan->next_section = section->index + 1;

	if (section->type == SECTION_END && section->version >= SUMMARY_VERSION)
		check_count(scan, offset, section->time);
	if (section->type == SECTION_CHUNKS && section->size)
		return add_chunks(scan, &extent, section);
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
