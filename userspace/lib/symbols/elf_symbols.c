// SPDX-License-Identifier: LGPL-2.1
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/elf_symbols.h"
#include "lib/symbols/symtab.h"

#define VDSO_PATH	"[vdso]"
#define VDSO_MAX	MIB
#define NATIVE_HEADER	ElfW(Ehdr)

static int encode(struct vector *out, Elf *elf, const struct identity *identity,
		  struct finder *finder)
{
	char *path = strndup((const char *)identity->path.data, identity->path.size);
	struct elf_file debug = { .fd = -1 };
	int err;

	if (!path)
		return out_of_memory();
	if (!debug_file_open(finder, &debug, elf, path, identity->build_id))
		debug_file_open_mini(finder, &debug, elf, path);
	err = symtab_encode_elf(out, elf, debug.elf);
	elf_file_close(&debug);
	free(path);
	return err;
}

int elf_symbols_at(struct vector *out, const struct identity *identity, const char *path,
		   struct finder *finder)
{
	struct elf_file file = { .fd = -1 };
	int err = elf_file_open_as(&file, OWN_ROOT, path, identity) ?:
		  encode(out, file.elf, identity, finder);

	elf_file_close(&file);
	return err;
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
			  uint64_t address, uint64_t size, struct finder *finder)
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
		      encode(out, elf, identity, finder) : fail(ESTALE, "it is not this kernel's");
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

static int own_vdso_symbols(struct vector *out, const struct identity *identity,
			    struct finder *finder)
{
	const NATIVE_HEADER *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	/* The section headers come last. */
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;

	return elf_symbols_in_memory(out, identity, 0, (uintptr_t)header, size, finder);
}

int elf_symbols(struct vector *out, const struct identity *identity, struct finder *finder)
{
	struct elf_file file = { .fd = -1 };
	char path[PATH_MAX];
	int err;

	if (identity_is_vdso(identity))
		return own_vdso_symbols(out, identity, finder);
	if (identity->path.size >= sizeof(path))
		return fail(ENAMETOOLONG, "%m");
	memcpy(path, identity->path.data, identity->path.size);
	path[identity->path.size] = '\0';
	err = finder_open_object(finder, &file, path, identity) ?:
	      encode(out, file.elf, identity, finder);
	elf_file_close(&file);
	return err;
}
