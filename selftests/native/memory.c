// SPDX-License-Identifier: GPL-2.0

#include <cpuid.h>
#include <err.h>
#include <linux/minmax.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "memory.h"
#include "output.h"
#include "state/syscall.h"
#include "tracee.h"

#define CONTENTS_MAX	(128 * 1024)
#define LEGACY_AREA	512
#define XSAVE_HEADER	64
#define CPUID_XSAVE	0xd

struct region {
	u64 start, end, offset;
	unsigned int flags;
	char *path;
};

static unsigned int options;
static struct itrace_syscall call;

static void record(enum itrace_memory_cause cause, u64 addr, u64 size, u64 contents)
{
	u8 bytes[ITRACE_MEMORY_MAX];
	bool last = false;

	contents = options & ITRACE_CHUNK_VALUES ? min(contents, size) : 0;
	while (!last && options & ITRACE_CHUNK_ACCESSES) {
		size_t known = tracee_peek(addr, bytes, min(contents, sizeof(bytes)));

		contents -= known;
		last = !contents || known < sizeof(bytes);
		output_untimed(ITRACE_REC_MEMORY, (u64[]){ cause, addr, last ? size : known }, 3,
			       bytes, known);
		addr += known;
		size -= known;
	}
}

static void record_region(enum itrace_region_cause cause, const struct region *region)
{
	struct stat file = {};

	if (*region->path == '/')
		stat(region->path, &file);
	output_untimed(ITRACE_REC_REGION, (u64[]){
		cause, region->flags, region->start, region->end - region->start, region->offset,
		file.st_size, file.st_mtim.tv_sec * 1000000000ULL + file.st_mtim.tv_nsec, 0
	}, 8, region->path, strlen(region->path));
}

/* The next line's, but for our own area. It is taken to be new. */
static bool read_region(FILE *maps, struct region *region)
{
	static char *line;
	static size_t room;
	char rights[5];
	int path_at;

	do {
		if (getline(&line, &room, maps) <= 0)
			return false;
	} while (strstr(line, "/memfd:itrace ") || strstr(line, "[vsyscall]"));
	line[strcspn(line, "\n")] = 0;
	if (sscanf(line, "%llx-%llx %4s %llx %*s %*s %n", &region->start, &region->end, rights,
		   &region->offset, &path_at) != 4)
		errx(2, "cannot read the mapping '%s'", line);

	region->path = line + path_at;
	region->flags = (rights[0] == 'r' ? ITRACE_REGION_READ : 0) |
			(rights[1] == 'w' ? ITRACE_REGION_WRITE : 0) |
			(rights[2] == 'x' ? ITRACE_REGION_EXECUTE : 0);
	if (rights[3] == 's' || !strncmp(region->path, "[v", 2) || !strncmp(region->path, "/dev/", 5))
		region->flags |= ITRACE_REGION_SHARED;
	else if (!strcmp(region->path, "[stack]"))
		region->flags |= ITRACE_REGION_GROWS;
	else
		region->flags |= ITRACE_REGION_PRISTINE;
	if (*region->path == '[' && !(region->flags & ITRACE_REGION_SHARED))
		region->path = "";
	return true;
}

static FILE *open_maps(void)
{
	char name[32];
	FILE *maps;

	snprintf(name, sizeof(name), "/proc/%d/maps", tracee.pid);
	maps = fopen(name, "re");
	if (!maps)
		err(2, "%s", name);
	return maps;
}

/* The new stack, or the cleared end of a file's data. */
static void record_loaded(const struct region *region)
{
	u64 sp = tracee.regs.gpr[X86_RSP];
	u8 page[PAGE_SIZE];
	size_t used;

	if (region->flags & ITRACE_REGION_GROWS)
		record(ITRACE_MEMORY_KERNEL, sp, region->end - sp, CONTENTS_MAX);
	if (!(region->flags & ITRACE_REGION_WRITE) || *region->path != '/')
		return;
	used = tracee_peek(region->end - PAGE_SIZE, page, PAGE_SIZE);
	while (used && !page[used - 1])
		used--;
	if (used < PAGE_SIZE)
		record(ITRACE_MEMORY_KERNEL, region->end - PAGE_SIZE + used, PAGE_SIZE - used,
		       CONTENTS_MAX);
}

void memory_exec(void)
{
	struct region regions[64];
	unsigned int count = 0;
	FILE *maps;

	if (!(options & ITRACE_CHUNK_ACCESSES))
		return;
	for (maps = open_maps(); read_region(maps, &regions[count]); count++) {
		regions[count].path = strdup(regions[count].path);
		if (!regions[count].path || count == sizeof(regions) / sizeof(*regions) - 1)
			errx(2, "the program has too many mappings");
	}
	fclose(maps);

	for (unsigned int i = 0; i < count; i++) {
		regions[i].flags |= i == count - 1 ? ITRACE_REGION_LAST : 0;
		record_region(i ? ITRACE_REGION_NEXT : ITRACE_REGION_FIRST, &regions[i]);
	}
	for (unsigned int i = 0; i < count; i++) {
		record_loaded(&regions[i]);
		free(regions[i].path);
	}
}

static bool peek(u64 addr, void *to, size_t size)
{
	return tracee_peek(addr, to, size) == size;
}

/* Only a buffer that ends where nothing is mapped is noticed. */
static bool may_overrun(int fd __maybe_unused, u64 addr, u64 size)
{
	return !peek(addr + size - 1, &(u8){ 0 }, 1);
}

static void wrote(void *context __maybe_unused, enum itrace_memory_cause cause, u64 addr, u64 size)
{
	record(cause, addr, size, cause == ITRACE_MEMORY_SYSCALL || size <= 1024 ? CONTENTS_MAX : 0);
}

static const struct itrace_syscall_ops ops = { peek, may_overrun, wrote };

void memory_before_call(u64 number, const u64 *gpr)
{
	itrace_syscall_begin(&call, number, (u64[]){
		gpr[X86_RDI], gpr[X86_RSI], gpr[X86_RDX], gpr[X86_R10], gpr[X86_R8], gpr[X86_R9]
	}, &ops);
}

void memory_after_call(void)
{
	itrace_syscall_end(&call, tracee.regs.gpr[X86_RAX], &ops, NULL);
	/* No child is followed. */
	if (call.nr == SYS_vfork || call.nr == SYS_clone3 ||
	    (call.nr == SYS_clone && call.args[0] & CLONE_VM))
		record(ITRACE_MEMORY_PERHAPS, 0, 0, 0);
}

void memory_after_sysret(void)
{
	u64 start = call.result, end = start + (call.args[1] + PAGE_SIZE - 1) / PAGE_SIZE * PAGE_SIZE;
	struct region region;
	FILE *maps;

	if (call.nr == SYS_rseq && !call.result)
		record(ITRACE_MEMORY_VOLATILE, call.args[0], call.args[1], 0);
	if (!(options & ITRACE_CHUNK_ACCESSES) || !itrace_syscall_mapped(&call))
		return;
	for (maps = open_maps(); read_region(maps, &region) && region.start <= start;) {
		if (region.end <= start)
			continue;
		region.offset += start - region.start;
		region.start = start;
		region.end = min(region.end, end);
		record_region(ITRACE_REGION_MAPPED, &region);
	}
	fclose(maps);
}

/* It ends with the vector registers, whose size is in the last bytes of their first part. */
void memory_frame(void)
{
	u64 sp = tracee.regs.gpr[X86_RSP], vectors;
	struct _fpx_sw_bytes about;

	if (!peek(sp + sizeof(u64) + offsetof(ucontext_t, uc_mcontext.fpregs), &vectors,
		  sizeof(vectors)) ||
	    !peek(vectors + LEGACY_AREA - sizeof(about), &about, sizeof(about)))
		errx(2, "cannot read the signal's frame at %#llx", sp);
	record(ITRACE_MEMORY_SIGNAL, sp, vectors + about.extended_size - sp, CONTENTS_MAX);
}

static u64 xsave_size(u32 features, bool compacted)
{
	u32 enabled, size, offset, flags, unused;
	u64 end = LEGACY_AREA + XSAVE_HEADER;

	asm volatile("xgetbv" : "=a" (enabled), "=d" (unused) : "c" (0));
	for (unsigned int i = 2; i < 32; i++) {
		if (!(features & enabled & 1U << i))
			continue;
		__cpuid_count(CPUID_XSAVE, i, size, offset, flags, unused);
		if (compacted)
			offset = flags & 2 ? (end + 63) & ~63 : end;
		end = max(end, (u64)offset + size);
	}
	return end;
}

void memory_saved_area(const struct x86_insn *insn, const struct x86_regs *before)
{
	enum x86_save save = x86_save_of(insn);

	if (save)
		record(ITRACE_MEMORY_PERHAPS,
		       x86_effective_address(insn, before) + before->seg_base[insn->segment],
		       save == X86_SAVE_LEGACY ? LEGACY_AREA :
		       xsave_size(before->gpr[X86_RAX], save == X86_SAVE_COMPACTED), 0);
}

void memory_open(unsigned int chunk_flags)
{
	options = chunk_flags;
}
