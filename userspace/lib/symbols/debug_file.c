// SPDX-License-Identifier: LGPL-2.1
#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/symbols/debug_file.h"

#define DEBUG_DIRECTORY	"/usr/lib/debug"

static const char *debug_directory(void)
{
	return secure_getenv("ITRACE_DEBUG_DIR") ?: DEBUG_DIRECTORY;
}

static char *open_by_build_id(struct elf_file *debug, int root, struct bytes build_id)
{
	char hex[2 * ITRACE_BUILD_ID_MAX + 1], *path;

	if (build_id.size < 2 || build_id.size > ITRACE_BUILD_ID_MAX)
		return NULL;
	for (size_t i = 0; i < build_id.size; i++)
		snprintf(hex + 2 * i, 3, "%02x", build_id.data[i]);
	if (asprintf(&path, "%s/.build-id/%.2s/%s.debug", debug_directory(), hex, hex + 2) < 0)
		return NULL;
	if (!elf_file_open(debug, root, path) && elf_has_build_id(debug->elf, build_id))
		return path;
	elf_file_close(debug);
	free(path);
	return NULL;
}

static uint32_t checksum(int fd)
{
	uint8_t data[BUFSIZ];
	uint32_t sum = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, data, sizeof(data), at)) > 0; at += size)
		sum = crc32(sum, data, size);
	return sum;
}

static char *open_by_link(struct elf_file *debug, int root, Elf *elf, const char *object_path)
{
	const char *places[][2] = { { "", "" }, { "", ".debug/" }, { debug_directory(), "" } };
	int folder_length = basename(object_path) - object_path;
	GElf_Word sum;
	const char *name = elf ? dwelf_elf_gnu_debuglink(elf, &sum) : NULL;
	char *path;

	for (size_t i = 0; name && i < ARRAY_SIZE(places); i++) {
		if (asprintf(&path, "%s%.*s%s%s", places[i][0], folder_length, object_path,
			     places[i][1], name) < 0)
			break;
		if (!elf_file_open(debug, root, path) && checksum(debug->fd) == sum)
			return path;
		elf_file_close(debug);
		free(path);
	}
	return NULL;
}

char *debug_file_open(struct elf_file *debug, int root, Elf *elf, const char *path,
		      struct bytes build_id)
{
	return open_by_build_id(debug, root, build_id) ?: open_by_link(debug, root, elf, path);
}
