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

const struct vector *image_symbols(struct image *image)
{
	if (!image->symbols_read) {
		image->symbols_read = true;
		check(symbols_walk(image->file.elf, SHT_SYMTAB, add_symbol, &image->symbols));
		if (!image->symbols.count)
			check(symbols_walk(image_debug(image), SHT_SYMTAB, add_symbol,
					   &image->symbols));
		check(symbols_walk(image->file.elf, SHT_DYNSYM, add_symbol, &image->symbols));
		vector_sort(&image->symbols, sizeof(struct symbol), compare_addresses);
	}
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
