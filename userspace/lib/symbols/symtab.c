// SPDX-License-Identifier: LGPL-2.1
#include "lib/symbols/symtab.h"

static int parse_segments(struct symtab *symtab, struct cursor *cursor)
{
	for (uint64_t left = get_at_most(cursor, UINT16_MAX); left && !cursor->bad; left--) {
		struct itrace_segment *segment;

		segment = vector_extend(&symtab->segments, 1, sizeof(*segment));
		if (!segment)
			return out_of_memory();
		segment->size = sizeof(*segment);
		segment->file_offset = get_number(cursor);
		segment->length = get_number(cursor);
		segment->address = get_number(cursor);
	}
	return 0;
}

int symtab_parse(struct symtab *symtab, struct cursor *cursor)
{
	int err = parse_segments(symtab, cursor);
	uint64_t end = 0;

	for (uint64_t left = get_number(cursor); left && !err && !cursor->bad; left--) {
		struct itrace_symbol symbol = { .size = sizeof(symbol) };
		struct bytes name;

		symbol.address = end + get_at_most(cursor, UINT64_MAX - end);
		symbol.length = get_at_most(cursor, UINT64_MAX - symbol.address);
		end = symbol.address + symbol.length;
		name = get_string(cursor);
		symbol.name = (const char *)name.data;
		if (!symbol.length || !name.size || name.data[name.size - 1])
			cursor_reject(cursor);
		else
			err = vector_append(&symtab->symbols, &symbol, 1, sizeof(symbol));
	}
	return err;
}

int symtab_put_symbol(struct vector *out, uint64_t *end, uint64_t address, uint64_t length,
		      const char *name, size_t name_length, const char *suffix)
{
	size_t suffix_size = strlen(suffix) + 1;
	uint64_t gap = address - *end;

	*end = address + length;
	return put_number(out, gap) ?: put_number(out, length) ?:
	       put_number(out, name_length + suffix_size) ?:
	       vector_append(out, name, name_length, 1) ?:
	       vector_append(out, suffix, suffix_size, 1);
}

void symtab_destroy(struct symtab *symtab)
{
	free(symtab->segments.items);
	free(symtab->symbols.items);
	*symtab = (struct symtab){};
}

bool symtab_address(const struct symtab *symtab, uint64_t file_offset, uint64_t *address)
{
	const struct itrace_segment *segments = symtab->segments.items;

	for (size_t i = 0; i < symtab->segments.count; i++) {
		if (file_offset - segments[i].file_offset < segments[i].length) {
			*address = file_offset - segments[i].file_offset + segments[i].address;
			return true;
		}
	}
	return false;
}

static int compare_with_symbol(const void *key, const void *item)
{
	const struct itrace_symbol *symbol = item;
	uint64_t address = *(const uint64_t *)key;

	return address < symbol->address ? -1 : address - symbol->address >= symbol->length;
}

const struct itrace_symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
	if (!symtab->symbols.count)
		return NULL;
	return bsearch(&address, symtab->symbols.items, symtab->symbols.count,
		       sizeof(struct itrace_symbol), compare_with_symbol);
}

const struct itrace_symbol *symtab_after(const struct symtab *symtab, uint64_t address)
{
	const struct itrace_symbol *symbols = symtab->symbols.items;
	size_t low = 0, high = symtab->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < symtab->symbols.count ? &symbols[low] : NULL;
}
