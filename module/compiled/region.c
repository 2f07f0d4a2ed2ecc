// SPDX-License-Identifier: GPL-2.0
/*
 * The mappings are those of an empty shmem file, with our pages put into them. Each page
 * has a reference for being mapped, and nothing in a mapping points into the module, so
 * neither the memory nor the module has to outlive a mapping that the process holds on to.
 */

#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/pkeys.h>
#include <linux/slab.h>
#include <linux/userfaultfd_k.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "compiled/region.h"
#include "memory.h"

/* All regions take this part of memory at most. */
#define MEMORY_SHARE	16

/* Out of reach of fork, core files, debuggers and mlock. */
#define OUR_FLAGS	(VM_IO | VM_MIXEDMAP | VM_DONTCOPY | VM_DONTDUMP | VM_DONTEXPAND)

static atomic_long_t all_bytes;

static size_t shared_size(unsigned int capacity)
{
	return ITRACE_AREA_DATA + PAGE_ALIGN(itrace_area_code_size(capacity));
}

static size_t whole_size(unsigned int capacity)
{
	return shared_size(capacity) + itrace_area_private_size(capacity);
}

struct itrace_region *itrace_region_create(unsigned int capacity, unsigned long start)
{
	size_t size = whole_size(capacity);
	struct itrace_region *region = NULL;
	void *shared = NULL, *private = NULL;

	if (atomic_long_add_return(size, &all_bytes) / PAGE_SIZE <=
		    totalram_pages() / MEMORY_SHARE &&
	    itrace_memory_to_spare(size)) {
		region = kzalloc(sizeof(*region), ITRACE_GFP_LARGE);
		shared = __vmalloc(shared_size(capacity), ITRACE_GFP_LARGE | __GFP_ZERO);
		private = __vmalloc(itrace_area_private_size(capacity), ITRACE_GFP_LARGE);
	}
	if (!region || !shared || !private) {
		kfree(region);
		vfree(shared);
		vfree(private);
		atomic_long_sub(size, &all_bytes);
		return NULL;
	}
	region->shared = shared;
	region->start = start;
	region->size = shared_size(capacity);
	region->changed_first = U64_MAX;
	region->area = itrace_area_init(private, capacity, start + ITRACE_AREA_DATA, shared,
					shared + ITRACE_AREA_DATA);
	return region;
}

static int fill(struct vm_area_struct *vma, const void *memory)
{
	unsigned long addr;
	int err = 0;

	itrace_vm_flags_mod(vma, OUR_FLAGS, vma->vm_flags & VM_EXEC ? VM_MAYWRITE : VM_MAYEXEC);
	for (addr = vma->vm_start; !err && addr < vma->vm_end; addr += PAGE_SIZE)
		err = vm_insert_page(vma, addr, vmalloc_to_page(memory + (addr - vma->vm_start)));
	return err;
}

static int map_part(struct itrace_region *region, unsigned long offset, unsigned long size,
		    bool code)
{
	unsigned long start = region->start + offset;
	unsigned long rights = VM_READ | (code ? VM_EXEC : VM_WRITE);
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	unsigned long result;
	int err = -EBUSY;

	result = vm_mmap(region->file, start, size, PROT_READ | (code ? PROT_EXEC : PROT_WRITE),
			 MAP_FIXED_NOREPLACE | (code ? MAP_PRIVATE : MAP_SHARED), offset);
	if (IS_ERR_VALUE(result))
		return result;

	/* The process has had its chance to change that. */
	mmap_write_lock(mm);
	vma = vma_lookup(mm, start);
	if (vma && vma->vm_file == region->file && vma->vm_start == start &&
	    vma->vm_end == start + size &&
	    (vma->vm_flags & (VM_ACCESS_FLAGS | VM_LOCKED)) == rights && !vma_pkey(vma) &&
	    !vma->anon_vma)
		err = fill(vma, region->shared + offset);
	mmap_write_unlock(mm);
	return err;
}

int itrace_region_map(struct itrace_region *region, struct mm_struct *mm, const struct cred *cred)
{
	/* So the security modules decide as if the process had asked. */
	const struct cred *own = override_creds(cred);
	struct file *file = itrace_shmem_file(KBUILD_MODNAME);
	int err = PTR_ERR_OR_ZERO(file);

	if (!err) {
		region->file = file;
		kthread_use_mm(mm);
		err = map_part(region, 0, ITRACE_AREA_DATA, false) ?:
		      map_part(region, ITRACE_AREA_DATA, region->size - ITRACE_AREA_DATA, true);
		kthread_unuse_mm(mm);
	}
	revert_creds(own);
	return err;
}

/* The first of the file's mappings in [*@start, @limit). Returns its size, or 0. */
static unsigned long find_part(struct mm_struct *mm, struct file *file, unsigned long *start,
			       unsigned long limit)
{
	struct vm_area_struct *vma;
	unsigned long size = 0;

	VMA_ITERATOR(vmi, mm, *start);

	mmap_read_lock(mm);
	for_each_vma_range(vmi, vma, limit) {
		/* Unmapping would wait for the process to read its userfaultfd. */
		if (vma->vm_file == file && !userfaultfd_armed(vma)) {
			*start = vma->vm_start;
			size = vma->vm_end - vma->vm_start;
			break;
		}
	}
	mmap_read_unlock(mm);
	return size;
}

void itrace_region_unmap(struct itrace_region *region, struct mm_struct *mm, bool moved)
{
	unsigned long start = moved ? 0 : region->start, size;
	unsigned long limit = moved ? ULONG_MAX : region->start + region->size;

	if (!region->file)
		return;
	kthread_use_mm(mm);
	for (; (size = find_part(mm, region->file, &start, limit)); start += size)
		vm_munmap(start, size);
	kthread_unuse_mm(mm);
}

void itrace_region_destroy(struct itrace_region *region)
{
	if (region->file) {
		unmap_mapping_range(region->file->f_mapping, 0, 0, true);
		fput(region->file);
	}
	atomic_long_sub(whole_size(region->area->capacity), &all_bytes);
	vfree(region->shared);
	vfree(region->area);
	kfree(region);
}
