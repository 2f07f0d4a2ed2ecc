/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group's stream: cuts what its threads record into chunks and spans.
 *
 * Whatever takes a struct itrace_output runs with interrupts off, which is all
 * the locking that there is, and may run inside the scheduler.
 */
#ifndef ITRACE_STREAM_H
#define ITRACE_STREAM_H

#include <linux/ktime.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "block/encode.h"
#include "buffer/channel.h"
#include "stream/counters.h"

enum itrace_mode { ITRACE_MODE_STEP, ITRACE_MODE_BRANCH, ITRACE_MODE_COUNT };
enum itrace_engine { ITRACE_ENGINE_FAST, ITRACE_ENGINE_TRAP };
enum itrace_on_full { ITRACE_ON_FULL_DROP, ITRACE_ON_FULL_WAIT, ITRACE_ON_FULL_OVERWRITE };

/* Each may change at any moment, so a hook reads it once. */
enum itrace_setting {
	ITRACE_SET_MODE,
	ITRACE_SET_ENGINE,
	ITRACE_SET_ON_FULL,
	ITRACE_SET_VALUES,
	ITRACE_SET_INHERIT,
	ITRACE_SET_KERNEL,
	ITRACE_SET_WAIT_FOR_START,
	ITRACE_SET_FREEZE,
	ITRACE_SET_GS_TAG,
	ITRACE_SET_HOLD_CONTAINERS,
	ITRACE_SET_HOLD_NEW,
	ITRACE_SET_STOP_AFTER_NTH,
	ITRACE_NR_SETTINGS
};

/* Read when a window opens. 0 is no limit. */
enum itrace_limit {
	ITRACE_LIMIT_SKIP,
	ITRACE_LIMIT_COUNT,
	ITRACE_LIMIT_PERIOD,
	ITRACE_LIMIT_NTH,
	ITRACE_NR_LIMITS
};

#define ITRACE_FILTER_CALLS	1024

/* All zeros passes everything. A call that races with a change sees either side of it. */
struct itrace_syscall_filter {
	DECLARE_BITMAP(blocked, ITRACE_FILTER_CALLS);
};

#define ITRACE_WATCHES_MAX	16
#define ITRACE_WATCH_NAME_MAX	128

struct itrace_watch {
	char name[ITRACE_WATCH_NAME_MAX + 1];
	u8 size;
	u64 addr;	/* in a process that has been given no other */
};

/* A group's counters: first those that its threads have too, up to their system calls. */
enum itrace_stat {
	ITRACE_STAT_INTERPRETED = ITRACE_COUNT_SYSCALLS + 1,
	ITRACE_STAT_TRAPS,
	ITRACE_STAT_BYTES,
	ITRACE_STAT_LOST,
	ITRACE_STAT_WAITS,
	ITRACE_NR_STATS
};

struct itrace_stream;

/* See control/watchdog.h. */
struct itrace_watchdog {
	u64 duration_ms;	/* 0 is no limit */
	ktime_t deadline;	/* 0 is none */
	struct pid *owner;	/* the process that opened the session, or NULL */
	bool owner_was_stuck;	/* at the last look */
	void (*stop)(struct itrace_stream *stream);
	struct delayed_work work;
};

struct itrace_stream {
	struct itrace_channel *channel;
	struct itrace_output __percpu *outputs;
	u8 settings[ITRACE_NR_SETTINGS];
	struct itrace_syscall_filter syscalls;
	u64 limits[ITRACE_NR_LIMITS];
	bool frozen;		/* records nothing more, and is about to be disabled */
	struct itrace_watchdog watchdog;

	/* Changed under the control lock. */
	struct itrace_ranges __rcu *ranges;
	unsigned int nr_triggers, nr_inline_triggers;	/* all, and those of inlined copies */
	unsigned int nr_starts, nr_stops;	/* among its events */
	unsigned int nr_watches, watch_changes;
	struct itrace_watch watches[ITRACE_WATCHES_MAX];

	atomic_t membership;	/* changes when breakpoints may have to move */
	struct itrace_ledger ledger;
	struct itrace_object_files *object_files;
	struct kernfs_node *held_files[2];
	atomic64_t windows;
	u32 id;
	atomic_t threads;
	atomic64_t clock ____cacheline_aligned;	/* the newest chunk's time */
};

#define ITRACE_IP_UNKNOWN	U64_MAX

/* A thread, as its stream knows it. */
struct itrace_writer {
	struct itrace_stream *stream;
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
	u64 named_span;
	char name[TASK_COMM_LEN];
};

/* One CPU's part of a stream. */
struct itrace_output {
	u8 *pos, *end;		/* the room in the open chunk; NULL if there is none */
	u64 span;		/* unique among the spans of all streams */
	u64 stats[ITRACE_NR_STATS];

	/* Set by itrace_output_get(). */
	struct itrace_writer *writer;
	enum itrace_mode mode;
	enum itrace_on_full on_full;
	bool follows_calls;
	u16 flags;		/* ITRACE_CHUNK_* */
	u32 thread;

	struct itrace_buffer *buffer;
	struct itrace_chunk *chunk;
	u64 step_addr;		/* of the chunk's last STEP access */
	u32 next_id;		/* the one after that of the chunk's last run */
	bool overflowed;	/* the sub-buffer ends with a mark that says so */
	int restarts;
	u32 nr_spans, span_chunks, span_blocks, span_bytes;
	u64 span_maps[ITRACE_SPAN_MAPS];
};

/* These sleep. */
int itrace_stream_init(struct itrace_stream *stream, struct dentry *dir,
		       const struct itrace_channel_ops *ops);
void itrace_stream_destroy(struct itrace_stream *stream);

u64 itrace_stream_stat(struct itrace_stream *stream, unsigned int stat);

static inline unsigned int itrace_setting(const struct itrace_stream *stream,
					  enum itrace_setting setting)
{
	return READ_ONCE(stream->settings[setting]);
}

/* This CPU's output, turned to @writer until interrupts are on again. */
struct itrace_output *itrace_output_get(struct itrace_writer *writer);
/* Hands the open chunk, if any, to the reader. */
void itrace_output_flush(struct itrace_output *out);
void itrace_output_end_span(struct itrace_output *out);
bool itrace_output_open(struct itrace_output *out, size_t size);

/*
 * Makes room for @size bytes at out->pos, perhaps in a new span. If there is
 * none, the loss is marked.
 */
static inline bool itrace_output_room(struct itrace_output *out, size_t size)
{
	return out->end - out->pos >= size || itrace_output_open(out, size);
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
	return rcu_dereference_sched(out->writer->stream->ranges);
}

#define ITRACE_EVENT_MAX(numbers)	(ITRACE_TYPED_MAX + ((numbers) + 1) * ITRACE_NUMBER_MAX)

/* Writes a record of the time, @numbers and @text (or NULL), for which there is room. */
void itrace_output_event(struct itrace_output *out, enum itrace_record_type type,
			 const u64 *numbers, unsigned int count, const char *text);
/* Starts a gap in the thread's trace, unless it is in one. */
void itrace_output_gap(struct itrace_output *out, enum itrace_lost_reason reason);
/* Marks a loss that belongs to no thread. Any context with interrupts off. */
void itrace_stream_lost(struct itrace_stream *stream, enum itrace_lost_reason reason);

#endif /* ITRACE_STREAM_H */
