// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/abi.h"
#include "analysis/values/die.h"
#include "support/list.h"

#define WORD		8
#define SYSV_VECTORS	8
#define GO_VECTORS	15

/* Of a word. Where two meet, the later one wins. */
enum class { NO_CLASS, VECTOR_UPPER, VECTOR, INTEGER, X87, MEMORY, NOT_UNDERSTOOD };

struct layout {
	enum class words[2];
	enum class worst;
	uint64_t alignment;
};

static const uint8_t argument_registers[] = { DWARF_RDI, DWARF_RSI, DWARF_RDX, DWARF_RCX, 8, 9 };

static void add_op(struct vector *ops, uint8_t atom, uint64_t number, uint64_t number2)
{
	*append(ops, Dwarf_Op) = (Dwarf_Op){ .atom = atom, .number = number, .number2 = number2 };
}

static void mark(struct layout *layout, uint64_t offset, uint64_t size, enum class class)
{
	layout->worst = MAX(layout->worst, class);
	for (uint64_t word = offset / WORD; word < 2 && word * WORD < offset + size; word++)
		layout->words[word] = MAX(layout->words[word], class);
}

static void mark_scalar(struct layout *layout, uint64_t offset, uint64_t size, uint64_t alignment,
			enum class class)
{
	layout->alignment = MAX(layout->alignment, alignment);
	if (!alignment) {
		mark(layout, offset, size, NOT_UNDERSTOOD);
	} else if (offset % alignment) {
		mark(layout, offset, size, MEMORY);
	} else if (class == VECTOR && alignment == 2 * WORD) {
		mark(layout, offset, WORD, VECTOR);
		mark(layout, offset + WORD, WORD, VECTOR_UPPER);
	} else {
		mark(layout, offset, size, class);
	}
}

static void classify(struct layout *layout, const struct type *type, uint64_t offset)
{
	uint64_t part = type->size / (type->kind == TYPE_COMPLEX ? 2 : 1), alignment = 0;
	const struct member *member;
	Dwarf_Die die = type->die;

	if (type->all && die_number(&die, DW_AT_alignment, &alignment))
		layout->alignment = MAX(layout->alignment, alignment);
	switch (type->kind) {
	case TYPE_OPAQUE:
	case TYPE_FUNCTION:
		mark(layout, offset, 0, NOT_UNDERSTOOD);
		break;
	case TYPE_FLOAT:
	case TYPE_COMPLEX:
		mark_scalar(layout, offset, type->size, part,
			    part > WORD && type_is_x87(type) ? X87 : VECTOR);
		break;
	case TYPE_ARRAY:
		/* Where a wider vector goes depends on the compiler's options. */
		if (die_flag(&die, DW_AT_GNU_vector)) {
			mark_scalar(layout, offset, part, part,
				    part == WORD || part == 2 * WORD ? VECTOR : NOT_UNDERSTOOD);
			break;
		}
		for (uint64_t i = 0; i < type->length && (!i || (type->element->size &&
		     offset + i * type->element->size < 2 * WORD)); i++)
			classify(layout, type->element, offset + i * type->element->size);
		break;
	case TYPE_STRUCT:
	case TYPE_UNION:
		for_each_item(member, &type->members) {
			if (member->bit_size)
				mark(layout, offset + member->offset,
				     (member->bit_offset + member->bit_size + 7) / 8, INTEGER);
			else
				classify(layout, member->type, offset + member->offset);
		}
		break;
	default:
		mark_scalar(layout, offset, part, part, INTEGER);
	}
}

static struct layout layout_of(const struct type *type)
{
	struct layout layout = { .alignment = WORD };

	classify(&layout, type, 0);
	if (type->size > 2 * WORD && type->kind != TYPE_COMPLEX)
		layout.worst = MAX(layout.worst, MEMORY);
	else if (type->size > 2 * WORD)
		layout.worst = MAX(layout.worst, X87);
	if (layout.words[1] == VECTOR_UPPER && layout.words[0] != VECTOR)
		layout.words[1] = VECTOR;
	return layout;
}

static unsigned int count_words(const struct layout *layout, enum class class)
{
	return (layout->words[0] == class) + (layout->words[1] == class);
}

static void place_in_registers(struct passing *passing, const struct layout *layout,
			       const uint8_t *integers, struct vector *ops)
{
	for (size_t i = 0; i < 2 && layout->words[i] != VECTOR_UPPER; i++) {
		if (layout->words[i] == INTEGER)
			add_op(ops, DW_OP_regx, integers[passing->integers++], 0);
		else if (layout->words[i] == VECTOR)
			add_op(ops, DW_OP_regx, DWARF_XMM0 + passing->vectors++, 0);
		if (!i && (layout->words[1] > VECTOR_UPPER))
			add_op(ops, DW_OP_piece, WORD, 0);
	}
}

void sysv_place_result(struct passing *arguments, const struct type *type, struct vector *ops)
{
	static const uint8_t integers[] = { DWARF_RAX, DWARF_RDX };
	struct layout layout = layout_of(type);

	if (type->stays_in_memory || layout.worst == MEMORY) {
		arguments->integers++;
		add_op(ops, DW_OP_bregx, DWARF_RAX, 0);
	} else if (layout.worst <= INTEGER) {
		place_in_registers(&(struct passing){}, &layout, integers, ops);
	} else {
		arguments->is_lost = layout.worst == NOT_UNDERSTOOD || type->kind == TYPE_UNION;
	}
}

static void place_on_stack(struct passing *arguments, uint64_t size, uint64_t alignment,
			   struct vector *ops)
{
	arguments->stack = roundup(arguments->stack, alignment);
	add_op(ops, DW_OP_call_frame_cfa, 0, 0);
	add_op(ops, DW_OP_plus_uconst, arguments->stack, 0);
	arguments->stack += roundup(size, WORD);
}

static void place_by_address(struct passing *arguments, struct vector *ops)
{
	if (arguments->integers < ARRAY_SIZE(argument_registers)) {
		add_op(ops, DW_OP_bregx, argument_registers[arguments->integers++], 0);
		return;
	}
	place_on_stack(arguments, WORD, WORD, ops);
	add_op(ops, DW_OP_deref, 0, 0);
}

void sysv_place_argument(struct passing *arguments, const struct type *type, struct vector *ops)
{
	struct layout layout = layout_of(type);

	arguments->is_lost |= layout.worst == NOT_UNDERSTOOD && !type->stays_in_memory;
	if (arguments->is_lost)
		return;
	if (type->stays_in_memory)
		place_by_address(arguments, ops);
	else if (layout.worst > INTEGER ||
		 arguments->integers + count_words(&layout, INTEGER) > ARRAY_SIZE(argument_registers) ||
		 arguments->vectors + count_words(&layout, VECTOR) > SYSV_VECTORS)
		place_on_stack(arguments, type->size, layout.alignment, ops);
	else
		place_in_registers(arguments, &layout, argument_registers, ops);
}

/* Each scalar has a register of its own. *@done is how far the pieces have come. */
static bool assign_go(struct passing *passing, const struct type *type, uint64_t offset,
		      uint64_t *done, struct vector *ops)
{
	static const uint8_t integers[] = {
		DWARF_RAX, DWARF_RBX, DWARF_RCX, DWARF_RDI, DWARF_RSI, 8, 9, 10, 11,
	};
	bool is_real = type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX;
	unsigned int count = type->kind == TYPE_COMPLEX ? 2 : 1;
	const struct member *member;

	if (type->kind == TYPE_ARRAY)
		return !type->length ||
		       (type->length == 1 && assign_go(passing, type->element, offset, done, ops));
	for_each_item(member, &type->members) {
		if (!assign_go(passing, member->type, offset + member->offset, done, ops))
			return false;
	}
	if (type_has_members(type))
		return true;
	if (is_real ? passing->vectors + count > GO_VECTORS : passing->integers == ARRAY_SIZE(integers))
		return false;
	if (offset > *done)
		add_op(ops, DW_OP_piece, offset - *done, 0);
	for (unsigned int i = 0; i < count; i++) {
		add_op(ops, DW_OP_regx,
		       is_real ? DWARF_XMM0 + passing->vectors++ : integers[passing->integers++], 0);
		add_op(ops, DW_OP_piece, type->size / count, 0);
	}
	*done = offset + type->size;
	return true;
}

void go_place_result(struct passing *results, const struct type *type, struct vector *ops)
{
	struct passing trial = *results;
	uint64_t done = 0;

	if (assign_go(&trial, type, 0, &done, ops))
		*results = trial;
	else
		ops->count = 0;
}
