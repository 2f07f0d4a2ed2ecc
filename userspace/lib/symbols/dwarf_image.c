// SPDX-License-Identifier: LGPL-2.1
#include <byteswap.h>
#include <zlib.h>
#include <zstd.h>

#include "lib/symbols/dwarf_image.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD	2
#endif

/* Keeps sums of sizes from wrapping. */
#define SECTION_MAX	(UINT64_C(1) << 40)
/* The headers of DWARF's sections follow the null one and that of the names. */
#define NAMES_HEADER	1
#define FIRST_HEADER	2
#define HEADER_COUNT	(FIRST_HEADER + DWARF_SECTIONS)
#define NAMES_OFFSET	(sizeof(Elf64_Ehdr) + HEADER_COUNT * sizeof(Elf64_Shdr))

static const char *const names[DWARF_SECTIONS] = {
	[DWARF_INFO] = "info",
	[DWARF_TYPES] = "types",
	[DWARF_ABBREV] = "abbrev",
	[DWARF_STR] = "str",
	[DWARF_STR_OFFSETS] = "str_offsets",
	[DWARF_LINE] = "line",
	[DWARF_LINE_STR] = "line_str",
	[DWARF_ADDR] = "addr",
	[DWARF_ARANGES] = "aranges",
	[DWARF_RANGES] = "ranges",
	[DWARF_RNGLISTS] = "rnglists",
	[DWARF_LOC] = "loc",
	[DWARF_LOCLISTS] = "loclists",
	[DWARF_FRAME] = "frame",
	[DWARF_CU_INDEX] = "cu_index",
};

#define HEADER_FIELDS(bits, machine)							\
	.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##bits, ELFDATA2LSB,	\
		     EV_CURRENT },							\
	.e_type = ET_DYN, .e_machine = (machine), .e_version = EV_CURRENT,		\
	.e_ehsize = sizeof(Elf##bits##_Ehdr), .e_shoff = sizeof(Elf64_Ehdr),		\
	.e_shentsize = sizeof(Elf##bits##_Shdr), .e_shnum = HEADER_COUNT,		\
	.e_shstrndx = NAMES_HEADER

static void put_section_header(uint8_t *headers, bool is_32bit, int index, Elf64_Shdr wide)
{
	const Elf32_Shdr narrow = {
		.sh_name = wide.sh_name, .sh_type = wide.sh_type,
		.sh_offset = wide.sh_offset, .sh_size = wide.sh_size,
	};
	size_t size = is_32bit ? sizeof(narrow) : sizeof(wide);

	memcpy(headers + sizeof(Elf64_Ehdr) + index * size,
	       is_32bit ? (const void *)&narrow : &wide, size);
}

void dwarf_layout_headers(const struct dwarf_layout *layout, uint8_t *headers)
{
	const Elf32_Ehdr narrow = { HEADER_FIELDS(32, layout->machine) };
	const Elf64_Ehdr wide = { HEADER_FIELDS(64, layout->machine) };
	uint32_t name = 1;

	memset(headers, 0, DWARF_IMAGE_HEADERS);
	if (layout->is_32bit)
		memcpy(headers, &narrow, sizeof(narrow));
	else
		memcpy(headers, &wide, sizeof(wide));
	put_section_header(headers, layout->is_32bit, NAMES_HEADER, (Elf64_Shdr){
		.sh_type = SHT_STRTAB, .sh_offset = NAMES_OFFSET,
		.sh_size = DWARF_IMAGE_HEADERS - NAMES_OFFSET,
	});
	for (int i = 0; i < DWARF_SECTIONS; i++) {
		/* A package is shown one unit at a time, as a .dwo file. */
		if (!layout->sections[i].size || i == DWARF_CU_INDEX)
			continue;
		put_section_header(headers, layout->is_32bit, FIRST_HEADER + i, (Elf64_Shdr){
			.sh_name = name, .sh_type = SHT_PROGBITS,
			.sh_offset = layout->sections[i].offset, .sh_size = layout->sections[i].size,
		});
		name += 1 + sprintf((char *)headers + NAMES_OFFSET + name, ".debug_%s%s", names[i],
				    layout->is_split ? ".dwo" : "");
	}
}

/* The room is not cleared, so that a damaged size costs no memory. */
static uint8_t *extend(struct dwarf_image *image, uint64_t size)
{
	uint8_t *data = size < SECTION_MAX ? realloc(image->data, image->size + size) : NULL;

	if (!data)
		return NULL;
	image->data = data;
	image->size += size;
	return data + image->size - size;
}

static int add_zeroes(struct dwarf_image *image, size_t size)
{
	uint8_t *room = extend(image, size);

	if (!room)
		return out_of_memory();
	memset(room, 0, size);
	return 0;
}

static bool unpack(struct dwarf_image *image, struct cursor packed, bool is_gnu)
{
	size_t word = image->layout.is_32bit ? 4 : 8;
	uint64_t method = ELFCOMPRESS_ZLIB, size;
	uint8_t *room;
	uLongf made;

	if (is_gnu) {
		get_bytes(&packed, strlen("ZLIB"));
		size = bswap_64(get_fixed(&packed, 8));
	} else {
		method = (uint32_t)get_fixed(&packed, word);
		size = get_fixed(&packed, word);
		get_bytes(&packed, word);
	}
	room = packed.bad ? NULL : extend(image, size);
	if (!room)
		return false;
	if (method == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(room, size, packed.at, packed.end - packed.at) == size;
	made = size;
	return method == ELFCOMPRESS_ZLIB &&
	       uncompress(room, &made, packed.at, packed.end - packed.at) == Z_OK && made == size;
}

static bool add_section(struct dwarf_image *image, const struct elf_file *file,
			const GElf_Shdr *header, bool is_gnu)
{
	bool is_packed = is_gnu || (header->sh_flags & SHF_COMPRESSED), good;
	uint8_t *room;

	if (header->sh_size > (uint64_t)file->status.st_size)
		return false;
	room = is_packed ? malloc(header->sh_size) : extend(image, header->sh_size);
	good = room && !read_at(file->fd, room, header->sh_size, header->sh_offset);
	if (!is_packed)
		return good;
	good = good && unpack(image, cursor_over((struct bytes){ room, header->sh_size }), is_gnu);
	free(room);
	return good;
}

/* A .dwo file may have several of one name. */
static int add_sections(struct dwarf_image *image, const struct elf_file *file,
			enum dwarf_section kind)
{
	bool has_suffix = image->layout.is_split && kind != DWARF_CU_INDEX;
	size_t start = image->size;
	Elf_Scn *section = NULL;
	char wanted[32];

	snprintf(wanted, sizeof(wanted), "debug_%s%s", names[kind], has_suffix ? ".dwo" : "");
	while ((section = elf_nextscn(file->elf, section))) {
		GElf_Shdr header;
		const char *name = elf_section_name(file->elf, section, &header);
		bool is_gnu = !strncmp(name, ".z", 2);

		if (name[0] != '.' || strcmp(name + 1 + is_gnu, wanted) != 0 ||
		    header.sh_type == SHT_NOBITS || !header.sh_size)
			continue;
		if (!add_section(image, file, &header, is_gnu))
			return fail(EBADMSG, "its %s is damaged", name);
	}
	image->layout.sections[kind].offset = start;
	image->layout.sections[kind].size = image->size - start;
	return add_zeroes(image, DWARF_IMAGE_PADDING);
}

int dwarf_image_read(struct dwarf_image *image, const struct elf_file *file, bool split)
{
	GElf_Ehdr header;
	int err;

	if (!gelf_getehdr(file->elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return fail(ENOEXEC, "it is not little-endian");
	image->layout = (struct dwarf_layout){
		.machine = header.e_machine,
		.is_32bit = header.e_ident[EI_CLASS] == ELFCLASS32,
		.is_split = split,
	};
	err = add_zeroes(image, DWARF_IMAGE_HEADERS);
	for (int kind = 0; kind < DWARF_SECTIONS && !err; kind++)
		err = add_sections(image, file, kind);
	return err;
}

int dwarf_image_replace(struct dwarf_image *image, enum dwarf_section section, struct bytes bytes)
{
	size_t offset = image->size;
	int err = add_zeroes(image, bytes.size + DWARF_IMAGE_PADDING);

	if (err)
		return err;
	if (bytes.size)
		memcpy(image->data + offset, bytes.data, bytes.size);
	image->layout.sections[section].offset = offset;
	image->layout.sections[section].size = bytes.size;
	return 0;
}

int dwarf_image_begin(struct dwarf_image *image)
{
	struct dwarf_layout layout = image->layout;

	/* libdw refuses a file of nothing but strings, as one of dwz may be. */
	if (!layout.sections[DWARF_INFO].size && !layout.sections[DWARF_FRAME].size)
		layout.sections[DWARF_FRAME].size = 4;
	dwarf_layout_headers(&layout, image->data);
	image->elf = elf_memory((char *)image->data, image->size);
	image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	return image->dwarf ? 0 : fail(EBADMSG, "%s", dwarf_errmsg(-1));
}

void dwarf_image_close(struct dwarf_image *image)
{
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	free(image->data);
	*image = (struct dwarf_image){};
}

struct bytes dwarf_image_section(const struct dwarf_image *image, enum dwarf_section section)
{
	return (struct bytes){
		image->data + image->layout.sections[section].offset,
		image->layout.sections[section].size,
	};
}
