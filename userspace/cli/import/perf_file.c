// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <unistd.h>

#include "cli/import/perf_file.h"
#include "cli/import/spool.h"
#include "support/list.h"

#define MAGIC			"PERFILE2"
#define SWAPPED_MAGIC		"2ELIFREP"
#define PIPE_HEADER_SIZE	16
#define FILE_HEADER_SIZE	104
#define RECORD_HEADER_SIZE	sizeof(struct perf_event_header)
#define SECTION_SIZE		16
#define BUFFER_SIZE		(2 * (UINT16_MAX + 1))
#define FEATURE_MAX		(256 * MIB)
#define EVENTS_MAX		65536
/* Android's simpleperf numbers its own records from here. */
#define SIMPLEPERF_TYPES	32768
/* So many headers in a row must make sense for reading to go on after damage. */
#define HEADERS_TO_TRUST	3

#define TRAILER_FIELDS	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
			 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct event_id {
	uint64_t id;
	uint64_t trailer;
};

void perf_file_read(const struct perf_file *file, void *data, size_t size, uint64_t offset)
{
	int err = read_at(file->fd, data, size, offset);

	if (err)
		die("%s: %s", file->path,
		    err == -ENODATA ? "the file shrank while it was being read" : strerror(-err));
}

/* Up to 64 KiB, which last until the next call; fewer where the file ends */
static struct cursor bytes_at(struct perf_file *file, uint64_t offset, size_t size)
{
	uint64_t left = file->status.st_size - MIN(offset, (uint64_t)file->status.st_size);

	size = MIN(size, MIN(left, BUFFER_SIZE / 2));
	if (offset < file->buffer_start || offset - file->buffer_start > file->buffer_size ||
	    size > file->buffer_size - (offset - file->buffer_start)) {
		file->buffer_start = offset;
		file->buffer_size = MIN(left, BUFFER_SIZE);
		perf_file_read(file, file->buffer, file->buffer_size, offset);
	}
	return cursor_over((struct bytes){ file->buffer + (offset - file->buffer_start), size });
}

/* The fields that end each of the event's records */
static uint64_t trailer_of(const struct perf_event_attr *event)
{
	return event->sample_id_all ? event->sample_type & TRAILER_FIELDS : 0;
}

static void add_event(struct perf_file *file, struct bytes attributes)
{
	struct perf_event_attr *event = append(&file->events, struct perf_event_attr);

	memcpy(event, attributes.data, MIN(attributes.size, sizeof(*event)));
	file->mixed_trailers |= trailer_of(event) != trailer_of(file->events.items);
	file->timed &= !!(trailer_of(event) & PERF_SAMPLE_TIME);
}

/* They are the last event's. */
static void add_event_ids(struct perf_file *file, struct cursor ids)
{
	const struct perf_event_attr *events = file->events.items;

	for (uint64_t id = get_fixed(&ids, 8); !ids.bad; id = get_fixed(&ids, 8))
		entry_for(&file->event_ids, &id, struct event_id)->trailer =
			trailer_of(&events[file->events.count - 1]);
}

static void read_events(struct perf_file *file, uint64_t each, uint64_t offset, uint64_t size)
{
	if (each < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || each > UINT16_MAX || size < each ||
	    size / each > EVENTS_MAX)
		die("%s: its header is damaged", file->path);
	for (; size >= each; size -= each, offset += each) {
		struct cursor entry = bytes_at(file, offset, each);
		uint64_t ids;

		add_event(file, get_bytes(&entry, each - SECTION_SIZE));
		ids = get_fixed(&entry, 8);
		add_event_ids(file, bytes_at(file, ids, get_fixed(&entry, 8)));
		if (entry.bad)
			die("%s is cut short in its header", file->path);
	}
}

static void read_header(struct perf_file *file)
{
	struct cursor header = bytes_at(file, 0, FILE_HEADER_SIZE);
	struct bytes magic = get_bytes(&header, strlen(MAGIC));
	uint64_t event_size, events_at, events_size, size;

	if (magic.size && !memcmp(magic.data, SWAPPED_MAGIC, magic.size))
		die("%s is from a big-endian machine, which is not supported", file->path);
	if (!magic.size || memcmp(magic.data, MAGIC, magic.size))
		die("%s is not a perf.data file", file->path);
	file->start = PIPE_HEADER_SIZE;
	file->end = file->status.st_size;
	if (get_fixed(&header, 8) == PIPE_HEADER_SIZE)
		return;

	event_size = get_fixed(&header, 8);
	events_at = get_fixed(&header, 8);
	events_size = get_fixed(&header, 8);
	file->start = get_fixed(&header, 8);
	file->start = MIN(file->start, file->end);
	size = get_fixed(&header, 8);
	get_bytes(&header, SECTION_SIZE);
	/* A perf that was killed has left the size at 0. */
	file->cut = !size || size > file->end - file->start;
	if (!file->cut)
		file->end = file->start + size;
	file->features = file->cut ? 0 : get_fixed(&header, 8);
	if (header.bad)
		die("%s is cut short in its header", file->path);
	read_events(file, event_size, events_at, events_size);
}

/* Its buffers are read out of order, so a pipe will not do. */
static void copy_to_scratch(struct perf_file *file)
{
	int copy = scratch_open();
	uint64_t size = 0;
	ssize_t count;

	while ((count = TEMP_FAILURE_RETRY(read(file->fd, file->buffer, BUFFER_SIZE))) > 0) {
		scratch_write(copy, file->buffer, count, size);
		/* An endless stream of something else must not fill the disk. */
		if (!size && memcmp(file->buffer, MAGIC, MIN((size_t)count, strlen(MAGIC))))
			break;
		size += count;
	}
	if (count < 0 || fstat(copy, &file->status))
		die("%s: %m", file->path);
	close(file->fd);
	file->fd = copy;
}

void perf_file_open(struct perf_file *file, const char *path)
{
	bool is_stdin = !strcmp(path, "-");

	*file = (struct perf_file){
		.path = is_stdin ? "standard input" : path,
		.fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
		.folder = -1,
		.timed = true,
		.buffer = new_items(uint8_t, BUFFER_SIZE),
	};
	if (file->fd < 0 || fstat(file->fd, &file->status))
		die("%s: %m", file->path);
	if (S_ISDIR(file->status.st_mode)) {
		file->folder = file->fd;
		file->fd = openat(file->folder, "data", O_RDONLY | O_CLOEXEC | O_NOCTTY);
		if (file->fd < 0 || fstat(file->fd, &file->status))
			die("%s is a folder, but not one of perf's: %s/data: %m", path, path);
	}
	if (isatty(file->fd))
		die("%s is a terminal, not a perf.data file", file->path);
	if (!S_ISREG(file->status.st_mode))
		copy_to_scratch(file);
	read_header(file);
	perf_file_rewind(file);
}

struct bytes perf_file_feature(struct perf_file *file, unsigned int number)
{
	uint64_t bit = UINT64_C(1) << number, offset, size;
	uint64_t earlier = __builtin_popcountll(file->features & (bit - 1));
	struct cursor section;
	uint8_t *data;

	if (!(file->features & bit))
		return (struct bytes){};
	section = bytes_at(file, file->end + earlier * SECTION_SIZE, SECTION_SIZE);
	offset = get_fixed(&section, 8);
	size = get_fixed(&section, 8);
	if (section.bad || offset > (uint64_t)file->status.st_size || size > FEATURE_MAX)
		return (struct bytes){};
	size = MIN(size, file->status.st_size - offset);
	data = new_items(uint8_t, size);
	perf_file_read(file, data, size, offset);
	return (struct bytes){ data, size };
}

void perf_file_rewind(struct perf_file *file)
{
	file->position = file->start;
	file->number = 0;
	file->damages = 0;
	file->packed = (ZSTD_inBuffer) {};
	file->unpacked.pos = 0;
	file->unpacked_taken = 0;
	if (file->zstd)
		ZSTD_DCtx_reset(file->zstd, ZSTD_reset_session_only);
}

/* Returns the size of the record that begins @bytes, or 0 if none can. Its body may be short. */
static size_t parse_header(struct cursor bytes, struct perf_record *record)
{
	size_t size;

	record->type = get_fixed(&bytes, 4);
	record->misc = get_fixed(&bytes, 2);
	size = get_fixed(&bytes, 2);
	if (bytes.bad || size < RECORD_HEADER_SIZE || !record->type ||
	    (record->type & ~SIMPLEPERF_TYPES) >= PERF_TOOL_TYPES)
		return 0;
	record->body = cursor_over(get_bytes(&bytes, MIN(size - RECORD_HEADER_SIZE,
							 (size_t)(bytes.end - bytes.at))));
	return size;
}

/* Returns where the next record is, which may be past the end; or 0 if there is none here. */
static uint64_t record_at(struct perf_file *file, uint64_t offset, struct perf_record *record)
{
	size_t size = parse_header(bytes_at(file, offset, MIN(UINT16_MAX, file->end - offset)), record);
	struct cursor body = record->body;
	uint64_t data_size = 0;

	if (!size)
		return 0;
	if (record->type == PERF_TOOL_AUXTRACE)
		data_size = get_fixed(&body, 8);
	else if (record->type == PERF_TOOL_TRACING_DATA)
		data_size = get_fixed(&body, 4);
	record->data_at = offset + size;
	record->data_size = MIN(data_size, file->end - MIN(record->data_at, file->end));
	return record->data_at + MIN(data_size, file->end);
}

static bool records_go_on_at(struct perf_file *file, uint64_t offset)
{
	struct perf_record record = {};

	for (int i = 0; i < HEADERS_TO_TRUST && offset && offset < file->end; i++)
		offset = record_at(file, offset, &record);
	return offset && offset <= file->end;
}

static bool next_stored(struct perf_file *file, struct perf_record *record)
{
	while (file->position < file->end) {
		uint64_t next = record_at(file, file->position, record);

		/* Only the last record may reach past the end, and only if the end is not perf's. */
		if (next && (next <= file->end || file->end == (uint64_t)file->status.st_size)) {
			file->cut |= next > file->end;
			file->position = next;
			return record->data_at <= file->end;
		}
		if (file->end - file->position < RECORD_HEADER_SIZE) {
			file->cut = true;
			break;
		}
		file->damages++;
		do {
			file->position++;
		} while (!records_go_on_at(file, file->position));
	}
	return false;
}

/* All of a file's compressed records make one zstd stream, which is cut anywhere. */
static bool next_unpacked(struct perf_file *file, struct perf_record *record)
{
	ZSTD_outBuffer *out = &file->unpacked;

	while (out->dst) {
		struct bytes rest = { (uint8_t *)out->dst + file->unpacked_taken,
				      out->pos - file->unpacked_taken };
		size_t size = parse_header(cursor_over(rest), record), before = file->packed.pos;

		if (size && size <= rest.size) {
			file->unpacked_taken += size;
			return true;
		}
		memmove(out->dst, rest.data, rest.size);
		out->pos = rest.size;
		file->unpacked_taken = 0;
		if ((!size && rest.size >= RECORD_HEADER_SIZE) ||
		    ZSTD_isError(ZSTD_decompressStream(file->zstd, out, &file->packed))) {
			file->damages++;
			ZSTD_DCtx_reset(file->zstd, ZSTD_reset_session_only);
			out->pos = 0;
			break;
		}
		if (out->pos == rest.size && file->packed.pos == before)
			break;
	}
	file->packed = (ZSTD_inBuffer) {};
	return false;
}

static void start_unpacking(struct perf_file *file, struct perf_record *record)
{
	struct cursor *body = &record->body;
	struct bytes data = get_bytes(body, record->type == PERF_TOOL_COMPRESSED2 ?
				      get_fixed(body, 8) : (uint64_t)(body->end - body->at));

	if (!file->zstd) {
		file->zstd = need(ZSTD_createDCtx());
		file->unpacked = (ZSTD_outBuffer) { new_items(uint8_t, BUFFER_SIZE), BUFFER_SIZE, 0 };
	}
	file->packed = (ZSTD_inBuffer) { data.data, data.size, 0 };
}

static void take_trailer(const struct perf_file *file, struct perf_record *record)
{
	uint64_t fields = trailer_of(file->events.items);
	size_t size = record->body.end - record->body.at;
	struct cursor trailer = record->body;

	if (file->mixed_trailers && size >= 8) {
		uint64_t id = get_fixed(&(struct cursor){ trailer.end - 8, trailer.end, false }, 8);
		const struct event_id *event = itrace_table_find(&file->event_ids, &id, sizeof(id));

		fields = event ? event->trailer : fields;
	}
	if (size < (size_t)8 * __builtin_popcountll(fields))
		return;
	trailer.at = trailer.end - 8 * __builtin_popcountll(fields);
	record->body.end = trailer.at;
	if (fields & PERF_SAMPLE_TID) {
		record->pid = get_fixed(&trailer, 4);
		record->tid = get_fixed(&trailer, 4);
	}
	if (fields & PERF_SAMPLE_TIME)
		record->time = get_fixed(&trailer, 8);
	get_bytes(&trailer, 8 * __builtin_popcountll(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (fields & PERF_SAMPLE_CPU)
		record->cpu = get_fixed(&trailer, 4);
}

/* A piped recording has its attributes among its records. */
static void take_piped_event(struct perf_file *file, struct cursor body)
{
	struct cursor peek = body;

	get_fixed(&peek, 4);
	add_event(file, get_bytes(&body, get_fixed(&peek, 4)));
	add_event_ids(file, body);
}

bool perf_file_next(struct perf_file *file, struct perf_record *record)
{
	uint64_t damages = file->damages;

	*record = (struct perf_record){ .pid = NO_ID, .tid = NO_ID, .cpu = NO_ID };
	while (!file->packed.src || !next_unpacked(file, record)) {
		if (!next_stored(file, record))
			return false;
		if (record->type != PERF_TOOL_COMPRESSED && record->type != PERF_TOOL_COMPRESSED2)
			break;
		start_unpacking(file, record);
	}
	record->follows_damage = file->damages != damages;
	if (record->type == PERF_TOOL_ATTR && file->position > file->events_end) {
		file->events_end = file->position;
		take_piped_event(file, record->body);
	}
	if (record->type < PERF_TOOL_ATTR && file->events.count)
		take_trailer(file, record);
	file->number++;
	if (!file->timed)
		record->time = file->number;
	return true;
}
