// SPDX-License-Identifier: LGPL-2.1
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/symtab.h"

#define VDSO_PATH	"[vdso]"
#define VDSO_MAX	MIB
#define NATIVE_HEADER	ElfW(Ehdr)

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
	*file = (struct elf_file){ .fd = -1 };
}

int elf_file_open(struct elf_file *file, int root, const char *path)
{
	file->fd = open_regular(root, path, &file->status);
	if (file->fd < 0)
		return file->fd;
	elf_version(EV_CURRENT);
	/* Not mapped: a file that is rebuilt meanwhile would raise SIGBUS. */
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) == ELF_K_ELF)
		return 0;
	elf_file_close(file);
	return fail(ENOEXEC, "it is not an ELF file");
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

bool elf_has_build_id(Elf *elf, struct bytes wanted)
{
	const void *id;

	return wanted.size && dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)wanted.size &&
	       !memcmp(id, wanted.data, wanted.size);
}

static int check_identity(const struct elf_file *file, const struct identity *identity)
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
	int err = elf_file_open(file, root, path) ?: check_identity(file, identity);

	if (err)
		elf_file_close(file);
	return err;
}

static int encode(struct vector *out, Elf *elf, const struct identity *identity, int root)
{
	char *path = strndup((const char *)identity->path.data, identity->path.size);
	struct elf_file debug = { .fd = -1 };
	int err;

	if (!path)
		return out_of_memory();
	free(debug_file_open(&debug, root, elf, path, identity->build_id));
	if (!debug.elf && root != OWN_ROOT)
		free(debug_file_open(&debug, OWN_ROOT, elf, path, identity->build_id));
	err = symtab_encode_elf(out, elf, debug.elf);
	elf_file_close(&debug);
	free(path);
	return err;
}

static int encode_file(struct vector *out, const struct identity *identity, int root,
		       const char *path, int debug_root)
{
	struct elf_file file = { .fd = -1 };
	int err = elf_file_open_as(&file, root, path, identity) ?:
		  encode(out, file.elf, identity, debug_root);

	elf_file_close(&file);
	return err;
}

int elf_symbols_at(struct vector *out, const struct identity *identity, const char *path, int root)
{
	return encode_file(out, identity, OWN_ROOT, path, root);
}

static int read_memory(uint32_t pid, uint64_t address, void *data, size_t size)
{
	char path[32];
	int fd, err;

	if (!pid) {
		memcpy(data, (const void *)(uintptr_t)address, size);
		return 0;
	}
	snprintf(path, sizeof(path), "/proc/%u/mem", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail(errno, "%m");
	err = read_at(fd, data, size, address);
	close(fd);
	return err ? fail(-err, "%m") : 0;
}

int elf_symbols_in_memory(struct vector *out, const struct identity *identity, uint32_t pid,
			  uint64_t address, uint64_t size)
{
	char *image;
	int err;

	if (!size || size > VDSO_MAX)
		return fail(ESTALE, "it is not this kernel's");
	image = malloc(size);
	if (!image)
		return out_of_memory();
	err = read_memory(pid, address, image, size);
	if (!err) {
		Elf *elf;

		elf_version(EV_CURRENT);
		elf = elf_memory(image, size);
		err = elf && elf_has_build_id(elf, identity->build_id) ?
		      encode(out, elf, identity, OWN_ROOT) : fail(ESTALE, "it is not this kernel's");
		elf_end(elf);
	}
	free(image);
	return err;
}

bool identity_is_vdso(const struct identity *identity)
{
	return identity->path.size == strlen(VDSO_PATH) &&
	       !memcmp(identity->path.data, VDSO_PATH, identity->path.size);
}

static int own_vdso_symbols(struct vector *out, const struct identity *identity)
{
	const NATIVE_HEADER *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	/* The section headers come last. */
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;

	return elf_symbols_in_memory(out, identity, 0, (uintptr_t)header, size);
}

int elf_symbols(struct vector *out, const struct identity *identity, int root)
{
	char path[PATH_MAX];

	if (identity_is_vdso(identity))
		return own_vdso_symbols(out, identity);
	if (identity->path.size >= sizeof(path))
		return fail(ENAMETOOLONG, "%m");
	memcpy(path, identity->path.data, identity->path.size);
	path[identity->path.size] = '\0';
	return encode_file(out, identity, root, path, root);
}
