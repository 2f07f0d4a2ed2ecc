// SPDX-License-Identifier: GPL-2.0
/* A variable of any type as the value of a key. */
#include "analysis/profile/state.h"

/* Of a string, what follows is left out. */
#define STRING_MAX	200
#define STRING_STEP	32

struct enumerator {
	struct enumerator_key {
		uint64_t type;
		uint64_t number;
	} key;
	const char *text;
};

/* Of one that ends after @size bytes at the latest */
static struct key_value string_value(struct state *state, uint64_t address, uint64_t size)
{
	char text[STRING_MAX + sizeof("...")] = "";
	struct memory_source memory = state_memory(state);
	size_t limit = MIN(size, STRING_MAX);
	bool known[STRING_STEP];

	for (size_t i = 0; i < limit; i++) {
		if (i % STRING_STEP == 0)
			memory.read(memory.context, address + i, MIN(STRING_STEP, limit - i),
				    (uint8_t *)text + i, known);
		if (!known[i % STRING_STEP])
			return unknown_value();
		if (!text[i])
			break;
	}
	if (size > limit)
		strcpy(text + limit, "...");
	return name_value(state->names, text);
}

static struct key_value printed_value(struct state *state, const struct datum *datum)
{
	struct key_value value = unknown_value();
	size_t size;
	char *text;
	FILE *out = need(open_memstream(&text, &size));

	datum_print(out, datum);
	if (fclose(out))
		need(NULL);
	if (strcmp(text, TEXT_UNKNOWN) != 0 && strcmp(text, TEXT_OPTIMISED_OUT) != 0)
		value = name_value(state->names, text);
	free(text);
	return value;
}

static const char *enumerator_name(struct state *state, const struct datum *datum, uint64_t number)
{
	struct enumerator_key key = { (uintptr_t)datum->type, number };
	struct enumerator *known = entry_for(&state->enumerators, &key, struct enumerator);

	if (!known->text)
		known->text = printed_value(state, datum).name;
	return known->text && !strchr("-0123456789", *known->text) ? known->text : NULL;
}

struct key_value state_value(struct state *state, const struct datum *datum)
{
	const struct type *type = datum->type;
	struct key_value value;
	struct datum referent;
	uint64_t number;

	switch (type->kind) {
	case TYPE_INTEGER:
	case TYPE_BOOL:
	case TYPE_CHAR:
	case TYPE_ENUM:
		if (type->size > sizeof(number))
			break;
		if (!datum_number(datum, &number))
			return unknown_value();
		value = number_value(number, type->is_signed);
		if (type->kind == TYPE_ENUM)
			value.name = enumerator_name(state, datum, number);
		return value;
	case TYPE_POINTER:
		if (!datum_number(datum, &number))
			return unknown_value();
		if (number && type_target(type)->kind == TYPE_CHAR)
			return string_value(state, number, UINT64_MAX);
		return (struct key_value){ .kind = VALUE_ADDRESS, .number = number };
	case TYPE_REFERENCE:
		datum_target(datum, &referent);
		if (referent.type->kind != TYPE_REFERENCE)
			return state_value(state, &referent);
		break;
	case TYPE_ARRAY:
		if (type->element->kind == TYPE_CHAR && datum->fragment_count == 1 &&
		    datum->fragments[0].kind == FRAGMENT_MEMORY)
			return string_value(state, datum->fragments[0].address,
					    type->length ?: UINT64_MAX);
		break;
	default:
		break;
	}
	return printed_value(state, datum);
}
