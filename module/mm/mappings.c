// SPDX-License-Identifier: GPL-2.0
/*
 * Nothing tells a module of a new mapping, so one is looked up when code first
 * runs in it. An mmu notifier says when to forget it.
 */

#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat.h"
#include "mm/build_id.h"
#include "mm/mappings.h"

/* Mappings that have merged or ceased to be code may be known, besides those that exist. */
#define STALE_MAPPINGS	1024
/* All mappings take this part of memory at most. An address space with few may always grow. */
#define MEMORY_SHARE	32
#define SMALL_SPACE	SZ_16K

/* How many mappings may lie between an ELF header and its code. */
#define HEADER_REACH	64

static struct workqueue_struct *workqueue;
static atomic64_t last_id;
static atomic_t nr_spaces;
static atomic_long_t all_bytes;

static struct itrace_mappings *mappings_of(struct mmu_notifier *notifier)
{
	return container_of(notifier, struct itrace_mappings, notifier);
}

static struct itrace_mapping *first_in(struct itrace_mappings *mappings, unsigned long start,
				       unsigned long last)
{
	struct interval_tree_node *node = interval_tree_iter_first(&mappings->tree, start, last);

	return node ? container_of(node, struct itrace_mapping, range) : NULL;
}

const struct itrace_mapping *itrace_mappings_find(struct itrace_mappings *mappings,
						  unsigned long addr)
{
	struct itrace_mapping *mapping;

	if (!mappings)
		return NULL;
	raw_spin_lock(&mappings->lock);
	mapping = first_in(mappings, addr, addr);
	raw_spin_unlock(&mappings->lock);
	return mapping;
}

static size_t size_of(const struct itrace_mapping *mapping)
{
	return struct_size(mapping, path, mapping->path_size);
}

struct itrace_mapping *itrace_mappings_copy(struct itrace_mappings *mappings, unsigned long addr)
{
	const struct itrace_mapping *mapping;
	struct itrace_mapping *copy = NULL;

	rcu_read_lock();
	local_irq_disable();
	mapping = itrace_mappings_find(mappings, addr);
	local_irq_enable();
	if (mapping)
		copy = kmemdup(mapping, size_of(mapping), GFP_NOWAIT | __GFP_NOWARN);
	rcu_read_unlock();
	return copy;
}

/* Other threads may be adding mappings, so this ends after as many as there were. */
static void forget(struct itrace_mappings *mappings, unsigned long start, unsigned long last,
		   bool may_sleep)
{
	unsigned int left = READ_ONCE(mappings->count);

	while (left--) {
		struct itrace_mapping *mapping;
		unsigned long flags;

		raw_spin_lock_irqsave(&mappings->lock, flags);
		mapping = first_in(mappings, start, last);
		if (mapping) {
			interval_tree_remove(&mapping->range, &mappings->tree);
			WRITE_ONCE(mappings->count, mappings->count - 1);
			WRITE_ONCE(mappings->bytes, mappings->bytes - size_of(mapping));
			WRITE_ONCE(mappings->layout, atomic64_inc_return(&last_id));
		}
		raw_spin_unlock_irqrestore(&mappings->lock, flags);
		if (!mapping)
			return;
		atomic_long_sub(size_of(mapping), &all_bytes);
		kfree_rcu(mapping, rcu);
		if (may_sleep)
			cond_resched();
	}
}

/* Then it starts afresh, which costs only more look-ups. */
static bool is_full(const struct itrace_mappings *mappings)
{
	if (READ_ONCE(mappings->count) >= 2U * mappings->notifier.mm->map_count + STALE_MAPPINGS)
		return true;
	return READ_ONCE(mappings->bytes) > SMALL_SPACE &&
	       atomic_long_read(&all_bytes) / PAGE_SIZE > totalram_pages() / MEMORY_SHARE;
}

/* Takes over @mapping. Threads race to learn the same one, and the first stays. */
static void remember(struct itrace_mappings *mappings, struct itrace_mapping *mapping,
		     unsigned long addr)
{
	bool known;

	local_irq_disable();
	known = itrace_mappings_find(mappings, addr);
	local_irq_enable();
	if (known) {
		kfree(mapping);
		return;
	}

	if (is_full(mappings))
		forget(mappings, 0, ULONG_MAX, true);
	else
		forget(mappings, mapping->range.start, mapping->range.last, true);
	atomic_long_add(size_of(mapping), &all_bytes);
	mapping->id = atomic64_inc_return(&last_id);

	raw_spin_lock_irq(&mappings->lock);
	interval_tree_insert(&mapping->range, &mappings->tree);
	WRITE_ONCE(mappings->count, mappings->count + 1);
	WRITE_ONCE(mappings->bytes, mappings->bytes + size_of(mapping));
	raw_spin_unlock_irq(&mappings->lock);
}

static const char *name_of(struct vm_area_struct *vma, char *buffer)
{
	const char *name = NULL;

	if (vma->vm_file)
		name = d_path(itrace_file_path(vma->vm_file), buffer, PATH_MAX);
	else if (vma->vm_ops && vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	return IS_ERR_OR_NULL(name) ? "" : name;
}

void itrace_mapping_describe(struct itrace_mapping *mapping, struct vm_area_struct *vma)
{
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;
	struct timespec64 mtime = inode ? itrace_inode_mtime(inode) : (struct timespec64) {};
	const char *name = name_of(vma, mapping->path);

	mapping->range.start = vma->vm_start;
	mapping->range.last = vma->vm_end - 1;
	mapping->inode = inode;
	mapping->offset = inode ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0;
	mapping->file_size = inode ? i_size_read(inode) : 0;
	mapping->mtime = timespec64_to_ns(&mtime);
	mapping->path_size = strlen(name);
	memmove(mapping->path, name, mapping->path_size);
}

static struct itrace_mapping *describe(struct vm_area_struct *vma)
{
	struct itrace_mapping *roomy = kzalloc(ITRACE_MAPPING_MAX, GFP_KERNEL), *mapping;

	if (!roomy)
		return NULL;
	itrace_mapping_describe(roomy, vma);
	mapping = kmemdup(roomy, size_of(roomy), GFP_KERNEL);
	kfree(roomy);
	return mapping;
}

static bool is_header_of(const struct vm_area_struct *code, const struct vm_area_struct *vma)
{
	return vma && vma->vm_file == code->vm_file && !vma->vm_pgoff && !(vma->vm_flags & VM_IO);
}

/* Where the start of @code's file or special mapping is mapped, or 0. */
static unsigned long find_header(struct vm_area_struct *code)
{
	struct vm_area_struct *vma;
	unsigned int i;

	VMA_ITERATOR(vmi, code->vm_mm, code->vm_start);

	if (!code->vm_file)
		return code->vm_ops && code->vm_ops->name ? code->vm_start : 0;
	if (!S_ISREG(file_inode(code->vm_file)->i_mode))
		return 0;
	/* Most linkers keep the distance that the two have in the file. */
	vma = vma_lookup(code->vm_mm, code->vm_start - (code->vm_pgoff << PAGE_SHIFT));
	if (is_header_of(code, vma))
		return vma->vm_start;
	for (i = 0, vma = vma_next(&vmi); vma && i < HEADER_REACH; i++, vma = vma_prev(&vmi))
		if (is_header_of(code, vma))
			return vma->vm_start;
	return 0;
}

/*
 * Reading the build id takes the mmap lock itself, so this looks twice. The
 * mapping is added under that lock: an unmapping either came first or sees it.
 */
void itrace_mappings_learn(struct itrace_mappings *mappings, unsigned long addr)
{
	struct mm_struct *mm = mappings->notifier.mm;
	u8 build_id[ITRACE_BUILD_ID_MAX];
	struct itrace_mapping *mapping;
	unsigned int build_id_size = 0;
	struct vm_area_struct *vma;
	struct file *file = NULL;
	unsigned long header = 0;

	mmap_read_lock(mm);
	vma = vma_lookup(mm, addr);
	if (vma) {
		header = find_header(vma);
		file = vma->vm_file ? get_file(vma->vm_file) : NULL;
	}
	mmap_read_unlock(mm);

	if (header)
		build_id_size = itrace_read_build_id(mm, header, build_id);

	mmap_read_lock(mm);
	vma = vma_lookup(mm, addr);
	mapping = vma && vma->vm_file == file ? describe(vma) : NULL;
	if (mapping) {
		mapping->build_id_size = build_id_size;
		memcpy(mapping->build_id, build_id, build_id_size);
		remember(mappings, mapping, addr);
	}
	mmap_read_unlock(mm);
	if (file)
		fput(file);
}

static int invalidate(struct mmu_notifier *notifier, const struct mmu_notifier_range *range)
{
	if (range->event == MMU_NOTIFY_UNMAP && range->start < range->end)
		forget(mappings_of(notifier), range->start, range->end - 1,
		       mmu_notifier_range_blockable(range));
	return 0;
}

static struct mmu_notifier *alloc_mappings(struct mm_struct *mm)
{
	struct itrace_mappings *mappings = kzalloc(sizeof(*mappings), GFP_KERNEL);

	if (!mappings)
		return ERR_PTR(-ENOMEM);
	raw_spin_lock_init(&mappings->lock);
	mappings->tree = RB_ROOT_CACHED;
	mappings->layout = atomic64_inc_return(&last_id);
	atomic_inc(&nr_spaces);
	return &mappings->notifier;
}

static void release(struct work_struct *work)
{
	struct itrace_mappings *mappings =
		container_of(to_rcu_work(work), struct itrace_mappings, release);

	forget(mappings, 0, ULONG_MAX, true);
	kfree(mappings);
	if (atomic_dec_and_test(&nr_spaces))
		wake_up_var(&nr_spaces);
}

/* Softirqs are off, and there may be a million mappings. */
static void free_mappings(struct mmu_notifier *notifier)
{
	struct itrace_mappings *mappings = mappings_of(notifier);

	INIT_RCU_WORK(&mappings->release, release);
	queue_rcu_work(workqueue, &mappings->release);
}

static const struct mmu_notifier_ops mappings_ops = {
	.invalidate_range_start = invalidate,
	.alloc_notifier = alloc_mappings,
	.free_notifier = free_mappings,
};

struct itrace_mappings *itrace_mappings_get(struct mm_struct *mm)
{
	struct mmu_notifier *notifier = mmu_notifier_get(&mappings_ops, mm);

	return IS_ERR(notifier) ? NULL : mappings_of(notifier);
}

void itrace_mappings_put(struct itrace_mappings *mappings)
{
	if (mappings)
		mmu_notifier_put(&mappings->notifier);
}

int itrace_mappings_init(void)
{
	workqueue = alloc_workqueue("itrace_space", WQ_UNBOUND, 0);
	return workqueue ? 0 : -ENOMEM;
}

/* mmu_notifier_synchronize() waits for a grace period, not for the callbacks that it ends. */
void itrace_mappings_exit(void)
{
	wait_var_event(&nr_spaces, !atomic_read(&nr_spaces));
	destroy_workqueue(workqueue);
}
