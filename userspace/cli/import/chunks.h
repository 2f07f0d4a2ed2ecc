/* SPDX-License-Identifier: GPL-2.0 */
/* Encodes one CPU's stream, as the module would. */
#ifndef CLI_IMPORT_CHUNKS_H
#define CLI_IMPORT_CHUNKS_H

#include "cli/import/code_block.h"

/* How perf turns the hardware's clock into ns */
struct tick_scale {
	uint64_t shift;
	uint64_t multiplier;	/* 0 if it is unknown */
	uint64_t zero;
	uint64_t base;		/* with @mask, for a counter of fewer than 64 bits */
	uint64_t mask;
};

/* What all streams share */
struct chunk_sink {
	struct itrace_writer *writer;
	struct tick_scale scale;
	uint16_t machine;
	uint16_t flags;
	uint32_t group;
	uint32_t threads;
	uint64_t chunks;
	uint64_t instructions;
	uint64_t gaps;
};

/* A thread, as the stream knows it */
struct chunk_author {
	uint32_t pid;
	uint32_t tid;
	char name[16];
	uint32_t number;	/* 0 until it starts, and after it stops */
	uint32_t sequence;
	uint64_t time;		/* of its latest record or stamp */
	uint64_t next_ip;	/* where its last instruction leads, or 0 */
	const struct chunk_stream *stream;	/* that of its last chunk, and the span */
	uint32_t span;
};

struct chunk_stream {
	struct chunk_sink *sink;
	unsigned int buffer;	/* the writer's */
	uint32_t cpu;
	struct table blocks;	/* of struct code_block: the span's, and those that it may get */
	size_t block_count;

	/* The rest is the stream's own. */
	struct chunk_author *author;	/* of the open chunk, or NULL */
	uint8_t *chunk;
	uint8_t *at;
	bool has_code;
	uint32_t instructions;
	uint32_t expected_id;
	uint64_t chunk_time;
	uint64_t chunk_stamp;
	uint64_t stamp;
	uint64_t time;		/* the latest of all so far */
	uint32_t span;
	uint32_t span_index;
	uint32_t defined;
	uint64_t span_size;
	unsigned int last_slot;
	const struct mapped *slots[ITRACE_SPAN_MAPS];
};

/* The first @count instructions of a block */
struct chunk_run {
	struct code_block *block;
	uint64_t target;
	uint8_t count;
	bool taken;
};

uint64_t ticks_to_ns(const struct tick_scale *scale, uint64_t ticks);

/* What is written next is @author's, at @time or as soon after as order allows. */
void chunks_begin(struct chunk_stream *stream, struct chunk_author *author, uint64_t time);
/* Likewise for a thread's first. The parent is 0 if there is none. */
void chunks_start(struct chunk_stream *stream, struct chunk_author *author, uint64_t time,
		  uint32_t parent_pid, uint32_t parent_tid);
/* A timed record of @count numbers */
void chunks_event(struct chunk_stream *stream, enum itrace_record_type type,
		  const uint64_t *numbers, size_t count);
void chunks_exec(struct chunk_stream *stream, const char *path);
void chunks_name(struct chunk_stream *stream);
void chunks_cycles(struct chunk_stream *stream, uint64_t cycles, uint64_t instructions);
void chunks_run(struct chunk_stream *stream, const struct chunk_run *run);
/* Marks a gap that is of no known thread. */
void chunks_lose_cpu(struct chunk_stream *stream, uint64_t time, uint32_t reason);
/* Ends the open chunk, if there is one. */
void chunks_close(struct chunk_stream *stream);

bool chunks_span_is_full(const struct chunk_stream *stream);
/* Frees all of the blocks. */
void chunks_end_span(struct chunk_stream *stream);
void chunks_finish(struct chunk_stream *stream);

#endif
