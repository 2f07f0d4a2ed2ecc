// SPDX-License-Identifier: GPL-2.0
#include <itrace/source.h>

#include "analysis/values/die.h"
#include "analysis/values/thread_storage.h"
#include "analysis/values/units.h"
#include "lib/read/source.h"
#include "lib/symbols/debug_info.h"
#include "lib/symbols/kallsyms.h"
#include "support/list.h"

struct function_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct global {
	uint64_t address;	/* 0 for a constant, or one that is thread-local */
	bool is_in_function;
	Dwarf_Die die;
};

/* Fills in @unit, or else @globals. */
struct walk {
	const struct debug_info *info;
	struct unit *unit;
	struct vector *globals;
};

struct debug_object *debug_object_of(struct inspector *inspector, const struct itrace_object *object)
{
	struct debug_object *known = entry_for(&inspector->objects, &object, struct debug_object);
	const struct elf_file *file;
	uint64_t slide;

	/* A trace has none of the kernel's registers. */
	if (known->is_open || !object || !strcmp(object->path, KERNEL_OBJECT))
		return known;
	known->is_open = true;
	file = sources_file(inspector->reader, object);
	if (file) {
		known->eh_frame = dwarf_getcfi_elf(file->elf);
		known->thread_storage = thread_storage_of(file->elf);
	}
	if (file || itrace_object_debug_file(inspector->reader, object))
		known->info = sources_debug_info(inspector->reader, object, &slide);
	return known;
}

static void add_function(struct walk *walk, Dwarf_Die *die)
{
	struct function_range range = { .die = *die };
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0) {
		if (range.start < range.end && debug_info_is_code(walk->info, range.start))
			*append(&walk->unit->functions, struct function_range) = range;
	}
}

static uint64_t fixed_address(Dwarf_Attribute *location)
{
	struct expression expression = { .attribute = *location };
	Dwarf_Block block;
	uint64_t address = 0;

	/* Most are locals, whose expressions libdw would keep if it were asked for them. */
	if (dwarf_formblock(location, &block) || !block.length ||
	    (*block.data != DW_OP_addr && *block.data != DW_OP_addrx &&
	     *block.data != DW_OP_GNU_addr_index) ||
	    dwarf_getlocation(location, (Dwarf_Op **)&expression.ops, &expression.count) ||
	    expression.count > 2 ||
	    (expression.count == 2 && expression.ops[1].atom != DW_OP_plus_uconst))
		return 0;
	expression_value(&expression, &(struct setting){}, &(struct moment){}, &address);
	return address;
}

static void add_global(struct walk *walk, Dwarf_Die *die, bool is_in_function)
{
	struct global global = { .die = *die, .is_in_function = is_in_function };
	Dwarf_Attribute location;

	if (dwarf_attr(die, DW_AT_location, &location))
		global.address = fixed_address(&location);
	else if (!dwarf_hasattr(die, DW_AT_const_value))
		return;
	if (global.address || !is_in_function)
		*append(walk->globals, struct global) = global;
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, bool is_in_function,
			  unsigned int depth)
{
	Dwarf_Die die;

	for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (walk->unit && tag == DW_TAG_subprogram)
			add_function(walk, &die);
		if (walk->unit && !walk->unit->has_types)
			walk->unit->has_types = dwarf_hasattr(&die, DW_AT_byte_size) ||
						tag == DW_TAG_imported_unit;
		if (walk->globals && tag == DW_TAG_variable)
			add_global(walk, &die, is_in_function);
		if (depth < DIE_DEPTH_MAX &&
		    (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
		     tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
		     tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
		     tag == DW_TAG_enumeration_type))
			walk_children(walk, &die, is_in_function || tag == DW_TAG_subprogram, depth + 1);
	}
}

static bool find_top(Dwarf_CU *unit, Dwarf_Die *top)
{
	Dwarf_Die split;
	uint8_t type;

	if (dwarf_cu_info(unit, NULL, &type, top, &split, NULL, NULL, NULL))
		return false;
	if (type == DW_UT_skeleton && split.addr)
		*top = split;
	return true;
}

struct unit *unit_of(struct inspector *inspector, const struct debug_object *object, Dwarf_Die *die)
{
	Dwarf_Die top = *die;
	struct unit *unit;

	find_top(die->cu, &top);
	unit = entry_for(&inspector->units, &top.cu, struct unit);
	if (unit->top.addr)
		return unit;
	unit->top = top;
	walk_children(&(struct walk){ .info = object->info, .unit = unit }, &top, false, 0);
	vector_sort(&unit->functions, sizeof(struct function_range), compare_addresses);
	return unit;
}

Dwarf_Die *function_at(struct inspector *inspector, const struct debug_object *object,
		       uint64_t address)
{
	Dwarf_Die *top = object->info ? sources_unit_at(inspector->reader, object->object, address) :
					NULL;
	const struct unit *unit = top ? unit_of(inspector, object, top) : NULL;
	struct function_range *range = unit ? unit->functions.items : NULL;
	size_t count = range ? count_up_to(&unit->functions, sizeof(*range), address) : 0;

	return count && address < range[count - 1].end ? &range[count - 1].die : NULL;
}

static const struct vector *globals_of(struct debug_object *object)
{
	Dwarf_CU *next = NULL;
	Dwarf_Die top;

	if (object->has_globals || !object->info)
		return &object->globals;
	object->has_globals = true;
	while (debug_info_next_unit(object->info, &next, &top)) {
		debug_info_join(object->info, &top);
		if (find_top(next, &top))
			walk_children(&(struct walk){ .globals = &object->globals }, &top, false, 0);
	}
	vector_sort(&object->globals, sizeof(struct global), compare_addresses);
	return &object->globals;
}

Dwarf_Die *global_at(struct debug_object *object, uint64_t address)
{
	struct global *all = globals_of(object)->items;
	size_t count = count_up_to(&object->globals, sizeof(*all), address);

	return address && count && all[count - 1].address == address ? &all[count - 1].die : NULL;
}

/* One in a namespace or a class goes by its own name too. */
static bool is_named(struct itrace_reader *reader, Dwarf_Die *die, const char *name)
{
	const char *own = die_string(die, DW_AT_name), *colon = strrchr(name, ':'), *linked;

	if (!own || strcmp(own, colon ? colon + 1 : name) != 0)
		return false;
	linked = colon ? die_string(die, DW_AT_linkage_name) : NULL;
	return !linked || !strcmp(itrace_demangle(reader, linked), name);
}

Dwarf_Die *global_named(struct inspector *inspector, struct debug_object *object, const char *name,
			const Dwarf_Die *near)
{
	const struct vector *globals = globals_of(object);
	Dwarf_Die *best = NULL;
	struct global *global;
	int best_score = 0;

	for_each_item(global, globals) {
		int score;

		if (global->is_in_function || !is_named(inspector->reader, &global->die, name))
			continue;
		score = near && global->die.cu == near->cu ? 3 :
			1 + die_flag(&global->die, DW_AT_external);
		if (score > best_score) {
			best = &global->die;
			best_score = score;
		}
	}
	return best;
}

void units_clear(struct inspector *inspector)
{
	for (size_t i = 0; i < inspector->units.count; i++)
		free(((struct unit *)inspector->units.entries[i])->functions.items);
	for (size_t i = 0; i < inspector->objects.count; i++) {
		struct debug_object *object = inspector->objects.entries[i];

		if (object->eh_frame)
			dwarf_cfi_end(object->eh_frame);
		free(object->globals.items);
	}
	itrace_table_clear(&inspector->units);
	itrace_table_clear(&inspector->objects);
}
