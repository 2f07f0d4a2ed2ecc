/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group's stream: cuts what its threads record into chunks and spans.
 *
 * Whatever takes a struct itrace_output runs with interrupts off, which is all
 * the locking that there is, and may run inside the scheduler.
 */
#ifndef ITRACE_STREAM_H
#define ITRACE_STREAM_H

#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/timekeeping.h>

#include "block/encode.h"
#include "stream/group.h"

/* A group's counters: first those that its threads have too, up to their system calls. */
enum itrace_stat {
	ITRACE_STAT_INTERPRETED = ITRACE_COUNT_SYSCALLS + 1,
	ITRACE_STAT_COMPILED,
	ITRACE_STAT_TRAPS,
	ITRACE_STAT_BYTES,
	ITRACE_STAT_LOST,
	ITRACE_STAT_WAITS,
	ITRACE_NR_STATS
};

#define ITRACE_IP_UNKNOWN	U64_MAX

/* Why a reader may not know a thread's state. See engine/checkpoint.h. */
#define ITRACE_MISSED_START	BIT(0)	/* it is new to the trace */
#define ITRACE_MISSED_EXEC	BIT(1)
#define ITRACE_MISSED_GAP	BIT(2)
#define ITRACE_MISSED_WINDOW	BIT(3)	/* it has been outside one */
#define ITRACE_MISSED_SKIPPED	BIT(4)
#define ITRACE_MISSED_SETTINGS	BIT(5)	/* the mode or "values" has changed */
#define ITRACE_MISSED_SPAN	BIT(6)	/* only for one who starts here: another span or CPU */

/* A seek decodes from a span's start, and damage to a file costs the rest of one. */
#define ITRACE_SPAN_BYTES	SZ_4M
/* But it is long enough that defining its blocks is a small part of it. */
#define ITRACE_BYTES_PER_BLOCK	SZ_1K
/* It ends before an instruction, unless it gets this much longer first. */
#define ITRACE_SPAN_EXCESS	SZ_8M

/* Of a SYSCALL record, after its time: the number, the ABI and the arguments. */
#define ITRACE_CALL_NUMBERS	8

/* A thread, as its stream knows it. */
struct itrace_writer {
	struct itrace_group *group;
	struct task_struct *task;
	struct itrace_counters *counters;
	u32 thread, sequence;
	u32 pid, tid, parent_pid, parent_tid;
	u64 next_ip;		/* where the reader takes the thread to be */
	bool in_gap;		/* nothing has been recorded since the last loss */
	u8 unmarked_loss;	/* the reason of a LOST record that found no room */
	u64 skipped;		/* instructions that no SKIPPED record has counted yet */
	u64 tag;
	bool ever_tagged;
	u64 window;		/* the number of the open one, if its opening was recorded */
	bool in_syscall;	/* one whose entry was recorded, with these */
	u64 call[ITRACE_CALL_NUMBERS];
	u64 named_span;
	char name[TASK_COMM_LEN];

	/* See stream/context.h. */
	unsigned int cpu;	/* of its latest chunk */
	u64 stamp;		/* its latest */
	u64 arrival;		/* when it came to its CPU, until a chunk has said so */
	u32 stamped_chunk;
	u16 flags;		/* of chunks, when it last ran */
	u8 missed;		/* ITRACE_MISSED_* since its last checkpoint */
	struct itrace_registers registers;	/* as the reader has them */
	u64 checkpoint_span, listed_span;
	u32 listed_at;		/* where in that span all were listed */
};

static inline void itrace_writer_miss(struct itrace_writer *writer, unsigned int what)
{
	writer->missed |= what;
	writer->registers.known = false;
}

static inline u64 itrace_now(void)
{
	return ktime_get_mono_fast_ns();
}

/* One CPU's part of a stream. */
struct itrace_output {
	struct itrace_encoder encoder;
	u8 *end;		/* of the open chunk; NULL, as is encoder.pos, if none is */
	u64 span;		/* unique among the spans of all streams */
	u64 stats[ITRACE_NR_STATS];

	/* Set by itrace_output_get(), as are the encoder's flags. */
	struct itrace_writer *writer;
	enum itrace_mode mode;
	enum itrace_on_full on_full;
	bool follows_calls;
	u32 thread;

	struct itrace_buffer *buffer;
	struct itrace_chunk *chunk;
	bool overflowed;	/* the sub-buffer ends with a mark that says so */
	int restarts;
	u32 nr_spans, span_chunks, span_blocks, span_bytes;
	u32 span_state_bytes;	/* see state/memory.h */
	u64 span_maps[ITRACE_SPAN_MAPS];
};

/* These sleep. */
int itrace_stream_init(struct itrace_group *group, struct dentry *dir,
		       const struct itrace_channel_ops *ops);
void itrace_stream_destroy(struct itrace_group *group);

u64 itrace_stream_stat(struct itrace_group *group, unsigned int stat);

/* This CPU's output, turned to @writer until interrupts are on again. */
struct itrace_output *itrace_output_get(struct itrace_writer *writer);
/* Has it go on as it was set to earlier, until the next itrace_output_get(). */
void itrace_output_revert(struct itrace_output *out, enum itrace_mode mode, u16 flags);
/*
 * Ends the span now if it is long, or if so many more bytes and blocks might end it.
 * For the bytes, it gives up half a sub-buffer at most.
 */
void itrace_output_foresee(struct itrace_output *out, size_t bytes, unsigned int blocks);
/* Hands the open chunk, if any, to the reader. */
void itrace_output_flush(struct itrace_output *out);
void itrace_output_end_span(struct itrace_output *out);
bool itrace_output_open(struct itrace_output *out, size_t size);

static inline size_t itrace_output_left(const struct itrace_output *out)
{
	return out->end - out->encoder.pos;
}

/* Bytes of records that there is room for, but for the headers of further chunks. */
size_t itrace_output_subbuf_left(const struct itrace_output *out);

static inline u32 itrace_output_span_limit(const struct itrace_output *out)
{
	return max_t(u32, ITRACE_SPAN_BYTES, out->span_blocks * ITRACE_BYTES_PER_BLOCK);
}

static inline bool itrace_output_span_is_long(const struct itrace_output *out)
{
	return out->span_bytes > itrace_output_span_limit(out);
}

static inline bool itrace_output_has_values(const struct itrace_output *out)
{
	return out->encoder.flags & ITRACE_CHUNK_VALUES;
}

/*
 * Makes room for @size bytes at out->encoder.pos, perhaps in a new span. If there is
 * none, the loss is marked.
 */
static inline bool itrace_output_room(struct itrace_output *out, size_t size)
{
	return itrace_output_left(out) >= size || itrace_output_open(out, size);
}

static inline bool itrace_output_within(const struct itrace_output *out, unsigned int subbufs)
{
	return itrace_ring_free(&out->buffer->ring) < subbufs &&
	       out->on_full != ITRACE_ON_FULL_OVERWRITE && out->mode != ITRACE_MODE_COUNT;
}

/*
 * How many whole sub-buffers a thread must leave free. It can only be stopped
 * after its next step, and its exit cannot be put off at all. Nor can it wait
 * within a system call, so one that is followed needs much more.
 */
static inline unsigned int itrace_reserve(bool follows_calls)
{
	return follows_calls ? ITRACE_SUBBUFS / 2 + 1 : 2;
}

/* Only the reserve is left: the thread should wait, or stop being traced. */
static inline bool itrace_output_low(const struct itrace_output *out)
{
	return itrace_output_within(out, itrace_reserve(out->follows_calls));
}

/* Bytes of records that are sure to fit, using at most one sub-buffer of the reserve. */
static inline size_t itrace_output_spare(const struct itrace_output *out)
{
	const struct itrace_ring *ring = &out->buffer->ring;
	unsigned int free = itrace_ring_free(ring) + 1;
	unsigned int reserve = itrace_reserve(out->follows_calls);

	return (size_t)(free - min(free, reserve)) * (ring->subbuf_size / 4 * 3);
}

static inline bool itrace_output_must_wait(const struct itrace_output *out)
{
	return out->on_full == ITRACE_ON_FULL_WAIT && itrace_output_low(out);
}

static inline bool itrace_output_must_drop(const struct itrace_output *out)
{
	return out->on_full == ITRACE_ON_FULL_DROP && itrace_output_low(out);
}

/* Even a system call must stop being traced. */
static inline bool itrace_output_exhausted(const struct itrace_output *out)
{
	return itrace_output_within(out, 1);
}

/* They need mappings, which count mode does not look up. */
static inline const struct itrace_ranges *itrace_output_ranges(const struct itrace_output *out)
{
	if (out->mode == ITRACE_MODE_COUNT)
		return NULL;
	return rcu_dereference_sched(out->writer->group->rules.ranges);
}

#define ITRACE_EVENT_MAX(numbers)	(ITRACE_TYPED_MAX + ((numbers) + 1) * ITRACE_NUMBER_MAX)
#define ITRACE_HEADER_SIZE	(sizeof(struct itrace_chunk) + sizeof(struct itrace_chunk_order))
/* What a new chunk may hold before the record that it is opened for. */
#define ITRACE_PREAMBLE_MAX	(ITRACE_HEADER_SIZE + ITRACE_EVENT_MAX(2) + ITRACE_STAMP_MAX + \
				 ITRACE_TYPED_MAX + TASK_COMM_LEN + 1 + 2 * ITRACE_EVENT_MAX(1) + \
				 ITRACE_EVENT_MAX(2) + ITRACE_EVENT_MAX(ITRACE_CALL_NUMBERS + 1))

/* Writes a record of the time, @numbers and @text (or NULL), for which there is room. */
void itrace_output_event(struct itrace_output *out, enum itrace_record_type type,
			 const u64 *numbers, unsigned int count, const char *text);
/* As itrace_put_stamp(), where there is room. */
void itrace_output_stamp(struct itrace_output *out, u64 time, u64 ended);
/* Starts a gap in the thread's trace, unless it is in one. */
void itrace_output_gap(struct itrace_output *out, enum itrace_lost_reason reason);
/* Marks a loss that belongs to no thread. Any context with interrupts off. */
void itrace_stream_lost(struct itrace_group *group, enum itrace_lost_reason reason);

#endif /* ITRACE_STREAM_H */
