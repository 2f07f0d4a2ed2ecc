// SPDX-License-Identifier: LGPL-2.1
/* Writes a recorded file. Buffers are compressed in parallel, and only the write is serial. */
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>
#define ZSTD_STATIC_LINKING_ONLY	/* for ZSTD_c_stableInBuffer, a number and no symbol */
#include <zstd.h>

#include "lib/record/embed.h"
#include "lib/record/jit_process.h"
#include "lib/record/offers.h"
#include "lib/record/writer.h"
#include "lib/symbols/kallsyms.h"

#define COMPRESSION_LEVEL	1
/* A reader holds one section of every busy CPU at once; together they get this much. */
#define READER_BUDGET		(32 * MIB)
/* A cut frame gives up only whole zstd blocks, so blocks end with chunks, about this often. */
#define BLOCK_SIZE_MIN		4096
/* From 1.5.4 on, zstd can work in a buffer that grows between calls, and need not copy it. */
#define ZSTD_IN_PLACE_VERSION	10504

/* For a section's header and summary */
#define HEAD_ROOM		(SECTION_HEADER_SIZE + SUMMARY_MAX)

struct packer {
	ZSTD_CCtx *zstd;
	uint8_t *frame;		/* after HEAD_ROOM */
	ZSTD_outBuffer out;
};

struct lane {
	struct packer packer;
	uint8_t *data;
	size_t size;
	size_t whole;		/* how much of @data is whole chunks */
	struct vector slices;
};

struct itrace_writer {
	int fd;
	size_t capacity;	/* of each lane */
	atomic_ullong size;

	pthread_mutex_t file_lock;	/* for the file and the next four */
	uint32_t sections;
	uint64_t summarized;		/* instructions */
	struct vector summary;
	int error;

	pthread_mutex_t embed_lock;	/* for the embedder; taken before file_lock */
	struct embedder embedder;
	struct offers *offers;		/* if set, its thread embeds all maps */
	bool seeks_no_symbols;

	pthread_mutex_t births_lock;
	struct itrace_table births;	/* of processes, by pid */

	uint64_t kernel_fingerprint;	/* 0 until the kernel's symbols are written */

	unsigned int lane_count;
	struct lane lanes[];
};

/* Puts it just before the @frame. A section can do without, and is then unpacked to find out. */
static void add_summary(struct itrace_writer *writer, struct section *section, uint8_t *frame,
			const struct vector *slices)
{
	struct vector *summary = &writer->summary;

	summary->count = 0;
	if (summary_encode(summary, slices, writer->summarized) || summary->count > SUMMARY_MAX)
		return;
	memcpy(frame - summary->count, summary->items, summary->count);
	section->summary_size = summary->count;
	section->stored_size += summary->count;
	writer->summarized += slices_instructions(slices, 0);
}

/* There is room before the @frame for the header, and for a summary unless @slices is NULL. */
static int write_section(struct itrace_writer *writer, struct section *section, uint8_t *frame,
			 const struct vector *slices)
{
	uint8_t *header;
	size_t size;
	int err;

	pthread_mutex_lock(&writer->file_lock);
	if (slices)
		add_summary(writer, section, frame, slices);
	header = frame - section->summary_size - SECTION_HEADER_SIZE;
	size = SECTION_HEADER_SIZE + section->stored_size;
	section->index = writer->sections++;
	section_encode(section, header);
	if (!writer->error)
		writer->error = write_all(writer->fd, header, size);
	err = writer->error;
	pthread_mutex_unlock(&writer->file_lock);

	if (err)
		return fail(-err, "cannot write the trace: %m");
	writer->size += size;
	return 0;
}

static int write_marker(struct itrace_writer *writer, enum section_type type)
{
	struct section section = { .type = type, .time = writer->summarized };
	uint8_t header[SECTION_HEADER_SIZE];

	return write_section(writer, &section, header + sizeof(header), NULL);
}

static void packer_destroy(struct packer *packer)
{
	ZSTD_freeCCtx(packer->zstd);
	free(packer->frame);
	*packer = (struct packer){};
}

static int packer_init(struct packer *packer, size_t capacity)
{
	/* Each early end of a block costs a three-byte header. */
	size_t room = ZSTD_compressBound(capacity) + 3 * (capacity / BLOCK_SIZE_MIN + 1);

	packer->zstd = ZSTD_createCCtx();
	packer->frame = malloc(HEAD_ROOM + room);
	if (!packer->zstd || !packer->frame) {
		packer_destroy(packer);
		return out_of_memory();
	}
	packer->out = (ZSTD_outBuffer){ .dst = packer->frame + HEAD_ROOM, .size = room };
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
	if (ZSTD_versionNumber() >= ZSTD_IN_PLACE_VERSION)
		ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_stableInBuffer, 1);
	return 0;
}

/* Adds the rest of @in to the frame and ends a block, or with ZSTD_e_end the frame. */
static int pack(struct packer *packer, ZSTD_inBuffer *in, ZSTD_EndDirective end)
{
	size_t left = ZSTD_compressStream2(packer->zstd, &packer->out, in, end);

	if (left)
		return fail(EIO, "cannot compress the trace: %s",
			    ZSTD_isError(left) ? ZSTD_getErrorName(left) : "no room");
	return 0;
}

static int write_frame(struct itrace_writer *writer, struct section *section, struct packer *packer,
		       const struct vector *slices)
{
	section->stored_size = packer->out.pos;
	return write_section(writer, section, packer->out.dst, slices);
}

static int write_symbols(struct itrace_writer *writer, enum section_type type, uint64_t time,
			 const struct vector *symbols)
{
	struct section section = { .type = type, .time = time, .size = symbols->count };
	ZSTD_inBuffer in = { .src = symbols->items, .size = symbols->count };
	struct packer packer;
	int err;

	if (symbols->count > SECTION_SYMBOLS_MAX)
		return 0;
	err = packer_init(&packer, symbols->count) ?: pack(&packer, &in, ZSTD_e_end) ?:
	      write_frame(writer, &section, &packer, NULL);
	packer_destroy(&packer);
	return err;
}

void writer_seek_no_symbols(struct itrace_writer *writer)
{
	writer->seeks_no_symbols = true;
}

int writer_add_symbols(struct itrace_writer *writer, enum section_type type,
		       const struct vector *symbols)
{
	return write_symbols(writer, type, 0, symbols);
}

static int embed_map(void *context, uint32_t pid, struct cursor *record, int file)
{
	struct itrace_writer *writer = context;
	struct vector symbols = {};
	struct map_record map;
	int err = 0;

	map_record_parse(record, &map);
	if (record->bad)
		return 0;
	pthread_mutex_lock(&writer->embed_lock);
	if (embedder_add_map(&writer->embedder, pid, &map, file, &symbols))
		err = write_symbols(writer, SECTION_SYMBOLS, 0, &symbols);
	pthread_mutex_unlock(&writer->embed_lock);
	free(symbols.items);
	return err;
}

/* Last of all, since a JIT compiler adds to its file for as long as it runs. */
static int embed_jits(struct itrace_writer *writer)
{
	struct itrace_table *processes = &writer->embedder.jits;
	struct vector log = {};
	int err = 0;

	jit_processes_add_ancestors(processes, &writer->births);
	for (size_t i = 0; !err && i < processes->count; i++) {
		struct jit_process *process = processes->entries[i];

		jit_process_encode(process, &log);
		if (log.count)
			err = write_symbols(writer, SECTION_JIT_LOG, process->pid, &log);
		log.count = 0;
	}
	free(log.items);
	return err;
}

/* The parent may have named generated code that only its child runs, and be gone by then. */
static void note_birth(struct itrace_writer *writer, uint32_t pid, struct cursor *start)
{
	struct birth *birth;
	uint32_t parent;

	/* The time comes first. */
	get_number(start);
	parent = get_number(start);
	if (!parent || parent == pid)
		return;
	pthread_mutex_lock(&writer->births_lock);
	birth = itrace_table_get(&writer->births, &pid, sizeof(pid), sizeof(*birth));
	if (birth)
		birth->parent = parent;
	pthread_mutex_unlock(&writer->births_lock);
}

/* Maps come before a chunk's first instruction, so the bulk of it is never looked at. */
static int embed_maps(struct itrace_writer *writer, uint32_t pid, struct cursor records)
{
	int err = 0;

	while (!err && records.at != records.end && !writer->seeks_no_symbols) {
		uint64_t head = get_number(&records);
		uint64_t type = head >> ITRACE_FORM_BITS;
		struct cursor record = cursor_over(get_string(&records));

		if (head != type << ITRACE_FORM_BITS || type == ITRACE_REC_BLOCK ||
		    type == ITRACE_REC_STEP || type == ITRACE_REC_PARTIAL)
			break;
		if (type == ITRACE_REC_START)
			note_birth(writer, pid, &record);
		else if (type == ITRACE_REC_MAP && writer->offers)
			offers_add(writer->offers, pid, &record);
		else if (type == ITRACE_REC_MAP)
			err = embed_map(writer, pid, &record, -1);
	}
	return err;
}

static enum header_state lane_chunk(const struct lane *lane, size_t offset, struct chunk *chunk)
{
	struct bytes rest = { lane->data + offset, lane->size - offset };
	enum header_state state = chunk_parse(rest, chunk);

	return state == HEADER_VALID && chunk->size > rest.size ? HEADER_SHORT : state;
}

static int take_whole_chunks(struct itrace_writer *writer, struct lane *lane)
{
	enum header_state state;
	struct chunk chunk;

	while ((state = lane_chunk(lane, lane->whole, &chunk)) == HEADER_VALID) {
		int err = embed_maps(writer, chunk.pid,
				     chunk_records(&chunk, lane->data + lane->whole));

		lane->whole += chunk.size;
		if (err)
			return err;
	}
	if (state == HEADER_OLDER)
		return fail(EPROTONOSUPPORT, "the module writes version %u; use a newer module",
			    chunk.version);
	if (state == HEADER_NEWER)
		return fail(EPROTONOSUPPORT, "the module writes version %u; use a newer itrace",
			    chunk.version);
	return state == HEADER_SHORT ? 0 : fail(EBADMSG, "a buffer's stream is damaged");
}

static int flush_lane(struct itrace_writer *writer, struct lane *lane)
{
	struct section section = { .type = SECTION_CHUNKS, .size = lane->whole };
	struct packer *packer = &lane->packer;
	ZSTD_inBuffer in = { .src = lane->data };
	struct chunk chunk;
	bool regular;
	int err;

	if (!lane->whole)
		return 0;
	err = packer->zstd ? 0 : packer_init(packer, writer->capacity);
	if (err)
		return err;
	ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(packer->zstd, lane->whole);
	packer->out.pos = 0;

	while (!err && in.size < lane->whole) {
		lane_chunk(lane, in.size, &chunk);
		if (!in.size) {
			section.cpu = chunk.cpu;
			section.time = chunk.stamp;
		}
		in.size += chunk.size;
		if (in.size == lane->whole)
			err = pack(packer, &in, ZSTD_e_end);
		else if (in.size - in.pos >= BLOCK_SIZE_MIN)
			err = pack(packer, &in, ZSTD_e_flush);
	}
	if (err)
		return err;

	lane->slices.count = 0;
	regular = slices_add_all(&lane->slices, 0, (struct bytes){ lane->data, lane->whole }, false) > 0;
	lane->size -= lane->whole;
	memmove(lane->data, lane->data + lane->whole, lane->size);
	lane->whole = 0;
	return write_frame(writer, &section, packer, regular ? &lane->slices : NULL);
}

static int check_buffer(const struct itrace_writer *writer, unsigned int buffer)
{
	return buffer < writer->lane_count ? 0 : fail(EINVAL, "there is no buffer %u", buffer);
}

int itrace_writer_flush(struct itrace_writer *writer, unsigned int buffer)
{
	return check_buffer(writer, buffer) ?: flush_lane(writer, &writer->lanes[buffer]);
}

/* Most possible CPUs never have data, so a lane gets its memory late. */
static int prepare_lane(const struct itrace_writer *writer, struct lane *lane)
{
	if (!lane->data)
		lane->data = malloc(writer->capacity);
	return lane->data ? 0 : out_of_memory();
}

/* @count more bytes have been put in the lane. */
static int advance_lane(struct itrace_writer *writer, struct lane *lane, size_t count)
{
	int err;

	lane->size += count;
	err = take_whole_chunks(writer, lane);
	if (!err && lane->size == writer->capacity)
		err = flush_lane(writer, lane);
	return err;
}

int itrace_writer_write(struct itrace_writer *writer, unsigned int buffer, const void *data,
			size_t size)
{
	int err = check_buffer(writer, buffer) ?: prepare_lane(writer, &writer->lanes[buffer]);

	for (size_t done = 0; done < size && !err;) {
		struct lane *lane = &writer->lanes[buffer];
		size_t count = MIN(size - done, writer->capacity - lane->size);

		memcpy(lane->data + lane->size, (const uint8_t *)data + done, count);
		done += count;
		err = advance_lane(writer, lane, count);
	}
	return err;
}

int itrace_writer_read(struct itrace_writer *writer, unsigned int buffer, int fd)
{
	int err = check_buffer(writer, buffer) ?: prepare_lane(writer, &writer->lanes[buffer]);
	struct lane *lane;
	ssize_t count;

	if (err)
		return err;
	lane = &writer->lanes[buffer];
	/* A failure may have left it full, and a read of nothing would look like the end. */
	err = advance_lane(writer, lane, 0);
	if (err)
		return err;
	count = TEMP_FAILURE_RETRY(read(fd, lane->data + lane->size, writer->capacity - lane->size));
	if (count < 0)
		return fail(errno, "cannot read a buffer: %m");
	return advance_lane(writer, lane, count) ?: count;
}

void itrace_writer_add_root(struct itrace_writer *writer, uint32_t pid)
{
	pthread_mutex_lock(&writer->embed_lock);
	embedder_add_root(&writer->embedder, pid);
	pthread_mutex_unlock(&writer->embed_lock);
}

int itrace_writer_follow(struct itrace_writer *writer, struct itrace_session *session)
{
	if (writer->offers)
		return fail(EBUSY, "the writer follows a session already");
	writer->embedder.has_offers = true;
	return offers_start(&writer->offers, itrace_session_name(session), embed_map, writer);
}

int itrace_writer_add_kernel(struct itrace_writer *writer)
{
	uint64_t fingerprint = kallsyms_fingerprint();
	struct vector symbols = {};
	struct timespec now;
	int err;

	if (fingerprint == writer->kernel_fingerprint)
		return 0;
	err = kallsyms_encode_live(&symbols, !writer->kernel_fingerprint);
	clock_gettime(CLOCK_MONOTONIC, &now);
	err = err ?: write_symbols(writer, SECTION_KERNEL,
				   now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, &symbols);
	free(symbols.items);
	if (err)
		return err;
	writer->kernel_fingerprint = fingerprint;
	return 1;
}

uint64_t itrace_writer_size(struct itrace_writer *writer)
{
	return writer->size;
}

int itrace_writer_open(struct itrace_writer **result, int fd, unsigned int buffers)
{
	struct itrace_writer *writer = calloc(1, sizeof(*writer) + buffers * sizeof(struct lane));
	int err;

	*result = NULL;
	if (!writer)
		return out_of_memory();
	writer->fd = fd;
	writer->lane_count = buffers;
	writer->capacity = MAX(MIN(READER_BUDGET / MAX(buffers, 1), SECTION_CHUNKS_MAX),
			       ITRACE_CHUNK_MAX);
	pthread_mutex_init(&writer->file_lock, NULL);
	pthread_mutex_init(&writer->embed_lock, NULL);
	pthread_mutex_init(&writer->births_lock, NULL);

	err = write_marker(writer, SECTION_BEGIN);
	if (err)
		itrace_writer_close(writer, false);
	else
		*result = writer;
	return err;
}

int itrace_writer_close(struct itrace_writer *writer, bool complete)
{
	int err = 0;

	if (!writer)
		return 0;
	offers_finish(writer->offers);
	for (unsigned int i = 0; i < writer->lane_count; i++) {
		struct lane *lane = &writer->lanes[i];
		int flushed = flush_lane(writer, lane);

		if (flushed)
			err = flushed;
		if (!err && complete && lane->size)
			err = fail(EBADMSG, "a buffer's stream ends inside a chunk");
		packer_destroy(&lane->packer);
		free(lane->data);
		free(lane->slices.items);
	}
	err = err ?: embed_jits(writer);
	if (!err && complete)
		err = write_marker(writer, SECTION_END);
	embedder_destroy(&writer->embedder);
	itrace_table_clear(&writer->births);
	free(writer->summary.items);
	pthread_mutex_destroy(&writer->file_lock);
	pthread_mutex_destroy(&writer->embed_lock);
	pthread_mutex_destroy(&writer->births_lock);
	free(writer);
	return err;
}
