// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/debug_info.h"
#include "lib/symbols/name.h"
#include "resolve/image.h"

struct known_file {
	struct bytes key;
	struct image *image;
};

static void read_segments(struct image *image)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(image->file.elf, i, &segment); i++) {
		char path[PATH_MAX] = "";

		if (segment.p_type == PT_LOAD)
			*append(&image->segments, GElf_Phdr) = segment;
		if (segment.p_type == PT_INTERP && !image->interpreter &&
		    segment.p_filesz < sizeof(path) &&
		    !read_at(image->file.fd, path, segment.p_filesz, segment.p_offset))
			image->interpreter = need(strdup(path));
	}
}

static void read_dynamic(struct image *image)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = elf_next_section(image->file.elf, &section, &header, SHT_DYNAMIC);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		char *text = elf_strptr(image->file.elf, header.sh_link, entry.d_un.d_val);

		if (entry.d_tag == DT_NEEDED && text)
			*append(&image->needed, char *) = text;
		else if (entry.d_tag == DT_SONAME)
			image->soname = text;
		else if (entry.d_tag == DT_RPATH)
			image->rpath = text;
		else if (entry.d_tag == DT_RUNPATH)
			image->runpath = text;
	}
}

static struct image *image_open(const char *source, const char *path, pid_t pid)
{
	struct image *image = need(calloc(1, sizeof(*image)));

	if (elf_file_open(&image->file, OWN_ROOT, source)) {
		free(image);
		return NULL;
	}
	gelf_getehdr(image->file.elf, &image->header);
	image->alias = need(strdup(path ?: source));
	image->path = (path ? NULL : realpath(source, NULL)) ?: image->alias;
	image->pid = pid;
	image->debug.fd = -1;
	read_segments(image);
	read_dynamic(image);
	return image;
}

struct image *image_get(const char *source, const char *path, pid_t pid)
{
	static struct table files;
	struct known_file *known;
	struct stat status;
	uint64_t key[4];

	if (stat(source, &status)) {
		set_error(errno, "%m");
		return NULL;
	}
	/* A build may write a new program into the same inode. */
	key[0] = status.st_dev;
	key[1] = status.st_ino;
	key[2] = status.st_mtim.tv_sec;
	key[3] = status.st_mtim.tv_nsec;
	known = need(table_get(&files, key, sizeof(key), sizeof(*known)));
	if (!known->image)
		known->image = image_open(source, path, pid);
	return known->image;
}

static void warn(void *context, const char *message)
{
	say("warning: %s", message);
}

/* The root is open only until put_finder(), so that its file system can be unmounted. */
static struct finder *get_finder(const struct image *image)
{
	static struct log log = { .warn = warn };
	static struct finder finder = { .log = &log };
	char *path = text_of("/proc/%d/root", image->pid);

	finder.root = image->pid ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : OWN_ROOT;
	free(path);
	return &finder;
}

static void put_finder(struct finder *finder)
{
	if (finder->root != OWN_ROOT)
		close(finder->root);
	finder->root = OWN_ROOT;
}

Elf *image_debug(struct image *image)
{
	struct finder *finder;
	const void *id = NULL;
	ssize_t size;

	if (image->debug_sought)
		return image->debug.elf;
	image->debug_sought = true;
	finder = get_finder(image);
	size = dwelf_elf_gnu_build_id(image->file.elf, &id);
	if (!debug_file_open(finder, &image->debug, image->file.elf, image->path,
			     (struct bytes){ id, MAX(size, 0) }))
		debug_file_open_mini(finder, &image->debug, image->file.elf, image->path);
	put_finder(finder);
	return image->debug.elf;
}

static struct debug_info *open_info(const struct image *image, const struct elf_file *file)
{
	struct finder *finder = get_finder(image);
	struct debug_info *info = debug_info_open(finder, file, image->path);
	Dwarf_CU *next = NULL;
	Dwarf_Die unit;

	while (info && debug_info_next_unit(info, &next, &unit))
		debug_info_join(info, &unit);
	put_finder(finder);
	return info;
}

Dwarf *image_dwarf(struct image *image)
{
	if (!image->dwarf_sought) {
		image->dwarf_sought = true;
		image->info = open_info(image, &image->file);
		if (!image->info && image_debug(image) && !image->debug.memory)
			image->info = open_info(image, &image->debug);
	}
	return image->info ? debug_info_dwarf(image->info) : NULL;
}

bool image_is(const struct image *image, const char *object)
{
	const char *const names[] = { image->path, image->alias, image->soname };
	bool is_path = strchr(object, '/');
	struct stat status;

	if (is_path && !stat(object, &status) && status.st_dev == image->file.status.st_dev &&
	    status.st_ino == image->file.status.st_ino)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(names) && names[i]; i++) {
		if (object_name_is(names[i], object))
			return true;
	}
	return false;
}

bool image_stands_alone(const struct image *image)
{
	return image->header.e_entry && !image->interpreter && !image->needed.count;
}

bool image_offset(const struct image *image, uint64_t address, unsigned int flags,
		  uint64_t *offset)
{
	const GElf_Phdr *segment;

	for_each_item(segment, &image->segments) {
		if ((segment->p_flags & flags) == flags &&
		    address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

size_t image_read(const struct image *image, uint64_t address, void *data, size_t size)
{
	const GElf_Phdr *segment;

	for_each_item(segment, &image->segments) {
		uint64_t into = address - segment->p_vaddr;
		ssize_t got;

		if (into >= segment->p_filesz)
			continue;
		got = pread(image->file.fd, data, MIN(size, segment->p_filesz - into),
			    segment->p_offset + into);
		return MAX(got, 0);
	}
	return 0;
}
