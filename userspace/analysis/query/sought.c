// SPDX-License-Identifier: GPL-2.0
#include "analysis/query/typed_name.h"
#include "analysis/query/sought.h"
#include "support/message.h"

struct range {
	uint64_t start;
	uint64_t length;
};

struct sought_name {
	struct typed_name typed;
	bool found;
};

struct holder {
	bool searched;
	struct vector ranges;	/* as linked */
};

/* Where a variable is in a process, while its object is not known yet */
struct early_place {
	struct range range;
	uint32_t mmap;		/* the number of the one that holds it, or 0 */
};

void sought_add_range(struct sought *sought, uint64_t start, uint64_t length)
{
	*append(&sought->ranges, struct range) = (struct range){ start, length };
}

void sought_add_name(struct sought *sought, const char *name)
{
	typed_init(&append(&sought->names, struct sought_name)->typed, name);
}

static bool range_overlaps(const struct range *range, uint64_t start, uint64_t length)
{
	return start - range->start < range->length || range->start - start < length;
}

static bool overlaps(const struct vector *ranges, uint64_t start, uint64_t length)
{
	const struct range *all = ranges->items;

	for (size_t i = 0; i < ranges->count; i++) {
		if (range_overlaps(&all[i], start, length))
			return true;
	}
	return false;
}

/* With an offset a name stands for one byte, of a variable or else of the object. */
static void find_name(struct vector *ranges, struct typed_name *typed, struct itrace_reader *reader,
		      const struct itrace_object *object)
{
	const struct wanted_name *wanted = &typed->wanted;
	bool is_byte = wanted->has_offset && !wanted_is_address(wanted);
	const struct itrace_symbol *variable;
	size_t before = ranges->count;

	for (size_t i = 0; (variable = itrace_variable_at(reader, object, i)); i++) {
		if (typed_fits_symbol(typed, reader, object, variable))
			*append(ranges, struct range) = is_byte ?
				(struct range){ variable->address + wanted->offset, 1 } :
				(struct range){ variable->address, variable->length };
	}
	if (ranges->count == before && is_byte && object &&
	    object_name_is(object->path, wanted->name))
		*append(ranges, struct range) = (struct range){ wanted->offset, 1 };
}

static const struct vector *variables_in(struct sought *sought, struct itrace_reader *reader,
					 const struct itrace_object *object)
{
	struct holder *holder = item_at(&sought->objects, object ? object->index + 1 : 0,
					struct holder);
	struct sought_name *names = sought->names.items;

	for (size_t i = 0; !holder->searched && i < sought->names.count; i++) {
		size_t before = holder->ranges.count;

		find_name(&holder->ranges, &names[i].typed, reader, object);
		names[i].found |= holder->ranges.count > before;
	}
	holder->searched = true;
	return &holder->ranges;
}

static void forget_objects(struct sought *sought)
{
	for (size_t i = 0; i < sought->objects.count; i++)
		free(((struct holder *)sought->objects.items)[i].ranges.items);
	free(sought->objects.items);
	sought->objects = (struct itrace_array){};
	spaces_clear(&sought->spaces);
}

static const char *first_unfound(const struct sought *sought)
{
	const struct sought_name *names = sought->names.items;

	for (size_t i = 0; i < sought->names.count; i++) {
		if (!names[i].found)
			return names[i].typed.wanted.text;
	}
	return NULL;
}

static void add_early_places(struct sought *sought, struct itrace_reader *reader,
			     const struct space *space, const struct region *image)
{
	const struct vector *variables = variables_in(sought, reader, image->object);

	for (size_t i = 0; i < variables->count; i++) {
		struct range range = ((struct range *)variables->items)[i];
		const struct region *mmap;

		range.start += image->origin;
		mmap = region_at(&space->mmaps, range.start);
		*append(item_at(&sought->early, space->id, struct vector), struct early_place) =
			(struct early_place){ range, mmap ? mmap->number : 0 };
	}
}

/* For another reader */
static void renew(struct typed_name *typed)
{
	struct typed_name old = *typed;

	typed_init(typed, old.wanted.text);
	typed_destroy(&old);
}

void sought_look_ahead(struct sought *sought, struct itrace_reader *reader, bool to_end)
{
	const struct itrace_event *event;

	while ((to_end || first_unfound(sought)) && check(itrace_next(reader, &event))) {
		struct dweller *dweller = event->thread ? spaces_follow(&sought->spaces, event) : NULL;
		const struct itrace_insn *insn;
		const struct region *image;
		bool was_known;

		if (!dweller || event->type != ITRACE_EVENT_BLOCK)
			continue;
		insn = event->block.code->insns[0];
		if (insn->map == dweller->last_map)
			continue;
		was_known = region_at(&dweller->space->images, insn->ip);
		dweller_learn(dweller, reader, event);
		image = region_at(&dweller->space->images, insn->ip);
		if (image && !was_known)
			add_early_places(sought, reader, dweller->space, image);
	}
	forget_objects(sought);
	for (size_t i = 0; i < sought->names.count; i++)
		renew(&((struct sought_name *)sought->names.items)[i].typed);
}

static bool is_early_place(struct sought *sought, const struct space *space,
			   const struct spot *spot, const struct itrace_access *access)
{
	const struct vector *places = item_at(&sought->early, space->id, struct vector);
	const struct early_place *all = places->items;

	for (size_t i = 0; i < places->count; i++) {
		if (all[i].mmap == spot->number &&
		    range_overlaps(&all[i].range, access->address, access->size))
			return true;
	}
	return false;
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
	if (spot.area == AREA_UNKNOWN || spot.area == AREA_MMAP)
		return is_early_place(sought, dweller->space, &spot, access);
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
	for (size_t i = 0; sought->names.count && itrace_object_at(reader, i); i++)
		variables_in(sought, reader, itrace_object_at(reader, i));
	variables_in(sought, reader, NULL);
	return first_unfound(sought);
}

void sought_clear(struct sought *sought)
{
	forget_objects(sought);
	for (size_t i = 0; i < sought->early.count; i++)
		free(((struct vector *)sought->early.items)[i].items);
	free(sought->early.items);
	free(sought->ranges.items);
	for (size_t i = 0; i < sought->names.count; i++)
		typed_destroy(&((struct sought_name *)sought->names.items)[i].typed);
	free(sought->names.items);
}
