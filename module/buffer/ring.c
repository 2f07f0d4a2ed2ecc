// SPDX-License-Identifier: GPL-2.0
/*
 * Relay provides the memory, but not the positions: it publishes a record
 * before it is written, and its sub-buffer switch races with a reader on
 * another CPU.
 */

#include <linux/string.h>
#include <itrace/format.h>

#include "buffer/ring.h"

#define CHUNK_ALIGN	8
/* In the tail's spare bits: the writer moved it past chunks that were never read. */
#define TAIL_OVERRUN	1

static u64 subbuf_start(u32 serial)
{
	return (u64)serial << 32;
}

static u8 *address_of(const struct itrace_ring *ring, u64 position)
{
	size_t subbuf = upper_32_bits(position) % ITRACE_SUBBUFS;

	return ring->base + subbuf * ring->subbuf_size + lower_32_bits(position);
}

u8 *itrace_ring_next(const struct itrace_ring *ring, size_t *room)
{
	*room = ring->subbuf_size - lower_32_bits(ring->head);
	return address_of(ring, ring->head);
}

void itrace_ring_commit(struct itrace_ring *ring, size_t size)
{
	/* The chunk's bytes come first. Pairs with itrace_ring_take(). */
	smp_store_release(&ring->head, ring->head + ALIGN(size, CHUNK_ALIGN));
}

static bool at_subbuf_end(const struct itrace_ring *ring, u64 position)
{
	return lower_32_bits(position) >=
	       READ_ONCE(ring->filled[upper_32_bits(position) % ITRACE_SUBBUFS]);
}

bool itrace_ring_rotate(struct itrace_ring *ring, bool overwrite)
{
	u32 serial = upper_32_bits(ring->head);
	/* The reader's copy ends before the tail moves. Pairs with its cmpxchg. */
	s64 tail = atomic64_read_acquire(&ring->tail);

	while (serial + 1 - upper_32_bits(tail) >= ITRACE_SUBBUFS) {
		u64 next = subbuf_start(upper_32_bits(tail) + 1);

		if (!overwrite)
			return false;
		if (!at_subbuf_end(ring, tail))
			next |= TAIL_OVERRUN;
		if (atomic64_try_cmpxchg(&ring->tail, &tail, next))
			break;
	}
	WRITE_ONCE(ring->filled[serial % ITRACE_SUBBUFS], lower_32_bits(ring->head));
	/* The fill level comes first. Pairs with itrace_ring_take(). */
	smp_store_release(&ring->head, subbuf_start(serial + 1));
	return true;
}

/*
 * An overwriting writer moves the tail before it reuses a sub-buffer. So what
 * is read here may be torn, and counts only if the tail then proves unmoved.
 */
size_t itrace_ring_take(struct itrace_ring *ring, void *to)
{
	for (;;) {
		/* A tail that the writer moved must not be ahead of our head. */
		s64 tail = atomic64_read_acquire(&ring->tail);
		/* Pairs with itrace_ring_commit() and itrace_ring_rotate(). */
		u64 head = smp_load_acquire(&ring->head);
		u64 start = tail & ~TAIL_OVERRUN;
		u32 serial = upper_32_bits(start), offset = lower_32_bits(start);
		const struct itrace_chunk *chunk;
		size_t size;

		if (start == head)
			return 0;
		if (serial != upper_32_bits(head) && at_subbuf_end(ring, start)) {
			atomic64_cmpxchg(&ring->tail, tail, subbuf_start(serial + 1));
			continue;
		}

		chunk = (const void *)address_of(ring, start);
		size = min3(le32_to_cpu(READ_ONCE(chunk->size)), ring->subbuf_size - offset,
			    (u32)ITRACE_CHUNK_MAX);
		memcpy(to, chunk, size);
		if (!atomic64_try_cmpxchg(&ring->tail, &tail, start + ALIGN(size, CHUNK_ALIGN)))
			continue;
		/* Nothing else shows that the end of a span is gone, if the next one is whole. */
		if (tail & TAIL_OVERRUN)
			((struct itrace_chunk *)to)->flags |= cpu_to_le16(ITRACE_CHUNK_OVERRUN);
		return size;
	}
}
