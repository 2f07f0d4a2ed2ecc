// SPDX-License-Identifier: LGPL-2.1
#include <dwarf.h>

#include "lib/symbols/supplement.h"

/* Units share tables of abbreviations. */
struct moved_table {
	uint32_t from;
	uint32_t to;
	bool done;
};

static const char *get_text(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;

	get_bytes(cursor, strnlen(text, cursor->end - cursor->at) + 1);
	return text;
}

struct supplement supplement_of(Elf *elf)
{
	struct bytes gnu = elf_section_bytes(elf, ".gnu_debugaltlink");
	struct bytes link = gnu.size ? gnu : elf_section_bytes(elf, ".debug_sup");
	struct supplement found;
	struct cursor cursor;

	if (!link.size)
		return (struct supplement){};
	cursor = cursor_over(link);
	/* A version, and whether this is the supplementary file */
	get_bytes(&cursor, gnu.size ? 0 : 3);
	found.path = get_text(&cursor);
	found.id = gnu.size ? get_bytes(&cursor, cursor.end - cursor.at) : get_string(&cursor);
	if (cursor.bad)
		return (struct supplement){};
	found.path = *found.path ? found.path : NULL;
	return found;
}

/* Copies the table at the start of @table. */
static int translate(struct vector *out, struct cursor table)
{
	const uint8_t *copied = table.at;
	int err = 0;

	while (!err && get_number(&table)) {
		uint64_t name, form;

		/* Its tag, and whether it has children */
		get_number(&table);
		get_bytes(&table, 1);
		do {
			const uint8_t *before;

			name = get_number(&table);
			before = table.at;
			form = get_number(&table);
			if (form == DW_FORM_implicit_const)
				get_number(&table);
			if (form != DW_FORM_ref_sup4)
				continue;
			err = vector_append(out, copied, before - copied, 1) ?:
			      put_number(out, DW_FORM_GNU_ref_alt);
			copied = table.at;
		} while (!err && (name || form));
	}
	if (table.bad)
		return fail(EBADMSG, "its .debug_abbrev is damaged");
	return err ?: vector_append(out, copied, table.at - copied, 1);
}

/* @field is where a unit's header has the offset of its table. */
static int move_table(struct vector *out, struct itrace_table *moved, struct bytes tables,
		      uint8_t *field)
{
	struct cursor old = cursor_over(tables);
	struct moved_table *table = itrace_table_get(moved, field, 4, sizeof(*table));
	int err = 0;

	if (!table)
		return out_of_memory();
	if (!table->done) {
		table->done = true;
		table->to = out->count;
		get_bytes(&old, table->from);
		err = translate(out, old);
	}
	memcpy(field, &table->to, 4);
	return err;
}

int supplement_use_gnu_forms(struct dwarf_image *image)
{
	struct cursor units = cursor_over(dwarf_image_section(image, DWARF_INFO));
	struct itrace_table moved = {};
	struct vector tables = {};
	int err = 0;

	while (!err && units.at < units.end) {
		struct cursor unit = cursor_over(get_bytes(&units, get_fixed(&units, 4)));
		struct bytes field;

		/* Version 5 has the unit's type and the size of an address first. */
		get_bytes(&unit, get_fixed(&unit, 2) >= 5 ? 2 : 0);
		field = get_bytes(&unit, 4);
		err = unit.bad ? fail(EBADMSG, "its .debug_info is damaged") :
		      move_table(&tables, &moved, dwarf_image_section(image, DWARF_ABBREV),
				 (uint8_t *)field.data);
	}
	err = err ?: dwarf_image_replace(image, DWARF_ABBREV,
					 (struct bytes){ tables.items, tables.count });
	itrace_table_clear(&moved);
	free(tables.items);
	return err;
}
