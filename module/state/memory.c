// SPDX-License-Identifier: GPL-2.0

#include "arch.h"
#include "state/memory.h"
#include "stream/cpu_state.h"

/* Contents are cut to fit the chunk, unless it has no room even for these. */
#define PIECE_MIN	64

static_assert(ITRACE_MAPPING_MAX >= ITRACE_MEMORY_MAX);

/* Each span has to repeat the state, and a long sub-buffer holds several. */
static s64 room_in_ring(const struct itrace_output *out, enum itrace_purpose purpose)
{
	s64 eighth = min_t(u32, out->buffer->ring.subbuf_size, ITRACE_SPAN_BYTES) / 8;

	return min(purpose * eighth - out->span_state_bytes, eighth * 2);
}

static s64 room_before_reserve(const struct itrace_output *out)
{
	const struct itrace_ring *ring = &out->buffer->ring;
	s64 subbufs = (s64)itrace_ring_free(ring) + 1 - itrace_reserve(out->follows_calls);
	s64 used = lower_32_bits(ring->head) + (out->chunk ? out->encoder.pos - (u8 *)out->chunk : 0);

	return subbufs * ring->subbuf_size - used;
}

size_t itrace_state_room(const struct itrace_output *out, enum itrace_purpose purpose)
{
	s64 subbuf = out->buffer->ring.subbuf_size, room = room_before_reserve(out);

	if (out->on_full == ITRACE_ON_FULL_OVERWRITE)
		room = room_in_ring(out, purpose);
	else if (out->on_full == ITRACE_ON_FULL_WAIT)
		/* The thread waits after its next step. Chunks' headers take their part. */
		room = (room + subbuf / 2) / 8 * 7;
	else if (purpose == ITRACE_FOR_CONTENTS)
		/* Only while the reader keeps up. */
		room -= subbuf * (ITRACE_SUBBUFS - itrace_reserve(out->follows_calls)) / 3 * 2;
	else
		room /= 4;
	return clamp_t(s64, room, 0, ITRACE_CONTENTS_MAX);
}

static size_t copy(u64 addr, u8 *to, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t part = min_t(size_t, size - done, PAGE_SIZE - offset_in_page(addr + done));

		if (!itrace_arch_copy_readable(addr + done, to + done, part))
			break;
		done += part;
	}
	return done;
}

bool itrace_memory_peek(u64 addr, void *to, size_t size)
{
	return copy(untagged_addr(addr), to, size) == size;
}

static void put_memory(struct itrace_output *out, enum itrace_memory_cause cause, u64 addr, u64 size,
		       const u8 *contents, size_t known)
{
	u8 *payload = itrace_begin_typed(out->encoder.pos, ITRACE_REC_MEMORY);
	u8 *pos = itrace_put(payload, cause);

	pos = itrace_put(pos, addr);
	pos = itrace_put(pos, size);
	pos = itrace_put_bytes(pos, contents, known);
	out->encoder.pos = itrace_end_typed(payload, pos);
	out->span_state_bytes += known;
}

size_t itrace_record_memory(struct itrace_output *out, enum itrace_memory_cause cause, u64 addr,
			    u64 size, size_t contents)
{
	u8 *buffer = this_cpu_read(itrace_cpu_state)->scratch;
	size_t done = 0;

	addr = untagged_addr(addr);
	contents = itrace_output_has_values(out) ? min_t(u64, contents, size) : 0;
	while (itrace_output_room(out, ITRACE_RANGE_MAX + PIECE_MIN)) {
		size_t wanted = min3(contents - done, (size_t)ITRACE_MEMORY_MAX,
				     itrace_output_left(out) - ITRACE_RANGE_MAX);
		size_t known = copy(addr + done, buffer, wanted);
		bool last = known < wanted || done + known == contents;

		if (last && cause != ITRACE_MEMORY_STACK)
			put_memory(out, cause, addr + done, size - done, buffer, known);
		else if (known)
			put_memory(out, cause, addr + done, known, buffer, known);
		done += known;
		if (last)
			break;
	}
	return done;
}
