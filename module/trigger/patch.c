// SPDX-License-Identifier: GPL-2.0

#include <linux/highmem.h>
#include <linux/hugetlb_inline.h>
#include <linux/magic.h>
#include <linux/pagemap.h>

#include "arch.h"
#include "compat.h"
#include "trigger/patch.h"

#define UNIT		ITRACE_BREAKPOINT_SIZE
#define REACH		ITRACE_CODE_BEFORE

static const uprobe_opcode_t breakpoint = UPROBE_SWBP_INSN;

bool itrace_is_breakpoint(const u8 *code)
{
	return !memcmp(code, &breakpoint, UNIT);
}

/*
 * Goes from @live and @original in @direction for as long as they agree, and
 * returns whether that was for all of @size. Padding is no evidence.
 */
static bool agree(const u8 *live, const u8 *original, int direction, unsigned int size,
		  unsigned int *evidence)
{
	for (; size; size -= UNIT, live += direction * UNIT, original += direction * UNIT) {
		if (itrace_is_breakpoint(live))
			continue;
		if (memcmp(live, original, UNIT))
			return false;
		if (memchr_inv(live, 0, UNIT))
			*evidence += UNIT;
	}
	return true;
}

static unsigned int evidence_for(const struct itrace_sample *sample,
				 const struct itrace_trigger *trigger)
{
	unsigned int after = 0, before = 0;

	agree(sample->code, trigger->code, 1, REACH, &after);
	agree(sample->before + REACH - UNIT, trigger->before + REACH - UNIT, -1, REACH, &before);
	/* A program's own trap may well follow a common epilogue. */
	return after + before >= ITRACE_EVIDENCE_STRONG ? after + before : after;
}

bool itrace_sample_is(const struct itrace_sample *sample, const struct itrace_trigger *trigger)
{
	unsigned int evidence = 0;

	/* What follows the end of the copy does not count against it. */
	return agree(sample->code, trigger->code, 1, REACH, &evidence) ||
	       evidence_for(sample, trigger) >= ITRACE_EVIDENCE_STRONG;
}

struct itrace_trigger *itrace_sample_origin(const struct itrace_sample *sample,
					 struct itrace_trigger *const *triggers, unsigned int count,
					 unsigned int evidence)
{
	struct itrace_trigger *best = NULL;
	bool disputed = false;

	if (!itrace_is_breakpoint(sample->code))
		return NULL;
	while (count--) {
		struct itrace_trigger *trigger = triggers[count];
		unsigned int found = evidence_for(sample, trigger);

		if (found < evidence || !READ_ONCE(trigger->placed) ||
		    !itrace_trigger_needs_breakpoint(trigger) || itrace_is_breakpoint(trigger->code))
			continue;
		disputed = best && found == evidence &&
			   (disputed || memcmp(best->code, trigger->code, UNIT));
		best = trigger;
		evidence = found;
	}
	return disputed ? NULL : best;
}

void itrace_sample_peek(struct itrace_sample *sample, u64 addr)
{
	u8 *to = (u8 *)sample;
	unsigned int at;
	u64 value;

	for (at = 0; at < sizeof(*sample); at += UNIT) {
		if (!itrace_arch_peek_user(addr - REACH + at, UNIT, &value))
			value = 0;
		memcpy(to + at, &value, UNIT);
	}
}

static struct page *get_page_at(struct mm_struct *mm, u64 addr, unsigned int flags)
{
	struct page *page;

	return itrace_get_remote_page(mm, addr & PAGE_MASK, flags, &page, NULL) == 1 ? page : NULL;
}

/* Within one page. */
static bool read_piece(struct mm_struct *mm, u64 addr, void *to, size_t size)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	struct page *page = vma && size ? get_page_at(mm, addr, FOLL_FORCE) : NULL;

	if (!page)
		return false;
	memcpy_from_page(to, page, offset_in_page(addr), size);
	put_page(page);
	return true;
}

bool itrace_sample_read(struct itrace_sample *sample, struct mm_struct *mm, u64 addr)
{
	size_t first = min_t(size_t, sizeof(*sample), PAGE_SIZE - offset_in_page(addr - REACH));
	u8 *to = (u8 *)sample;
	bool low, high;

	memset(sample, 0, sizeof(*sample));
	low = read_piece(mm, addr - REACH, to, first);
	high = read_piece(mm, addr - REACH + first, to + first, sizeof(*sample) - first);
	return first > REACH ? low : high;
}

bool itrace_is_nameless(struct vm_area_struct *vma)
{
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;

	return !inode || is_vm_hugetlb_page(vma) ||
	       (inode->i_sb->s_magic == TMPFS_MAGIC && !inode->i_nlink);
}

bool itrace_maps_file(struct vm_area_struct *vma, u64 addr, const struct itrace_trigger *trigger,
		      u64 offset)
{
	return vma->vm_file && file_inode(vma->vm_file) == trigger->inode &&
	       addr - vma->vm_start + ((u64)vma->vm_pgoff << PAGE_SHIFT) == offset;
}

/* The kernel makes no private copy of a read-only page of hugetlbfs. */
static bool copies_on_write(struct vm_area_struct *vma)
{
	return itrace_vma_is_cow(vma) && !is_vm_hugetlb_page(vma);
}

bool itrace_can_plant(struct vm_area_struct *vma, u64 addr)
{
	struct page *page = NULL;

	if (copies_on_write(vma))
		page = get_page_at(vma->vm_mm, addr, FOLL_WRITE | FOLL_FORCE);
	if (page)
		put_page(page);
	return page;
}

/* Takes over the reference to @page, which may be NULL. */
static bool swap_code(struct page *page, u64 addr, const void *old, const void *new)
{
	uprobe_opcode_t *code, opcode;
	bool found;

	if (!page)
		return false;
	memcpy(&opcode, new, UNIT);
	code = kmap_local_page(page) + offset_in_page(addr);
	found = !memcmp(code, old, UNIT);
	if (found) {
		WRITE_ONCE(*code, opcode);
		itrace_arch_flush_code(code);
		set_page_dirty_lock(page);
	}
	found |= *code == opcode;
	kunmap_local(code);
	put_page(page);
	return found;
}

bool itrace_plant(struct mm_struct *mm, u64 addr, const struct itrace_trigger *trigger)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);

	return vma && copies_on_write(vma) &&
	       swap_code(get_page_at(mm, addr, FOLL_WRITE | FOLL_FORCE), addr, trigger->code,
			 &breakpoint);
}

bool itrace_unplant(struct mm_struct *mm, u64 addr, const struct itrace_trigger *trigger)
{
	struct vm_area_struct *vma = vma_lookup(mm, addr);
	unsigned int flags = FOLL_FORCE;

	if (!vma)
		return false;
	/* A breakpoint that was copied into shared memory is wrong for all who see it. */
	if (copies_on_write(vma) || vma->vm_flags & VM_WRITE)
		flags |= FOLL_WRITE;
	else if (!itrace_is_nameless(vma))
		return false;
	return swap_code(get_page_at(mm, addr, flags), addr, &breakpoint, trigger->code);
}

int itrace_semaphore_add(struct mm_struct *mm, u64 addr, int change)
{
	struct page *page = get_page_at(mm, addr, change ? FOLL_WRITE : 0);
	u16 *semaphore;
	int value;

	if (!page)
		return -EFAULT;
	semaphore = kmap_local_page(page) + offset_in_page(addr);
	value = max(READ_ONCE(*semaphore) + change, 0);
	if (change) {
		WRITE_ONCE(*semaphore, value);
		set_page_dirty_lock(page);
	}
	kunmap_local(semaphore);
	put_page(page);
	return value;
}

/* Allocates none where the program has put nothing. */
static struct page *get_used_page(struct vm_area_struct *vma, u64 addr)
{
	struct page *page = NULL;

	if (vma->vm_file && !is_vm_hugetlb_page(vma)) {
		page = find_get_page(vma->vm_file->f_mapping, linear_page_index(vma, addr));
		if (!page)
			return NULL;
		put_page(page);
	}
	return get_page_at(vma->vm_mm, addr, FOLL_FORCE | FOLL_DUMP);
}

static bool within_padding(const u8 *code, unsigned int at)
{
	return at && at + UNIT < PAGE_SIZE && itrace_is_breakpoint(code + at - UNIT) &&
	       itrace_is_breakpoint(code + at + UNIT);
}

static void unplant_page(struct vm_area_struct *vma, u64 addr, u8 *code,
			 struct itrace_trigger *const *triggers, unsigned int count)
{
	struct page *page = get_used_page(vma, addr);
	struct itrace_sample sample;
	struct itrace_trigger *trigger;
	unsigned int at;

	if (!page)
		return;
	memcpy_from_page(code, page, 0, PAGE_SIZE);
	put_page(page);
	for (at = 0; at < PAGE_SIZE; at += UNIT) {
		if (!itrace_is_breakpoint(code + at) || within_padding(code, at) ||
		    !itrace_sample_read(&sample, vma->vm_mm, addr + at))
			continue;
		trigger = itrace_sample_origin(&sample, triggers, count, ITRACE_EVIDENCE_STRONG);
		if (trigger && itrace_unplant(vma->vm_mm, addr + at, trigger))
			memcpy(code + at, trigger->code, UNIT);
		cond_resched();
	}
}

void itrace_unplant_copies(struct mm_struct *mm, struct itrace_trigger *const *triggers,
			   unsigned int count)
{
	u8 *code = kmalloc(PAGE_SIZE, GFP_KERNEL);
	struct vm_area_struct *vma;
	unsigned long addr = 0;

	while (code) {
		/* For a page at a time, so that the program is not held up. */
		mmap_read_lock(mm);
		vma = find_vma(mm, addr);
		if (vma && vma->vm_flags & VM_EXEC && itrace_is_nameless(vma)) {
			addr = max(addr, vma->vm_start);
			unplant_page(vma, addr, code, triggers, count);
			addr += PAGE_SIZE;
		} else if (vma) {
			addr = vma->vm_end;
		}
		mmap_read_unlock(mm);
		if (!vma)
			break;
		cond_resched();
	}
	kfree(code);
}
