// SPDX-License-Identifier: GPL-2.0
#include <endian.h>

#include "analysis/values/abi.h"
#include "analysis/values/frame_rules.h"
#include "analysis/values/place.h"

enum place_kind {
	PLACE_UNSET,
	PLACE_EXPRESSION,
	PLACE_CONSTANT,		/* the expression has only its attribute */
	PLACE_PASSED,		/* in registers that may have changed since the function began */
	PLACE_UNKNOWN,
};

struct place {
	struct place_key {
		const void *variable;
		uint64_t end;
		uint64_t entry;
	} key;
	struct whereabouts public;
	enum place_kind kind;
	struct expression expression;
	struct setting setting;
	Dwarf_Op frame_base[2];
};

/* A place that is being worked out */
struct search {
	struct inspector *inspector;
	const struct routine *routine;
	uint64_t address;
	struct extent extent;
	uint64_t entry;
};

static bool has_op(const struct expression *expression, uint8_t atom)
{
	for (size_t i = 0; i < expression->count; i++) {
		if (expression->ops[i].atom == atom)
			return true;
	}
	return false;
}

static void narrow(struct search *search, uint64_t start, uint64_t end)
{
	extent_cut(&search->extent, search->address, start);
	extent_cut(&search->extent, search->address, end);
}

/* Leaves it empty if there is none here. False if libdw cannot read it. */
static bool find_expression(struct search *search, struct expression *found)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	Dwarf_Op *ops;
	size_t count;

	while ((next = dwarf_getlocations(&found->attribute, next, &base, &start, &end, &ops,
					  &count)) > 0) {
		/* gcc's empty range at the entry is of what only the first instruction has. */
		if (start == end && start == search->entry)
			end++;
		narrow(search, start, end);
		if (start <= search->address && search->address < end) {
			found->ops = ops;
			found->count = count;
			return true;
		}
	}
	if (!next)
		return true;
	/* This passes over other entries, so it is not stopped by an operation that it lacks. */
	narrow(search, search->address, search->address + 1);
	return dwarf_getlocation_addr(&found->attribute, search->address, (Dwarf_Op **)&found->ops,
				      &found->count, 1) >= 0;
}

static const Dwarf_Op *only_op(const struct expression *expression, uint8_t lowest, uint8_t highest)
{
	const Dwarf_Op *op = expression->ops;

	return expression->count == 1 && op->atom >= lowest && op->atom <= highest ? op : NULL;
}

/* LLVM names a register as the base, which is right only between the prologue and the epilogue. */
static void correct_frame_base(struct search *search, struct place *place)
{
	const struct frame_rules *rules = frame_rules_at(search->inspector, search->routine->object,
							 search->routine->body);
	const Dwarf_Op *base = only_op(&place->setting.frame_base, DW_OP_reg0, DW_OP_reg31);
	const Dwarf_Op *in_body = only_op(&rules->cfa, DW_OP_bregx, DW_OP_bregx);
	const Dwarf_Op *here = only_op(&place->setting.cfa, DW_OP_bregx, DW_OP_bregx);

	if (!base || !in_body || !here || in_body->number + DW_OP_reg0 != base->atom ||
	    (here->number == in_body->number && here->number2 >= in_body->number2))
		return;
	place->frame_base[0] = (Dwarf_Op){ .atom = DW_OP_call_frame_cfa };
	place->frame_base[1] = (Dwarf_Op){ .atom = DW_OP_plus_uconst, .number = -in_body->number2 };
	place->setting.frame_base.count = ARRAY_SIZE(place->frame_base);
	place->setting.frame_base.ops = place->frame_base;
}

static void find_frame(struct search *search, struct place *place)
{
	const struct frame_rules *rules = frame_rules_at(search->inspector, search->routine->object,
							 search->address);
	Dwarf_Die function = search->routine->outermost.die;

	narrow(search, search->address, rules->end);
	place->setting.cfa = rules->cfa;
	if (dwarf_attr(&function, DW_AT_frame_base, &place->setting.frame_base.attribute) &&
	    find_expression(search, &place->setting.frame_base))
		correct_frame_base(search, place);
}

/* Whether one place in the function's own frame is given for all of its code */
static bool is_in_frame(struct place *place)
{
	const Dwarf_Op *op = place->expression.ops;

	if (!place->expression.count || !place->public.is_fixed)
		return false;
	/* What is above the frame's address is the caller's. */
	if (op->atom == DW_OP_fbreg)
		return (int64_t)op->number < 0 ||
		       !only_op(&place->setting.frame_base, DW_OP_call_frame_cfa, DW_OP_call_frame_cfa);
	return op->atom == DW_OP_breg0 + DWARF_RBP || op->atom == DW_OP_breg0 + DWARF_RSP;
}

static void use_abi(struct place *place, const struct local *local)
{
	place->expression = (struct expression){ .ops = local->passed.items, .count = local->passed.count };
	place->kind = local->passed.count ? PLACE_EXPRESSION : PLACE_UNKNOWN;
}

static void mind_prologue(struct search *search, struct place *place, const struct local *local,
			  uint64_t end)
{
	const struct routine *routine = search->routine;

	narrow(search, routine->entry, end);
	if (search->address < routine->entry || search->address >= end)
		return;
	use_abi(place, local);
	find_frame(search, place);
	if (local->kind != LOCAL_PARAMETER) {
		place->kind = PLACE_UNKNOWN;
	} else if (place->kind == PLACE_EXPRESSION &&
		   !has_op(&place->expression, DW_OP_call_frame_cfa)) {
		narrow(search, routine->entry, routine->entry + 1);
		if (search->address != routine->entry)
			place->kind = PLACE_PASSED;
	}
}

/*
 * Whether the ABI tells better where a parameter is at the entry. For one of several words gcc may
 * give no place, or one that it gets to later. LLVM may give the outcome of the first statements.
 */
static bool is_doubtful_at_entry(const struct routine *routine, const struct place *place,
				 const struct local *local)
{
	if (!local->passed.count || place->kind != PLACE_EXPRESSION)
		return false;
	if (routine->is_by_gcc)
		return place->public.is_fixed || !place->expression.count;
	return has_op(&place->expression, DW_OP_stack_value) &&
	       expression_registers(&place->expression, &place->setting);
}

static void find_place(struct search *search, struct place *place, Dwarf_Die *die)
{
	struct expression *expression = &place->expression;
	Dwarf_Block block;

	place->kind = PLACE_EXPRESSION;
	if (dwarf_attr_integrate(die, DW_AT_location, &expression->attribute)) {
		place->public.is_fixed = !dwarf_formblock(&expression->attribute, &block);
		if (!find_expression(search, expression))
			place->kind = PLACE_UNKNOWN;
	} else if (dwarf_attr_integrate(die, DW_AT_const_value, &expression->attribute)) {
		place->kind = PLACE_CONSTANT;
	}
}

static const struct whereabouts *keep(struct inspector *inspector, const struct place *found)
{
	struct place *place = entry_for(&inspector->places, &found->key, struct place);
	struct whereabouts *public = &place->public;

	if (place->kind) {
		public->start = MIN(public->start, found->public.start);
		return public;
	}
	*place = *found;
	if (found->setting.frame_base.ops == found->frame_base)
		place->setting.frame_base.ops = place->frame_base;
	public->end = place->key.end;
	if (place->kind == PLACE_EXPRESSION)
		public->registers = expression_registers(&place->expression, &place->setting);
	public->is_gone = place->kind == PLACE_EXPRESSION && !place->expression.count;
	public->needs_entry = place->kind == PLACE_PASSED ||
			      has_op(&place->expression, DW_OP_entry_value) ||
			      has_op(&place->expression, DW_OP_GNU_entry_value);
	return public;
}

const struct whereabouts *place_of_local(struct inspector *inspector, const struct nest *nest,
					 const struct local *local, uint64_t address)
{
	const struct routine *routine = nest->routine;
	struct search search = { inspector, routine, address, nest->extent, nest->entry };
	struct place place = {
		.public.name = local->name,
		.public.type = local->type,
		.public.is_parameter = local->kind == LOCAL_PARAMETER,
		.setting.thread_storage = routine->object->thread_storage,
	};
	Dwarf_Die die = local->die;

	find_place(&search, &place, &die);
	if (has_op(&place.expression, DW_OP_fbreg) || has_op(&place.expression, DW_OP_call_frame_cfa))
		find_frame(&search, &place);
	/* The line table of optimised code may show no prologue at all. */
	if (is_in_frame(&place))
		mind_prologue(&search, &place, local,
			      MAX(routine->body, routine->entry + routine->is_optimised));
	else if (is_doubtful_at_entry(routine, &place, local))
		mind_prologue(&search, &place, local, routine->entry + 1);
	place.key = (struct place_key){ local, search.extent.end, nest->entry };
	place.public.start = search.extent.start;
	return keep(inspector, &place);
}

const struct whereabouts *place_of_result(struct inspector *inspector, const struct local *result)
{
	struct place place = {
		.key.variable = result, .public.name = result->name, .public.type = result->type,
	};

	use_abi(&place, result);
	return keep(inspector, &place);
}

const struct whereabouts *place_of_global(struct inspector *inspector,
					  const struct debug_object *object, Dwarf_Die *die)
{
	struct place place = {
		.key.variable = die->addr,
		.public.name = die_string(die, DW_AT_name),
		.public.type = type_of_die(&inspector->types, die) ?: &type_void,
		.setting.thread_storage = object->thread_storage,
	};

	find_place(&(struct search){ .inspector = inspector }, &place, die);
	return keep(inspector, &place);
}

const struct whereabouts *whereabouts_of(struct inspector *inspector,
					 const struct itrace_insn *insn,
					 const struct itrace_inlined *inlined, const char *name)
{
	const struct itrace_location *location = itrace_locate(inspector->reader, insn);
	const struct local *local;
	struct nest nest;

	if (!nest_at(inspector, location, inlined, &nest))
		return NULL;
	local = nest_find(&nest, name, strlen(name));
	return local ? place_of_local(inspector, &nest, local, location->address) : NULL;
}

static void hold_constant(Dwarf_Attribute attribute, struct datum *datum)
{
	const char *text = dwarf_formstring(&attribute);
	uint64_t size = datum->type->size, words[2];
	Dwarf_Block block;

	datum->fragment_count = 0;
	if (text && datum->type->kind == TYPE_ARRAY) {
		datum_add_bytes(datum, (const uint8_t *)text, MIN(size, strlen(text) + 1));
	} else if (!dwarf_formblock(&attribute, &block)) {
		datum_add_bytes(datum, block.data, MIN(size, block.length));
	} else if (!dwarf_formudata(&attribute, &words[0])) {
		words[1] = datum->type->is_signed && (int64_t)words[0] < 0 ? UINT64_MAX : 0;
		words[0] = htole64(words[0]);
		datum_add_bytes(datum, (const uint8_t *)words, MIN(size, sizeof(words)));
	}
}

static void locate_as_passed(const struct place *place, const struct moment *moment,
			     struct datum *datum)
{
	expression_locate(&place->expression, &place->setting,
			  &(struct moment){ .regs = moment->entry }, datum);
	for (size_t i = 0; i < datum->fragment_count; i++) {
		if (datum->fragments[i].kind == FRAGMENT_REGISTER)
			datum->fragments[i].kind = FRAGMENT_VALUE;
	}
}

void whereabouts_evaluate(const struct whereabouts *where, const struct moment *moment,
			  struct datum *datum)
{
	const struct place *place = (const void *)where - offsetof(struct place, public);

	datum_in_memory(datum, where->type, moment->memory, 0);
	datum->name = where->name;
	if (place->kind == PLACE_EXPRESSION)
		expression_locate(&place->expression, &place->setting, moment, datum);
	else if (place->kind == PLACE_PASSED)
		locate_as_passed(place, moment, datum);
	else if (place->kind == PLACE_CONSTANT)
		hold_constant(place->expression.attribute, datum);
	else
		datum->fragments[0].kind = FRAGMENT_UNKNOWN;
}
