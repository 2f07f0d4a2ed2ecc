// SPDX-License-Identifier: GPL-2.0

#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "files/snapshot.h"

/* A reader may stop short of the end, so the one that was read longest ago gives way. */
#define SNAPSHOTS	16

static DEFINE_MUTEX(snapshots_lock);
static u64 nr_reads;

static struct snapshot {
	/* Never followed. A new file at the same address may be another reader's. */
	const struct file *file;
	const struct inode *inode;
	char *text;
	size_t size;
	u64 last_read;
} snapshots[SNAPSHOTS];

static bool belongs_to(const struct snapshot *snapshot, const struct file *file)
{
	return snapshot->file == file && snapshot->inode == file_inode(file);
}

static struct snapshot *own_or_oldest(const struct file *file)
{
	struct snapshot *snapshot, *oldest = snapshots;

	for (snapshot = snapshots; snapshot < snapshots + SNAPSHOTS; snapshot++) {
		if (belongs_to(snapshot, file))
			return snapshot;
		if (snapshot->last_read < oldest->last_read)
			oldest = snapshot;
	}
	return oldest;
}

ssize_t itrace_snapshot_read(const struct file *file, char *text, char *buf, loff_t offset,
			     size_t count)
{
	struct snapshot *snapshot;
	ssize_t size = -ESTALE;

	mutex_lock(&snapshots_lock);
	snapshot = own_or_oldest(file);
	if (text) {
		kvfree(snapshot->text);
		*snapshot = (struct snapshot) { file, file_inode(file), text, strlen(text) };
	}
	if (belongs_to(snapshot, file) && offset >= snapshot->size) {
		/* Only the length is kept, so that the end stays the end. */
		kvfree(snapshot->text);
		snapshot->text = NULL;
		snapshot->last_read = 0;
		size = 0;
	} else if (belongs_to(snapshot, file) && snapshot->text) {
		snapshot->last_read = ++nr_reads;
		size = memory_read_from_buffer(buf, count, &offset, snapshot->text, snapshot->size);
	}
	mutex_unlock(&snapshots_lock);
	return size;
}

void itrace_snapshots_exit(void)
{
	unsigned int i;

	for (i = 0; i < SNAPSHOTS; i++)
		kvfree(snapshots[i].text);
}
