// SPDX-License-Identifier: GPL-2.0

#include <linux/elf.h>

#include "trigger/segments.h"

#define HEADERS_MAX	64

static bool read_at(struct file *file, void *to, size_t size, loff_t offset)
{
	return offset >= 0 && kernel_read(file, to, size, &offset) == size;
}

/* Returns its type, or -1 past the last. */
static long read_header(struct file *file, const struct elf64_hdr *wide, unsigned int index,
			struct itrace_segment *segment)
{
	const struct elf32_hdr *narrow = (const void *)wide;
	struct elf64_phdr large;
	struct elf32_phdr small;

	if (wide->e_ident[EI_CLASS] == ELFCLASS64) {
		if (index >= wide->e_phnum ||
		    !read_at(file, &large, sizeof(large), wide->e_phoff + index * sizeof(large)))
			return -1;
		*segment = (struct itrace_segment) {
			large.p_offset, large.p_filesz, large.p_vaddr
		};
		return large.p_type;
	}
	if (index >= narrow->e_phnum ||
	    !read_at(file, &small, sizeof(small), narrow->e_phoff + index * sizeof(small)))
		return -1;
	*segment = (struct itrace_segment) { small.p_offset, small.p_filesz, small.p_vaddr };
	return small.p_type;
}

void itrace_segments_read(struct itrace_segments *segments, struct file *file)
{
	struct elf64_hdr elf;
	unsigned int i;
	long type = 0;

	segments->count = 0;
	if (!read_at(file, &elf, sizeof(elf), 0) || memcmp(elf.e_ident, ELFMAG, SELFMAG))
		type = -1;
	for (i = 0; type >= 0 && i < HEADERS_MAX && segments->count < ITRACE_SEGMENTS_MAX; i++) {
		type = read_header(file, &elf, i, &segments->list[segments->count]);
		segments->count += type == PT_LOAD;
	}
	if (!segments->count)
		segments->list[segments->count++] = (struct itrace_segment) { .size = S64_MAX };
}

u64 itrace_segments_address(const struct itrace_segments *segments, u64 offset)
{
	const struct itrace_segment *segment;

	for (segment = segments->list; segment < segments->list + segments->count; segment++)
		if (offset - segment->offset < segment->size)
			return segment->address + offset - segment->offset;
	return offset;
}
