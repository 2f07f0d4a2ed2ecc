// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "resolve/boundary.h"
#include "resolve/isa.h"
#include "resolve/markers.h"

#define NOTE_OWNER	"stapsdt"
#define NOTE_TYPE	3
#define BASE_SECTION	".stapsdt.base"
/* Compilers put no marker between two such runs of nops. */
#define FILLER_NOPS	3

enum { SITE, BASE, SEMAPHORE, ADDRESS_COUNT };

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

static bool has_code(const struct image *image, uint64_t address, struct bytes code)
{
	uint8_t found[ITRACE_INSN_MAX] = {};
	size_t size = image_read(image, address, found, code.size);

	return bytes_equal(code, (struct bytes){ found, size });
}

/* Whether nops that belong to no marker follow @address, in steps of @step bytes */
static bool has_filler(const struct image *image, uint64_t address, struct bytes nop, int step)
{
	const struct marker *marker;

	for (int i = 0; i < FILLER_NOPS; i++) {
		address += step;
		if (!has_code(image, address, nop))
			return false;
		for_each_item(marker, &image->markers) {
			if (marker->address == address)
				return false;
		}
	}
	return true;
}

/*
 * lld and mold keep the note of a function that they drop. Its address is then the marker's
 * offset in the dropped section, which can be anywhere in the code that remains.
 */
static bool is_live(struct image *image, uint64_t address)
{
	const struct isa *isa = isa_of(image);

	if (!is_code(image, address))
		return false;
	if (!isa)
		return true;
	if (!has_code(image, address, isa->marker_nop) && !has_code(image, address, isa->tag_nop))
		return false;
	return instruction_start(image, address) == address &&
	       !(has_filler(image, address, isa->marker_nop, isa->marker_nop.size) &&
		 has_filler(image, address, isa->marker_nop, -isa->marker_nop.size));
}

/* Identical functions that were folded into one leave the same note several times. */
static bool is_repeat(struct table *seen, const struct marker *marker)
{
	char *key = text_of("%" PRIx64 " %s", marker->address, marker->name);
	bool repeat = table_find(seen, key, strlen(key));

	need(table_get(seen, key, strlen(key), sizeof(struct bytes)));
	free(key);
	return repeat;
}

static void drop_stale(struct image *image)
{
	struct vector live = {};
	struct table seen = {};
	struct marker *marker;

	for_each_item(marker, &image->markers) {
		if (is_live(image, marker->address) && !is_repeat(&seen, marker))
			*append(&live, struct marker) = *marker;
		else
			free(marker->name);
	}
	table_clear(&seen, free);
	free(image->markers.items);
	image->markers = live;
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
	base = elf_section_named(image->file.elf, BASE_SECTION, &header) ? header.sh_addr : 0;
	while ((data = elf_next_section(image->file.elf, &section, &header, SHT_NOTE)))
		whole &= read_notes(image, data, base);
	if (!whole)
		say("warning: %s has damaged notes, which are left out", image->path);
	drop_stale(image);
	return &image->markers;
}
