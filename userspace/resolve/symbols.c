// SPDX-License-Identifier: GPL-2.0
#include "resolve/symbols.h"

bool image_has_version(struct image *image, const char *version)
{
	return check(symbols_have_version(image->file.elf, version));
}

static int add_symbol(const struct symbol *symbol, void *symbols)
{
	struct symbol *copy = append(symbols, struct symbol);

	*copy = *symbol;
	if (strchr(symbol->name, '@'))
		copy->name = need(strndup(symbol->name, strcspn(symbol->name, "@")));
	return 0;
}

/* What is in the debug file, in order, and what only the object has */
struct merger {
	struct vector *known;
	struct vector added;
};

static int add_unknown(const struct symbol *symbol, void *context)
{
	struct merger *merger = context;
	const struct symbol *known = merger->known->items;
	size_t length = strcspn(symbol->name, "@");

	for (size_t i = count_up_to(merger->known, sizeof(*known), symbol->address);
	     i && known[i - 1].address == symbol->address; i--) {
		if (!strncmp(known[i - 1].name, symbol->name, length) && !known[i - 1].name[length])
			return 0;
	}
	return add_symbol(symbol, &merger->added);
}

const struct vector *image_symbols(struct image *image)
{
	struct merger merger = { .known = &image->symbols };

	if (image->symbols_read)
		return &image->symbols;
	image->symbols_read = true;
	/* First, as stripping may have left a symbol without the name of its source file */
	check(symbols_walk(image_debug(image), SHT_SYMTAB, add_symbol, &image->symbols));
	vector_sort(&image->symbols, sizeof(struct symbol), compare_addresses);
	check(symbols_walk(image->file.elf, SHT_SYMTAB, add_unknown, &merger));
	check(symbols_walk(image->file.elf, SHT_DYNSYM, add_symbol, &merger.added));
	if (merger.added.count)
		check(vector_append(&image->symbols, merger.added.items, merger.added.count,
				    sizeof(struct symbol)));
	free(merger.added.items);
	vector_sort(&image->symbols, sizeof(struct symbol), compare_addresses);
	return &image->symbols;
}

const struct symbol *function_before(struct image *image, uint64_t address)
{
	const struct symbol *symbols = image_symbols(image)->items;
	size_t count = count_up_to(&image->symbols, sizeof(*symbols), address);

	while (count && !symbol_is_code(&symbols[count - 1]))
		count--;
	return count ? &symbols[count - 1] : NULL;
}

uint64_t symbol_end(struct image *image, const struct symbol *symbol)
{
	const struct symbol *last = (struct symbol *)image->symbols.items + image->symbols.count;

	if (symbol->size)
		return symbol->address + symbol->size;
	for (const struct symbol *next = symbol; next < last; next++) {
		if (next->address > symbol->address && symbol_is_code(next))
			return MIN(next->address, symbol->section_end);
	}
	return symbol->section_end;
}
