// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/abi.h"
#include "analysis/values/routine.h"
#include "lib/read/source.h"
#include "support/list.h"

static void read_extents(struct block *block)
{
	struct extent extent;
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(&block->die, next, &base, &extent.start, &extent.end)) > 0)
		*append(&block->extents, struct extent) = extent;
}

static void add_local(struct vector *locals, Dwarf_Die *die)
{
	struct local *local;

	if (dwarf_hasattr(die, DW_AT_declaration))
		return;
	local = append(locals, struct local);
	local->die = *die;
	if (dwarf_tag(die) == DW_TAG_formal_parameter)
		local->kind = die_flag(die, DW_AT_variable_parameter) ? LOCAL_RESULT : LOCAL_PARAMETER;
}

static void add_children(struct block *block, Dwarf_Die *parent, bool is_abstract, unsigned int depth)
{
	struct block *inner;
	Dwarf_Die die;

	for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		bool is_block = tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
				tag == DW_TAG_try_block || tag == DW_TAG_catch_block;

		block->is_variadic |= tag == DW_TAG_unspecified_parameters;
		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
			add_local(&block->locals, &die);
		} else if (is_block && (dwarf_hasattr(&die, DW_AT_low_pc) ||
					dwarf_hasattr(&die, DW_AT_ranges))) {
			inner = append(&block->blocks, struct block);
			inner->die = die;
			inner->is_inlined = tag == DW_TAG_inlined_subroutine;
			read_extents(inner);
		} else if (depth < DIE_DEPTH_MAX && (tag == DW_TAG_GNU_formal_parameter_pack ||
						     (tag == DW_TAG_lexical_block && !is_abstract))) {
			add_children(block, &die, is_abstract, depth + 1);
		}
	}
}

static void clear_block(struct block *block)
{
	struct block *inner;
	struct local *local;

	for_each_item(inner, &block->blocks)
		clear_block(inner);
	for_each_item(local, &block->locals) {
		free(local->name);
		free(local->passed.items);
	}
	free(block->extents.items);
	free(block->blocks.items);
	free(block->locals.items);
}

/* Takes the copy of @abstract out of @copies. */
static bool take_copy(struct vector *copies, struct local *abstract)
{
	struct local *copy;

	for_each_item(copy, copies) {
		if (copy->die.addr && die_origin(copy->die).addr == abstract->die.addr) {
			abstract->die = copy->die;
			copy->die.addr = NULL;
			return true;
		}
	}
	return false;
}

/* A copy of a function leaves out some variables, and may have the others in any order. */
static void merge_origin(struct block *block)
{
	struct block origin = { .die = die_origin(block->die) };
	struct vector copies = block->locals;
	struct local *local;

	if (origin.die.addr == block->die.addr)
		return;
	add_children(&origin, &origin.die, true, 0);
	block->is_variadic |= origin.is_variadic;
	block->locals = (struct vector){};
	for_each_item(local, &origin.locals) {
		const char *name = die_string(&local->die, DW_AT_name) ?: "";

		/* Only some of the copies of a C++ constructor or destructor take these. */
		if (take_copy(&copies, local) ||
		    (strcmp(name, "__in_chrg") != 0 && strcmp(name, "__vtt_parm") != 0))
			*append(&block->locals, struct local) = *local;
	}
	for_each_item(local, &copies) {
		if (local->die.addr)
			*append(&block->locals, struct local) = *local;
	}
	free(copies.items);
	clear_block(&origin);
}

static const struct local *find_local(const struct block *block, const char *name, size_t length)
{
	const struct local *local;

	for_each_item(local, &block->locals) {
		if (local->name && !strncmp(local->name, name, length) && !local->name[length])
			return local;
	}
	return NULL;
}

static void read_block(struct inspector *inspector, struct block *block)
{
	size_t parameters = 0;
	struct local *local;

	if (block->is_read)
		return;
	block->is_read = true;
	add_children(block, &block->die, false, 0);
	merge_origin(block);
	for_each_item(local, &block->locals) {
		const char *name = die_string(&local->die, DW_AT_name);

		parameters += local->kind == LOCAL_PARAMETER;
		local->type = type_of_die(&inspector->types, &local->die) ?: &type_void;
		if (local->kind == LOCAL_PARAMETER && (!name || find_local(block, name, strlen(name))))
			local->name = text_of("%s#%zu", name ?: "arg", parameters);
		else if (name)
			local->name = need(strdup(name));
	}
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

/* gcc marks no row as the prologue's end. As debuggers do, take the second for that. */
static uint64_t find_body(Dwarf_Die *unit, struct extent code)
{
	size_t low = 0, count, high;
	uint64_t second = 0;
	Dwarf_Lines *rows;

	if (dwarf_getsrclines(unit, &rows, &count))
		return code.start;
	for (high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (row_address(rows, middle) < code.start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && row_address(rows, low) < code.end; low++) {
		bool is_marked = false;

		dwarf_lineprologueend(dwarf_onesrcline(rows, low), &is_marked);
		if (is_marked)
			return row_address(rows, low);
		if (!second && row_address(rows, low) > code.start)
			second = row_address(rows, low);
	}
	return second ?: code.start;
}

/* gcc notes its options. LLVM describes a function's calls only if it optimises. */
static bool is_optimised(Dwarf_Die *function, const char *producer)
{
	const char *level = NULL;

	if (!strncmp(producer, "Go ", 3))
		return true;
	if (strncmp(producer, "GNU ", 4) != 0)
		return dwarf_hasattr(function, DW_AT_call_all_calls) ||
		       dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
	for (const char *at = producer; (at = strstr(at, " -O")); at++)
		level = at + strlen(" -O");
	return level && *level != '0';
}

/* A compiler that sees all calls of a function may make a copy that passes other things. */
static bool keeps_convention(Dwarf_Die *function, const struct itrace_symbol *symbol)
{
	static const char *const suffixes[] = {
		".isra", ".constprop", ".part", ".argprom", ".argelim", ".retelim", ".specialized",
	};
	uint64_t convention = DW_CC_normal;

	for (size_t i = 0; symbol && i < ARRAY_SIZE(suffixes); i++) {
		if (strstr(symbol->name, suffixes[i]))
			return false;
	}
	die_number(function, DW_AT_calling_convention, &convention);
	return convention == DW_CC_normal;
}

static bool lacks_prototype(Dwarf_Die *function)
{
	Dwarf_Die origin = die_origin(*function), unit;
	int language = dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;

	return !die_flag(function, DW_AT_prototyped) &&
	       (language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11);
}

static void place_c(struct routine *routine, struct local *result)
{
	Dwarf_Die *function = &routine->outermost.die;
	/* LLVM drops unused parameters of a static function without giving it another name. */
	bool may_drop = !routine->is_by_gcc && routine->is_optimised &&
			!die_flag(function, DW_AT_external);
	struct passing arguments = {};
	struct local *local;

	if (result)
		sysv_place_result(&arguments, result->type, &result->passed);
	for_each_item(local, &routine->outermost.locals) {
		if (local->kind != LOCAL_PARAMETER)
			continue;
		arguments.is_lost |= may_drop && !dwarf_hasattr(&local->die, DW_AT_location);
		sysv_place_argument(&arguments, local->type, &local->passed);
		/* Without a prototype it comes as a double. */
		if (local->type->kind == TYPE_FLOAT && local->type->size == sizeof(float) &&
		    lacks_prototype(function))
			local->passed.count = 0;
	}
}

static void place_go(struct routine *routine)
{
	struct passing results = {};
	struct local *local;

	for_each_item(local, &routine->outermost.locals) {
		if (local->kind == LOCAL_RESULT)
			go_place_result(&results, local->type, &local->passed);
	}
}

/* @result is NULL for a function that returns nothing. */
static void place_by_abi(struct routine *routine, struct local *result, const char *producer)
{
	struct passing unused = {};

	if (!strncmp(producer, "GNU C", 5) || (strstr(producer, "clang") && !strstr(producer, "rustc")))
		place_c(routine, result);
	else if (!strncmp(producer, "Go ", 3) && strstr(producer, "regabi"))
		place_go(routine);
	/* Other languages promise nothing, but all of them return a scalar as C does. */
	else if (result && !type_has_members(result->type) && result->type->kind != TYPE_ARRAY &&
		 result->type->size <= sizeof(uint64_t))
		sysv_place_result(&unused, result->type, &result->passed);
}

static struct local *add_result(struct inspector *inspector, struct block *block)
{
	const struct type *type = type_of_die(&inspector->types, &block->die);
	struct local *result;

	/* An assembler gives its functions a type of which nothing is said. */
	if (!type || (type->kind == TYPE_OPAQUE && !type->name))
		return NULL;
	result = append(&block->locals, struct local);
	*result = (struct local){ .die = block->die, .kind = LOCAL_RESULT, .type = type };
	return result;
}

static void read_routine(struct inspector *inspector, struct routine *routine,
			 const struct itrace_location *location)
{
	struct block *block = &routine->outermost;
	Dwarf_Die origin = die_origin(block->die);
	/* After link-time optimisation, the function's own unit tells only how that was done. */
	struct unit *source = unit_of(inspector, routine->object, &origin);
	const char *producer = die_string(&unit_of(inspector, routine->object, &block->die)->top,
					  DW_AT_producer) ?: "";
	const struct extent *extent;
	struct local *result;

	read_extents(block);
	read_block(inspector, block);
	result = add_result(inspector, block);
	routine->is_described = source->has_types || block->locals.count ||
				die_flag(&block->die, DW_AT_prototyped);
	routine->is_by_gcc = !strncmp(producer, "GNU ", 4);
	routine->is_optimised = is_optimised(&block->die, producer);
	if (dwarf_entrypc(&block->die, &routine->entry) && block->extents.count)
		routine->entry = ((struct extent *)block->extents.items)->start;
	for_each_item(extent, &block->extents) {
		if (extent->start <= routine->entry && routine->entry < extent->end)
			routine->body = find_body(sources_unit_at(inspector->reader, location->object,
								  location->address),
						  (struct extent){ routine->entry, extent->end });
	}
	if (keeps_convention(&block->die, location->symbol))
		place_by_abi(routine, result, die_string(&source->top, DW_AT_producer) ?: producer);
}

static struct routine *routine_at(struct inspector *inspector, const struct itrace_location *location)
{
	struct debug_object *object = debug_object_of(inspector, location->object);
	Dwarf_Die *die = function_at(inspector, object, location->address);
	struct routine *routine;

	if (!die)
		return NULL;
	routine = entry_for(&inspector->routines, &die->addr, struct routine);
	if (!routine->object) {
		routine->object = object;
		routine->outermost.die = *die;
		read_routine(inspector, routine, location);
	}
	return routine->is_described ? routine : NULL;
}

static bool holds(const struct block *block, uint64_t address, struct extent *same)
{
	const struct extent *extent;
	bool is_inside = false;

	for_each_item(extent, &block->extents) {
		extent_cut(same, address, extent->start);
		extent_cut(same, address, extent->end);
		is_inside |= extent->start <= address && address < extent->end;
	}
	return is_inside;
}

bool nest_at(struct inspector *inspector, const struct itrace_location *location,
	     const struct itrace_inlined *inlined, struct nest *nest)
{
	uint32_t calls_left = inlined ? inlined->depth + 1 : 0;
	struct block *block, *inner;

	nest->routine = routine_at(inspector, location);
	if (!nest->routine)
		return false;
	nest->extent = (struct extent){ 0, UINT64_MAX };
	nest->entry = nest->routine->entry;
	nest->count = 0;
	block = &nest->routine->outermost;
	holds(block, location->address, &nest->extent);
	for (unsigned int depth = 0; block && depth < DIE_DEPTH_MAX; depth++) {
		const struct vector *blocks = &block->blocks;

		if (block->is_inlined && !calls_left)
			break;
		if (block->is_inlined) {
			calls_left--;
			nest->count = 0;
		}
		read_block(inspector, block);
		nest->blocks[nest->count++] = block;
		block = NULL;
		for_each_item(inner, blocks) {
			if (holds(inner, location->address, &nest->extent))
				block = inner;
		}
	}
	return !calls_left;
}

const struct local *nest_find(const struct nest *nest, const char *name, size_t length)
{
	const struct local *local = NULL;

	for (size_t i = nest->count; i-- && !local;)
		local = find_local(nest->blocks[i], name, length);
	return local;
}

void routines_clear(struct inspector *inspector)
{
	for (size_t i = 0; i < inspector->routines.count; i++)
		clear_block(&((struct routine *)inspector->routines.entries[i])->outermost);
	itrace_table_clear(&inspector->routines);
}
