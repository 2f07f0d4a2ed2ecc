/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's buffer: whole chunks in a circle of sub-buffers.
 *
 * The writer is that CPU, with interrupts off. One reader at a time runs
 * beside it on any CPU. Neither takes a lock.
 */
#ifndef ITRACE_RING_H
#define ITRACE_RING_H

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <linux/types.h>

#define ITRACE_SUBBUFS		8

/* A position is a sub-buffer's serial number in the high half and an offset in the low. */
struct itrace_ring {
	u8 *base;
	u32 subbuf_size;
	u32 filled[ITRACE_SUBBUFS];	/* of the sub-buffers behind @head */
	u64 head;			/* end of the committed chunks */
	atomic64_t tail;		/* the next chunk to read */
};

/* Whole sub-buffers, besides the one that is being written. */
static inline u32 itrace_ring_free(const struct itrace_ring *ring)
{
	u32 tail = upper_32_bits(atomic64_read(&ring->tail));

	return ITRACE_SUBBUFS - 1 - (upper_32_bits(READ_ONCE(ring->head)) - tail);
}

static inline bool itrace_ring_empty(const struct itrace_ring *ring)
{
	return READ_ONCE(ring->head) == atomic64_read(&ring->tail);
}

/* For the writer. */
u8 *itrace_ring_next(const struct itrace_ring *ring, size_t *room);
void itrace_ring_commit(struct itrace_ring *ring, size_t size);
bool itrace_ring_rotate(struct itrace_ring *ring, bool overwrite);

/* For the reader: moves a chunk to @to (ITRACE_CHUNK_MAX bytes). Returns its size, or 0. */
size_t itrace_ring_take(struct itrace_ring *ring, void *to);

#endif /* ITRACE_RING_H */
