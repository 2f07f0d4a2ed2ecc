/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A group's relay channel: a buffer and a debugfs file for each CPU.
 *
 * Functions sleep unless they say otherwise. The caller serialises allocate,
 * resize and destroy, and has no writers during the last two.
 */
#ifndef ITRACE_CHANNEL_H
#define ITRACE_CHANNEL_H

#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "buffer/ring.h"

#define ITRACE_BUFFER_KB_MIN		64
#define ITRACE_BUFFER_KB_DEFAULT	CONFIG_ITRACE_BUFFER_SIZE_KB
#define ITRACE_BUFFER_KB_MAX		(1 << 20)

struct itrace_channel;

struct itrace_buffer {
	struct rchan *relay;
	struct itrace_ring ring;
	unsigned int wanted;		/* free sub-buffers that a thread waits for, or 0 */
	struct itrace_channel *channel;
	struct dentry *file;

	wait_queue_head_t readers;
	struct irq_work wakeup;
	struct delayed_work tick;

	struct mutex read_lock;		/* the ring's reading side, and the fields below */
	u8 *chunk;			/* taken from the ring, and being handed out */
	u32 chunk_size, chunk_read;
};

/* Called by a process that is in a read or poll. */
struct itrace_channel_ops {
	void (*new_reader)(void *owner);
	void (*has_room)(void *owner, struct itrace_buffer *buffer);
};

struct itrace_channel {
	struct kref refs;		/* the owner's, and one for each open file */
	const struct itrace_channel_ops *ops;
	void *owner;
	struct itrace_buffer __percpu *buffers;

	struct hlist_node hotplug;
	unsigned int size_kb;
	long promised_kb;		/* 0 until there is something to trace */
	atomic_t targets;		/* reads wait while there are any */
	struct irq_work ended;
	atomic_t restarts;		/* writers begin a span when this changes */

	raw_spinlock_t readers_lock;
	struct list_head readers;
};

int itrace_channels_init(void);
void itrace_channels_exit(void);

struct itrace_channel *itrace_channel_create(struct dentry *dir,
					     const struct itrace_channel_ops *ops, void *owner);
/* No callback runs after this. */
void itrace_channel_destroy(struct itrace_channel *channel);
void itrace_channel_put(struct itrace_channel *channel);
int itrace_channel_allocate(struct itrace_channel *channel);
int itrace_channel_resize(struct itrace_channel *channel, unsigned int size_kb);

/* Any context. A target is dropped after its last chunk has been committed. */
void itrace_channel_add_target(struct itrace_channel *channel);
void itrace_channel_drop_target(struct itrace_channel *channel);
bool itrace_channel_is_read_by(struct itrace_channel *channel, struct task_struct *task);

/* Any context, the scheduler's too. */
static inline void itrace_buffer_wake_readers(struct itrace_buffer *buffer)
{
	irq_work_queue(&buffer->wakeup);
}

static inline bool itrace_buffer_unread(const struct itrace_buffer *buffer)
{
	return !itrace_ring_empty(&buffer->ring) ||
	       READ_ONCE(buffer->chunk_read) != READ_ONCE(buffer->chunk_size);
}

extern const struct file_operations itrace_buffer_fops;

#endif /* ITRACE_CHANNEL_H */
