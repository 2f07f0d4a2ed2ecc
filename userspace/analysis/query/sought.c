// SPDX-License-Identifier: GPL-2.0
#include "analysis/query/scope.h"
#include "analysis/query/sought.h"
#include "support/message.h"

struct range {
	uint64_t start;
	uint64_t length;
};

struct sought_name {
	struct wanted_name name;
	bool found;
};

struct holder {
	bool searched;
	struct vector ranges;	/* as linked */
};

void sought_add_range(struct sought *sought, uint64_t start, uint64_t length)
{
	*append(&sought->ranges, struct range) = (struct range){ start, length };
}

void sought_add_name(struct sought *sought, const char *name)
{
	check(wanted_name_parse(&append(&sought->names, struct sought_name)->name, name));
}

static bool overlaps(const struct vector *ranges, uint64_t start, uint64_t length)
{
	const struct range *all = ranges->items;

	for (size_t i = 0; i < ranges->count; i++) {
		if (start - all[i].start < all[i].length || all[i].start - start < length)
			return true;
	}
	return false;
}

static const struct vector *variables_in(struct sought *sought, struct itrace_reader *reader,
					 const struct itrace_object *object)
{
	struct holder *holder = item_at(&sought->objects, object ? object->index + 1 : 0,
					struct holder);
	struct sought_name *names = sought->names.items;
	const struct itrace_symbol *variable;

	for (size_t i = 0; !holder->searched && (variable = itrace_variable_at(reader, object, i));
	     i++) {
		for (size_t k = 0; k < sought->names.count; k++) {
			if (!name_matches(reader, &names[k].name, variable->name, SYMBOL_VARIABLE))
				continue;
			names[k].found = true;
			*append(&holder->ranges, struct range) =
				(struct range){ variable->address, variable->length };
		}
	}
	holder->searched = true;
	return &holder->ranges;
}

static bool is_sought(struct sought *sought, struct itrace_reader *reader,
		      const struct dweller *dweller, const struct itrace_access *access)
{
	struct spot spot;

	if (sought->loads != sought->stores && access->store != sought->stores)
		return false;
	if (overlaps(&sought->ranges, access->address, access->size))
		return true;
	if (!dweller)
		return !sought->ranges.count;
	spot = dweller_find(dweller, access->address);
	return (spot.area == AREA_OBJECT || spot.area == AREA_KERNEL) &&
	       overlaps(variables_in(sought, reader, spot.object), spot.offset, access->size);
}

bool sought_add(struct sought *sought, struct itrace_reader *reader,
		const struct itrace_event *event)
{
	struct dweller *dweller = NULL;

	if (sought->names.count && event->thread)
		dweller = spaces_follow(&sought->spaces, event);
	if (event->type != ITRACE_EVENT_INSN)
		return false;
	if (dweller)
		dweller_learn(dweller, reader, event);
	for (size_t i = 0; i < event->insn.access_count; i++) {
		if (is_sought(sought, reader, dweller, &event->insn.accesses[i]))
			return true;
	}
	return false;
}

const char *sought_unknown_name(struct sought *sought, struct itrace_reader *reader)
{
	const struct sought_name *names = sought->names.items;

	for (size_t i = 0; sought->names.count && itrace_object_at(reader, i); i++)
		variables_in(sought, reader, itrace_object_at(reader, i));
	variables_in(sought, reader, NULL);
	for (size_t i = 0; i < sought->names.count; i++) {
		if (!names[i].found)
			return names[i].name.text;
	}
	return NULL;
}

void sought_clear(struct sought *sought)
{
	for (size_t i = 0; i < sought->objects.count; i++)
		free(((struct holder *)sought->objects.items)[i].ranges.items);
	free(sought->objects.items);
	free(sought->ranges.items);
	for (size_t i = 0; i < sought->names.count; i++)
		wanted_name_destroy(&((struct sought_name *)sought->names.items)[i].name);
	free(sought->names.items);
	spaces_clear(&sought->spaces);
}
