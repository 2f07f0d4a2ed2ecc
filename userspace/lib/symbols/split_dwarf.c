// SPDX-License-Identifier: LGPL-2.1
/*
 * libdw joins a skeleton only to a file that it opens itself, by the name in the skeleton. So
 * the unit is put in a file in memory, whose name the skeleton has for that moment.
 */
#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/split_dwarf.h"

#define NO_SECTION	DWARF_SECTIONS

/* A package's numbers for sections, in GNU's version 2 and in DWARF 5 */
static const enum dwarf_section columns[][9] = {
	{ NO_SECTION, DWARF_INFO, DWARF_TYPES, DWARF_ABBREV, DWARF_LINE, DWARF_LOC,
	  DWARF_STR_OFFSETS, NO_SECTION, NO_SECTION },
	{ NO_SECTION, DWARF_INFO, NO_SECTION, DWARF_ABBREV, DWARF_LINE, DWARF_LOCLISTS,
	  DWARF_STR_OFFSETS, NO_SECTION, DWARF_RNGLISTS },
};

/* What a candidate must hold, and where it is read to */
struct wanted_unit {
	uint64_t id;
	struct dwarf_image *image;
};

/* Returns a descriptor, or -1. */
static int copy_to_file(const struct dwarf_image *image)
{
	int fd = memfd_create("dwarf", MFD_CLOEXEC);

	if (fd >= 0 && write_all(fd, image->data, image->size)) {
		close(fd);
		return -1;
	}
	return fd;
}

static int read_package(const struct elf_file *file, const void *context)
{
	const struct wanted_unit *wanted = context;
	int err;

	dwarf_image_close(wanted->image);
	err = dwarf_image_read(wanted->image, file, true);
	if (!err && !wanted->image->layout.sections[DWARF_CU_INDEX].size)
		return fail(EBADMSG, "it has no index of units");
	return err;
}

static void seek_package(struct split_dwarf *split, const struct split_origin *origin)
{
	struct dwarf_image image = {};
	const struct wanted_unit wanted = { .image = &image };
	const struct criterion fit = { read_package, &wanted };
	struct elf_file file = { .fd = -1 };

	split->package_sought = true;
	if (finder_open(origin->finder, &file, &fit, "%s.dwp", origin->object_path) ||
	    finder_open(origin->finder, &file, &fit, "%s.dwp", origin->dwarf_path) ||
	    finder_open(origin->finder, &file, &fit, "%s%s.dwp", debug_directory(),
			origin->object_path) ||
	    finder_open(origin->finder, &file, &fit, "%s/%s.dwp", debug_directory(),
			basename(origin->object_path))) {
		struct bytes index = dwarf_image_section(&image, DWARF_CU_INDEX);

		split->layout = image.layout;
		split->package = copy_to_file(&image);
		if (split->package >= 0 && vector_append(&split->index, index.data, index.size, 1))
			close(split->package);
	}
	elf_file_close(&file);
	dwarf_image_close(&image);
}

static uint64_t cell(struct bytes table, uint64_t index, size_t size)
{
	struct cursor cursor = cursor_over(table);

	get_bytes(&cursor, index * size);
	return get_fixed(&cursor, size);
}

/* The row of @id in an index's hash table, from 1; or 0 */
static uint64_t find_row(struct bytes ids, struct bytes rows, uint64_t id)
{
	uint64_t slots = ids.size / 8, slot = id, step = id >> 32 | 1;

	for (uint64_t tries = 0; tries < slots; tries++, slot += step) {
		uint64_t row = cell(rows, slot & (slots - 1), 4);

		if (!row || cell(ids, slot & (slots - 1), 8) == id)
			return row;
	}
	return 0;
}

/* Narrows the package's sections to those of one unit. */
static bool narrow(struct dwarf_layout *layout, struct bytes index, uint64_t id)
{
	struct cursor cursor = cursor_over(index);
	uint64_t version = get_fixed(&cursor, 4), width = get_fixed(&cursor, 4);
	uint64_t units = get_fixed(&cursor, 4), slots = get_fixed(&cursor, 4);
	struct bytes ids = get_bytes(&cursor, 8 * slots), rows = get_bytes(&cursor, 4 * slots);
	struct bytes kinds = get_bytes(&cursor, 4 * width);
	struct bytes offsets = get_bytes(&cursor, kinds.size * units);
	struct bytes sizes = get_bytes(&cursor, kinds.size * units);
	uint64_t row = find_row(ids, rows, id);

	if (cursor.bad || (version != 2 && version != 5) || !row || row > units)
		return false;
	for (uint64_t i = 0; i < width; i++) {
		uint64_t kind = cell(kinds, i, 4), offset = cell(offsets, (row - 1) * width + i, 4);
		uint64_t size = cell(sizes, (row - 1) * width + i, 4);
		enum dwarf_section section =
			kind < ARRAY_SIZE(columns[0]) ? columns[version == 5][kind] : NO_SECTION;

		if (section == NO_SECTION)
			continue;
		if (offset + size > layout->sections[section].size)
			return false;
		layout->sections[section].offset += offset;
		layout->sections[section].size = size;
	}
	/* Type units have abbreviations of their own, which the unit's part leaves out. */
	layout->sections[DWARF_TYPES].size = 0;
	return true;
}

/* libdw reads the headers only as it opens a file, so all units can share one copy. */
static bool select_in_package(const struct split_dwarf *split, uint64_t id)
{
	uint8_t headers[DWARF_IMAGE_HEADERS];
	struct dwarf_layout layout = split->layout;

	if (!split->index.count ||
	    !narrow(&layout, (struct bytes){ split->index.items, split->index.count }, id))
		return false;
	dwarf_layout_headers(&layout, headers);
	return pwrite(split->package, headers, sizeof(headers), 0) == sizeof(headers);
}

static int read_unit(const struct elf_file *file, const void *context)
{
	const struct wanted_unit *wanted = context;
	Dwarf_CU *unit = NULL;
	uint8_t type;
	uint64_t id;
	int err;

	dwarf_image_close(wanted->image);
	err = dwarf_image_read(wanted->image, file, true) ?: dwarf_image_begin(wanted->image);
	while (!err && !dwarf_get_units(wanted->image->dwarf, unit, &unit, NULL, &type, NULL, NULL)) {
		if (type == DW_UT_split_compile &&
		    !dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) && id == wanted->id)
			return 0;
	}
	return err ?: fail(ESTALE, "it is damaged or of another build");
}

/* Returns a descriptor of a copy, or -1. */
static int copy_dwo(const struct split_origin *origin, Dwarf_Die *unit, const char *name,
		    uint64_t id)
{
	Dwarf_Attribute attribute;
	const char *built = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	const char *path = origin->object_path;
	bool is_relative = name[0] != '/';
	struct dwarf_image image = {};
	const struct wanted_unit wanted = { id, &image };
	const struct criterion fit = { read_unit, &wanted };
	struct elf_file file = { .fd = -1 };
	int fd = -1;

	if ((!is_relative && finder_open(origin->finder, &file, &fit, "%s", name)) ||
	    (is_relative && built && finder_open(origin->finder, &file, &fit, "%s/%s", built, name)) ||
	    finder_open(origin->finder, &file, &fit, "%.*s%s", folder_length(path), path, name) ||
	    finder_open(origin->finder, &file, &fit, "%.*s%s", folder_length(path), path,
			basename(name)))
		fd = copy_to_file(&image);
	elf_file_close(&file);
	dwarf_image_close(&image);
	return fd;
}

static bool is_within(const char *text, struct bytes section)
{
	return (uintptr_t)text - (uintptr_t)section.data < section.size;
}

/* With an @fd of -1 it only keeps libdw from looking by itself. */
static bool join(const struct dwarf_image *image, Dwarf_Die *unit, char *name, int fd)
{
	char path[DWARF_IMAGE_PADDING], saved[DWARF_IMAGE_PADDING];
	size_t size = 1 + snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	Dwarf_Die split = {};

	/* A longer name may cover other strings for the moment, but not the unit's attributes. */
	if (!is_within(name, dwarf_image_section(image, DWARF_STR)) &&
	    !is_within(name, dwarf_image_section(image, DWARF_LINE_STR)) && strlen(name) + 1 < size)
		size = 0;
	memcpy(saved, name, size);
	memcpy(name, path, size);
	dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	memcpy(name, saved, size);
	return split.addr;
}

void split_dwarf_join(struct split_dwarf *split, const struct split_origin *origin,
		      Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *name;
	uint8_t type;
	uint64_t id;
	bool packed;
	int fd;

	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) ||
	    type != DW_UT_skeleton ||
	    itrace_table_find(&split->joined, &unit->addr, sizeof(unit->addr)))
		return;
	name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute) ?:
				dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
	if (!name ||
	    !itrace_table_get(&split->joined, &unit->addr, sizeof(unit->addr), sizeof(unit->addr)))
		return;

	if (!split->package_sought)
		seek_package(split, origin);
	packed = select_in_package(split, id);
	fd = packed ? split->package : copy_dwo(origin, unit, name, id);
	if (!join(origin->image, unit, (char *)name, fd) && !split->warned) {
		finder_warn(origin->finder,
			    "some inlined functions and variables of %s are unknown without %s or a .dwp file that has it",
			    origin->object_path, name);
		split->warned = true;
	}
	if (!packed && fd >= 0)
		close(fd);
}

void split_dwarf_destroy(struct split_dwarf *split)
{
	if (split->index.count)
		close(split->package);
	free(split->index.items);
	itrace_table_clear(&split->joined);
}
