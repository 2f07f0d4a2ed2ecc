// SPDX-License-Identifier: GPL-2.0
/* Values as text, much as C would write them. */
#include <ctype.h>
#include <float.h>
#include <inttypes.h>

#include "analysis/values/datum.h"
#include "analysis/values/die.h"
#include "formats/print.h"
#include "support/list.h"

#define TEXT_MAX	4096
#define WIDE_SIZE	16
#define X87_SIZE	10

struct printer {
	FILE *out;
	size_t text_max;
	unsigned int elements_max;
	unsigned int depth_left;
	unsigned int values_left;
};

/* The strings of other languages, by the start of their type's name */
static const struct counted_text {
	const char *type_name;
	const char *first;
	const char *length;
} counted_texts[] = {
	{ "basic_string<char,", "._M_dataplus", "._M_string_length" },
	{ "basic_string_view<char,", "._M_str", "._M_len" },
	{ "&str", ".data_ptr", ".length" },
	{ "string", ".str", ".len" },
};

static void print_datum(struct printer *printer, const struct datum *datum);

static void print_escaped(FILE *out, const uint8_t *bytes, size_t size, char quote)
{
	static const char specials[] = "\n\t\r\\", letters[] = "ntr\\";
	char run[TEXT_MAX + 1];

	putc_unlocked(quote, out);
	for (size_t at = 0, length; at < size; at += length ?: 1) {
		const char *special = bytes[at] ? strchr(specials, bytes[at]) : NULL;

		for (length = 0; at + length < size && bytes[at + length] > 0x7e; length++)
			run[length] = bytes[at + length];
		run[length] = '\0';
		if (length)
			print_name(out, run);
		else if (special || bytes[at] == quote)
			fprintf(out, "\\%c", special ? letters[special - specials] : quote);
		else if (bytes[at] < ' ')
			fprintf(out, "\\x%02x", bytes[at]);
		else
			putc_unlocked(bytes[at], out);
	}
	putc_unlocked(quote, out);
}

static bool looks_binary(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (iscntrl(bytes[i]) && !isspace(bytes[i]) && bytes[i] != '\033')
			return true;
	}
	return false;
}

/* Of the @size bytes with which @datum begins. False if the first is unknown. */
static bool print_text(struct printer *printer, const struct datum *datum, uint64_t size,
		       bool ends_at_nul)
{
	size_t read = MIN(size, printer->text_max + 1), length = 0;
	uint8_t bytes[TEXT_MAX + 1];
	bool known[TEXT_MAX + 1];

	datum_read(datum, read, bytes, known);
	if (read && !known[0])
		return false;
	while (length < MIN(read, printer->text_max) && known[length] && (bytes[length] || !ends_at_nul))
		length++;
	/* Such a char pointer is to a buffer, whose address says more than its old contents. */
	if (size == UP_TO_NUL && looks_binary(bytes, length))
		fprintf(printer->out, "%#" PRIx64 " ", datum->fragments[0].address);
	print_escaped(printer->out, bytes, length, '"');
	if (length < size && !(ends_at_nul && known[length] && !bytes[length]))
		print(printer->out, "...");
	return true;
}

static bool print_text_at(struct printer *printer, struct memory_source memory, uint64_t address,
			  uint64_t length)
{
	struct datum text;

	datum_in_memory(&text, &type_void, memory, address);
	return print_text(printer, &text, length, length == UP_TO_NUL);
}

static bool print_text_of(struct printer *printer, const struct datum *datum,
			  const struct counted_text *kind)
{
	struct datum first = *datum, length = *datum;
	uint64_t address, count;

	if (datum_follow(&first, kind->first) || datum_follow(&length, kind->length))
		return false;
	/* The pointer may be the start of a class that is only declared. */
	datum_member(&first, &(struct member){ .type = length.type }, &first);
	return datum_number(&first, &address) && datum_number(&length, &count) &&
	       print_text_at(printer, datum->memory, address, count);
}

static bool print_counted_text(struct printer *printer, const struct datum *datum)
{
	const char *name = datum->type->name;

	for (size_t i = 0; name && i < ARRAY_SIZE(counted_texts); i++) {
		const struct counted_text *kind = &counted_texts[i];

		if (!strncmp(name, kind->type_name, strlen(kind->type_name)))
			return print_text_of(printer, datum, kind);
	}
	return false;
}

static bool print_wide_integer(FILE *out, const struct datum *datum)
{
	char digits[sizeof("-340282366920938463463374607431768211455")] = "";
	size_t start = sizeof(digits) - 1;
	bool known[WIDE_SIZE], is_negative, is_zero;
	uint8_t bytes[WIDE_SIZE];

	if (datum->type->size != WIDE_SIZE || !datum_read(datum, WIDE_SIZE, bytes, known))
		return false;
	is_negative = datum->type->is_signed && bytes[WIDE_SIZE - 1] >> 7;
	for (unsigned int i = 0, carry = 1; is_negative && i < WIDE_SIZE; i++, carry >>= 8) {
		carry += (uint8_t)~bytes[i];
		bytes[i] = carry;
	}
	do {
		unsigned int rest = 0;

		is_zero = true;
		for (size_t i = WIDE_SIZE; i--; rest %= 10) {
			rest = rest << 8 | bytes[i];
			bytes[i] = rest / 10;
			is_zero &= !bytes[i];
		}
		digits[--start] = '0' + rest;
	} while (!is_zero);
	fprintf(out, "%s%s", is_negative ? "-" : "", digits + start);
	return true;
}

/* With the fewest digits that give the same number back */
static void print_real(FILE *out, long double value, size_t size)
{
	int digits = size == sizeof(float) ? FLT_DIG : size == sizeof(double) ? DBL_DIG : LDBL_DIG;
	char text[64];

	for (int last = digits + 3; digits <= last; digits++) {
		snprintf(text, sizeof(text), "%.*Lg", digits, value);
		if (value == (size == sizeof(float) ? strtof(text, NULL) :
			      size == sizeof(double) ? strtod(text, NULL) : strtold(text, NULL)))
			break;
	}
	print(out, text);
}

/* Another format is shown as its bits. */
static void print_float_bytes(FILE *out, const uint8_t *bytes, size_t size)
{
	union { float single; double twice; long double extended; } value = {};

	memcpy(&value, bytes, MIN(size, sizeof(value)));
	if (size == sizeof(float))
		print_real(out, value.single, size);
	else if (size == sizeof(double))
		print_real(out, value.twice, size);
	else if (size == X87_SIZE && LDBL_MANT_DIG == 64)
		print_real(out, value.extended, size);
	else
		print_value(out, &(struct itrace_access){
			.size = size, .value = bytes[0] | bytes[1] << 8, .bytes = bytes,
		});
}

static bool print_float(FILE *out, const struct datum *datum)
{
	size_t count = datum->type->kind == TYPE_COMPLEX ? 2 : 1, stride = datum->type->size / count;
	size_t size = stride > sizeof(double) && type_is_x87(datum->type) ? X87_SIZE : stride;
	uint8_t bytes[2 * WIDE_SIZE] = {};
	bool known[2 * WIDE_SIZE];

	if (!stride || stride > WIDE_SIZE)
		return false;
	datum_read(datum, count * stride, bytes, known);
	if (memchr(known, 0, size) || memchr(known + (count - 1) * stride, 0, size))
		return false;
	print_float_bytes(out, bytes, size);
	if (count == 2) {
		print(out, " + ");
		print_float_bytes(out, bytes + stride, size);
		print(out, "i");
	}
	return true;
}

static uint64_t low_bytes(uint64_t number, uint64_t size)
{
	return size < sizeof(number) ? number & ((UINT64_C(1) << 8 * size) - 1) : number;
}

static const char *enumerator_of(const struct type *type, uint64_t number)
{
	Dwarf_Die die = type->die, child;
	uint64_t value;

	for_each_child(&child, &die) {
		if (die_number(&child, DW_AT_const_value, &value) &&
		    !low_bytes(value ^ number, type->size))
			return die_string(&child, DW_AT_name);
	}
	return NULL;
}

static bool print_scalar(struct printer *printer, const struct datum *datum)
{
	const struct type *type = datum->type;
	FILE *out = printer->out;
	const char *name = NULL;
	uint64_t number;

	if (!datum_number(datum, &number))
		return print_wide_integer(out, datum);
	if (type->kind == TYPE_ENUM)
		name = enumerator_of(type, number);
	else if (type->kind == TYPE_BOOL && number < 2)
		name = number ? "true" : "false";

	if (name)
		print_name(out, name);
	else if (type->kind == TYPE_CHAR)
		print_escaped(out, &(uint8_t){ number }, 1, '\'');
	else if (type->kind != TYPE_POINTER)
		print_integer(out, number, type->is_signed);
	else if (!number || type_target(type)->kind != TYPE_CHAR ||
		 !print_text_at(printer, datum->memory, number, UP_TO_NUL))
		print_hex(out, number);
	return true;
}

/* What it refers to, or if nothing is known of that, where it is */
static bool print_reference(struct printer *printer, const struct datum *datum)
{
	struct datum target;
	uint64_t address;

	if (!datum_number(datum, &address))
		return false;
	datum_target(datum, &target);
	if (target.type->kind != TYPE_REFERENCE && printer->depth_left &&
	    datum_is_partly_known(&target)) {
		print_datum(printer, &target);
	} else {
		print(printer->out, "@");
		print_hex(printer->out, address);
	}
	return true;
}

/* Returns false if there is no room for another. */
static bool begin_item(struct printer *printer, size_t *count, bool fits)
{
	if ((*count)++)
		print(printer->out, ", ");
	if (fits && printer->values_left)
		return true;
	print(printer->out, "...");
	return false;
}

/* Those of a base class or of a struct without a name stand among the others. */
static bool print_members(struct printer *printer, const struct datum *datum, size_t *count)
{
	const struct member *member;
	struct datum part;

	for_each_item(member, &datum->type->members) {
		datum_member(datum, member, &part);
		if (!member->name) {
			if (!print_members(printer, &part, count))
				return false;
			continue;
		}
		if (!begin_item(printer, count, true))
			return false;
		print_name(printer->out, member->name);
		print(printer->out, "=");
		print_datum(printer, &part);
	}
	return true;
}

static void print_elements(struct printer *printer, const struct datum *datum)
{
	struct datum part;

	for (size_t count = 0; count < (datum->type->length ?: 1);) {
		datum_element(datum, count, &part);
		if (!begin_item(printer, &count, count < MIN(printer->elements_max, datum->type->length)))
			return;
		print_datum(printer, &part);
	}
}

static void print_aggregate(struct printer *printer, const struct datum *datum)
{
	size_t count = 0;

	if (!printer->depth_left) {
		print(printer->out, "{...}");
		return;
	}
	printer->depth_left--;
	print(printer->out, "{");
	if (datum->type->kind == TYPE_ARRAY)
		print_elements(printer, datum);
	else
		print_members(printer, datum, &count);
	print(printer->out, "}");
	printer->depth_left++;
}

static bool print_variant(struct printer *printer, const struct datum *datum)
{
	const struct member *member, *chosen = NULL;
	struct datum part;
	uint64_t tag;

	datum_member(datum, &datum->type->tag, &part);
	if (!datum_number(&part, &tag))
		return false;
	for_each_item(member, &datum->type->members) {
		if (member->is_tagged ? !low_bytes(member->tag ^ tag, part.type->size) : !chosen)
			chosen = member;
	}
	if (!chosen)
		return false;
	print_name(printer->out, chosen->name ?: "");
	datum_member(datum, chosen, &part);
	if (chosen->type->members.count)
		print_aggregate(printer, &part);
	return true;
}

static bool print_known(struct printer *printer, const struct datum *datum)
{
	const struct type *type = datum->type;

	switch (type->kind) {
	case TYPE_OPAQUE:
	case TYPE_FUNCTION:
		print(printer->out, "{...}");
		return true;
	case TYPE_FLOAT:
	case TYPE_COMPLEX:
		return print_float(printer->out, datum);
	case TYPE_REFERENCE:
		return print_reference(printer, datum);
	case TYPE_ARRAY:
		if (type->element->kind == TYPE_CHAR)
			return print_text(printer, datum, type->length ?: UP_TO_NUL, true);
		break;
	case TYPE_STRUCT:
	case TYPE_UNION:
		if (type->tag.type)
			return print_variant(printer, datum);
		if (print_counted_text(printer, datum))
			return true;
		break;
	default:
		return print_scalar(printer, datum);
	}
	if (type->size <= SHORT_TEXT_MAX && (type->members.count || type->length) &&
	    !datum_is_partly_known(datum))
		return false;
	print_aggregate(printer, datum);
	return true;
}

static void print_datum(struct printer *printer, const struct datum *datum)
{
	printer->values_left -= !!printer->values_left;
	if (datum_is_gone(datum))
		print(printer->out, TEXT_OPTIMISED_OUT);
	else if (!print_known(printer, datum))
		print(printer->out, TEXT_UNKNOWN);
}

void datum_print(FILE *out, const struct datum *datum)
{
	print_datum(&(struct printer){
		.out = out, .text_max = SHORT_TEXT_MAX, .elements_max = 8, .depth_left = 3,
		.values_left = 12,
	}, datum);
}

void datum_print_whole(FILE *out, const struct datum *datum)
{
	print_datum(&(struct printer){
		.out = out, .text_max = TEXT_MAX, .elements_max = 200, .depth_left = 16,
		.values_left = 2000,
	}, datum);
}

bool memory_print_text(FILE *out, struct memory_source memory, uint64_t address, uint64_t length)
{
	return print_text_at(&(struct printer){ .out = out, .text_max = SHORT_TEXT_MAX }, memory,
			     address, length);
}
