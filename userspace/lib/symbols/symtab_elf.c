// SPDX-License-Identifier: LGPL-2.1
/* Chooses one name for each function, stub and variable of an ELF file. */
#include <gelf.h>

#include "lib/symbols/plt.h"
#include "lib/symbols/symbol.h"
#include "lib/symbols/symtab.h"

#define STUB_SUFFIX	"@plt"

struct candidate {
	uint64_t address;
	uint64_t size;		/* 0 for a label */
	uint64_t limit;		/* how far a label may reach */
	const char *name;
	uint32_t name_length;
	uint32_t rank;		/* the lowest among aliases wins */
	bool is_stub;
	bool is_indirect;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?:
	       compare_numbers(b->is_stub, a->is_stub) ?: compare_numbers(a->rank, b->rank) ?:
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
		.is_indirect = symbol->kind == SYMBOL_INDIRECT,
	};

	/* It covers nothing, but may name a stub: mold moves a symbol there and keeps its section. */
	if (symbol->address < symbol->section_start || symbol->address >= symbol->section_end)
		candidate = (struct candidate){ .address = symbol->address, .name = symbol->name };
	return vector_append(candidates, &candidate, 1, sizeof(candidate));
}

static int add_function(const struct symbol *symbol, void *candidates)
{
	/* mold's label for the code that all stubs share, which is no function */
	if (!strcmp(symbol->name, "_PROCEDURE_LINKAGE_TABLE_"))
		return 0;
	return symbol->in_code && symbol_is_code(symbol) ? add_candidate(symbol, candidates) : 0;
}

static int add_variable(const struct symbol *symbol, void *candidates)
{
	if (symbol->in_code || symbol->type != STT_OBJECT || !symbol->size)
		return 0;
	return add_candidate(symbol, candidates);
}

/*
 * The best name at exactly @address, and an indirect function's before its resolver's.
 * Most programs ask for none, and are spared a sort.
 */
static const char *name_at(struct vector *candidates, bool *sorted, uint64_t address)
{
	const struct candidate *found, *end;

	if (!candidates->count)
		return NULL;
	if (!*sorted)
		vector_sort(candidates, sizeof(*found), compare_candidates);
	*sorted = true;
	found = bsearch(&address, candidates->items, candidates->count, sizeof(*found),
			compare_addresses);
	while (found && found != candidates->items && found[-1].address == address)
		found--;
	end = (const struct candidate *)candidates->items + candidates->count;
	for (const struct candidate *at = found; at && at < end && at->address == address; at++) {
		if (at->is_indirect)
			return at->name;
	}
	return found ? found->name : NULL;
}

static const char *stub_name(struct vector *candidates, bool *sorted, const struct plt_entry *stub)
{
	const char *name;

	if (stub->name)
		return stub->name;
	/* lld moves an indirect function's symbol to its stub. mold adds one, as in "f$plt". */
	name = name_at(candidates, sorted, stub->address);
	return name && !strchr(name, '$') ? name : name_at(candidates, sorted, stub->resolver);
}

static int add_stubs(struct vector *candidates, Elf *elf)
{
	struct vector entries = {};
	int err = plt_entries(&entries, elf);
	struct plt_entry *stubs = entries.items;
	bool sorted = false;

	for (size_t i = 0; i < entries.count; i++)
		stubs[i].name = stub_name(candidates, &sorted, &stubs[i]);
	for (size_t i = 0; i < entries.count && !err; i++) {
		struct candidate candidate = {
			.address = stubs[i].address,
			.size = stubs[i].size,
			.name = stubs[i].name,
			.name_length = strcspn(stubs[i].name ?: "", "@"),
			.is_stub = true,
		};

		if (candidate.name_length)
			err = vector_append(candidates, &candidate, 1, sizeof(candidate));
	}
	free(entries.items);
	return err;
}

/* Keeps the first of aliases, drops what starts inside a function, and gives labels a size. */
static void choose(struct vector *candidates)
{
	struct candidate *all = candidates->items;
	uint64_t end = 0;
	size_t kept = 0;

	vector_sort(candidates, sizeof(*all), compare_candidates);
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

static int encode_symbols(struct vector *out, struct vector *candidates)
{
	const struct candidate *all = candidates->items;
	uint64_t end = 0;
	int err;

	choose(candidates);
	err = put_number(out, candidates->count);
	for (size_t i = 0; i < candidates->count && !err; i++)
		err = symtab_put_symbol(out, &end, all[i].address, all[i].size, all[i].name,
					all[i].name_length, all[i].is_stub ? STUB_SUFFIX : "");
	return err;
}

static int encode_table(struct vector *out, Elf *elf, Elf *debug, bool data)
{
	int (*add)(const struct symbol *, void *) = data ? add_variable : add_function;
	struct vector candidates = {};
	int err = symbols_walk(elf, SHT_SYMTAB, add, &candidates) ?:
		  symbols_walk(debug, SHT_SYMTAB, add, &candidates) ?:
		  symbols_walk(elf, SHT_DYNSYM, add, &candidates);

	if (!err && !data)
		err = add_stubs(&candidates, elf);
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

static int add_known_stubs(struct vector *candidates, const struct symtab *known)
{
	const struct itrace_symbol *symbols = known->symbols.items;
	int err = 0;

	for (size_t i = 0; i < known->symbols.count && !err; i++) {
		struct candidate candidate = {
			.address = symbols[i].address,
			.size = symbols[i].length,
			.name = symbols[i].name,
			.name_length = strcspn(symbols[i].name, "@"),
			.is_stub = true,
		};

		if (!strcmp(candidate.name + candidate.name_length, STUB_SUFFIX))
			err = vector_append(candidates, &candidate, 1, sizeof(candidate));
	}
	return err;
}

int symtab_encode_debug(struct vector *out, const struct symtab *known, Elf *debug, bool data)
{
	const struct itrace_segment *segments = known->segments.items;
	struct vector candidates = {};
	int err = put_number(out, known->segments.count);

	for (size_t i = 0; i < known->segments.count && !err; i++)
		err = put_number(out, segments[i].file_offset) ?:
		      put_number(out, segments[i].length) ?: put_number(out, segments[i].address);
	err = err ?: symbols_walk(debug, SHT_SYMTAB, data ? add_variable : add_function, &candidates) ?:
	      add_known_stubs(&candidates, known) ?: encode_symbols(out, &candidates);
	free(candidates.items);
	return err;
}
