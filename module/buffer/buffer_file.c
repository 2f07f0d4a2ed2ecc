// SPDX-License-Identifier: GPL-2.0
/* The cpuN files. They have no mmap, for which lockdown would refuse them. */

#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <itrace/format.h>

#include "buffer/channel.h"
#include "memory.h"

/*
 * The writer wakes readers once a sub-buffer: waking them for each chunk would
 * cost the traced task a context switch. A timer finds the rest.
 */
#define READ_LATENCY	(HZ / 10)

struct reader {
	struct list_head node;
	struct itrace_buffer *buffer;
	struct pid *process;	/* the last to read; under channel->readers_lock */
};

bool itrace_channel_is_read_by(struct itrace_channel *channel, struct task_struct *task)
{
	struct reader *reader;
	unsigned long flags;
	bool found = false;

	raw_spin_lock_irqsave(&channel->readers_lock, flags);
	list_for_each_entry(reader, &channel->readers, node)
		found |= reader->process && reader->process == task_tgid(task);
	raw_spin_unlock_irqrestore(&channel->readers_lock, flags);
	return found;
}

/* At a read and not at the open, which a shell may do for its child. */
static void note_reader(struct reader *reader)
{
	struct itrace_channel *channel = reader->buffer->channel;
	struct pid *process = task_tgid(current);

	if (READ_ONCE(reader->process) == process)
		return;
	raw_spin_lock_irq(&channel->readers_lock);
	process = xchg(&reader->process, get_pid(process));
	raw_spin_unlock_irq(&channel->readers_lock);
	put_pid(process);
	channel->ops->new_reader(channel->owner);
}

static bool ended(struct itrace_buffer *buffer)
{
	/* The last chunks come first. Pairs with itrace_channel_drop_target(). */
	return !atomic_read_acquire(&buffer->channel->targets);
}

static bool ready_or_tick(struct itrace_buffer *buffer)
{
	if (ended(buffer) || itrace_buffer_unread(buffer))
		return true;
	schedule_delayed_work(&buffer->tick, READ_LATENCY);
	return false;
}

static bool take_chunk(struct itrace_buffer *buffer)
{
	struct itrace_channel *channel = buffer->channel;
	unsigned int wanted;

	WRITE_ONCE(buffer->chunk_size, itrace_ring_take(&buffer->ring, buffer->chunk));
	WRITE_ONCE(buffer->chunk_read, 0);
	/* Moving the tail was a full barrier. Pairs with itrace_wait_for_room(). */
	wanted = READ_ONCE(buffer->wanted);
	if (wanted && itrace_ring_free(&buffer->ring) >= wanted && xchg(&buffer->wanted, 0))
		channel->ops->has_room(channel->owner, buffer);
	return buffer->chunk_size;
}

static ssize_t copy_chunks(struct itrace_buffer *buffer, char __user *to, size_t count)
{
	size_t done = 0;

	if (!itrace_buffer_unread(buffer))
		return 0;
	if (!buffer->chunk)
		buffer->chunk = kvmalloc(ITRACE_CHUNK_MAX, ITRACE_GFP_LARGE);
	if (!buffer->chunk)
		return -ENOMEM;

	while (done < count && (buffer->chunk_read < buffer->chunk_size || take_chunk(buffer))) {
		size_t size = min_t(size_t, buffer->chunk_size - buffer->chunk_read, count - done);

		/* Keep the chunk whole for the next read, which may be another reader's. */
		if (done && size < buffer->chunk_size)
			break;
		if (copy_to_user(to + done, buffer->chunk + buffer->chunk_read, size))
			return done ?: -EFAULT;
		WRITE_ONCE(buffer->chunk_read, buffer->chunk_read + size);
		done += size;
		cond_resched();
	}
	return done;
}

static ssize_t buffer_read(struct file *file, char __user *to, size_t count, loff_t *offset)
{
	struct reader *reader = file->private_data;
	struct itrace_buffer *buffer = reader->buffer;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	note_reader(reader);

	while (count) {
		bool last_try = ended(buffer);
		ssize_t done;

		if (mutex_lock_interruptible(&buffer->read_lock))
			return -ERESTARTSYS;
		done = copy_chunks(buffer, to, count);
		mutex_unlock(&buffer->read_lock);
		if (done || last_try)
			return done;
		if (file->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(buffer->readers, ready_or_tick(buffer)))
			return -ERESTARTSYS;
	}
	return 0;
}

static __poll_t buffer_poll(struct file *file, poll_table *wait)
{
	struct reader *reader = file->private_data;

	note_reader(reader);
	poll_wait(file, &reader->buffer->readers, wait);
	if (ended(reader->buffer))
		return EPOLLIN | EPOLLRDNORM | EPOLLRDHUP;
	if (!ready_or_tick(reader->buffer))
		return 0;
	return EPOLLIN | EPOLLRDNORM | (READ_ONCE(reader->buffer->wanted) ? EPOLLPRI : 0);
}

static int buffer_open(struct inode *inode, struct file *file)
{
	struct itrace_buffer *buffer = inode->i_private;
	struct itrace_channel *channel = buffer->channel;
	struct reader *reader;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	reader = kzalloc(sizeof(*reader), GFP_KERNEL);
	if (!reader)
		return -ENOMEM;
	reader->buffer = buffer;
	file->private_data = reader;
	kref_get(&channel->refs);

	raw_spin_lock_irq(&channel->readers_lock);
	list_add(&reader->node, &channel->readers);
	raw_spin_unlock_irq(&channel->readers_lock);

	/* An earlier reader may have taken the start of the present span. */
	atomic_inc(&channel->restarts);
	return stream_open(inode, file);
}

static int buffer_release(struct inode *inode, struct file *file)
{
	struct reader *reader = file->private_data;
	struct itrace_channel *channel = reader->buffer->channel;

	raw_spin_lock_irq(&channel->readers_lock);
	list_del(&reader->node);
	raw_spin_unlock_irq(&channel->readers_lock);

	/* Likewise for the next reader, which may come long after. */
	atomic_inc(&channel->restarts);
	put_pid(reader->process);
	kfree(reader);
	itrace_channel_put(channel);
	return 0;
}

const struct file_operations itrace_buffer_fops = {
	.owner = THIS_MODULE,
	.open = buffer_open,
	.read = buffer_read,
	.poll = buffer_poll,
	.release = buffer_release,
};
