// SPDX-License-Identifier: LGPL-2.1
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <unistd.h>
#include <zlib.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/supplement.h"

#define DEBUG_DIRECTORY	"/usr/lib/debug"
/* Bounds both the decoder's memory and what it makes. */
#define MINI_MAX	(512 * MIB)

const char *debug_directory(void)
{
	return secure_getenv("ITRACE_DEBUG_DIR") ?: DEBUG_DIRECTORY;
}

static int check_build_id(const struct elf_file *file, const void *wanted)
{
	const struct supplement own = supplement_of(file->elf);
	const struct bytes *build_id = wanted;

	/* The section headers come last, and the build id first. */
	if (!elf_nextscn(file->elf, NULL))
		return fail(EBADMSG, "it is cut short or damaged");
	/* A supplementary file of DWARF 5 has a checksum in its place. */
	if (!own.path && own.id.size && bytes_equal(own.id, *build_id))
		return 0;
	if (!elf_has_build_id(file->elf, *build_id))
		return fail(ESTALE, "its build id differs");
	return 0;
}

static bool open_by_build_id(struct finder *finder, struct elf_file *debug, struct bytes build_id)
{
	char hex[2 * ITRACE_BUILD_ID_MAX + 1];

	if (build_id.size < 2 || build_id.size > ITRACE_BUILD_ID_MAX)
		return false;
	for (size_t i = 0; i < build_id.size; i++)
		snprintf(hex + 2 * i, 3, "%02x", build_id.data[i]);
	return finder_open(finder, debug, &(struct criterion){ check_build_id, &build_id },
			   "%s/.build-id/%.2s/%s.debug", debug_directory(), hex, hex + 2);
}

static bool fetch(struct finder *finder, struct elf_file *debug, struct bytes build_id)
{
	return finder_fetch(finder, debug, &(struct criterion){ check_build_id, &build_id },
			    SERVED_DEBUG_FILE, build_id);
}

static int check_sum(const struct elf_file *file, const void *wanted)
{
	uint8_t data[BUFSIZ];
	uint32_t sum = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(file->fd, data, sizeof(data), at)) > 0; at += size)
		sum = crc32(sum, data, size);
	if (sum != *(const GElf_Word *)wanted)
		return fail(ESTALE, "it is damaged or of another build: its checksum differs");
	return 0;
}

static bool open_by_link(struct finder *finder, struct elf_file *debug, Elf *elf, const char *path)
{
	const char *places[][2] = { { "", "" }, { "", ".debug/" }, { debug_directory(), "" } };
	GElf_Word sum;
	const char *name = elf ? dwelf_elf_gnu_debuglink(elf, &sum) : NULL;

	/* Where the debug file has the object's own name, the first place is the object. */
	for (size_t i = name && !strcmp(name, basename(path)); name && i < ARRAY_SIZE(places); i++) {
		if (finder_open(finder, debug, &(struct criterion){ check_sum, &sum }, "%s%.*s%s%s",
				places[i][0], folder_length(path), path, places[i][1], name))
			return true;
	}
	return false;
}

bool debug_file_open(struct finder *finder, struct elf_file *debug, Elf *elf, const char *path,
		     struct bytes build_id)
{
	const void *own;
	ssize_t size = elf && !build_id.size ? dwelf_elf_gnu_build_id(elf, &own) : 0;

	/* The recorder cannot always read it, and then the file was known by its size and time. */
	if (size > 0)
		build_id = (struct bytes){ own, size };
	if (open_by_build_id(finder, debug, build_id) || open_by_link(finder, debug, elf, path))
		return true;
	/* A server has nothing to add to an object that was never stripped. */
	return !elf_has_dwarf(elf) && fetch(finder, debug, build_id);
}

static int unpack_xz(struct vector *out, struct bytes packed)
{
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret result = lzma_stream_decoder(&stream, MINI_MAX, 0);

	while (result == LZMA_OK && out->count < MINI_MAX) {
		stream.avail_out = MAX(out->count, BUFSIZ);
		stream.next_out = vector_extend(out, stream.avail_out, 1);
		if (!stream.next_out)
			break;
		result = lzma_code(&stream, LZMA_FINISH);
		out->count = stream.total_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END ? 0 : -EBADMSG;
}

bool debug_file_open_mini(struct finder *finder, struct elf_file *mini, Elf *elf, const char *path)
{
	struct bytes packed = elf_section_bytes(elf, ".gnu_debugdata");
	struct vector image = {};

	if (!packed.size)
		return false;
	if (!unpack_xz(&image, packed))
		mini->elf = elf_memory(image.items, image.count);
	mini->memory = image.items;
	if (elf_kind(mini->elf) == ELF_K_ELF)
		return true;
	finder_warn(finder, "the MiniDebugInfo of %s is not used: it is damaged", path);
	elf_file_close(mini);
	return false;
}

bool debug_file_open_shared(struct finder *finder, struct elf_file *shared,
			    const struct elf_file *debug)
{
	const struct supplement link = supplement_of(debug->elf);
	const struct criterion criterion = { check_build_id, &link.id };
	const char *name = link.path;
	char *from;
	bool found;

	if (!name)
		return false;
	/* A relative path counts from the file itself, not from a link in .build-id. */
	from = name[0] == '/' ? NULL : realpath(debug->path, NULL);
	found = finder_open(finder, shared, &criterion, "%.*s%s", from ? folder_length(from) : 0,
			    from ?: "", name) || open_by_build_id(finder, shared, link.id);
	free(from);
	/* A package that is unpacked elsewhere has it in the same place of its own tree. */
	if (!found && !strncmp(name, DEBUG_DIRECTORY "/", sizeof(DEBUG_DIRECTORY)))
		found = finder_open(finder, shared, &criterion, "%s%s", debug_directory(),
				    name + strlen(DEBUG_DIRECTORY));
	if (found || fetch(finder, shared, link.id))
		return true;
	finder_warn(finder, "%s lacks some names and folders without its dwz file, %s", debug->path,
		    name);
	return false;
}
