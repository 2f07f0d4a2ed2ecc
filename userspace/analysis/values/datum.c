// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "analysis/values/datum.h"
#include "support/list.h"

#define BLANKS		" \t"
/* The size of a fragment that an open array may run on in */
#define UNBOUNDED	(UINT64_MAX / 2)

void datum_in_memory(struct datum *datum, const struct type *type, struct memory_source memory,
		     uint64_t address)
{
	datum->name = NULL;
	datum->type = type;
	datum->memory = memory;
	datum->bit_offset = 0;
	datum->bit_size = 0;
	datum->fragment_count = 1;
	datum->fragments[0] = (struct fragment){
		.kind = FRAGMENT_MEMORY, .size = type->size, .address = address,
	};
}

static void cut_fragment(struct fragment *fragment, uint64_t offset, uint64_t size)
{
	size_t lost = MIN(offset, FRAGMENT_BYTES);

	fragment->size = size;
	fragment->address += offset;
	fragment->reg.offset += lost;
	fragment->reg.size = MIN(size, FRAGMENT_BYTES);
	fragment->known >>= lost;
	memmove(fragment->bytes, fragment->bytes + lost, FRAGMENT_BYTES - lost);
}

/* What lies wholly in memory goes on beyond its type's size, as an open array does. */
static uint64_t reach_of(const struct datum *datum, const struct fragment *fragment)
{
	return datum->fragment_count == 1 && fragment->kind == FRAGMENT_MEMORY &&
	       fragment->size >= datum->type->size ? UNBOUNDED : fragment->size;
}

static void take_part(const struct datum *whole, const struct type *type, uint64_t offset,
		      uint64_t size, struct datum *part)
{
	size_t count = 0;

	for (size_t i = 0; i < whole->fragment_count && (size || !count); i++) {
		struct fragment fragment = whole->fragments[i];
		uint64_t reach = reach_of(whole, &fragment);

		if (offset >= reach) {
			offset -= reach;
			continue;
		}
		cut_fragment(&fragment, offset, MIN(size, reach - offset));
		part->fragments[count++] = fragment;
		size -= fragment.size;
		offset = 0;
	}
	part->name = whole->name;
	part->type = type;
	part->memory = whole->memory;
	part->bit_offset = 0;
	part->bit_size = 0;
	part->fragment_count = count;
}

static uint64_t bytes_of_bits(unsigned int offset, unsigned int size)
{
	return (offset + size + 7) / 8;
}

void datum_member(const struct datum *whole, const struct member *member, struct datum *part)
{
	take_part(whole, member->type, member->offset,
		  member->bit_size ? bytes_of_bits(member->bit_offset, member->bit_size) :
				     member->type->size, part);
	part->bit_offset = member->bit_offset;
	part->bit_size = member->bit_size;
}

void datum_element(const struct datum *whole, uint64_t index, struct datum *part)
{
	const struct type *element = whole->type->element;

	if (whole->type->kind == TYPE_ARRAY) {
		take_part(whole, element, index * element->size, element->size, part);
		return;
	}
	datum_target(whole, part);
	part->fragments[0].address += index * part->type->size;
}

bool datum_is_gone(const struct datum *datum)
{
	for (size_t i = 0; i < datum->fragment_count; i++) {
		if (datum->fragments[i].kind != FRAGMENT_GONE)
			return false;
	}
	return true;
}

void datum_target(const struct datum *whole, struct datum *part)
{
	const char *name = whole->name;
	uint64_t address = 0;
	enum fragment_kind kind = datum_number(whole, &address) ? FRAGMENT_MEMORY :
				  datum_is_gone(whole) ? FRAGMENT_GONE : FRAGMENT_UNKNOWN;

	datum_in_memory(part, type_target(whole->type), whole->memory, address);
	part->name = name;
	part->fragments[0].kind = kind;
}

bool datum_read(const struct datum *datum, size_t size, uint8_t *bytes, bool *known)
{
	size_t done = 0;

	memset(bytes, 0, size);
	memset(known, false, size);
	for (size_t i = 0; i < datum->fragment_count && done < size; i++) {
		const struct fragment *fragment = &datum->fragments[i];
		size_t length = MIN(size - done, reach_of(datum, fragment));

		if (fragment->kind == FRAGMENT_MEMORY && datum->memory.read)
			datum->memory.read(datum->memory.context, fragment->address, length,
					   bytes + done, known + done);
		for (size_t k = 0; fragment->kind >= FRAGMENT_REGISTER &&
		     k < MIN(length, FRAGMENT_BYTES); k++) {
			known[done + k] = fragment->known >> k & 1;
			bytes[done + k] = known[done + k] ? fragment->bytes[k] : 0;
		}
		done += length;
	}
	return !memchr(known, 0, size);
}

bool datum_is_partly_known(const struct datum *datum)
{
	size_t size = MIN(datum->type->size, SHORT_TEXT_MAX);
	uint8_t bytes[SHORT_TEXT_MAX];
	bool known[SHORT_TEXT_MAX];

	datum_read(datum, size, bytes, known);
	return memchr(known, 1, size);
}

bool datum_number(const struct datum *datum, uint64_t *number)
{
	uint64_t size = datum->bit_size ? bytes_of_bits(datum->bit_offset, datum->bit_size) :
					  datum->type->size;
	unsigned int spare = 64 - (datum->bit_size ?: 8 * size);
	uint8_t bytes[sizeof(*number) + 1];
	bool known[sizeof(bytes)];
	uint64_t value = 0;

	if (!size || size > sizeof(*number) + !!datum->bit_size ||
	    !datum_read(datum, size, bytes, known))
		return false;
	for (size_t i = size; --i;)
		value = value << 8 | bytes[i];
	value = (value << (8 - datum->bit_offset) | bytes[0] >> datum->bit_offset) << spare;
	*number = datum->type->is_signed ? (uint64_t)((int64_t)value >> spare) : value >> spare;
	return true;
}

size_t path_name_length(const char *path)
{
	size_t length = 0;

	for (;;) {
		unsigned char next = path[length];

		if (length && next == ':' && path[length + 1] == ':')
			length += 2;
		else if (isalpha(next) || next == '_' || next == '$' || next > 0x7f ||
			 (length && (isdigit(next) || next == '#')))
			length++;
		else
			return length;
	}
}

static bool is_named(const struct member *member, const char *name, size_t length)
{
	return member->name && !strncmp(member->name, name, length) && !member->name[length];
}

/* Its own members hide those of base classes and of members without a name. */
static bool enter_member(struct datum *datum, const char *name, size_t length)
{
	const struct member *member;
	struct datum part;

	for_each_item(member, &datum->type->members) {
		if (is_named(member, name, length)) {
			datum_member(datum, member, datum);
			return true;
		}
	}
	for_each_item(member, &datum->type->members) {
		if (member->name)
			continue;
		datum_member(datum, member, &part);
		if (enter_member(&part, name, length)) {
			*datum = part;
			return true;
		}
	}
	return false;
}

/* As in gdb, "." and "->" both go through a pointer. */
static int follow_member(struct datum *datum, const char **rest)
{
	const char *name = *rest + strspn(*rest, BLANKS);
	int length = path_name_length(name);

	if (!length)
		return fail(EINVAL, "a member's name is missing before '%s'", name);
	if (datum->type->kind == TYPE_POINTER)
		datum_target(datum, datum);
	else if (datum->type->kind == TYPE_ARRAY)
		datum_element(datum, 0, datum);
	*rest = name + length;
	if (enter_member(datum, name, length))
		return 0;
	if (datum->type->kind == TYPE_OPAQUE)
		return fail(ENOENT, "the debug information does not tell the members of %s, such as %.*s",
			    datum->type->name ?: "this type", length, name);
	return fail(ENOENT, "%s has no member named %.*s", datum->type->name ?: "its type", length,
		    name);
}

static int follow_index(struct datum *datum, const char **rest)
{
	const struct type *type = datum->type;
	const char *text = *rest;
	long long index;
	char *end;

	errno = 0;
	index = strtoll(text, &end, strcasestr(text, "0x") == text + strspn(text, BLANKS) ? 16 : 10);
	*rest = end + strspn(end, BLANKS);
	if (errno || end == text || *(*rest)++ != ']')
		return fail(EINVAL, "an index is a number in brackets, not '[%s'", text);
	if (type->kind != TYPE_ARRAY && type->kind != TYPE_POINTER)
		return fail(EINVAL, "[%lld] comes after what is neither an array nor a pointer", index);
	if (type->kind == TYPE_ARRAY && (index < 0 || (type->length && (uint64_t)index >= type->length)))
		return fail(EINVAL, "[%lld] is outside its array", index);
	datum_element(datum, index, datum);
	return 0;
}

int datum_follow(struct datum *datum, const char *rest)
{
	int err = 0;

	while (!err) {
		if (datum->type->kind == TYPE_REFERENCE)
			datum_target(datum, datum);
		rest += strspn(rest, BLANKS);
		if (!*rest)
			break;
		if (*rest == '[') {
			rest++;
			err = follow_index(datum, &rest);
		} else if (*rest == '.' || !strncmp(rest, "->", 2)) {
			rest += *rest == '.' ? 1 : 2;
			err = follow_member(datum, &rest);
		} else {
			err = fail(EINVAL, "a variable goes on with .NAME, ->NAME or [NUMBER], not '%s'",
				   rest);
		}
	}
	return err;
}
