// SPDX-License-Identifier: LGPL-2.1
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/symbols/elf_file.h"

static int open_path_only(int root, const char *path)
{
	/* A container's absolute symbolic links must not lead out of it. */
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	if (root == OWN_ROOT)
		return open(path, O_PATH | O_CLOEXEC);
	return syscall(SYS_openat2, root, path, &how, sizeof(how));
}

/* Opening a FIFO or a device can hang or act, so the file is looked at before it is opened. */
int open_regular(int root, const char *path, struct stat *status)
{
	int handle = open_path_only(root, path);
	char again[32];
	int fd;

	if (handle < 0)
		return fail(errno, "%m");
	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	/* The files of /proc, some of which block, are regular but have no size. */
	if (fstat(handle, status) || !S_ISREG(status->st_mode) || !status->st_size) {
		fd = fail(ESTALE, "it is empty or not a regular file");
	} else {
		fd = open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			fd = fail(errno, "%m");
	}
	close(handle);
	return fd;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file->memory);
	*file = (struct elf_file){ .fd = -1 };
}

static char *real_path(int fd)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return realpath(link, NULL);
}

int elf_file_open(struct elf_file *file, int root, const char *path)
{
	int err;

	file->fd = open_regular(root, path, &file->status);
	if (file->fd < 0)
		return file->fd;
	elf_version(EV_CURRENT);
	/* Not mapped: a file that is rebuilt meanwhile would raise SIGBUS. */
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	file->path = (root == OWN_ROOT ? NULL : real_path(file->fd)) ?: strdup(path);
	if (file->path && elf_kind(file->elf) == ELF_K_ELF)
		return 0;
	err = file->path ? fail(ENOEXEC, "it is not an ELF file") : out_of_memory();
	elf_file_close(file);
	return err;
}

Elf_Data *elf_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header, GElf_Word type)
{
	while ((*section = elf_nextscn(elf, *section))) {
		Elf_Data *data;

		if (!gelf_getshdr(*section, header) || header->sh_type != type)
			continue;
		data = elf_getdata(*section, NULL);
		if (data && data->d_buf)
			return data;
	}
	return NULL;
}

const char *elf_section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(section, header))
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	do {
		section = elf_nextscn(elf, section);
	} while (section && strcmp(elf_section_name(elf, section, header), name) != 0);
	return section;
}

struct bytes elf_section_bytes(Elf *elf, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = elf_getdata(elf_section_named(elf, name, &header), NULL);

	return data && data->d_buf ? (struct bytes){ data->d_buf, data->d_size } : (struct bytes){};
}

bool elf_has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return (elf_section_named(elf, ".debug_info", &header) ||
		elf_section_named(elf, ".zdebug_info", &header)) && header.sh_type != SHT_NOBITS;
}

bool elf_has_build_id(Elf *elf, struct bytes wanted)
{
	const void *id;

	return wanted.size && dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)wanted.size &&
	       !memcmp(id, wanted.data, wanted.size);
}

int elf_file_check(const struct elf_file *file, const struct identity *identity)
{
	const struct timespec *mtime = &file->status.st_mtim;

	if (identity->build_id.size) {
		if (!elf_has_build_id(file->elf, identity->build_id))
			return fail(ESTALE, "it has changed since the trace: its build id differs");
	} else if ((uint64_t)file->status.st_size != identity->file_size ||
		   (uint64_t)mtime->tv_sec * 1000000000 + mtime->tv_nsec != identity->mtime) {
		return fail(ESTALE, "it has changed since the trace: its size or time differs");
	}
	return 0;
}

int elf_file_open_as(struct elf_file *file, int root, const char *path,
		     const struct identity *identity)
{
	int err = elf_file_open(file, root, path) ?: elf_file_check(file, identity);

	if (err)
		elf_file_close(file);
	return err;
}
