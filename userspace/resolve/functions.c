// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <endian.h>

#include "lib/symbols/symtab.h"
#include "resolve/boundary.h"
#include "resolve/functions.h"

static void add_function(struct vector *found, const struct wanted_name *wanted,
			 struct symbol function, uint64_t end)
{
	function.size = end - function.address;
	if (!wanted->has_offset || wanted->offset < function.size)
		*append(found, struct symbol) = function;
}

/* They have no symbols, and are named as the readers name them. */
static void find_stubs(struct vector *found, struct image *image, const struct wanted_name *wanted)
{
	const struct itrace_symbol *stub;
	struct vector encoded = {};
	struct symtab table = {};
	struct cursor cursor;

	check(symtab_encode_elf(&encoded, image->file.elf, image_debug(image)));
	cursor = cursor_over((struct bytes){ encoded.items, encoded.count });
	check(symtab_parse(&table, &cursor));
	for_each_item(stub, &table.symbols) {
		struct symbol function = {
			.address = stub->address, .entry = stub->address, .name = stub->name,
		};

		if (!symbol_is(&function, wanted))
			continue;
		/* The table's names do not last. */
		function.name = STUB_SUFFIX;
		add_function(found, wanted, function, stub->address + stub->length);
	}
	symtab_destroy(&table);
	free(encoded.items);
}

/* The unwinder's search table lists where functions begin. Returns 0 without one. */
static uint64_t next_function(const struct image *image, uint64_t address, uint64_t limit)
{
	static const uint8_t usual[] = {
		1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
		DW_EH_PE_datarel | DW_EH_PE_sdata4,
	};
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(image->file.elf, ".eh_frame_hdr", &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	uint32_t row[2];

	if (!data || !data->d_buf || data->d_size < sizeof(usual) ||
	    memcmp(data->d_buf, usual, sizeof(usual)) != 0)
		return 0;
	/* A pointer and a count come first. */
	for (size_t at = sizeof(usual) + sizeof(row); at + sizeof(row) <= data->d_size;
	     at += sizeof(row)) {
		uint64_t start;

		memcpy(row, (const char *)data->d_buf + at, sizeof(row));
		start = header.sh_addr + (int32_t)le32toh(row[0]);
		if (start > address)
			return MIN(start, limit);
	}
	return limit;
}

static void find_unnamed(struct vector *found, struct image *image, uint64_t offset)
{
	const GElf_Phdr *segment;

	for_each_item(segment, &image->segments) {
		uint64_t address = offset - segment->p_offset + segment->p_vaddr, end;

		if (offset - segment->p_offset >= segment->p_filesz || !is_code(image, address))
			continue;
		end = next_function(image, address, segment->p_vaddr + segment->p_filesz);
		*append(found, struct symbol) = (struct symbol){
			.address = address,
			.size = end ? end - address : 0,
			.entry = address,
			.name = "",
			.exported = true,
		};
	}
}

static void find_holder(struct vector *found, struct image *image, uint64_t address)
{
	const struct symbol *symbol = function_before(image, address);

	if (symbol && address < symbol_end(image, symbol))
		add_function(found, &(struct wanted_name){}, *symbol, symbol_end(image, symbol));
}

void functions_find(struct vector *found, struct image *image, const struct wanted_name *wanted,
		    const char *version)
{
	const struct symbol *symbol;
	size_t before = found->count;

	if (wanted_is_address(wanted)) {
		find_holder(found, image, wanted->offset);
		return;
	}
	if (strstr(wanted->name, STUB_SUFFIX)) {
		find_stubs(found, image, wanted);
		return;
	}
	for_each_item(symbol, image_symbols(image)) {
		if (symbol_is_code(symbol) &&
		    (!version || (symbol->version && !strcmp(symbol->version, version))) &&
		    symbol_is(symbol, wanted))
			add_function(found, wanted, *symbol, symbol_end(image, symbol));
	}
	if (found->count == before && wanted->has_offset && image_is(image, wanted->name))
		find_unnamed(found, image, wanted->offset);
}
