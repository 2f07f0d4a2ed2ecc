// SPDX-License-Identifier: LGPL-2.1
#include <dwarf.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/debug_info.h"
#include "lib/symbols/dropped_lines.h"
#include "lib/symbols/split_dwarf.h"
#include "lib/symbols/supplement.h"

struct code_section {
	uint64_t start;
	uint64_t size;
};

struct debug_info {
	char *path;
	struct dwarf_image image;
	struct dwarf_image shared;	/* of dwz */
	struct split_origin origin;
	struct split_dwarf split;
	struct vector code;		/* its sections, in order */
};

static int read_code_sections(struct vector *code, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	int err = 0;

	while (!err && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		struct code_section found = { header.sh_addr, header.sh_size };

		if ((header.sh_flags & SHF_EXECINSTR) && found.start && found.size)
			err = vector_append(code, &found, 1, sizeof(found));
	}
	vector_sort(code, sizeof(struct code_section), compare_addresses);
	return err;
}

static int compare_with_section(const void *key, const void *item)
{
	const struct code_section *section = item;
	uint64_t address = *(const uint64_t *)key;

	return address < section->start ? -1 : address - section->start >= section->size;
}

static bool is_code(const void *sections, uint64_t address)
{
	const struct vector *code = sections;

	return code->count && bsearch(&address, code->items, code->count,
				      sizeof(struct code_section), compare_with_section);
}

bool debug_info_is_code(const struct debug_info *info, uint64_t address)
{
	return is_code(&info->code, address);
}

static void add_shared(struct debug_info *info, const struct elf_file *file)
{
	struct elf_file shared = { .fd = -1 };

	if (!debug_file_open_shared(info->origin.finder, &shared, file))
		return;
	if (dwarf_image_read(&info->shared, &shared, false) || dwarf_image_begin(&info->shared))
		finder_warn(info->origin.finder, "%s is not used: %s", shared.path, itrace_error());
	else
		dwarf_setalt(info->image.dwarf, info->shared.dwarf);
	elf_file_close(&shared);
}

/* libdw takes a unit that is too long for the last, and says nothing. */
static bool units_fit(struct bytes units)
{
	struct cursor cursor = cursor_over(units);

	while (cursor.at < cursor.end) {
		uint64_t length = get_fixed(&cursor, 4);

		get_bytes(&cursor, length == DWARF3_LENGTH_64_BIT ? get_fixed(&cursor, 8) : length);
	}
	return !cursor.bad;
}

static int load(struct debug_info *info, const struct elf_file *file)
{
	int err = dwarf_image_read(&info->image, file, false) ?:
		  read_code_sections(&info->code, file->elf);
	struct bytes lines;
	Dwarf_CU *unit;

	if (err)
		return err;
	lines = dwarf_image_section(&info->image, DWARF_LINE);
	dropped_lines_move((uint8_t *)lines.data, lines.size, is_code, &info->code);
	if (elf_section_bytes(file->elf, ".debug_sup").size)
		err = supplement_use_gnu_forms(&info->image);
	err = err ?: dwarf_image_begin(&info->image);
	if (err)
		return err;
	if (dwarf_get_units(info->image.dwarf, NULL, &unit, NULL, NULL, NULL, NULL))
		return fail(EBADMSG, "its .debug_info is damaged");
	if (!units_fit(dwarf_image_section(&info->image, DWARF_INFO)))
		debug_info_damaged(info, "a unit");
	add_shared(info, file);
	return 0;
}

struct debug_info *debug_info_open(struct finder *finder, const struct elf_file *file,
				   const char *object_path)
{
	struct debug_info *info;

	if (!elf_has_dwarf(file->elf))
		return NULL;
	info = calloc(1, sizeof(*info));
	if (!info)
		return NULL;
	info->path = strdup(file->path);
	info->origin = (struct split_origin){ finder, object_path, info->path, &info->image };
	if (info->path ? !load(info, file) : !out_of_memory())
		return info;
	finder_warn(finder, "the debug information in %s is not used: %s", file->path,
		    itrace_error());
	debug_info_close(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	dwarf_image_close(&info->image);
	dwarf_image_close(&info->shared);
	split_dwarf_destroy(&info->split);
	free(info->code.items);
	free(info->path);
	free(info);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
	return info->image.dwarf;
}

static bool is_unit(Dwarf_Die *die)
{
	/* One of an unknown version or type comes without a DIE. */
	int tag = die->addr ? dwarf_tag(die) : 0;

	return tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit ||
	       tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit;
}

bool debug_info_next_unit(const struct debug_info *info, Dwarf_CU **next, Dwarf_Die *unit)
{
	for (;;) {
		int end = dwarf_get_units(info->image.dwarf, *next, next, NULL, NULL, unit, NULL);

		if (end > 0 || (!end && is_unit(unit)))
			return !end;
		debug_info_damaged(info, "a unit");
		if (end)
			return false;
	}
}

void debug_info_join(struct debug_info *info, Dwarf_Die *unit)
{
	split_dwarf_join(&info->split, &info->origin, unit);
}

void debug_info_damaged(const struct debug_info *info, const char *part)
{
	finder_warn(info->origin.finder, "some of the debug information in %s is not used: %s is damaged",
		    info->path, part);
}
