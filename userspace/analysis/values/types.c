// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/values/die.h"
#include "analysis/values/types.h"
#include "support/list.h"

const struct type type_void = { .kind = TYPE_OPAQUE, .name = "void" };

static const struct type *get_type(struct itrace_table *all, Dwarf_Die *die, uintptr_t dimension,
				   unsigned int depth);

/* Goes past typedefs and qualifiers, and into a type unit. False for void. */
static bool find_type(Dwarf_Die *die, Dwarf_Die *found)
{
	*found = *die;
	for (int i = 0; i < DIE_DEPTH_MAX && die_follow(found, DW_AT_type, found); i++) {
		if (dwarf_hasattr(found, DW_AT_signature) && !die_follow(found, DW_AT_signature, found))
			return false;
		switch (dwarf_tag(found)) {
		case DW_TAG_typedef:
		case DW_TAG_const_type:
		case DW_TAG_volatile_type:
		case DW_TAG_restrict_type:
		case DW_TAG_atomic_type:
		case DW_TAG_immutable_type:
			break;
		default:
			return true;
		}
	}
	return false;
}

static const struct type *inner_type(struct itrace_table *all, Dwarf_Die *die, unsigned int depth)
{
	Dwarf_Die found;

	return find_type(die, &found) ? get_type(all, &found, 0, depth + 1) : &type_void;
}

static void read_base(struct type *type)
{
	uint64_t encoding = 0;

	die_number(&type->die, DW_AT_encoding, &encoding);
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (encoding == DW_ATE_boolean)
		type->kind = TYPE_BOOL;
	else if (encoding == DW_ATE_float)
		type->kind = TYPE_FLOAT;
	else if (encoding == DW_ATE_complex_float)
		type->kind = TYPE_COMPLEX;
	else if (type->size == 1 && type->name && !strcmp(type->name, "char"))
		type->kind = TYPE_CHAR;
	else if (type->is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_UTF ||
		 encoding == DW_ATE_unsigned_char || encoding == DW_ATE_address)
		type->kind = TYPE_INTEGER;
}

static uint64_t length_of(Dwarf_Die *range)
{
	uint64_t count, lowest = 0, highest;

	if (die_number(range, DW_AT_count, &count))
		return count;
	die_number(range, DW_AT_lower_bound, &lowest);
	return die_number(range, DW_AT_upper_bound, &highest) ? highest - lowest + 1 : 0;
}

static void read_array(struct type *type, unsigned int depth)
{
	uintptr_t dimensions = 0;
	Dwarf_Die child;

	for_each_child(&child, &type->die) {
		if (dwarf_tag(&child) == DW_TAG_subrange_type && dimensions++ == type->key.dimension)
			type->length = length_of(&child);
	}
	type->kind = TYPE_ARRAY;
	type->element = type->key.dimension + 1 < dimensions ?
			get_type(type->all, &type->die, type->key.dimension + 1, depth + 1) :
			inner_type(type->all, &type->die, depth);
	if (__builtin_mul_overflow(type->length, type->element->size, &type->size)) {
		type->length = 0;
		type->size = 0;
	}
}

/* False for a virtual base class, whose place only the object tells */
static bool read_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
	    !dwarf_formudata(&attribute, offset))
		return true;
	if (dwarf_getlocation(&attribute, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*offset = ops->number;
	return true;
}

static bool read_member(const struct type *owner, Dwarf_Die *die, struct member *member,
			unsigned int depth)
{
	uint64_t bits = 0, first = 0, from_top, unit;

	*member = (struct member){ .type = inner_type(owner->all, die, depth) };
	if (dwarf_tag(die) == DW_TAG_member)
		member->name = die_string(die, DW_AT_name);
	if (!read_offset(die, &member->offset))
		return false;
	if (!die_number(die, DW_AT_bit_size, &bits) || bits > 64)
		return !bits;
	unit = member->type->size;
	die_number(die, DW_AT_byte_size, &unit);
	/* Before DWARF 5 they count from the most significant bit of their unit of storage. */
	if (!die_number(die, DW_AT_data_bit_offset, &first) &&
	    die_number(die, DW_AT_bit_offset, &from_top))
		first = unit * 8 - from_top - bits;
	member->offset += first / 8;
	member->bit_offset = first % 8;
	member->bit_size = bits;
	return true;
}

static void read_variants(struct type *type, Dwarf_Die *part, unsigned int depth)
{
	Dwarf_Die variant, field;
	struct member member;

	type->kind = TYPE_UNION;
	if (die_follow(part, DW_AT_discr, &field) && read_member(type, &field, &member, depth))
		type->tag = member;
	for_each_child(&variant, part) {
		if (dwarf_tag(&variant) != DW_TAG_variant || dwarf_child(&variant, &field) ||
		    !read_member(type, &field, &member, depth))
			continue;
		member.is_tagged = die_number(&variant, DW_AT_discr_value, &member.tag);
		*append(&type->members, struct member) = member;
	}
}

static bool is_copy_constructor(const struct type *type, Dwarf_Die *function, const char *name)
{
	size_t length = type->name ? strcspn(type->name, "<") : 0, count = 0;
	Dwarf_Die parameter, reference, target;
	bool takes_own_kind = false;

	if (!length || strncmp(name, type->name, length) != 0 || name[length])
		return false;
	for_each_child(&parameter, function) {
		if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
		    die_flag(&parameter, DW_AT_artificial) || count++)
			continue;
		takes_own_kind = find_type(&parameter, &reference) &&
				 dwarf_tag(&reference) != DW_TAG_pointer_type &&
				 find_type(&reference, &target) && target.addr == type->die.addr;
	}
	return takes_own_kind && count == 1;
}

/* The C++ ABI's rule, for gcc, which does not state the outcome */
static bool forbids_copying_bytes(const struct type *type, Dwarf_Die *function)
{
	const char *name = die_string(function, DW_AT_name);
	uint64_t defaulted = DW_DEFAULTED_no;

	die_number(function, DW_AT_defaulted, &defaulted);
	if (dwarf_hasattr(function, DW_AT_virtuality))
		return true;
	return name && defaulted != DW_DEFAULTED_in_class && !die_flag(function, DW_AT_artificial) &&
	       !die_flag(function, DW_AT_deleted) &&
	       (name[0] == '~' || is_copy_constructor(type, function, name));
}

static void read_members(struct type *type, unsigned int depth)
{
	struct member member;
	uint64_t convention;
	Dwarf_Die child;

	type->kind = dwarf_tag(&type->die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT;
	for_each_child(&child, &type->die) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variant_part)
			read_variants(type, &child, depth);
		if (tag == DW_TAG_subprogram && !type->stays_in_memory)
			type->stays_in_memory = forbids_copying_bytes(type, &child);
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    die_flag(&child, DW_AT_declaration))
			continue;
		if (read_member(type, &child, &member, depth))
			*append(&type->members, struct member) = member;
		type->stays_in_memory |= member.type->stays_in_memory ||
					 dwarf_hasattr(&child, DW_AT_virtuality);
	}
	if (die_number(&type->die, DW_AT_calling_convention, &convention))
		type->stays_in_memory = convention == DW_CC_pass_by_reference;
}

static void read_pointer(struct type *type, enum type_kind kind)
{
	uint8_t address_size;
	Dwarf_Die unit;

	type->kind = kind;
	if (!type->size && dwarf_diecu(&type->die, &unit, &address_size, NULL))
		type->size = address_size;
}

static void read_type(struct type *type, unsigned int depth)
{
	uint64_t encoding = 0;

	type->name = die_string(&type->die, DW_AT_name);
	die_number(&type->die, DW_AT_byte_size, &type->size);
	switch (dwarf_tag(&type->die)) {
	case DW_TAG_base_type:
		read_base(type);
		break;
	case DW_TAG_enumeration_type:
		type->kind = TYPE_ENUM;
		die_number(&type->die, DW_AT_encoding, &encoding);
		type->is_signed = encoding == DW_ATE_signed ||
				  inner_type(type->all, &type->die, depth)->is_signed;
		break;
	case DW_TAG_pointer_type:
		read_pointer(type, TYPE_POINTER);
		break;
	case DW_TAG_unspecified_type:
		if (type->name && !strcmp(type->name, "decltype(nullptr)"))
			read_pointer(type, TYPE_POINTER);
		break;
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		read_pointer(type, TYPE_REFERENCE);
		break;
	case DW_TAG_array_type:
		read_array(type, depth);
		type->stays_in_memory = type->element->stays_in_memory;
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		if (!dwarf_hasattr(&type->die, DW_AT_declaration))
			read_members(type, depth);
		break;
	case DW_TAG_subroutine_type:
		/* Go's has a size: it is a pointer to a closure. */
		type->kind = type->size ? TYPE_POINTER : TYPE_FUNCTION;
		break;
	}
}

static const struct type *get_type(struct itrace_table *all, Dwarf_Die *die, uintptr_t dimension,
				   unsigned int depth)
{
	struct type_key key = { die->addr, dimension };
	struct type *type;

	if (depth >= DIE_DEPTH_MAX)
		return &type_void;
	type = entry_for(all, &key, struct type);
	/* Only in a damaged file does a type hold itself. */
	if (type->all)
		return type->is_read ? type : &type_void;
	type->all = all;
	type->die = *die;
	read_type(type, depth);
	type->is_read = true;
	return type;
}

const struct type *type_of_die(struct itrace_table *all, Dwarf_Die *die)
{
	Dwarf_Die found;

	return find_type(die, &found) ? get_type(all, &found, 0, 0) : NULL;
}

void types_clear(struct itrace_table *all)
{
	for (size_t i = 0; i < all->count; i++)
		free(((struct type *)all->entries[i])->members.items);
	itrace_table_clear(all);
}

const struct type *type_target(const struct type *type)
{
	Dwarf_Die die = type->die;

	return type->all ? inner_type(type->all, &die, 0) : &type_void;
}

static bool is_open_array(const struct type *type)
{
	return type->kind == TYPE_ARRAY && !type->length;
}

/* NULL unless exactly one member holds them all */
static const struct member *member_holding(const struct type *type, uint64_t offset, uint64_t size)
{
	const struct member *member, *found = NULL;

	for_each_item(member, &type->members) {
		uint64_t length = member->bit_size ? (member->bit_offset + member->bit_size + 7U) / 8 :
						     member->type->size;

		/* An empty base class shares its place with whatever comes next. */
		if (offset < member->offset || (!member->name && !member->type->members.count) ||
		    (offset - member->offset + size > length && !is_open_array(member->type)))
			continue;
		if (found)
			return NULL;
		found = member;
	}
	return found;
}

const struct type *type_print_part(FILE *out, const struct type *type, uint64_t offset,
				   uint64_t size)
{
	size = size ?: 1;
	for (;;) {
		const struct member *member = member_holding(type, offset, size);
		uint64_t stride = type->kind == TYPE_ARRAY ? type->element->size : 0;

		if (member) {
			if (member->name) {
				putc('.', out);
				itrace_print_name(out, member->name, NULL);
			}
			offset -= member->offset;
			type = member->type;
		} else if (stride && offset % stride + size <= stride) {
			fprintf(out, "[%" PRIu64 "]", offset / stride);
			offset %= stride;
			type = type->element;
		} else {
			return type;
		}
	}
}

char *type_name_part(const char *name, const struct type *type, uint64_t offset, uint64_t size)
{
	char *text;
	size_t length;
	FILE *out = need(open_memstream(&text, &length));

	fputs(name, out);
	if (type_print_part(out, type, offset, size) == type && offset)
		fprintf(out, "+%" PRIu64, offset);
	return need(fclose(out) ? NULL : text);
}
