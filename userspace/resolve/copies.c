// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "resolve/boundary.h"
#include "resolve/copies.h"
#include "resolve/declared.h"
#include "resolve/flow.h"

/* Bounds the recursion, whatever the file holds. */
#define NESTING_MAX	1024

struct verdict {
	struct bytes key;
	bool wanted;
};

struct search {
	struct image *image;
	const struct wanted_name *wanted;
	struct copies *found;
	struct table verdicts;	/* by the DIE of an origin */
	struct table functions;	/* the addresses that have been seen */
};

/* Where the walk is */
struct scope {
	struct host *host;	/* NULL outside code, and in code that is passed over */
	struct copy *copy;
	int depth;
};

static bool is_wanted(struct search *search, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	struct verdict *verdict;
	Dwarf_Die origin = *die;

	if (dwarf_attr(die, DW_AT_abstract_origin, &attribute))
		dwarf_formref_die(&attribute, &origin);
	verdict = table_find(&search->verdicts, &origin.addr, sizeof(origin.addr));
	if (!verdict) {
		verdict = need(table_add(&search->verdicts, &origin.addr, sizeof(origin.addr),
					 sizeof(*verdict)));
		verdict->wanted = declared_as(search->wanted, origin);
	}
	return verdict->wanted;
}

/*
 * The DWARF of a function that the linker dropped is at 0, at its offset in the dropped
 * section, or at the function that was kept in its place, which comes earlier in the file.
 */
static bool is_linked(struct search *search, Dwarf_Die *function, uint64_t *address)
{
	struct vector parts = {};
	const struct extent *part;
	bool linked;

	read_extents(&parts, function);
	linked = parts.count;
	for_each_item(part, &parts) {
		const struct symbol *symbol = function_before(search->image, part->start);

		linked &= symbol && symbol->address == part->start && part->end > part->start &&
			  (!symbol->size || part->end - part->start <= symbol->size);
	}
	if (linked)
		*address = ((struct extent *)parts.items)->start;
	free(parts.items);
	if (!linked || table_find(&search->functions, address, sizeof(*address)))
		return false;
	need(table_add(&search->functions, address, sizeof(*address), sizeof(struct bytes)));
	return true;
}

static void walk(struct search *search, Dwarf_Die *parent, struct scope scope);

static void visit_function(struct search *search, Dwarf_Die *die, struct scope scope)
{
	struct host host = { .die = *die };

	scope.host = is_linked(search, die, &host.address) ? &host : NULL;
	scope.copy = NULL;
	walk(search, die, scope);
	if (host.copies.count && !is_wanted(search, die) && is_code(search->image, host.address))
		*append(&search->found->hosts, struct host) = host;
	else
		free(host.copies.items);
}

static void visit_copy(struct search *search, Dwarf_Die *die, struct scope scope)
{
	if (!scope.host)
		return;
	if (is_wanted(search, die)) {
		if (scope.copy) {
			scope.copy->is_recursive = true;
			return;
		}
		scope.copy = append(&scope.host->copies, struct copy);
		scope.copy->die = *die;
		search->found->external |= dwarf_hasattr_integrate(die, DW_AT_external);
	}
	walk(search, die, scope);
}

/* Functions can be anywhere: a lambda's is in a class that is in a function. */
static void walk(struct search *search, Dwarf_Die *parent, struct scope scope)
{
	Dwarf_Die die;

	if (++scope.depth > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			if (!dwarf_hasattr(&die, DW_AT_declaration))
				visit_function(search, &die, scope);
			break;
		case DW_TAG_inlined_subroutine:
			visit_copy(search, &die, scope);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_try_block:
		case DW_TAG_catch_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			walk(search, &die, scope);
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
}

static void search_units(struct search *search)
{
	Dwarf *dwarf = image_dwarf(search->image);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root, split;
	uint8_t type;

	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &split)) {
		if (type == DW_UT_skeleton && split.addr)
			walk(search, &split, (struct scope){});
		else if (type == DW_UT_compile)
			walk(search, &root, (struct scope){});
	}
	table_clear(&search->verdicts, free);
	table_clear(&search->functions, free);
}

const struct copies *image_copies(struct image *image, const struct wanted_name *wanted)
{
	char *key = text_of("%s\n%s", wanted->source ?: "", wanted->name);
	struct copies *found = table_find(&image->copies, key, strlen(key));

	if (!found) {
		found = need(table_add(&image->copies, key, strlen(key), sizeof(*found)));
		search_units(&(struct search){ .image = image, .wanted = wanted, .found = found });
	}
	free(key);
	return found;
}
