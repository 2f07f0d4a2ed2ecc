// SPDX-License-Identifier: LGPL-2.1
/* Chooses one name for each function, stub and variable of an ELF file. */
#include <gelf.h>

#include "lib/arch/arch.h"
#include "lib/symbols/symbol.h"
#include "lib/symbols/symtab.h"

struct candidate {
	uint64_t address;
	uint64_t size;		/* 0 for a label */
	uint64_t limit;		/* how far a label may reach */
	const char *name;
	uint32_t name_length;
	uint32_t rank;		/* the lowest among aliases wins */
	bool is_stub;
};

/* A slot of the global offset table, and the function that it will point to */
struct got_slot {
	uint64_t address;
	const char *name;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?: compare_numbers(a->rank, b->rank) ?:
	       compare_numbers(a->name_length, b->name_length) ?: strcmp(a->name, b->name);
}

/* Prefers the name that a programmer would call: puts, though weak, to _IO_puts. */
static uint32_t rank(const struct symbol *symbol)
{
	return !symbol->size << 4 | symbol->local << 3 | MIN(strspn(symbol->name, "_"), 3) << 1 |
	       symbol->weak;
}

static int add_candidate(const struct symbol *symbol, struct vector *candidates)
{
	struct candidate candidate = {
		.address = symbol->address,
		.size = symbol->size,
		/* .dynsym leaves functions out, so what follows a label could be any of them. */
		.limit = symbol->exported ? symbol->address + 1 : symbol->section_end,
		.name = symbol->name,
		/* A version is no part of the name. */
		.name_length = strcspn(symbol->name, "@"),
		.rank = rank(symbol),
	};

	if (symbol->address < symbol->section_start || symbol->address >= symbol->section_end)
		return 0;
	return vector_append(candidates, &candidate, 1, sizeof(candidate));
}

static int add_function(const struct symbol *symbol, void *candidates)
{
	return symbol->in_code && symbol_is_code(symbol) ? add_candidate(symbol, candidates) : 0;
}

static int add_variable(const struct symbol *symbol, void *candidates)
{
	if (symbol->in_code || symbol->type != STT_OBJECT || !symbol->size)
		return 0;
	return add_candidate(symbol, candidates);
}

/* The best name at exactly @address. Most programs ask for none, and are spared a sort. */
static const char *name_at(struct vector *candidates, bool *sorted, uint64_t address)
{
	const struct candidate *found;

	if (!candidates->count)
		return NULL;
	if (!*sorted)
		vector_sort(candidates, sizeof(*found), compare_candidates);
	*sorted = true;
	found = bsearch(&address, candidates->items, candidates->count, sizeof(*found),
			compare_addresses);
	while (found && found != candidates->items && found[-1].address == address)
		found--;
	return found ? found->name : NULL;
}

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

static int add_slots(struct vector *slots, Elf *elf, GElf_Word type, const struct arch *arch,
		     struct vector *candidates)
{
	Elf_Scn *section = NULL;
	bool sorted = false;
	GElf_Shdr header;
	Elf_Data *data;

	while ((data = elf_next_section(elf, &section, &header, type))) {
		Elf_Scn *table = elf_getscn(elf, header.sh_link);
		Elf_Data *symbols = gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
		GElf_Rela relocation;

		for (int i = 0; get_relocation(data, type, i, &relocation); i++) {
			struct got_slot slot = { .address = relocation.r_offset };
			size_t index = GELF_R_SYM(relocation.r_info);
			GElf_Sym symbol;

			if (GELF_R_TYPE(relocation.r_info) == arch->irelative)
				slot.name = name_at(candidates, &sorted, relocation.r_addend);
			else if (index && gelf_getsym(symbols, index, &symbol))
				slot.name = elf_strptr(elf, header.sh_link, symbol.st_name);
			if (slot.name && vector_append(slots, &slot, 1, sizeof(slot)))
				return -ENOMEM;
		}
	}
	return 0;
}

static uint64_t got_address(Elf *elf)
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

/* What stubs count from. 0 if there is none. */
static uint64_t stub_base(Elf *elf, const struct arch *arch)
{
	GElf_Shdr header;

	if (!arch->stubs_in_text)
		return got_address(elf);
	return elf_section_named(elf, ".got", &header) ? header.sh_addr : 0;
}

static bool holds_stubs(const struct arch *arch, const char *name)
{
	if (arch->stubs_in_text)
		return !strcmp(name, ".text") || !strcmp(name, ".init");
	return !strncmp(name, ".plt", 4) || !strcmp(name, ".iplt");
}

static int add_section_stubs(struct vector *candidates, const struct vector *slots,
			     const struct arch *arch, const GElf_Shdr *header,
			     const Elf_Data *data, uint64_t got)
{
	struct plt_stub stub;

	for (size_t offset = 0; offset < data->d_size; offset += stub.size) {
		struct bytes code = { (uint8_t *)data->d_buf + offset, data->d_size - offset };
		struct candidate candidate = { .address = header->sh_addr + offset };
		const struct got_slot *slot;

		stub = arch->plt_stub(code, candidate.address, header->sh_entsize, got);
		slot = !stub.slot ? NULL : bsearch(&stub.slot, slots->items, slots->count,
						   sizeof(*slot), compare_addresses);
		if (!slot)
			continue;
		candidate.size = stub.size;
		candidate.name = slot->name;
		candidate.name_length = strcspn(slot->name, "@");
		candidate.is_stub = true;
		if (vector_append(candidates, &candidate, 1, sizeof(candidate)))
			return -ENOMEM;
	}
	return 0;
}

static int add_stubs(struct vector *candidates, Elf *elf)
{
	struct vector slots = {};
	const struct arch *arch;
	Elf_Scn *section = NULL;
	GElf_Ehdr file;
	int err;

	arch = gelf_getehdr(elf, &file) ? arch_of(file.e_machine) : NULL;
	if (!arch)
		return 0;
	err = add_slots(&slots, elf, SHT_RELA, arch, candidates) ?:
	      add_slots(&slots, elf, SHT_REL, arch, candidates);
	vector_sort(&slots, sizeof(struct got_slot), compare_addresses);

	while (!err && slots.count && (section = elf_nextscn(elf, section))) {
		GElf_Shdr header = {};
		Elf_Data *data;

		if (!holds_stubs(arch, elf_section_name(elf, section, &header)))
			continue;
		data = elf_getdata(section, NULL);
		if (data && data->d_buf)
			err = add_section_stubs(candidates, &slots, arch, &header, data,
						stub_base(elf, arch));
	}
	free(slots.items);
	return err;
}

/* Keeps the first of aliases, drops what starts inside a function, and gives labels a size. */
static void choose(struct vector *candidates)
{
	struct candidate *all = candidates->items;
	uint64_t end = 0;
	size_t kept = 0;

	for (size_t i = 0; i < candidates->count; i++) {
		if (all[i].address < end || all[i].size >= UINT64_MAX - all[i].address ||
		    (!all[i].size && all[i].limit <= all[i].address))
			continue;
		end = all[i].address + (all[i].size ?: 1);
		all[kept++] = all[i];
	}
	candidates->count = kept;
	for (size_t i = 0; i < kept; i++) {
		uint64_t next = i + 1 < kept ? all[i + 1].address : UINT64_MAX;

		if (!all[i].size)
			all[i].size = MIN(all[i].limit, next) - all[i].address;
	}
}

static int encode_segments(struct vector *out, Elf *elf, bool in_memory)
{
	struct vector encoded = {};
	size_t total, count = 0;
	int err = 0;

	if (elf_getphdrnum(elf, &total))
		total = 0;
	for (size_t i = 0; i < MIN(total, UINT16_MAX) && !err; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(elf, i, &header) || header.p_type != PT_LOAD)
			continue;
		count++;
		err = put_number(&encoded, header.p_offset) ?:
		      put_number(&encoded, in_memory ? header.p_memsz : header.p_filesz) ?:
		      put_number(&encoded, header.p_vaddr);
	}
	err = err ?: put_number(out, count) ?: vector_append(out, encoded.items, encoded.count, 1);
	free(encoded.items);
	return err;
}

static int encode_symbols(struct vector *out, const struct vector *candidates)
{
	const struct candidate *all = candidates->items;
	int err = put_number(out, candidates->count);
	uint64_t end = 0;

	for (size_t i = 0; i < candidates->count && !err; i++)
		err = symtab_put_symbol(out, &end, all[i].address, all[i].size, all[i].name,
					all[i].name_length, all[i].is_stub ? "@plt" : "");
	return err;
}

static int encode_table(struct vector *out, Elf *elf, Elf *debug, bool data)
{
	int (*add)(const struct symbol *, void *) = data ? add_variable : add_function;
	struct vector candidates = {};
	int err = symbols_walk(elf, SHT_SYMTAB, add, &candidates);

	if (!err && !candidates.count)
		err = symbols_walk(debug, SHT_SYMTAB, add, &candidates);
	err = err ?: symbols_walk(elf, SHT_DYNSYM, add, &candidates);
	if (!err && !data)
		err = add_stubs(&candidates, elf);
	vector_sort(&candidates, sizeof(struct candidate), compare_candidates);
	choose(&candidates);

	err = err ?: encode_segments(out, elf, data) ?: encode_symbols(out, &candidates);
	free(candidates.items);
	return err;
}

int symtab_encode_elf(struct vector *out, Elf *elf, Elf *debug)
{
	size_t before = out->count;
	int err = encode_table(out, elf, debug, false) ?: encode_table(out, elf, debug, true);

	if (err)
		out->count = before;
	return err;
}
