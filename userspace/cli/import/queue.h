/* SPDX-License-Identifier: GPL-2.0 */
/* One of perf's trace buffers, a CPU's or a thread's: its bytes, and whose they are. */
#ifndef CLI_IMPORT_QUEUE_H
#define CLI_IMPORT_QUEUE_H

#include "cli/import/perf_file.h"
#include "cli/import/spool.h"
#include "cli/import/track.h"

/* Offsets count all the bytes that the hardware has written to the buffer. */
struct trace_piece {
	uint64_t offset;
	uint64_t size;
	uint64_t in_file;
};

/* An AUX record: what the hardware wrote from its start until it was next stopped */
struct trace_fragment {
	uint64_t start;
	uint64_t end;
	uint64_t flags;		/* PERF_AUX_FLAG_* */
	uint64_t time;		/* of its end */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
};

/* From when one thread leaves a CPU, what is traced there is the next one's. */
struct cpu_handover {
	uint64_t time;
	uint64_t came;		/* when the next one was on it */
	uint32_t pid;
	uint32_t tid;		/* NO_ID if it is unknown */
	enum track_leaving how;
};

struct queue {
	uint32_t id;		/* the CPU or the thread */
	bool per_cpu;
	bool by_handovers;	/* its threads are told by the time, and else by fragments */
	bool finished;
	/* It waits to go on with this thread until the others have got as far as @due. */
	bool waits;
	uint64_t due;
	uint32_t pid;
	uint32_t tid;
	const struct perf_file *file;
	struct track track;
	void *decoder;

	struct spool pieces;
	struct spool fragments;
	struct spool handovers;
	struct spool losses;	/* offsets after which the buffer had no room */
	uint64_t promised;	/* the end of the last fragment */
	uint64_t reference;	/* the hardware's clock when perf last read it, or 0 */

	/* While the file is surveyed: what the next record may yet change */
	struct trace_piece last_piece;
	struct cpu_handover last_handover;
	bool handover_is_open;
	uint64_t last_time;

	/* Where reading is */
	uint64_t offset;
	struct trace_piece piece;
	struct trace_fragment fragment;
	uint64_t fragment_began;	/* at this time or later */
	struct cpu_handover handover;	/* the next; its time is UINT64_MAX if there is none */
	struct spool_cursor piece_cursor;
	struct spool_cursor fragment_cursor;
	struct spool_cursor handover_cursor;
	struct spool_cursor loss_cursor;
};

/* Before reading. Tracing began no earlier than @time. */
void queue_begin(struct queue *queue, uint64_t time);
/* Whether there are bytes at or after the offset. Those before @piece's are missing. */
bool queue_has_more(struct queue *queue);
/* Stops at the offset @limit, and where bytes are missing. */
size_t queue_read(struct queue *queue, uint8_t *to, size_t size, uint64_t limit);
/* The next offset after which trace was lost, or UINT64_MAX */
uint64_t queue_next_loss(struct queue *queue);

/* Moves on to the first fragment that ends after @offset. Returns whether that is another. */
bool queue_find_fragment(struct queue *queue, uint64_t offset);
/* Makes the queue wait for its fragment's turn. */
void queue_await_fragment(struct queue *queue);
/*
 * Makes it wait for its turn at @time if the CPU has changed hands by then. If the
 * trace may be @in_scheduler, a thread that is leaving has it until the next has come.
 */
void queue_pass_handovers(struct queue *queue, uint64_t time, bool in_scheduler);
/* Ends the wait. */
void queue_go_on(struct queue *queue);
/* After its last byte */
void queue_finish(struct queue *queue);

#endif
