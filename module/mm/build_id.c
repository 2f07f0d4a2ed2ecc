// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's parser is not exported. This one works on a private copy of the
 * image's first bytes, where linkers put the note; they are untrusted.
 */

#include <linux/elf.h>
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "mm/build_id.h"
#include "mm/fault.h"

#define HEAD_SIZE	ITRACE_IMAGE_HEAD
#define NOTE_BUILD_ID	3
/* Of a whole image, as interrupts may be off. */
#define NOTES_MAX	64

/* Copies the object at @offset out of the head, if it lies within. */
static bool pick(const u8 *head, u64 offset, void *to, size_t size)
{
	if (offset > HEAD_SIZE || size > HEAD_SIZE - offset)
		return false;
	barrier_nospec();
	memcpy(to, head + offset, size);
	return true;
}

static unsigned int search_notes(const u8 *head, u64 offset, u64 size, u8 *id, int *left)
{
	u64 end = offset + min_t(u64, size, HEAD_SIZE);
	struct elf32_note note;
	char name[sizeof("GNU")];

	while (offset < end && (*left)-- > 0 && pick(head, offset, &note, sizeof(note))) {
		u64 name_at = offset + sizeof(note);
		u64 id_at = name_at + ALIGN((u64)note.n_namesz, 4);

		if (note.n_type == NOTE_BUILD_ID && note.n_namesz == sizeof(name) &&
		    pick(head, name_at, name, sizeof(name)) && !memcmp(name, "GNU", sizeof(name)) &&
		    note.n_descsz <= ITRACE_BUILD_ID_MAX && pick(head, id_at, id, note.n_descsz))
			return note.n_descsz;
		offset = id_at + ALIGN((u64)note.n_descsz, 4);
	}
	return 0;
}

static bool pick_segment(const u8 *head, unsigned int index, struct elf64_phdr *segment)
{
	const struct elf64_hdr *wide = (const void *)head;
	const struct elf32_hdr *narrow = (const void *)head;
	struct elf32_phdr small;

	if (head[EI_CLASS] == ELFCLASS64)
		return index < wide->e_phnum &&
		       pick(head, wide->e_phoff + index * sizeof(*segment), segment, sizeof(*segment));

	if (index >= narrow->e_phnum ||
	    !pick(head, narrow->e_phoff + index * sizeof(small), &small, sizeof(small)))
		return false;
	segment->p_type = small.p_type;
	segment->p_offset = small.p_offset;
	segment->p_filesz = small.p_filesz;
	return true;
}

static unsigned int search_image(const u8 *head, u8 *id)
{
	struct elf64_phdr segment;
	unsigned int i, size = 0;
	int left = NOTES_MAX;

	if (memcmp(head, ELFMAG, SELFMAG))
		return 0;
	for (i = 0; !size && pick_segment(head, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			size = search_notes(head, segment.p_offset, segment.p_filesz, id, &left);
	return size;
}

/* The program need never touch this page, so a memory error in it must not be fatal. */
static bool copy_head(void *head, struct page *page)
{
	return !PageHWPoison(page) && !copy_mc_to_kernel(head, page_address(page), HEAD_SIZE);
}

unsigned int itrace_read_build_id(struct mm_struct *mm, unsigned long header,
				  u8 id[ITRACE_BUILD_ID_MAX])
{
	u8 *head = kzalloc(HEAD_SIZE, GFP_KERNEL);
	unsigned int size = 0;
	struct page *page;

	if (!head)
		return 0;
	page = itrace_fault_in(mm, header);
	if (page) {
		size = copy_head(head, page) ? search_image(head, id) : 0;
		put_page(page);
	}
	kfree(head);
	return size;
}

unsigned int itrace_cached_build_id(struct file *file, void *head, u8 id[ITRACE_BUILD_ID_MAX])
{
	struct page *page = find_get_page(file->f_mapping, 0);
	bool copied;

	if (!page)
		return 0;
	copied = PageUptodate(page) && copy_head(head, page);
	put_page(page);
	return copied ? search_image(head, id) : 0;
}
