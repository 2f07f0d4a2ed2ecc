// SPDX-License-Identifier: LGPL-2.1
#include "lib/arch/arch.h"
#include "lib/symbols/plt.h"

/* A slot of the global offset table, and the function that it will point to */
struct got_slot {
	uint64_t address;
	const char *name;
	uint64_t resolver;
};

struct plt {
	Elf *elf;
	const struct arch *arch;
	struct vector slots;	/* in order */
};

static bool get_relocation(Elf_Data *data, GElf_Word type, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (type == SHT_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

/* The relocations of 32-bit code keep their addends in the slots. */
static uint64_t stored_addend(Elf *elf, uint64_t slot)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		uint64_t into = slot - header.sh_addr;
		const Elf_Data *data;
		struct cursor cursor;

		if (header.sh_type != SHT_PROGBITS || !header.sh_addr || into >= header.sh_size)
			continue;
		data = elf_getdata(section, NULL);
		if (!data || !data->d_buf)
			break;
		cursor = cursor_over((struct bytes){ data->d_buf, data->d_size });
		get_bytes(&cursor, into);
		return get_fixed(&cursor, 4);
	}
	return 0;
}

static int add_slots(struct plt *plt, GElf_Word type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data;

	while ((data = elf_next_section(plt->elf, &section, &header, type))) {
		Elf_Scn *table = elf_getscn(plt->elf, header.sh_link);
		Elf_Data *symbols = gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
		GElf_Rela relocation;

		for (int i = 0; get_relocation(data, type, i, &relocation); i++) {
			struct got_slot slot = { .address = relocation.r_offset };
			size_t index = GELF_R_SYM(relocation.r_info);
			GElf_Sym symbol;

			if (GELF_R_TYPE(relocation.r_info) == plt->arch->irelative)
				slot.resolver = type == SHT_RELA ? (uint64_t)relocation.r_addend :
						stored_addend(plt->elf, slot.address);
			else if (index && gelf_getsym(symbols, index, &symbol))
				slot.name = elf_strptr(plt->elf, header.sh_link, symbol.st_name);
			if ((slot.name || slot.resolver) &&
			    vector_append(&plt->slots, &slot, 1, sizeof(slot)))
				return -ENOMEM;
		}
	}
	return 0;
}

/* The slot that a stub asks the loader to bind, or 0 */
static uint64_t lazy_slot(Elf *elf, uint32_t index)
{
	GElf_Rela relocation;
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(elf, ".rela.plt", &header) ?:
			   elf_section_named(elf, ".rel.plt", &header);

	if (!section || !get_relocation(elf_getdata(section, NULL), header.sh_type, index,
					&relocation))
		return 0;
	return relocation.r_offset;
}

static uint64_t declared_got(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data = elf_next_section(elf, &section, &header, SHT_DYNAMIC);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_PLTGOT)
			return entry.d_un.d_ptr;
	}
	return 0;
}

static bool holds_stubs(const struct arch *arch, const char *name)
{
	if (arch->stubs_in_text)
		return !strcmp(name, ".text") || !strcmp(name, ".init");
	return !strncmp(name, ".plt", 4) || !strcmp(name, ".iplt");
}

/* Where @stub leads, or NULL */
static const struct got_slot *target_of(const struct plt *plt, const struct plt_stub *stub)
{
	static const struct got_slot anywhere = { .name = "retpoline" };
	uint64_t slot = stub->only_binds ? lazy_slot(plt->elf, stub->relocation) : stub->slot;

	if (stub->is_retpoline)
		return &anywhere;
	return !slot ? NULL : bsearch(&slot, plt->slots.items, plt->slots.count,
				      sizeof(struct got_slot), compare_addresses);
}

static int add_section(struct vector *entries, const struct plt *plt, const GElf_Shdr *header,
		       const Elf_Data *data, uint64_t got)
{
	struct plt_stub stub;

	for (size_t offset = 0; offset < data->d_size; offset += stub.size) {
		struct bytes code = { (uint8_t *)data->d_buf + offset, data->d_size - offset };
		uint64_t address = header->sh_addr + offset;
		const struct got_slot *slot;
		struct plt_entry entry;

		stub = plt->arch->plt_stub(code, address, header->sh_entsize, got);
		slot = target_of(plt, &stub);
		if (!slot)
			continue;
		entry = (struct plt_entry){ address, stub.size, slot->name, slot->resolver };
		if (vector_append(entries, &entry, 1, sizeof(entry)))
			return -ENOMEM;
	}
	return 0;
}

/* Replaces @entries if there are more when stubs count from @got. */
static int try_base(struct vector *entries, const struct plt *plt, uint64_t got)
{
	struct vector found = {};
	Elf_Scn *section = NULL;
	int err = 0;

	while (!err && (section = elf_nextscn(plt->elf, section))) {
		GElf_Shdr header = {};
		const Elf_Data *data;

		if (!holds_stubs(plt->arch, elf_section_name(plt->elf, section, &header)))
			continue;
		data = elf_getdata(section, NULL);
		if (data && data->d_buf)
			err = add_section(&found, plt, &header, data, got);
	}
	if (found.count <= entries->count) {
		free(found.items);
		return err;
	}
	free(entries->items);
	*entries = found;
	return err;
}

int plt_entries(struct vector *entries, Elf *elf)
{
	struct plt plt = { .elf = elf };
	GElf_Ehdr file;
	GElf_Shdr got;
	int err;

	plt.arch = gelf_getehdr(elf, &file) ? arch_of(file.e_machine) : NULL;
	if (!plt.arch)
		return 0;
	err = add_slots(&plt, SHT_RELA) ?: add_slots(&plt, SHT_REL);
	vector_sort(&plt.slots, sizeof(struct got_slot), compare_addresses);

	if (!err && plt.slots.count && !plt.arch->stubs_in_text)
		err = try_base(entries, &plt, declared_got(elf));
	/* mold's 32-bit stubs count from .got, and nothing in the file says so. */
	if (!err && plt.slots.count && (plt.arch->stubs_in_text || file.e_machine == EM_386) &&
	    elf_section_named(elf, ".got", &got))
		err = try_base(entries, &plt, got.sh_addr);
	free(plt.slots.items);
	return err;
}
