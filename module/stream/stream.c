// SPDX-License-Identifier: GPL-2.0
/*
 * A chunk is written in place and stays open until it is full or its thread
 * leaves the CPU. A span ends with its sub-buffer, so whatever overwriting or an
 * earlier reader leaves can be decoded. Only where threads wait for a reader,
 * who then misses nothing, does it go on: that defines blocks less often.
 */

#include <linux/elf.h>
#include <linux/random.h>
#include <linux/timex.h>

#include "stream/object_files.h"
#include "stream/stream.h"

/* Kept free in each sub-buffer, so that even the loss of everything leaves a mark. */
#define OVERFLOW_MAX	ALIGN(ITRACE_HEADER_SIZE + ITRACE_EVENT_MAX(1), 8)

static atomic64_t last_span;

int itrace_stream_init(struct itrace_group *group, struct dentry *dir,
		       const struct itrace_channel_ops *ops)
{
	unsigned int cpu;
	int err;

	group->stream.outputs = alloc_percpu(struct itrace_output);
	if (!group->stream.outputs)
		return -ENOMEM;
	itrace_ledger_init(&group->stream.ledger);
	group->id = get_random_u32();

	group->stream.object_files = itrace_object_files_create(dir);
	err = PTR_ERR_OR_ZERO(group->stream.object_files);
	if (err)
		goto free_outputs;
	group->stream.channel = itrace_channel_create(dir, ops, group);
	err = PTR_ERR_OR_ZERO(group->stream.channel);
	if (err)
		goto destroy_files;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(group->stream.outputs, cpu)->buffer =
			per_cpu_ptr(group->stream.channel->buffers, cpu);
	return 0;

destroy_files:
	itrace_object_files_destroy(group->stream.object_files);
free_outputs:
	free_percpu(group->stream.outputs);
	return err;
}

void itrace_stream_destroy(struct itrace_group *group)
{
	itrace_channel_destroy(group->stream.channel);
	itrace_object_files_destroy(group->stream.object_files);
	itrace_ledger_destroy(&group->stream.ledger);
	free_percpu(group->stream.outputs);
}

u64 itrace_stream_stat(struct itrace_group *group, unsigned int stat)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(group->stream.outputs, cpu)->stats[stat]);
	return sum;
}

static struct itrace_chunk_order *order_of(struct itrace_chunk *chunk)
{
	return (struct itrace_chunk_order *)(chunk + 1);
}

void itrace_output_flush(struct itrace_output *out)
{
	size_t size;

	if (!out->chunk)
		return;
	size = out->encoder.pos - (u8 *)out->chunk;
	out->chunk->size = cpu_to_le32(size);
	order_of(out->chunk)->instructions = cpu_to_le32(out->encoder.instructions);
	itrace_ring_commit(&out->buffer->ring, size);
	out->stats[ITRACE_STAT_BYTES] += size;
	out->span_bytes += size;
	out->chunk = NULL;
	out->encoder.pos = NULL;
	out->end = NULL;
}

void itrace_output_end_span(struct itrace_output *out)
{
	itrace_output_flush(out);
	out->span = atomic64_inc_return(&last_span);
	out->span_chunks = 0;
	out->span_blocks = 0;
	out->span_bytes = 0;
	out->span_state_bytes = 0;
	memset(out->span_maps, 0, sizeof(out->span_maps));
}

struct itrace_output *itrace_output_get(struct itrace_writer *writer)
{
	struct itrace_group *group = writer->group;
	struct itrace_output *out = this_cpu_ptr(group->stream.outputs);
	int restarts = atomic_read(&group->stream.channel->restarts);
	u16 flags = 0;

	lockdep_assert_irqs_disabled();
	out->mode = itrace_setting(group, ITRACE_SET_MODE);
	out->on_full = itrace_setting(group, ITRACE_SET_ON_FULL);
	out->follows_calls = itrace_setting(group, ITRACE_SET_KERNEL);
	if (out->mode == ITRACE_MODE_STEP) {
		flags |= ITRACE_CHUNK_ACCESSES;
		if (itrace_setting(group, ITRACE_SET_VALUES))
			flags |= ITRACE_CHUNK_VALUES;
	}
	if (unlikely(writer->flags != flags && !(writer->missed & ITRACE_MISSED_START)))
		itrace_writer_miss(writer, ITRACE_MISSED_SETTINGS);
	writer->flags = flags;
	if (out->on_full == ITRACE_ON_FULL_OVERWRITE)
		flags |= ITRACE_CHUNK_OVERWRITE;

	if (unlikely(out->restarts != restarts ||
		     (out->encoder.flags ^ flags) & ITRACE_CHUNK_OVERWRITE)) {
		out->restarts = restarts;
		itrace_output_end_span(out);
	} else if (unlikely(out->thread != writer->thread || out->encoder.flags != flags)) {
		itrace_output_flush(out);
	}
	out->writer = writer;
	out->thread = writer->thread;
	out->encoder.flags = flags;
	return out;
}

void itrace_output_revert(struct itrace_output *out, enum itrace_mode mode, u16 flags)
{
	flags = (flags & ~ITRACE_CHUNK_OVERWRITE) | (out->encoder.flags & ITRACE_CHUNK_OVERWRITE);
	if (out->encoder.flags != flags)
		itrace_output_flush(out);
	out->mode = mode;
	out->encoder.flags = flags;
}

size_t itrace_output_subbuf_left(const struct itrace_output *out)
{
	size_t room;
	u8 *start = itrace_ring_next(&out->buffer->ring, &room);

	if (out->chunk)
		room -= out->encoder.pos - start;
	return room - min(room, ITRACE_PREAMBLE_MAX + OVERFLOW_MAX);
}

/* No chunk is open. */
static bool next_subbuf(struct itrace_output *out)
{
	if (!itrace_ring_rotate(&out->buffer->ring, out->on_full == ITRACE_ON_FULL_OVERWRITE))
		return false;
	out->overflowed = false;
	itrace_buffer_wake_readers(out->buffer);
	if (out->on_full != ITRACE_ON_FULL_WAIT)
		itrace_output_end_span(out);
	return true;
}

void itrace_output_foresee(struct itrace_output *out, size_t bytes, unsigned int blocks)
{
	if (itrace_output_span_is_long(out) || out->span_blocks + blocks > ITRACE_SPAN_BLOCKS)
		itrace_output_end_span(out);
	bytes = min_t(size_t, bytes, out->buffer->ring.subbuf_size / 2);
	if (out->on_full != ITRACE_ON_FULL_WAIT && itrace_output_subbuf_left(out) < bytes) {
		itrace_output_flush(out);
		next_subbuf(out);
	}
}

static u64 next_chunk_time(struct itrace_group *group)
{
	s64 now = itrace_now();
	s64 last = atomic64_read(&group->stream.clock);

	while (!atomic64_try_cmpxchg(&group->stream.clock, &last, max(now, last + 1)))
		;
	return max(now, last + 1);
}

static void start_chunk(struct itrace_output *out, struct itrace_writer *writer, u8 *start,
			size_t room)
{
	if (!out->span_chunks)
		out->nr_spans++;
	out->chunk = (struct itrace_chunk *)start;
	*out->chunk = (struct itrace_chunk) {
		.magic = cpu_to_le32(ITRACE_CHUNK_MAGIC),
		.version = cpu_to_le16(ITRACE_FORMAT_VERSION),
		.header_size = cpu_to_le16(ITRACE_HEADER_SIZE),
		.flags = cpu_to_le16(out->encoder.flags),
		.machine = cpu_to_le16(ELF_ARCH),
		.cpu = cpu_to_le32(smp_processor_id()),
		.group = cpu_to_le32(writer->group->id),
		.pid = cpu_to_le32(writer->pid),
		.tid = cpu_to_le32(writer->tid),
		.thread = cpu_to_le32(writer->thread),
		.sequence = cpu_to_le32(writer->sequence++),
		.time = cpu_to_le64(next_chunk_time(writer->group)),
		.tsc = cpu_to_le64(get_cycles()),
		.span = cpu_to_le32(out->nr_spans - 1),
		.span_index = cpu_to_le32(out->span_chunks++),
	};
	out->encoder.stamp = out->encoder.stamp ?: le64_to_cpu(out->chunk->time);
	*order_of(out->chunk) = (struct itrace_chunk_order) { cpu_to_le64(out->encoder.stamp) };
	out->encoder.pos = start + ITRACE_HEADER_SIZE;
	out->encoder.instructions = 0;
	out->end = start + min_t(size_t, room, ITRACE_CHUNK_MAX);
	out->encoder.step_addr = 0;
	out->encoder.next_id = 0;
}

void itrace_output_event(struct itrace_output *out, enum itrace_record_type type,
			 const u64 *numbers, unsigned int count, const char *text)
{
	s64 elapsed = itrace_now() - le64_to_cpu(out->chunk->time);
	u8 *payload = itrace_begin_typed(out->encoder.pos, type);
	u8 *pos = itrace_put(payload, max_t(s64, elapsed, 0));

	while (count--)
		pos = itrace_put(pos, *numbers++);
	if (text)
		pos = itrace_put_bytes(pos, text, strlen(text));
	out->encoder.pos = itrace_end_typed(payload, pos);
}

void itrace_output_stamp(struct itrace_output *out, u64 time, u64 ended)
{
	itrace_put_stamp(&out->encoder, time, ended);
	out->writer->stamp = out->encoder.stamp;
}

/* Returns whether the thread's next chunk begins a stretch, and if so gives that its stamp. */
static bool arrive(struct itrace_output *out, struct itrace_writer *writer)
{
	bool moved = writer->cpu != smp_processor_id();

	if (!moved && !writer->arrival && writer->stamp == out->encoder.stamp && writer->sequence)
		return false;
	out->encoder.stamp = max3(writer->arrival ?: itrace_now(), writer->stamp + moved,
				  out->encoder.stamp);
	writer->arrival = 0;
	writer->cpu = smp_processor_id();
	/* A reader who starts at this CPU's span may not have what it wrote elsewhere. */
	if (moved) {
		writer->named_span = 0;
		writer->listed_span = 0;
		writer->checkpoint_span = 0;
	}
	return true;
}

static void put_lost(struct itrace_output *out, u64 reason)
{
	itrace_output_event(out, ITRACE_REC_LOST, &reason, 1, NULL);
	out->stats[ITRACE_STAT_LOST]++;
}

/* For a reader who starts here. */
static void repeat_scope(struct itrace_output *out, const struct itrace_writer *writer)
{
	u64 window[] = { ITRACE_WINDOW_REPEATED, writer->window };
	u64 call[ITRACE_CALL_NUMBERS + 1] = { [ITRACE_CALL_NUMBERS] = 1 };

	if (writer->window)
		itrace_output_event(out, ITRACE_REC_WINDOW, window, ARRAY_SIZE(window), NULL);
	if (!writer->in_syscall)
		return;
	memcpy(call, writer->call, sizeof(writer->call));
	itrace_output_event(out, ITRACE_REC_SYSCALL, call, ARRAY_SIZE(call), NULL);
}

static void put_preamble(struct itrace_output *out, struct itrace_writer *writer, bool arrived)
{
	bool new_span = writer->named_span != out->span;

	if (writer->sequence == 1) {
		u64 parent[] = { writer->parent_pid, writer->parent_tid };

		itrace_output_event(out, ITRACE_REC_START, parent, ARRAY_SIZE(parent), NULL);
	}
	if (new_span) {
		u8 *payload = itrace_begin_typed(out->encoder.pos, ITRACE_REC_COMM);
		size_t size = strnlen(writer->name, sizeof(writer->name));

		out->encoder.pos =
			itrace_end_typed(payload, itrace_put_bytes(payload, writer->name, size));
		writer->named_span = out->span;
	}
	if (arrived)
		itrace_output_stamp(out, out->encoder.stamp, 0);
	if (new_span)
		repeat_scope(out, writer);
	/* A change of tag may be among what was lost. */
	if ((new_span && writer->tag) || (writer->unmarked_loss && writer->ever_tagged))
		itrace_output_event(out, ITRACE_REC_TAG, &writer->tag, 1, NULL);
	if (writer->unmarked_loss) {
		put_lost(out, writer->unmarked_loss);
		writer->unmarked_loss = 0;
	}
}

/* Returns whether the gap is new. Its LOST record leads the thread's next chunk. */
static bool enter_gap(struct itrace_writer *writer, enum itrace_lost_reason reason)
{
	writer->next_ip = ITRACE_IP_UNKNOWN;
	itrace_writer_miss(writer, ITRACE_MISSED_GAP);
	if (writer->in_gap)
		return false;
	writer->in_gap = true;
	writer->unmarked_loss = reason;
	return true;
}

static void overflow(struct itrace_output *out, u8 *start)
{
	struct itrace_writer nobody = { .group = out->writer->group };

	enter_gap(out->writer, ITRACE_LOST_FULL);
	if (out->overflowed)
		return;
	out->overflowed = true;
	start_chunk(out, &nobody, start, OVERFLOW_MAX);
	put_lost(out, ITRACE_LOST_FULL);
	itrace_output_flush(out);
}

bool itrace_output_open(struct itrace_output *out, size_t size)
{
	struct itrace_ring *ring = &out->buffer->ring;
	bool arrived;
	size_t room;
	u8 *start;

	itrace_output_flush(out);
	if (out->span_bytes > itrace_output_span_limit(out) + ITRACE_SPAN_EXCESS)
		itrace_output_end_span(out);
	start = itrace_ring_next(ring, &room);
	if (out->overflowed || room < ITRACE_PREAMBLE_MAX + size + OVERFLOW_MAX) {
		if (!next_subbuf(out)) {
			overflow(out, start);
			return false;
		}
		start = itrace_ring_next(ring, &room);
	}
	arrived = out->thread && arrive(out, out->writer);
	start_chunk(out, out->writer, start, room - OVERFLOW_MAX);
	if (out->thread)
		put_preamble(out, out->writer, arrived);
	return true;
}

void itrace_output_gap(struct itrace_output *out, enum itrace_lost_reason reason)
{
	if (enter_gap(out->writer, reason))
		itrace_output_open(out, 0);
}

void itrace_stream_lost(struct itrace_group *group, enum itrace_lost_reason reason)
{
	struct itrace_writer nobody = { .group = group };
	struct itrace_output *out = itrace_output_get(&nobody);

	if (itrace_output_open(out, 0))
		put_lost(out, reason);
	itrace_output_flush(out);
}
