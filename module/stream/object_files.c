// SPDX-License-Identifier: GPL-2.0
/*
 * By the time that a recorder reads of a mapping in the group, its path may
 * lead nowhere. So it is handed the file itself when code first runs in it.
 *
 * The thread waits meanwhile. Its file is then still unchanged, and is held no
 * longer than the program holds it, which may go on to unmount it. Only a path
 * is kept, so that neither locks nor the right to write outlive the mapping.
 */

#include <linux/debugfs.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "memory.h"
#include "stream/object_files.h"
#include "stream/record.h"

/* After one such wait in vain, nobody waits until the recorder has caught up. */
#define THREAD_PATIENCE		HZ
/* A recorder that takes nothing for so long loses what was kept for it. */
#define KEEPING_TIME		(5 * HZ)
#define OFFERS_MAX		1024
/* An object that is crowded out of these is only offered once more. */
#define REMEMBERED		4096

struct offer {
	struct list_head node;
	struct path path;	/* all NULL if the mapping is of no regular file */
	u64 key, serial;
	size_t size;
	struct itrace_object_offer header;
	u8 map[];
};

struct remembered {
	u64 key, serial;
};

struct itrace_object_files {
	struct kref refs;
	struct dentry *file;
	siphash_key_t secret;
	wait_queue_head_t reader, threads;
	struct delayed_work expiry;

	struct mutex lock;		/* the fields below */
	struct remembered *remembered;	/* NULL unless the file is open */
	struct list_head offers;
	unsigned int nr_offers;
	u64 offered, taken, done;	/* the latest serial numbers */
	bool overdue;
};

static void free_offer(struct offer *offer)
{
	path_put(&offer->path);
	kfree(offer);
}

/* The caller has the lock, and lets go of it here: putting a path may wait for a file system. */
static void withdraw_and_unlock(struct itrace_object_files *files)
{
	struct offer *offer, *next;
	LIST_HEAD(withdrawn);

	list_splice_init(&files->offers, &withdrawn);
	WRITE_ONCE(files->nr_offers, 0);
	files->taken = files->offered;
	WRITE_ONCE(files->done, files->offered);
	mutex_unlock(&files->lock);

	wake_up_all(&files->threads);
	list_for_each_entry_safe(offer, next, &withdrawn, node)
		free_offer(offer);
}

static void expire(struct work_struct *work)
{
	struct itrace_object_files *files = container_of(work, typeof(*files), expiry.work);

	mutex_lock(&files->lock);
	if (!files->remembered || !files->nr_offers) {
		mutex_unlock(&files->lock);
		return;
	}
	memset(files->remembered, 0, REMEMBERED * sizeof(*files->remembered));
	withdraw_and_unlock(files);
}

static void describe(struct offer *offer, const struct itrace_mapping *mapping, bool of_process,
		     const siphash_key_t *secret)
{
	u8 *identity = itrace_put_map_place(offer->map, 0, mapping);
	u8 *end = itrace_put_map_identity(identity, mapping);

	offer->size = end - (u8 *)&offer->header;
	offer->key = siphash(identity, end - identity, secret) + (of_process ? offer->header.pid : 0);
}

static struct offer *make_offer(struct itrace_object_files *files, struct itrace_mappings *mappings,
				unsigned long addr, u32 pid)
{
	struct offer *offer = kzalloc(ITRACE_OBJECT_OFFER_MAX + sizeof(*offer), GFP_KERNEL);
	struct mm_struct *mm = mappings->notifier.mm;
	const struct itrace_mapping *mapping;
	struct vm_area_struct *vma;
	struct file *file;

	if (!offer)
		return NULL;
	offer->header.pid = pid;
	mmap_read_lock(mm);
	vma = vma_lookup(mm, addr);
	file = vma ? vma->vm_file : NULL;

	local_irq_disable();
	mapping = itrace_mappings_find(mappings, addr);
	/* A JIT compiler's code is named by a file of the process, so each has to be told of. */
	if (mapping)
		describe(offer, mapping, file ? !file_inode(file)->i_nlink : !mapping->path_size,
			 &files->secret);
	local_irq_enable();

	if (mapping && file && S_ISREG(file_inode(file)->i_mode)) {
		offer->path = *itrace_file_path(file);
		path_get(&offer->path);
	}
	mmap_read_unlock(mm);
	if (mapping)
		return offer;
	kfree(offer);
	return NULL;
}

/* Takes over @offer. Returns the serial number that is to be waited for, or 0. */
static u64 enqueue(struct itrace_object_files *files, struct offer *offer)
{
	struct remembered *known;
	u64 serial = 0;

	mutex_lock(&files->lock);
	known = files->remembered ? &files->remembered[offer->key % REMEMBERED] : NULL;
	if (known && known->key == offer->key) {
		serial = known->serial;
	} else if (known && files->nr_offers < OFFERS_MAX) {
		serial = ++files->offered;
		offer->serial = serial;
		*known = (struct remembered) { offer->key, serial };
		list_add_tail(&offer->node, &files->offers);
		WRITE_ONCE(files->nr_offers, files->nr_offers + 1);
		queue_delayed_work(system_dfl_wq, &files->expiry, KEEPING_TIME);
		wake_up_interruptible(&files->reader);
		offer = NULL;
	}
	mutex_unlock(&files->lock);
	if (offer)
		free_offer(offer);
	return serial;
}

void itrace_object_files_offer(struct itrace_object_files *files, struct itrace_mappings *mappings,
			       unsigned long addr, u32 pid)
{
	struct offer *offer = make_offer(files, mappings, addr, pid);
	u64 serial = offer ? enqueue(files, offer) : 0;

	if (wait_event_idle_timeout(files->threads,
				    READ_ONCE(files->done) >= serial || READ_ONCE(files->overdue),
				    THREAD_PATIENCE))
		return;
	mutex_lock(&files->lock);
	if (files->done < serial)
		WRITE_ONCE(files->overdue, true);
	mutex_unlock(&files->lock);
}

/* To ask for the next offer is to be done with the last. */
static struct offer *take_offer(struct itrace_object_files *files)
{
	struct offer *offer;

	mutex_lock(&files->lock);
	WRITE_ONCE(files->done, files->taken);
	offer = list_first_entry_or_null(&files->offers, struct offer, node);
	if (offer) {
		list_del(&offer->node);
		WRITE_ONCE(files->nr_offers, files->nr_offers - 1);
		files->taken = offer->serial;
		mod_delayed_work(system_dfl_wq, &files->expiry, KEEPING_TIME);
	} else {
		WRITE_ONCE(files->overdue, false);
		cancel_delayed_work(&files->expiry);
	}
	mutex_unlock(&files->lock);
	wake_up_all(&files->threads);
	return offer;
}

/* O_PATH grants nothing: the recorder opens the file with its own rights. */
static ssize_t hand_over(struct offer *offer, char __user *to)
{
	int fd = offer->path.dentry ? get_unused_fd_flags(O_CLOEXEC) : -ENOENT;
	struct file *file = fd < 0 ? NULL : dentry_open(&offer->path, O_PATH, current_cred());
	bool copied;

	offer->header.fd = IS_ERR_OR_NULL(file) ? -1 : fd;
	copied = !copy_to_user(to, &offer->header, offer->size);
	if (copied && !IS_ERR_OR_NULL(file)) {
		fd_install(fd, file);
		return offer->size;
	}
	if (!IS_ERR_OR_NULL(file))
		fput(file);
	if (fd >= 0)
		put_unused_fd(fd);
	return copied ? offer->size : -EFAULT;
}

/* Never waits, as deleting the group would have to wait for that. */
static ssize_t objects_read(struct file *file, char __user *to, size_t count, loff_t *offset)
{
	struct offer *offer;
	ssize_t result;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (count < ITRACE_OBJECT_OFFER_MAX)
		return -EINVAL;
	offer = take_offer(file->private_data);
	if (!offer)
		return -EAGAIN;
	result = hand_over(offer, to);
	free_offer(offer);
	return result;
}

static __poll_t objects_poll(struct file *file, poll_table *wait)
{
	struct itrace_object_files *files = file->private_data;

	poll_wait(file, &files->reader, wait);
	return READ_ONCE(files->nr_offers) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int objects_open(struct inode *inode, struct file *file)
{
	struct itrace_object_files *files = inode->i_private;
	struct remembered *remembered;
	bool busy;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	remembered = kvcalloc(REMEMBERED, sizeof(*remembered), ITRACE_GFP_LARGE);
	if (!remembered)
		return -ENOMEM;
	mutex_lock(&files->lock);
	busy = files->remembered;
	if (!busy) {
		WRITE_ONCE(files->remembered, remembered);
		WRITE_ONCE(files->overdue, false);
	}
	mutex_unlock(&files->lock);
	if (busy) {
		kvfree(remembered);
		return -EBUSY;
	}
	kref_get(&files->refs);
	file->private_data = files;
	return stream_open(inode, file);
}

static int objects_release(struct inode *inode, struct file *file)
{
	struct itrace_object_files *files = file->private_data;

	mutex_lock(&files->lock);
	kvfree(files->remembered);
	WRITE_ONCE(files->remembered, NULL);
	withdraw_and_unlock(files);
	itrace_object_files_put(files);
	return 0;
}

static const struct file_operations objects_fops = {
	.owner = THIS_MODULE,
	.open = objects_open,
	.read = objects_read,
	.poll = objects_poll,
	.release = objects_release,
};

static void free_files(struct kref *refs)
{
	struct itrace_object_files *files = container_of(refs, struct itrace_object_files, refs);

	cancel_delayed_work_sync(&files->expiry);
	kfree(files);
}

struct itrace_object_files *itrace_object_files_get(struct itrace_object_files *files)
{
	if (!files || !READ_ONCE(files->remembered))
		return NULL;
	kref_get(&files->refs);
	return files;
}

void itrace_object_files_put(struct itrace_object_files *files)
{
	kref_put(&files->refs, free_files);
}

struct itrace_object_files *itrace_object_files_create(struct dentry *dir)
{
	struct itrace_object_files *files;
	struct dentry *file;

	/* The default group's folder holds those of the others, and one may be called "objects". */
	if (IS_ROOT(dir->d_parent))
		return NULL;
	files = kzalloc(sizeof(*files), GFP_KERNEL);
	if (!files)
		return ERR_PTR(-ENOMEM);
	kref_init(&files->refs);
	get_random_bytes(&files->secret, sizeof(files->secret));
	init_waitqueue_head(&files->reader);
	init_waitqueue_head(&files->threads);
	INIT_DELAYED_WORK(&files->expiry, expire);
	mutex_init(&files->lock);
	INIT_LIST_HEAD(&files->offers);

	file = debugfs_create_file("objects", 0400, dir, files, &objects_fops);
	if (IS_ERR(file)) {
		kfree(files);
		return ERR_CAST(file);
	}
	files->file = file;
	return files;
}

void itrace_object_files_destroy(struct itrace_object_files *files)
{
	if (!files)
		return;
	debugfs_remove(files->file);
	itrace_object_files_put(files);
}
