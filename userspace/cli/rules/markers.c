// SPDX-License-Identifier: GPL-2.0
#include "markers.h"

#define NOTE_OWNER	"stapsdt"
#define NOTE_TYPE	3
#define BASE_SECTION	".stapsdt.base"

enum { SITE, BASE, SEMAPHORE, ADDRESS_COUNT };

/* 0 if there is no such section */
static uint64_t base_address(Elf *elf)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return 0;
	while ((section = elf_nextscn(elf, section))) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) ?
				   elf_strptr(elf, names, header.sh_name) : NULL;

		if (name && !strcmp(name, BASE_SECTION))
			return header.sh_addr;
	}
	return 0;
}

static uint64_t address_at(const struct image *image, const char *bytes, size_t width)
{
	bool big_endian = image->header.e_ident[EI_DATA] == ELFDATA2MSB;
	uint64_t address = 0;

	for (size_t i = 0; i < width; i++)
		address = address << 8 | (uint8_t)bytes[big_endian ? i : width - 1 - i];
	return address;
}

/* Returns the string at *@at and steps past it, or NULL if it does not end in time. */
static const char *take_string(const char **at, const char *end)
{
	const char *string = *at, *nul = memchr(string, '\0', end - string);

	*at = nul ? nul + 1 : end;
	return nul ? string : NULL;
}

/* A note has three addresses, then the provider, the name and the arguments. */
static bool add_marker(struct image *image, const char *note, size_t size, uint64_t base)
{
	size_t width = gelf_fsize(image->file.elf, ELF_T_ADDR, 1, EV_CURRENT);
	const char *end = note + size, *provider, *name, *arguments;
	uint64_t addresses[ADDRESS_COUNT], moved;

	if (size < ADDRESS_COUNT * width)
		return false;
	for (int i = 0; i < ADDRESS_COUNT; i++, note += width)
		addresses[i] = address_at(image, note, width);
	provider = take_string(&note, end);
	name = take_string(&note, end);
	arguments = take_string(&note, end);
	if (!provider || !name || !arguments)
		return false;

	/* Prelinking moves the sections, but leaves the notes as they were. */
	moved = base && addresses[BASE] ? base - addresses[BASE] : 0;
	*append(&image->markers, struct marker) = (struct marker){
		.address = addresses[SITE] + moved,
		.semaphore = addresses[SEMAPHORE] ? addresses[SEMAPHORE] + moved : 0,
		.name = text_of("%s:%s", provider, name),
		.arguments = arguments,
	};
	return true;
}

/* Returns whether all its notes are whole. */
static bool read_notes(struct image *image, Elf_Data *data, uint64_t base)
{
	size_t at = 0, next, owner, body;
	const char *bytes = data->d_buf;
	bool whole = true;
	GElf_Nhdr note;

	for (; (next = gelf_getnote(data, at, &note, &owner, &body)); at = next) {
		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			whole &= add_marker(image, bytes + body, note.n_descsz, base);
	}
	return whole && at >= data->d_size;
}

const struct vector *image_markers(struct image *image)
{
	Elf_Scn *section = NULL;
	bool whole = true;
	GElf_Shdr header;
	Elf_Data *data;
	uint64_t base;

	if (image->markers_read)
		return &image->markers;
	image->markers_read = true;
	base = base_address(image->file.elf);
	while ((data = elf_next_section(image->file.elf, &section, &header, SHT_NOTE)))
		whole &= read_notes(image, data, base);
	if (!whole)
		say("warning: %s has damaged notes, which are left out", image->path);
	return &image->markers;
}
