// SPDX-License-Identifier: LGPL-2.1
#include <dwarf.h>

#include "lib/read/reader.h"
#include "lib/symbols/debug_info.h"
#include "lib/symbols/demangle.h"

/* Bound the recursion that a damaged file could cause. */
#define NESTING_MAX	512
#define ORIGINS_MAX	16
#define NONE		UINT32_MAX

/* A function, an inlined call, or a namespace or type that qualifies names */
struct node {
	Dwarf_Die die;
	uint32_t parent;
	uint64_t start;		/* of its first range of code, or 0 */
	struct itrace_inlined *call;	/* once it has been asked for */
};

/* Code of an inlined call */
struct range {
	uint64_t start;
	uint64_t end;
	uint32_t node;
	uint32_t enclosing;	/* the last range before it that may reach as far */
};

struct unit {
	Dwarf_CU *key;
	const struct debug_info *info;	/* NULL until it is indexed */
	struct vector nodes;	/* in the file's order */
	struct vector ranges;	/* by their starts */
};

enum files { FILES_UNTRIED, FILES_MISSING, FILES_FOUND };

struct search {
	struct itrace_reader *reader;
	const struct itrace_object *object;
	const struct debug_info *info;
	uint64_t slide;
	Dwarf_Die *lines;	/* the unit with the line table, which a split one leaves behind */
	Dwarf_Die top;
};

void inlining_destroy(struct inlining *inlining)
{
	for (size_t i = 0; i < inlining->units.count; i++) {
		struct unit *unit = inlining->units.entries[i];

		for (size_t k = 0; k < unit->nodes.count; k++)
			free(((struct node *)unit->nodes.items)[k].call);
		free(unit->nodes.items);
		free(unit->ranges.items);
	}
	itrace_table_clear(&inlining->units);
	free(inlining->objects.items);
}

static struct node *node_at(const struct unit *unit, uint32_t index)
{
	return index == NONE ? NULL : (struct node *)unit->nodes.items + index;
}

static bool is_tagged(struct node *node, int tag)
{
	return node && dwarf_tag(&node->die) == tag;
}

/* Sets the last node's start. Only a call needs all of its ranges. */
static bool add_ranges(struct unit *unit, bool is_call)
{
	struct range range = { .node = unit->nodes.count - 1 };
	struct node *node = node_at(unit, range.node);
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(&node->die, next, &base, &range.start, &range.end)) > 0) {
		if (range.start >= range.end || !debug_info_is_code(unit->info, range.start))
			continue;
		node->start = node->start ?: range.start;
		if (!is_call)
			break;
		if (vector_append(&unit->ranges, &range, 1, sizeof(range)))
			return false;
	}
	return next >= 0;
}

/* Where a walk is */
struct level {
	uint32_t parent;
	unsigned int depth;
	bool has_code;
};

static bool add_children(struct unit *unit, Dwarf_Die *die, struct level level, void **end);

static bool add_die(struct unit *unit, Dwarf_Die *die, struct level level, void **end)
{
	struct node node = { .die = *die, .parent = level.parent };
	int tag = dwarf_tag(die);

	switch (tag) {
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return add_children(unit, die, level, end);
	case DW_TAG_inlined_subroutine:
		/* The ranges in a discarded function count from 0, and may hit real code. */
		if (!level.has_code)
			return true;
		break;
	case DW_TAG_subprogram:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		break;
	default:
		return true;
	}
	if (vector_append(&unit->nodes, &node, 1, sizeof(node)))
		return false;
	if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
	    !add_ranges(unit, tag == DW_TAG_inlined_subroutine))
		return false;
	level.parent = unit->nodes.count - 1;
	level.has_code = tag == DW_TAG_inlined_subroutine || node_at(unit, level.parent)->start;
	return add_children(unit, die, level, end);
}

/*
 * As dwarf_siblingof(), which reads all of @die's children again unless the compiler has noted
 * the sibling. @end is the null entry after those, or NULL if that is not known.
 */
static int next_sibling(Dwarf_Die *die, uint8_t *end, Dwarf_Die *next)
{
	if (end && !*end && dwarf_die_addr_die(dwarf_cu_getdwarf(die->cu), end + 1, next) &&
	    next->cu == die->cu)
		return !end[1];
	next->addr = NULL;
	return dwarf_siblingof(die, next);
}

static bool add_children(struct unit *unit, Dwarf_Die *die, struct level level, void **end)
{
	Dwarf_Die child, next = {};
	int result;

	if (++level.depth == NESTING_MAX)
		return false;
	for (result = dwarf_child(die, &child); !result; child = next) {
		void *child_end = NULL;

		if (!add_die(unit, &child, level, &child_end))
			return false;
		result = next_sibling(&child, child_end, &next);
	}
	*end = next.addr;
	return result > 0;
}

static void link_ranges(struct unit *unit)
{
	struct range *ranges = unit->ranges.items;

	vector_sort(&unit->ranges, sizeof(*ranges), compare_addresses);
	for (size_t i = 0; i < unit->ranges.count; i++) {
		uint32_t enclosing = i ? i - 1 : NONE;

		while (enclosing != NONE && ranges[enclosing].end <= ranges[i].start)
			enclosing = ranges[enclosing].enclosing;
		ranges[i].enclosing = enclosing;
	}
}

/* The unit that holds @die. One that is damaged is empty. NULL if out of memory. */
static struct unit *unit_of(const struct search *search, Dwarf_Die *die)
{
	struct unit *unit = itrace_table_get(&search->reader->inlining.units, &die->cu,
					     sizeof(die->cu), sizeof(*unit));
	struct level level = { .parent = NONE };
	Dwarf_Die top;
	void *end;

	if (!unit || unit->info)
		return unit;
	unit->info = search->info;
	if (dwarf_diecu(die, &top, NULL, NULL) && add_children(unit, &top, level, &end)) {
		link_ranges(unit);
		return unit;
	}
	unit->nodes.count = 0;
	unit->ranges.count = 0;
	debug_info_damaged(unit->info, "a unit");
	return unit;
}

/* The innermost call that holds @address, which is the last of them in the file */
static struct node *find_call(const struct unit *unit, uint64_t address)
{
	const struct range *ranges = unit->ranges.items;
	uint32_t low = 0, high = unit->ranges.count, best = NONE;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (ranges[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint32_t i = low ? low - 1 : NONE; i != NONE; i = ranges[i].enclosing) {
		if (address < ranges[i].end && (best == NONE || ranges[i].node > best))
			best = ranges[i].node;
	}
	return node_at(unit, best);
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const struct itrace_line *line_of(struct search *search, Dwarf_Die *die,
					 unsigned int file_name, unsigned int line_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, number;
	Dwarf_Files *files;
	Dwarf_Die unit = *search->lines;

	if (dwarf_formudata(dwarf_attr_integrate(die, line_name, &attribute), &number) ||
	    dwarf_formudata(dwarf_attr_integrate(die, file_name, &attribute), &file))
		return NULL;
	/* After link-time optimisation or dwz, a declaration is in another unit. */
	if (attribute.cu != search->top.cu &&
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;
	if (dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return sources_line(&search->reader->sources, &unit, dwarf_filesrc(files, file, NULL, NULL),
			    number);
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0; i < ORIGINS_MAX; i++) {
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ?:
				       dwarf_attr(&die, DW_AT_specification, &attribute), &next))
			break;
		die = next;
	}
	return die;
}

static int compare_with_node(const void *key, const void *item)
{
	return compare_numbers((uintptr_t)key, (uintptr_t)((const struct node *)item)->die.addr);
}

/* Prints what qualifies the name of @die, and then that name. */
static void print_qualified(struct search *search, FILE *out, Dwarf_Die *die, unsigned int depth)
{
	Dwarf_Die declaration = declaration_of(*die);
	const struct unit *unit = unit_of(search, &declaration);
	const char *name = string_of(die, DW_AT_name);
	struct node *node = NULL;

	if (unit && unit->nodes.count && depth < ORIGINS_MAX)
		node = bsearch(declaration.addr, unit->nodes.items, unit->nodes.count,
			       sizeof(*node), compare_with_node);
	node = node ? node_at(unit, node->parent) : NULL;
	/* The symbol of one of GNU C's nested functions does not name its host. */
	if (node && (depth || !is_tagged(node, DW_TAG_subprogram))) {
		print_qualified(search, out, &node->die, depth + 1);
		fputs("::", out);
	}
	if (!name)
		name = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
	fputs(name, out);
}

/* The mangled name of a copy of the same function that is not inlined, or NULL */
static const char *name_of_copy(struct search *search, const struct unit *unit, Dwarf_Die *die)
{
	const struct symtab *symtab = objects_symtab(&search->reader->decoder.objects,
						     search->object);
	const void *declaration = declaration_of(*die).addr;

	for (size_t i = 0; i < unit->nodes.count; i++) {
		struct node *node = node_at(unit, i);
		const struct itrace_symbol *symbol;

		if (!node->start || !is_tagged(node, DW_TAG_subprogram) ||
		    declaration_of(node->die).addr != declaration)
			continue;
		symbol = symtab_find(symtab, node->start);
		return symbol && looks_mangled(symbol->name) ? symbol->name : NULL;
	}
	return NULL;
}

/* gcc gives no linkage name to a C++ function that is local to its unit. To be freed. */
static char *make_name(struct search *search, const struct unit *unit, Dwarf_Die *die)
{
	const char *copy = name_of_copy(search, unit, die);
	char *name = NULL;
	size_t size;
	FILE *out;

	if (copy)
		return strndup(copy, strcspn(copy, "."));
	out = open_memstream(&name, &size);
	if (!out)
		return NULL;
	print_qualified(search, out, die, 0);
	fclose(out);
	return name;
}

static const struct itrace_function *function_of(struct search *search, const struct unit *unit,
						 struct node *call)
{
	const char *name = string_of(&call->die, DW_AT_linkage_name) ?:
			   string_of(&call->die, DW_AT_MIPS_linkage_name);
	const struct function *function;
	char *made = NULL;

	/* In C it is an assembler name, such as the C library's aliases for its own use. */
	if (!name || (!looks_mangled(name) && string_of(&call->die, DW_AT_name))) {
		made = make_name(search, unit, &call->die);
		name = made;
	}
	if (!name)
		return NULL;
	function = catalog_inlined(&search->reader->catalog, search->object, name,
				   call->start + search->slide,
				   line_of(search, &call->die, DW_AT_decl_file, DW_AT_decl_line));
	free(made);
	return function ? &function->public : NULL;
}

/* The compiler may name an entry at which none of the call's instructions is left. */
static uint64_t entry_of(struct node *call)
{
	Dwarf_Addr entry;

	return !dwarf_entrypc(&call->die, &entry) && dwarf_haspc(&call->die, entry) > 0 ?
	       entry : call->start;
}

static const struct itrace_inlined *describe_call(struct search *search, const struct unit *unit,
						  struct node *node)
{
	struct itrace_inlined call = { .size = sizeof(call) };

	if (!is_tagged(node, DW_TAG_inlined_subroutine))
		return NULL;
	if (node->call)
		return node->call;
	call.caller = describe_call(search, unit, node_at(unit, node->parent));
	call.depth = call.caller ? call.caller->depth + 1 : 0;
	call.function = function_of(search, unit, node);
	call.line = line_of(search, &node->die, DW_AT_call_file, DW_AT_call_line);
	call.entry = entry_of(node) + search->slide;
	node->call = call.function ? malloc(sizeof(call)) : NULL;
	if (node->call)
		*node->call = call;
	return node->call;
}

/* Stacks are of use without the object's files, so their absence is not worth a warning. */
static bool has_file(const struct search *search)
{
	enum files *files = itrace_array_at(&search->reader->inlining.objects,
					    search->object->index, sizeof(*files));

	if (files && *files == FILES_UNTRIED)
		*files = itrace_object_file(search->reader, search->object) ||
			 itrace_object_debug_file(search->reader, search->object) ?
			 FILES_FOUND : FILES_MISSING;
	return files && *files == FILES_FOUND;
}

const struct itrace_inlined *itrace_inlined_at(struct itrace_reader *reader,
					       const struct itrace_object *object, uint64_t address)
{
	struct search search = { .reader = reader, .object = object };
	const struct unit *unit;
	Dwarf_Die split;
	uint8_t type;

	search.lines = has_file(&search) ? sources_unit_at(reader, object, address) : NULL;
	if (!search.lines || dwarf_cu_info(search.lines->cu, NULL, &type, &search.top, &split, NULL,
					   NULL, NULL))
		return NULL;
	if (type == DW_UT_skeleton && split.addr)
		search.top = split;
	search.info = sources_debug_info(reader, object, &search.slide);
	unit = unit_of(&search, &search.top);
	return unit ? describe_call(&search, unit, find_call(unit, address - search.slide)) : NULL;
}

const struct itrace_inlined *itrace_inlined_of(struct itrace_reader *reader,
					       const struct itrace_insn *public)
{
	struct insn *insn = (struct insn *)public;

	if (!insn->inlined_sought) {
		const struct itrace_location *location = itrace_locate(reader, public);

		insn->inlined_sought = true;
		if (location->object && location->address)
			insn->inlined = itrace_inlined_at(reader, location->object,
							  location->address);
	}
	return insn->inlined;
}
