// SPDX-License-Identifier: GPL-2.0

#include <elf.h>
#include <err.h>
#include <limits.h>
#include <linux/minmax.h>
#include <stdio.h>
#include <unistd.h>
#include <x86intrin.h>

#include "file.h"
#include "maps.h"
#include "output.h"
#include "step.h"
#include "tracee.h"

#define MAP_MAX		(8 * ITRACE_NUMBER_MAX + PATH_MAX)
/* As in the module. */
#define SPAN_BYTES	(4 << 20)
#define BYTES_PER_BLOCK	1024
#define LIST_DISTANCE	(1 << 20)

struct totals totals;

static bool writing;
static struct itrace_encoder encoder;
static union {
	struct {
		struct itrace_chunk header;
		struct itrace_chunk_order order;
	};
	u8 bytes[ITRACE_CHUNK_MAX];
} chunk;
static u32 chunks, span = 1, span_chunks, span_blocks, span_maps[ITRACE_SPAN_MAPS];
static u64 next_ip, span_start;

/* What the reader has, and where it was last given all of that. */
static struct itrace_registers known;
static u32 listed_span;
static u64 listed_at;

static struct itrace_registers diverted_with;
static struct itrace_instant diverted_at;

static void flush(void)
{
	if (!encoder.pos)
		return;
	chunk.header.size = encoder.pos - chunk.bytes;
	chunk.order.instructions = encoder.instructions;
	file_write(chunk.bytes, chunk.header.size);
	totals.stream_bytes += chunk.header.size;
	encoder.pos = NULL;
}

static void make_room(size_t size)
{
	if (encoder.pos && encoder.pos + size <= chunk.bytes + sizeof(chunk))
		return;
	flush();
	chunk.header = (struct itrace_chunk){
		.magic = ITRACE_CHUNK_MAGIC,
		.version = ITRACE_FORMAT_VERSION,
		.header_size = sizeof(struct itrace_chunk) + sizeof(struct itrace_chunk_order),
		.flags = encoder.flags,
		.machine = EM_X86_64,
		.group = getpid(),
		.pid = tracee.pid,
		.tid = tracee.pid,
		.thread = 1,
		.sequence = chunks++,
		.time = nanoseconds(CLOCK_MONOTONIC),
		.tsc = __rdtsc(),
		.span = span - 1,
		.span_index = span_chunks++,
	};
	chunk.order.stamp = encoder.stamp ?: chunk.header.time;
	encoder = (struct itrace_encoder){ chunk.bytes + chunk.header.header_size, encoder.flags,
					   chunk.order.stamp };
}

static void end_span(void)
{
	flush();
	span++;
	span_chunks = 0;
	span_blocks = 0;
	span_start = totals.stream_bytes;
	memset(span_maps, 0, sizeof(span_maps));
}

/* Only where all the registers are known. */
static void end_long_span(unsigned int more_blocks)
{
	if (totals.stream_bytes - span_start > max(SPAN_BYTES, span_blocks * BYTES_PER_BLOCK) ||
	    span_blocks + more_blocks > ITRACE_SPAN_BLOCKS)
		end_span();
}

static struct itrace_instant instant(void)
{
	u64 first = __rdtsc(), ns = nanoseconds(CLOCK_MONOTONIC);

	return (struct itrace_instant){ first + (__rdtsc() - first) / 2, ns };
}

void output_signal(const siginfo_t *info, u64 handler)
{
	output_event(ITRACE_REC_SIGNAL,
		     (u64[]){ info->si_signo, itrace_zigzag(info->si_code), handler }, 3, NULL);
}

void output_stamp(void)
{
	if (!writing)
		return;
	make_room(ITRACE_STAMP_MAX);
	itrace_put_stamp(&encoder, nanoseconds(CLOCK_MONOTONIC), 0);
}

void output_registers(const struct itrace_registers *now)
{
	bool repeat = listed_span != span || totals.stream_bytes - listed_at > LIST_DISTANCE;

	if (!(encoder.flags & ITRACE_CHUNK_VALUES))
		return;
	make_room(ITRACE_REGISTERS_MAX);
	if (itrace_put_registers(&encoder, &known, now, repeat)) {
		listed_span = span;
		listed_at = totals.stream_bytes;
	}
	known = *now;
}

void output_event(enum itrace_record_type type, const u64 *numbers, unsigned int count,
		  const char *text)
{
	u8 *payload, *pos;

	if (!writing)
		return;
	make_room((count + 3) * ITRACE_NUMBER_MAX + (text ? strlen(text) : 0));
	payload = itrace_begin_typed(encoder.pos, type);
	pos = type == ITRACE_REC_COMM ? payload :
	      itrace_put(payload, nanoseconds(CLOCK_MONOTONIC) - chunk.header.time);
	while (count--)
		pos = itrace_put(pos, *numbers++);
	encoder.pos =
		itrace_end_typed(payload, text ? itrace_put_bytes(pos, text, strlen(text)) : pos);
}

void output_untimed(enum itrace_record_type type, const u64 *numbers, unsigned int count,
		    const void *bytes, size_t size)
{
	u8 *payload, *pos;

	make_room((count + 2) * ITRACE_NUMBER_MAX + size);
	payload = itrace_begin_typed(encoder.pos, type);
	for (pos = payload; count--;)
		pos = itrace_put(pos, *numbers++);
	encoder.pos = itrace_end_typed(payload, itrace_put_bytes(pos, bytes, size));
}

void output_open(int fd, unsigned int chunk_flags)
{
	encoder.flags = chunk_flags;
	writing = fd >= 0;
	if (writing)
		file_open(fd);
	output_event(ITRACE_REC_START, (u64[]){ 0, 0 }, 2, NULL);
	output_stamp();
}

void output_close(int status)
{
	if (!writing)
		return;
	output_stamp();
	output_event(ITRACE_REC_EXIT, &(u64){ status }, 1, NULL);
	flush();
	file_close();
}

void output_exec(void)
{
	char link[32], path[PATH_MAX] = {}, name[16];

	snprintf(link, sizeof(link), "/proc/%d/exe", tracee.pid);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		err(2, "%s", link);
	snprintf(name, sizeof(name), "%s", basename(path));
	output_event(ITRACE_REC_COMM, NULL, 0, name);
	output_event(ITRACE_REC_EXEC, NULL, 0, path);
	known.known = false;
}

static void put_map(const struct map *map, unsigned int slot)
{
	u64 numbers[] = { slot, map->start, map->end - map->start, map->offset, map->file_size,
			  map->mtime, 0 };
	u8 *payload, *pos;

	flush();
	make_room(MAP_MAX);
	payload = itrace_begin_typed(encoder.pos, ITRACE_REC_MAP);
	pos = payload;
	for (unsigned int i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		pos = itrace_put(pos, numbers[i]);
	encoder.pos =
		itrace_end_typed(payload, itrace_put_bytes(pos, map->path, strlen(map->path)));
	span_maps[slot] = map->id;
}

/* The reader is at @block, knows it, and there is room for its context and @size bytes. */
static void prepare(struct itrace_block *block, const struct map *map, size_t size)
{
	unsigned int slot = map ? 1 + map->id % (ITRACE_SPAN_MAPS - 1) : 0;

	size += ITRACE_CONTEXT_MAX;
	if (next_ip != block->ip)
		output_event(ITRACE_REC_RESUME, &block->ip, 1, NULL);
	if (block->span == span) {
		make_room(size);
		return;
	}
	if (map && span_maps[slot] != map->id)
		put_map(map, slot);
	make_room(itrace_block_max(block) + size);
	block->span = span;
	encoder.pos = itrace_put_block(encoder.pos, block, span_blocks++, slot);
}

static void put_step(struct itrace_block *block, const struct map *map,
		     const struct itrace_executed *insn)
{
	bool taken = itrace_branch_taken(insn->kind, insn->ip + insn->size, insn->next_ip);

	totals.instructions++;
	if (!writing)
		return;
	prepare(block, map, itrace_step_max(insn->accesses.count));
	if (!insn->interpreted) {
		output_registers(&insn->before);
		known = insn->after;
	}
	if (insn->atomic)
		itrace_put_stamp(&encoder, insn->began, nanoseconds(CLOCK_MONOTONIC));
	itrace_put_step(&encoder, insn, block->id);
	next_ip = taken ? insn->next_ip : insn->ip + insn->size;
}

/* Steps are too few for their blocks to be worth keeping. */
void output_step(const struct itrace_executed *insn)
{
	static u64 block[ITRACE_BLOCK_LARGEST / sizeof(u64)];
	static struct itrace_draft draft = { .nr_insns = 1 };

	draft.code_size = insn->size;
	draft.insns[0] = (struct itrace_block_insn){ insn->size, insn->kind };
	memcpy(itrace_draft_code(&draft, insn->ip), insn->code, insn->size);
	itrace_block_build((void *)block, &draft, insn->ip, 0, ITRACE_VARIANT_STEPPED);
	end_long_span(1);
	put_step((void *)block, map_at(insn->ip), insn);
}

static u64 take_regular(struct itrace_log *log)
{
	const struct itrace_copy *copy = itrace_copy_of(log->block);
	u64 tally, began, ended;

	if (!writing)
		return itrace_log_count(log, false);
	prepare(log->block, copy->source, ITRACE_LOG_GROWTH * itrace_entry_size(log->block->head));
	if (log->block->atomic) {
		itrace_log_times(log, &began, &ended);
		itrace_put_stamp(&encoder, began, ended);
	}
	tally = itrace_log_encode(log, &encoder, chunk.bytes + sizeof(chunk));
	next_ip = itrace_log_ip(log);
	return tally;
}

void output_divert(void)
{
	step_registers(&diverted_with, false);
	diverted_at = instant();
}

static void begin_log(struct itrace_log *log, const struct itrace_stop *stop)
{
	struct itrace_block *first = log->block ?: stop->nr_partial ? stop->block : NULL;

	if (!writing || !first)
		return;
	log->registers = &diverted_with;
	itrace_log_set_clock(log, diverted_at, instant());
	end_long_span(log->area->count);
	prepare(first, itrace_copy_of(first)->source, 0);
	itrace_put_stamp(&encoder, diverted_at.ns, 0);
	output_registers(&diverted_with);
	next_ip = first->ip;
	step_registers(&known, true);
}

void output_log(const struct itrace_area *area, const struct itrace_stop *stop)
{
	u64 before = totals.instructions;
	struct itrace_log log;

	itrace_log_open(&log, area, stop);
	begin_log(&log, stop);
	while (log.block) {
		struct itrace_block *block = log.block;
		static struct itrace_executed insn;

		if (itrace_block_irregular(block)) {
			itrace_log_step(&log, &insn);
			put_step(block, itrace_copy_of(block)->source, &insn);
		} else {
			totals.instructions +=
				itrace_tallied(take_regular(&log), ITRACE_TALLY_INSN);
		}
	}
	if (stop->spoiled || itrace_log_spoiled(&log))
		errx(2, "the log makes no sense after %#llx", log.previous ? log.previous->ip : 0);

	totals.instructions += stop->nr_partial;
	if (stop->nr_partial && writing) {
		prepare(stop->block, itrace_copy_of(stop->block)->source,
			ITRACE_LOG_GROWTH * ITRACE_ENTRY_MAX);
		itrace_put_partial(&encoder, stop->block, stop->nr_partial,
				   itrace_log_partial(&log));
		next_ip = stop->ip;
	}
	totals.compiled += totals.instructions - before;
}
