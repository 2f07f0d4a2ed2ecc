// SPDX-License-Identifier: GPL-2.0
/* libdw splits .eh_frame into entries, but does not follow them to .gcc_except_table. */
#include <dwarf.h>

#include "resolve/handlers.h"

#define FORMAT_MASK	0x0f
#define HEADER_MAX	40
#define SITES_MAX	(16 * MIB)

struct handler_table {
	uint64_t function;
	uint64_t address;
};

/* Bytes of the image, of which the next is linked at @address */
struct reading {
	const struct image *image;
	struct bytes left;
	uint64_t address;
};

/* 0 past the end */
static uint8_t take_byte(struct reading *in)
{
	if (!in->left.size)
		return 0;
	in->left.size--;
	in->address++;
	return *in->left.data++;
}

/* With a @size of 0 it is a LEB128. */
static uint64_t take_number(struct reading *in, unsigned int size, bool is_signed)
{
	unsigned int bits = 0;
	uint64_t value = 0;
	uint8_t byte;

	do {
		byte = take_byte(in);
		value |= (uint64_t)(size ? byte : byte & 0x7f) << bits;
		bits += size ? 8 : 7;
	} while (bits < 64 && (size ? bits < 8 * size : byte & 0x80));
	return is_signed && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

static uint64_t take_pointer(struct reading *in, uint8_t encoding)
{
	unsigned int format = encoding & FORMAT_MASK & ~DW_EH_PE_signed, size = 0;
	uint64_t here = in->address, value;

	if (encoding == DW_EH_PE_omit)
		return 0;
	if (format == DW_EH_PE_absptr)
		size = in->image->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	else if (format != DW_EH_PE_uleb128)
		size = 1 << (format - 1);
	value = take_number(in, size, encoding & DW_EH_PE_signed);
	return value && encoding & DW_EH_PE_pcrel ? here + value : value;
}

static void add_table(struct image *image, const Dwarf_CIE *common, struct reading *entry)
{
	struct reading in = {
		.image = image,
		.left = { common->augmentation_data, common->augmentation_data_size },
	};
	uint8_t code_encoding = DW_EH_PE_absptr, table_encoding = DW_EH_PE_omit;
	struct handler_table table;

	for (const char *letter = common->augmentation; *letter; letter++) {
		if (*letter == 'P')
			take_pointer(&in, take_byte(&in));
		else if (*letter == 'L')
			table_encoding = take_byte(&in);
		else if (*letter == 'R')
			code_encoding = take_byte(&in);
	}
	table.function = take_pointer(entry, code_encoding);
	/* The lengths of the code and of what follows */
	take_pointer(entry, code_encoding);
	take_number(entry, 0, false);
	table.address = take_pointer(entry, table_encoding);
	if (table.address)
		*append(&image->handlers, struct handler_table) = table;
}

static void read_tables(struct image *image)
{
	const uint8_t *ident = image->header.e_ident;
	Dwarf_CFI_Entry entry, common;
	Dwarf_Off next, unused;
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(image->file.elf, ".eh_frame", &header);
	Elf_Data *data = elf_rawdata(section, NULL);

	if (!data || !data->d_buf)
		return;
	for (Dwarf_Off at = 0; !dwarf_next_cfi(ident, data, true, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry) ||
		    dwarf_next_cfi(ident, data, true, entry.fde.CIE_pointer, &unused, &common) ||
		    !dwarf_cfi_cie_p(&common))
			continue;
		add_table(image, &common.cie, &(struct reading){
			image, { entry.fde.start, entry.fde.end - entry.fde.start },
			header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf),
		});
	}
	vector_sort(&image->handlers, sizeof(struct handler_table), compare_addresses);
}

static void read_landings(struct vector *landings, const struct image *image,
			  const struct handler_table *table)
{
	uint8_t header[HEADER_MAX], *sites, encoding;
	size_t size = image_read(image, table->address, header, sizeof(header));
	struct reading in = { image, { header, size }, table->address };
	uint64_t pads = take_pointer(&in, take_byte(&in)) ?: table->function;

	/* The way to the types that are caught */
	if (take_byte(&in) != DW_EH_PE_omit)
		take_number(&in, 0, false);
	encoding = take_byte(&in);
	size = take_number(&in, 0, false);
	if (size > SITES_MAX)
		return;
	sites = new_items(uint8_t, size);
	in.left = (struct bytes){ sites, image_read(image, in.address, sites, size) };
	while (in.left.size) {
		uint64_t start = table->function + take_pointer(&in, encoding);
		uint64_t end = start + take_pointer(&in, encoding);
		uint64_t pad = take_pointer(&in, encoding);

		/* What to do there */
		take_number(&in, 0, false);
		if (pad)
			*append(landings, struct landing) =
				(struct landing){ start, end, pads + pad };
	}
	free(sites);
}

void find_landings(struct vector *landings, struct image *image, uint64_t start)
{
	const struct handler_table *tables;
	size_t count;

	if (!image->handlers_read)
		read_tables(image);
	image->handlers_read = true;
	tables = image->handlers.items;
	count = count_up_to(&image->handlers, sizeof(*tables), start);
	if (count && tables[count - 1].function == start)
		read_landings(landings, image, &tables[count - 1]);
}
