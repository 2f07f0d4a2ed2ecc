// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "util.h"

/* A line is 16 digits, a space, a letter, a space and the name. */
#define NAME_COLUMN 19

static char *kallsyms;

void load_symbols(void)
{
	if (!kallsyms)
		kallsyms = read_file("/proc/kallsyms", NULL);
}

static const char *next_line(const char *line)
{
	return strchr(line, '\n') + 1;
}

static uint64_t address_in(const char *line)
{
	return strtoull(line, NULL, 16);
}

static const char *find_line(const char *name)
{
	const char *found;

	load_symbols();
	found = strstr(kallsyms, format(" %s\n", name));
	return found ? found + 1 - NAME_COLUMN : NULL;
}

bool has_symbol(const char *name)
{
	return find_line(name);
}

struct range symbol_range(const char *name)
{
	const char *line = find_line(name);
	uint64_t start;

	if (!line)
		errx(1, "the kernel has no symbol %s", name);
	start = address_in(line);
	while (address_in(line) == start)
		line = next_line(line);
	return (struct range) { start, address_in(line) };
}

char *symbol_at(uint64_t address)
{
	const char *best = NULL;
	uint64_t start = 0;

	load_symbols();
	for (const char *line = kallsyms; *line; line = next_line(line)) {
		if (address_in(line) >= start && address_in(line) <= address) {
			best = line + NAME_COLUMN;
			start = address_in(line);
		}
	}
	if (!best || (int64_t)address >= 0)
		return format("%#lx", address);
	return format("%.*s+%#lx", (int)strcspn(best, "\n"), best, address - start);
}

struct range module_range(const char *name)
{
	char *suffix = format("\t[%s]\n", name);
	struct range range = { UINT64_MAX, 0 };

	load_symbols();
	for (const char *at = kallsyms; (at = strstr(at, suffix)); at++) {
		const char *line = (char *)memrchr(kallsyms, '\n', at - kallsyms) + 1;
		char type = line[NAME_COLUMN - 2];
		uint64_t address = address_in(line);

		if (type != 't' && type != 'T')
			continue;
		range.start = address < range.start ? address : range.start;
		range.end = address >= range.end ? address + 1 : range.end;
	}
	return range;
}

bool has_kcore(void)
{
	return !access("/proc/kcore", F_OK);
}

void read_kernel(uint64_t address, void *to, size_t size)
{
	static struct {
		Elf64_Ehdr file;
		Elf64_Phdr segments[64];
	} head;
	static int kcore = -1;

	if (kcore < 0) {
		kcore = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
		if (read(kcore, &head, sizeof(head)) != sizeof(head))
			err(1, "/proc/kcore");
	}
	for (size_t i = 0; i < head.file.e_phnum && i < 64; i++) {
		const Elf64_Phdr *segment = &head.segments[i];
		uint64_t offset = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_memsz &&
		    pread(kcore, to, size, segment->p_offset + offset) == (ssize_t)size)
			return;
	}
	errx(1, "/proc/kcore does not give %#lx", address);
}
