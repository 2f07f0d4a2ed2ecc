// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/import/binaries.h"
#include "cli/import/spool.h"
#include "lib/record/writer.h"
#include "lib/symbols/elf_symbols.h"
#include "support/list.h"

#define VDSO		"[vdso]"
#define PART_SIZE	16384
#define NATIVE_HEADER	ElfW(Ehdr)

struct known_build_id {
	struct bytes path;
	uint8_t id[PERF_BUILD_ID_SIZE];
};

/* What tells the right file */
struct wanted {
	const struct binaries *binaries;
	const struct binary_name *name;
	const uint8_t *build_id;	/* or NULL */
};

struct binary *binaries_get(struct binaries *binaries, struct bytes path, struct bytes build_id,
			    uint64_t inode, uint64_t address)
{
	size_t size = sizeof(struct binary_name) + path.size + 1;
	struct binary_name *name = need(calloc(1, size));
	struct binary *binary;

	name->inode = inode;
	memcpy(name->build_id, build_id.data, MIN(build_id.size, PERF_BUILD_ID_SIZE));
	memcpy(name->path, path.data, path.size);
	name->is_low = !strcmp(name->path, VDSO) && address <= UINT32_MAX;
	binary = need(table_get(&binaries->by_name, name, size, sizeof(*binary)));
	free(name);
	return binary;
}

void binaries_note_build_id(struct binaries *binaries, struct bytes path, struct bytes build_id)
{
	struct known_build_id *known = need(table_get(&binaries->build_ids, path.data, path.size,
						      sizeof(*known)));

	memcpy(known->id, build_id.data, MIN(build_id.size, PERF_BUILD_ID_SIZE));
}

static const uint8_t *recorded_build_id(const struct binaries *binaries,
					const struct binary_name *name)
{
	static const uint8_t none[PERF_BUILD_ID_SIZE];
	const char *path = name->is_low ? "[vdso32]" : name->path;
	const struct known_build_id *known = table_find(&binaries->build_ids, path, strlen(path));

	if (memcmp(name->build_id, none, sizeof(none)))
		return name->build_id;
	return known && memcmp(known->id, none, sizeof(none)) ? known->id : NULL;
}

static struct bytes build_id_of(const struct elf_file *file)
{
	const void *id = "";
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);

	return (struct bytes){ id, size > 0 ? size : 0 };
}

static int check_build(const struct elf_file *file, const void *context)
{
	const struct wanted *wanted = context;
	uint16_t machine = wanted->binaries->machine;
	uint8_t padded[PERF_BUILD_ID_SIZE] = {};
	struct bytes id = build_id_of(file);
	GElf_Ehdr header;

	memcpy(padded, id.data, MIN(id.size, sizeof(padded)));
	if (wanted->build_id && memcmp(padded, wanted->build_id, sizeof(padded)))
		return fail(ESTALE, "it is another build: its build id differs");
	if (!gelf_getehdr(file->elf, &header) ||
	    (header.e_machine != machine && !(header.e_machine == EM_386 && machine == EM_X86_64)))
		return fail(ENOEXEC, "it is for another architecture");
	return 0;
}

/* Without a build id, only the very file that was mapped will do. */
static int check_unchanged(const struct elf_file *file, const struct wanted *wanted)
{
	const struct timespec *changed = &file->status.st_mtim, *recorded = &wanted->binaries->recorded;
	bool is_newer = (compare_numbers(changed->tv_sec, recorded->tv_sec) ?:
			 compare_numbers(changed->tv_nsec, recorded->tv_nsec)) > 0;

	if (is_newer || (wanted->name->inode && wanted->name->inode != file->status.st_ino))
		return fail(ESTALE, "it may be another build: perf has no build id for it, and it %s",
			    is_newer ? "is newer than the recording" : "is not the file that was mapped");
	return 0;
}

/* Leaves the first cause that is more than "not there" in *@cause, if that is not NULL. */
static bool try_path(const struct wanted *wanted, struct elf_file *file, int root,
		     const char *path, char **cause)
{
	int err = elf_file_open(file, root, path) ?: check_build(file, wanted);

	/* Whoever names a root vouches for its files. */
	if (!err && !wanted->build_id && root == OWN_ROOT)
		err = check_unchanged(file, wanted);
	if (err && err != -ENOENT && cause && !*cause)
		*cause = text_of("%s", itrace_error());
	if (err)
		elf_file_close(file);
	return !err;
}

/* perf pads a short build id in its file, but not in its cache. */
static bool try_cache(const struct wanted *wanted, struct elf_file *file)
{
	static const char *const names[] = { "/elf", "/vdso", "" };
	const char *chosen = secure_getenv("PERF_BUILDID_DIR");
	char *cache = chosen ? text_of("%s", chosen) : text_of("%s/.debug", secure_getenv("HOME") ?: "");
	char hex[2 * PERF_BUILD_ID_SIZE + 1];
	bool found = false;

	for (size_t i = 0; i < PERF_BUILD_ID_SIZE; i++)
		sprintf(hex + 2 * i, "%02x", wanted->build_id[i]);
	for (int size = PERF_BUILD_ID_SIZE; size > 1 && !found; size--) {
		for (size_t i = 0; i < ARRAY_SIZE(names) && !found; i++) {
			char *path = text_of("%s/.build-id/%.2s/%.*s%s", cache, hex, 2 * size - 2,
					     hex + 2, names[i]);

			found = try_path(wanted, file, OWN_ROOT, path, NULL);
			free(path);
		}
		if (wanted->build_id[size - 1])
			break;
	}
	free(cache);
	return found;
}

static bool try_own_vdso(const struct wanted *wanted, struct elf_file *file)
{
	const NATIVE_HEADER *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	char *path;
	bool found;
	int copy;

	if (!header)
		return false;
	copy = scratch_open();
	/* The section headers come last. */
	scratch_write(copy, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize, 0);
	path = text_of("/proc/self/fd/%d", copy);
	found = try_path(wanted, file, OWN_ROOT, path, NULL);
	free(path);
	close(copy);
	return found;
}

static bool open_binary(struct binaries *binaries, const struct wanted *wanted,
			struct elf_file *file, char **cause)
{
	const char *path = wanted->name->path;
	int root = binaries->finder.root;

	if (*path == '/' && ((root != OWN_ROOT && try_path(wanted, file, root, path, cause)) ||
			     try_path(wanted, file, OWN_ROOT, path, cause)))
		return true;
	return wanted->build_id &&
	       (try_cache(wanted, file) || (!strcmp(path, VDSO) && try_own_vdso(wanted, file)) ||
		finder_fetch(&binaries->finder, file, &(struct criterion){ check_build, wanted },
			     SERVED_OBJECT, (struct bytes){ wanted->build_id, PERF_BUILD_ID_SIZE }));
}

static void describe(struct binaries *binaries, struct binary *binary, const struct elf_file *file)
{
	const struct timespec *mtime = &file->status.st_mtim;
	const char *path = binary_path(binary);
	struct vector *encoded = &binary->identity, section = {};
	struct bytes id = build_id_of(file);
	char *opened = text_of("/proc/self/fd/%d", file->fd);
	struct identity identity;
	struct cursor cursor;

	id.size = id.size <= ITRACE_BUILD_ID_MAX ? id.size : 0;
	check(put_number(encoded, file->status.st_size) ?:
	      put_number(encoded, mtime->tv_sec * UINT64_C(1000000000) + mtime->tv_nsec) ?:
	      put_string(encoded, id) ?:
	      put_string(encoded, (struct bytes){ (const uint8_t *)path, strlen(path) }) ?:
	      vector_append(&section, encoded->items, encoded->count, 1));
	cursor = cursor_over((struct bytes){ encoded->items, encoded->count });
	identity_parse(&cursor, &identity);
	if (elf_symbols_at(&section, &identity, opened, &binaries->finder))
		say("warning: no symbols for %s: %s", path, itrace_error());
	else
		check(writer_add_symbols(binaries->writer, SECTION_SYMBOLS, &section));
	free(section.items);
	free(opened);
}

bool binaries_find(struct binaries *binaries, struct binary *binary)
{
	struct wanted wanted = { binaries, (const void *)binary->key.data, NULL };
	struct elf_file file = { .fd = -1 };
	char *cause = NULL;

	if (binary->sought)
		return binary->image;
	binary->sought = true;
	wanted.build_id = recorded_build_id(binaries, wanted.name);
	if (open_binary(binaries, &wanted, &file, &cause)) {
		if (!wanted.build_id && build_id_of(&file).size && !binaries->unchecked++)
			binaries->first_unchecked = wanted.name->path;
		describe(binaries, binary, &file);
		binary_attach(binary, file.fd, file.status.st_size);
		file.fd = -1;
		elf_file_close(&file);
	} else {
		say("warning: what ran in %s is a gap, as %s; --sysroot names a folder that has the right file",
		    wanted.name->path, cause ?: "it cannot be found");
	}
	free(cause);
	return binary->image;
}

/* The file is not mapped: if it were rebuilt meanwhile, that would raise SIGBUS. */
void binary_attach(struct binary *binary, int fd, uint64_t size)
{
	binary->image = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	need(binary->image == MAP_FAILED ? NULL : binary->image);
	binary->loaded = new_items(bool, size / PART_SIZE + 1);
	binary->size = size;
	binary->fd = fd;
}

struct bytes binary_read(struct binary *binary, uint64_t offset, size_t size)
{
	offset = MIN(offset, binary->size);
	size = MIN(size, binary->size - offset);
	for (uint64_t at = offset - offset % PART_SIZE; at < offset + size; at += PART_SIZE) {
		if (binary->loaded[at / PART_SIZE])
			continue;
		if (read_at(binary->fd, binary->image + at, MIN(PART_SIZE, binary->size - at), at))
			return (struct bytes){ binary->image, 0 };
		binary->loaded[at / PART_SIZE] = true;
	}
	return (struct bytes){ binary->image + offset, size };
}
