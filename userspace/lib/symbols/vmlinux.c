// SPDX-License-Identifier: LGPL-2.1
#include "lib/symbols/symbol.h"
#include "lib/symbols/vmlinux.h"

struct named {
	struct bytes key;
	uint64_t address;	/* 0 if several functions have the name */
};

struct comparison {
	struct table by_name;
	size_t global;		/* the file's functions that are */
	size_t shared;		/* those of them that the boot has */
	uint64_t slide;
};

static int index_names(struct table *by_name, const struct symtab *core)
{
	const struct itrace_symbol *symbols = core->symbols.items;

	for (size_t i = 0; i < core->symbols.count; i++) {
		size_t length = strlen(symbols[i].name);
		bool is_new = !table_find(by_name, symbols[i].name, length);
		struct named *named = table_get(by_name, symbols[i].name, length, sizeof(*named));

		if (!named)
			return out_of_memory();
		named->address = is_new ? symbols[i].address : 0;
	}
	return 0;
}

static int compare_function(const struct symbol *symbol, void *context)
{
	struct comparison *comparison = context;
	const struct named *named;

	if (symbol->local || symbol->weak || symbol->type != STT_FUNC)
		return 0;
	comparison->global++;
	named = table_find(&comparison->by_name, symbol->name, strlen(symbol->name));
	if (!named || !named->address)
		return 0;
	if (comparison->shared++ && comparison->slide != named->address - symbol->address)
		return fail(ESTALE, "it is another build: %s is elsewhere", symbol->name);
	comparison->slide = named->address - symbol->address;
	return 0;
}

int vmlinux_match(Elf *elf, const struct symtab *core, struct bytes build_id, uint64_t *slide)
{
	struct comparison comparison = {};
	int err;

	if (build_id.size && !elf_has_build_id(elf, build_id))
		return fail(ESTALE, "it is another build: its build id differs");
	err = index_names(&comparison.by_name, core) ?:
	      symbols_walk(elf, SHT_SYMTAB, compare_function, &comparison);
	table_clear(&comparison.by_name, free);
	*slide = comparison.slide;
	if (!err && !comparison.global)
		return fail(ENODATA, "it has no symbols");
	/* A trace keeps only one of a function's names. */
	if (!err && comparison.shared <= comparison.global / 2)
		return fail(ESTALE, "it is another build: it has other functions");
	return err;
}
