// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a channel. Its files exist from the start, for every possible
 * CPU, so that readers need not watch for hotplug. Relay allocates the memory
 * behind them when tracing first starts and when a CPU comes online.
 *
 * Left to itself, relay would call the OOM killer for that. So each CPU has a relay
 * channel of one buffer, which is only ever allocated where we can forbid it.
 */

#include <linux/cpuhotplug.h>
#include <linux/debugfs.h>
#include <linux/relay.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "buffer/channel.h"
#include "memory.h"

/* Counts offline CPUs too, as a CPU must not fail to come online for our limit. */
static atomic_long_t promised_kb;
static int hotplug_state;

static struct dentry *adopt_relay_buffer(const char *name, struct dentry *parent, umode_t mode,
					 struct rchan_buf *buf, int *is_global)
{
	struct itrace_buffer *buffer = buf->chan->private_data;

	*is_global = 1;
	buffer->ring.base = buf->start;
	buffer->ring.subbuf_size = buf->chan->subbuf_size;
	return buffer->file;
}

static int keep_file(struct dentry *file)
{
	return 0;
}

static const struct rchan_callbacks relay_callbacks = {
	.create_buf_file = adopt_relay_buffer,
	.remove_buf_file = keep_file,
};

/* A CPU that goes offline keeps its buffer, which may be unread. */
static int allocate_buffer(unsigned int cpu, struct hlist_node *node)
{
	struct itrace_channel *channel = container_of(node, struct itrace_channel, hotplug);
	struct itrace_buffer *buffer = per_cpu_ptr(channel->buffers, cpu);
	size_t size = (size_t)channel->size_kb * SZ_1K;
	unsigned int flags;

	if (!buffer->relay && itrace_memory_to_spare(size)) {
		/* An allocation that may not enter file systems never kills. */
		flags = memalloc_nofs_save();
		buffer->relay = relay_open("cpu", NULL, size / ITRACE_SUBBUFS, ITRACE_SUBBUFS,
					   &relay_callbacks, buffer);
		memalloc_nofs_restore(flags);
	}
	return buffer->relay ? 0 : -ENOMEM;
}

static void free_buffers(struct itrace_channel *channel)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct itrace_buffer *buffer = per_cpu_ptr(channel->buffers, cpu);

		/* A reader does not touch the memory of an empty ring. */
		mutex_lock(&buffer->read_lock);
		WRITE_ONCE(buffer->ring.head, 0);
		atomic64_set(&buffer->ring.tail, 0);
		mutex_unlock(&buffer->read_lock);
		relay_close(buffer->relay);
		buffer->relay = NULL;
		buffer->ring.base = NULL;
	}
	atomic_long_sub(channel->promised_kb, &promised_kb);
	channel->promised_kb = 0;
}

int itrace_channel_allocate(struct itrace_channel *channel)
{
	long limit_kb = totalram_pages() / 2 * (PAGE_SIZE / SZ_1K);
	int err;

	if (channel->promised_kb)
		return 0;
	channel->promised_kb = (long)channel->size_kb * num_present_cpus();
	if (atomic_long_add_return(channel->promised_kb, &promised_kb) > limit_kb)
		err = -ENOSPC;
	else if (!itrace_memory_to_spare((u64)channel->size_kb * SZ_1K * num_online_cpus()))
		err = -ENOMEM;
	else
		err = cpuhp_state_add_instance(hotplug_state, &channel->hotplug);
	if (err)
		free_buffers(channel);
	return err;
}

static void deallocate(struct itrace_channel *channel)
{
	if (!channel->promised_kb)
		return;
	cpuhp_state_remove_instance_nocalls(hotplug_state, &channel->hotplug);
	free_buffers(channel);
}

int itrace_channel_resize(struct itrace_channel *channel, unsigned int size_kb)
{
	unsigned int cpu;

	if (!size_kb)
		return -EINVAL;
	if (size_kb > ITRACE_BUFFER_KB_MAX)
		return -ERANGE;
	/* Pairs with itrace_channel_drop_target(). */
	if (atomic_read_acquire(&channel->targets))
		return -EBUSY;
	for_each_possible_cpu(cpu)
		if (itrace_buffer_unread(per_cpu_ptr(channel->buffers, cpu)))
			return -EBUSY;

	deallocate(channel);
	WRITE_ONCE(channel->size_kb, max_t(unsigned int, size_kb, ITRACE_BUFFER_KB_MIN));
	return 0;
}

void itrace_channel_add_target(struct itrace_channel *channel)
{
	/* What was written before may have gone to another file. */
	if (atomic_inc_return(&channel->targets) == 1)
		atomic_inc(&channel->restarts);
}

void itrace_channel_drop_target(struct itrace_channel *channel)
{
	if (atomic_dec_and_test(&channel->targets))
		irq_work_queue(&channel->ended);
}

static void wake_all_readers(struct irq_work *work)
{
	struct itrace_channel *channel = container_of(work, struct itrace_channel, ended);
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		wake_up_interruptible(&per_cpu_ptr(channel->buffers, cpu)->readers);
}

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct itrace_buffer, wakeup)->readers);
}

static void tick(struct work_struct *work)
{
	wake_up_interruptible(&container_of(work, struct itrace_buffer, tick.work)->readers);
}

static void free_channel(struct kref *refs)
{
	struct itrace_channel *channel = container_of(refs, struct itrace_channel, refs);
	unsigned int cpu;

	irq_work_sync(&channel->ended);
	for_each_possible_cpu(cpu) {
		struct itrace_buffer *buffer = per_cpu_ptr(channel->buffers, cpu);

		irq_work_sync(&buffer->wakeup);
		cancel_delayed_work_sync(&buffer->tick);
		kvfree(buffer->chunk);
	}
	free_percpu(channel->buffers);
	kfree(channel);
}

void itrace_channel_put(struct itrace_channel *channel)
{
	kref_put(&channel->refs, free_channel);
}

void itrace_channel_destroy(struct itrace_channel *channel)
{
	unsigned int cpu;

	deallocate(channel);
	/* With no targets left, readers are on their way out; this waits for them. */
	for_each_possible_cpu(cpu)
		debugfs_remove(per_cpu_ptr(channel->buffers, cpu)->file);
	itrace_channel_put(channel);
}

struct itrace_channel *itrace_channel_create(struct dentry *dir,
					     const struct itrace_channel_ops *ops, void *owner)
{
	struct itrace_channel *channel;
	unsigned int cpu;
	int err = 0;

	channel = kzalloc(sizeof(*channel), GFP_KERNEL);
	if (!channel)
		return ERR_PTR(-ENOMEM);
	channel->buffers = alloc_percpu(struct itrace_buffer);
	if (!channel->buffers) {
		kfree(channel);
		return ERR_PTR(-ENOMEM);
	}
	kref_init(&channel->refs);
	channel->ops = ops;
	channel->owner = owner;
	channel->size_kb = ITRACE_BUFFER_KB_DEFAULT;
	init_irq_work(&channel->ended, wake_all_readers);
	raw_spin_lock_init(&channel->readers_lock);
	INIT_LIST_HEAD(&channel->readers);

	for_each_possible_cpu(cpu) {
		struct itrace_buffer *buffer = per_cpu_ptr(channel->buffers, cpu);
		char name[sizeof("cpu4294967295")];

		buffer->channel = channel;
		init_waitqueue_head(&buffer->readers);
		init_irq_work(&buffer->wakeup, wake_readers);
		INIT_DELAYED_WORK(&buffer->tick, tick);
		mutex_init(&buffer->read_lock);

		snprintf(name, sizeof(name), "cpu%u", cpu);
		buffer->file = debugfs_create_file(name, 0400, dir, buffer, &itrace_buffer_fops);
		err = err ?: PTR_ERR_OR_ZERO(buffer->file);
	}
	if (err) {
		itrace_channel_destroy(channel);
		return ERR_PTR(err);
	}
	return channel;
}

int itrace_channels_init(void)
{
	hotplug_state = cpuhp_setup_state_multi(CPUHP_BP_PREPARE_DYN, "itrace/buffers:prepare",
						allocate_buffer, NULL);
	return min(hotplug_state, 0);
}

void itrace_channels_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
