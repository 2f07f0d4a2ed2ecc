// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "resolve/globals.h"

/* Bounds the recursion, whatever the file holds. */
#define NESTING_MAX	64

struct walk {
	struct image *image;
	const struct wanted_name *wanted;
	void (*visit)(struct walk *walk, Dwarf_Die *die);
	struct global *variable;
	struct vector *found;
	const struct symbol *symbol;
	bool has_symbol;
};

static void walk_children(struct walk *walk, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable)
			walk->visit(walk, &die);
		else if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
			 tag == DW_TAG_lexical_block)
			walk_children(walk, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static void walk_variables(struct walk *walk)
{
	Dwarf *dwarf = image_dwarf(walk->image);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root, split;
	uint8_t type;

	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &split))
		walk_children(walk, type == DW_UT_skeleton && split.addr ? &split : &root, 0);
}

/* 0 unless it is always at one address */
static uint64_t fixed_address(Dwarf_Die *die)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr address;
	Dwarf_Op *steps;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &location) ||
	    dwarf_getlocation(&location, &steps, &count) || count != 1)
		return 0;
	if (steps->atom == DW_OP_addr)
		return steps->number;
	return (steps->atom == DW_OP_addrx || steps->atom == DW_OP_GNU_addr_index) &&
	       !dwarf_getlocation_attr(&location, steps, &indexed) &&
	       !dwarf_formaddr(&indexed, &address) ? address : 0;
}

/* Without typedefs and qualifiers. @type may be @die. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_attr_integrate(die, DW_AT_type, &attribute) &&
	       dwarf_formref_die(&attribute, type) && !dwarf_peel_type(type, type);
}

/* The only part of a wrapper, such as std::atomic<int>, that takes up room */
static bool unwrap(Dwarf_Die *type)
{
	Dwarf_Die child, part;
	int parts = 0;

	if (dwarf_child(type, &child))
		return false;
	do {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
		    !dwarf_hasattr(&child, DW_AT_declaration) && !parts++)
			part = child;
	} while (!dwarf_siblingof(&child, &child));
	return parts == 1 && !dwarf_hasattr(&part, DW_AT_bit_size) && type_of(&part, type);
}

static bool is_signed(Dwarf_Die type)
{
	for (int depth = 0; depth < NESTING_MAX; depth++) {
		int tag = dwarf_tag(&type);
		Dwarf_Attribute attribute;
		Dwarf_Word encoding;

		if (!dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding))
			return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
		if (!(tag == DW_TAG_enumeration_type ? type_of(&type, &type) : unwrap(&type)))
			break;
	}
	return false;
}

static void take_type(struct global *variable, Dwarf_Die *die)
{
	Dwarf_Word size;
	Dwarf_Die type;

	if (!type_of(die, &type))
		return;
	variable->typed = true;
	variable->is_signed = is_signed(type);
	if (!variable->size && !dwarf_aggregate_size(&type, &size))
		variable->size = size;
}

/* @wanted has "::" after each function, class and namespace that the variable is in. */
static bool has_name(Dwarf_Die *die, const char *wanted)
{
	const char *name = dwarf_diename(die), *colon = strrchr(wanted, ':');
	Dwarf_Die declaration = *die, *scopes = NULL;
	Dwarf_Attribute attribute;
	size_t left;
	int count;

	if (!name || strcmp(name, colon ? colon + 1 : wanted) != 0)
		return false;
	left = strlen(wanted) - strlen(name);
	if (dwarf_attr(die, DW_AT_specification, &attribute))
		dwarf_formref_die(&attribute, &declaration);
	count = dwarf_getscopes_die(&declaration, &scopes);
	/* The first scope is the variable itself, and the last its unit. */
	for (int i = 1; i < count - 1 && left != SIZE_MAX; i++) {
		const char *scope = dwarf_diename(&scopes[i]);
		size_t length = scope ? strlen(scope) : 0;

		if (!scope)
			continue;
		left = left >= length + 2 && !strncmp(wanted + left - length - 2, scope, length) ?
		       left - length - 2 : SIZE_MAX;
	}
	free(scopes);
	return !left;
}

/* A program may only declare a variable that it has copied from a library. */
static void describe(struct walk *walk, Dwarf_Die *die)
{
	struct global *variable = walk->variable;

	if (fixed_address(die) == variable->address ||
	    (!variable->typed && !variable->local && dwarf_hasattr(die, DW_AT_declaration) &&
	     has_name(die, walk->wanted->name)))
		take_type(variable, die);
}

void global_describe(struct global *variable, const struct wanted_name *wanted)
{
	struct walk walk = {
		.image = variable->image, .wanted = wanted, .visit = describe, .variable = variable,
	};

	if (!variable->typed)
		walk_variables(&walk);
}

static struct global *variable_at(struct vector *found, struct image *image, uint64_t address)
{
	struct global *variable;

	for_each_item(variable, found) {
		if (variable->image == image && variable->address == address)
			return variable;
	}
	variable = append(found, struct global);
	*variable = (struct global){ .image = image, .address = address, .local = true };
	return variable;
}

static void collect(struct walk *walk, Dwarf_Die *die)
{
	uint64_t address = fixed_address(die);

	if (address && has_name(die, walk->wanted->name))
		take_type(variable_at(walk->found, walk->image, address), die);
}

static void find_symbols(struct vector *found, struct image *image,
			 const struct wanted_name *wanted, bool local)
{
	const struct symbol *symbol;

	for_each_item(symbol, image_symbols(image)) {
		struct global *variable;

		if (symbol_is_code(symbol) || symbol->local != local || !symbol_is(symbol, wanted))
			continue;
		variable = variable_at(found, image, symbol->address);
		variable->size = symbol->size;
		variable->source = symbol->source;
		variable->local = local;
		variable->thread_local = symbol->kind == SYMBOL_THREAD_LOCAL;
		if (symbol->exported)
			variable->exported = symbol->name;
	}
}

void globals_find(struct vector *found, struct image *image, const struct wanted_name *wanted,
		    bool thorough)
{
	struct walk walk = { .image = image, .wanted = wanted, .visit = collect, .found = found };
	size_t before = found->count;

	find_symbols(found, image, wanted, false);
	if (found->count == before)
		find_symbols(found, image, wanted, true);
	if (found->count == before && thorough && !wanted->source)
		walk_variables(&walk);
}

static bool is_thread_local_at(Dwarf_Die *die, uint64_t offset)
{
	Dwarf_Attribute location;
	Dwarf_Op *steps;
	size_t count;

	return dwarf_attr(die, DW_AT_location, &location) &&
	       !dwarf_getlocation(&location, &steps, &count) && count == 2 &&
	       (steps[0].atom == DW_OP_const4u || steps[0].atom == DW_OP_const8u) &&
	       (steps[1].atom == DW_OP_form_tls_address ||
		steps[1].atom == DW_OP_GNU_push_tls_address) && steps[0].number == offset;
}

static void seek_symbol(struct walk *walk, Dwarf_Die *die)
{
	const struct symbol *symbol = walk->symbol;

	if (dwarf_hasattr(die, DW_AT_declaration))
		walk->has_symbol |= !symbol->local && !strcmp(dwarf_diename(die) ?: "", symbol->name);
	else if (symbol->kind == SYMBOL_THREAD_LOCAL)
		walk->has_symbol |= is_thread_local_at(die, symbol->address);
	else
		walk->has_symbol |= fixed_address(die) == symbol->address;
}

bool unit_has_variable(struct image *image, uint64_t site, const struct symbol *symbol)
{
	struct walk walk = { .image = image, .visit = seek_symbol, .symbol = symbol };
	Dwarf *dwarf = image_dwarf(image);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root, split;
	uint8_t type;

	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, &split)) {
		if (dwarf_haspc(&root, site) > 0) {
			walk_children(&walk, type == DW_UT_skeleton && split.addr ? &split : &root, 0);
			break;
		}
	}
	return walk.has_symbol;
}
