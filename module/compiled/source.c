// SPDX-License-Identifier: GPL-2.0
/*
 * write() changes a file's pages with no word to those who map them. So a file is
 * trusted only while it can have no writer, or has none and would show a past one.
 */

#include <linux/magic.h>
#include <linux/slab.h>

#include "compat.h"
#include "compiled/source.h"

/* In memory and over a network, a writer can come and go and leave the time as it was. */
static bool stamps_writes(const struct inode *inode)
{
	return inode->i_sb->s_type->fs_flags & FS_REQUIRES_DEV;
}

bool itrace_source_unchanged(const struct itrace_source *source)
{
	struct inode *inode = source->inode;
	struct timespec64 ctime;

	if (atomic_read(&inode->i_writecount) > 0)
		return false;
	/* A writer that has gone had changed the time first. */
	smp_rmb();
	ctime = itrace_inode_ctime(inode);
	return timespec64_equal(&ctime, &source->ctime) &&
	       (source->executing || sb_rdonly(inode->i_sb) || stamps_writes(inode));
}

static void try_trust(struct itrace_source *source, struct vm_area_struct *vma)
{
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;
	struct timespec64 now;
	struct file *program;

	/* A FUSE server can store straight into the page cache, and a memfd shows no writer. */
	if (!inode || !S_ISREG(inode->i_mode) || inode->i_sb->s_magic == FUSE_SUPER_MAGIC ||
	    IS_DAX(inode) || (!inode->i_nlink && !stamps_writes(inode)))
		return;
	rcu_read_lock();
	program = rcu_dereference(vma->vm_mm->exe_file);
	source->executing = program == vma->vm_file && atomic_read(&inode->i_writecount) < 0;
	rcu_read_unlock();

	source->inode = inode;
	source->ctime = itrace_inode_ctime(inode);
	/* Within one tick of the clock, the next write would not show. */
	now = current_time(inode);
	if (!itrace_source_unchanged(source) || timespec64_compare(&source->ctime, &now) >= 0)
		source->inode = NULL;
}

struct itrace_source *itrace_source_create(struct itrace_mappings *mappings, unsigned long addr)
{
	struct vm_area_struct *vma = vma_lookup(mappings->notifier.mm, addr);
	struct itrace_source *source;

	if (!vma || !(vma->vm_flags & VM_EXEC))
		return NULL;
	source = kzalloc(sizeof(*source), GFP_KERNEL);
	if (!source)
		return NULL;
	source->mapping = itrace_mappings_copy(mappings, addr);
	if (!source->mapping) {
		kfree(source);
		return NULL;
	}
	source->first = max(vma->vm_start, source->mapping->range.start);
	source->last = min(vma->vm_end - 1, source->mapping->range.last);
	try_trust(source, vma);
	return source;
}

void itrace_source_destroy(struct itrace_source *source)
{
	kfree(source->mapping);
	kfree(source);
}
