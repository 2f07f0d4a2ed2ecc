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
	*append(&sought->ranges, struct itrace_range) =
		(struct itrace_range){ .start = start, .length = length };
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

		if (event->type == ITRACE_EVENT_REGION)
			break;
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

static void add_places(struct sought *sought, const struct vector *variables, uint64_t bias,
		       const struct itrace_load *load)
{
	const struct range *all = variables->items;

	for (size_t i = 0; i < variables->count; i++)
		*append(&sought->ranges, struct itrace_range) = (struct itrace_range){
			all[i].start + bias, all[i].length, load->pid, load->from, load->to
		};
}

void sought_place(struct sought *sought, struct itrace_reader *reader,
		  struct itrace_history *history)
{
	const struct itrace_load *loads;
	struct itrace_image image;
	size_t count;

	check(itrace_loads(history, &loads, &count));
	for (const struct itrace_load *load = loads; load < loads + count; load++) {
		/* The vdso has no variables, and its symbols may be out of reach. */
		if (load->from != load->to && load->mapping.object->path[0] == '/' &&
		    itrace_image_in(reader, &load->mapping, &image))
			add_places(sought, variables_in(sought, reader, load->mapping.object),
				   image.bias, load);
	}
	add_places(sought, variables_in(sought, reader, NULL), 0, &(struct itrace_load){});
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

static bool is_sought(struct sought *sought, struct itrace_reader *reader, uint32_t pid,
		      const struct dweller *dweller, const struct itrace_access *access)
{
	const struct itrace_range *ranges = sought->ranges.items;
	uint64_t position;
	struct spot spot;

	if (sought->loads != sought->stores && access->store != sought->stores)
		return false;
	position = sought->ranges.count ? itrace_position(reader) : 0;
	for (size_t i = 0; i < sought->ranges.count; i++) {
		if (range_takes(&ranges[i], pid, position, access->address, access->size))
			return true;
	}
	if (!dweller)
		return !sought->ranges.count;
	spot = dweller_find(dweller, access->address);
	if (spot.area == AREA_UNKNOWN || spot.area == AREA_MMAP)
		return is_early_place(sought, dweller->space, &spot, access);
	return (spot.area == AREA_OBJECT || spot.area == AREA_KERNEL) &&
	       overlaps(variables_in(sought, reader, spot.object), spot.offset, access->size);
}

static bool has_written(struct sought *sought, struct itrace_reader *reader, uint32_t pid,
			const struct dweller *dweller, const struct itrace_write *write)
{
	struct itrace_access store = { .address = write->address, .size = write->length, .store = true };

	return write->length && sought_has_places(sought) &&
	       is_sought(sought, reader, pid, dweller, &store);
}

static bool call_has_written(struct sought *sought, struct itrace_reader *reader,
			     const struct dweller *dweller, const struct itrace_event *event)
{
	for (size_t i = 0; i < event->syscall.write_count; i++) {
		const struct itrace_write *write = &event->syscall.writes[i];

		if (write->cause == ITRACE_MEMORY_SYSCALL &&
		    has_written(sought, reader, event->pid, dweller, write))
			return true;
	}
	return false;
}

static bool has_accessed(struct sought *sought, struct itrace_reader *reader,
			 const struct dweller *dweller, const struct itrace_event *event)
{
	for (size_t i = 0; i < event->insn.access_count; i++) {
		const struct itrace_access *access = &event->insn.accesses[i];

		if (!is_sought(sought, reader, event->pid, dweller, access))
			continue;
		if (access->store && event->insn.code->flags & ITRACE_BLOCK_KERNEL)
			*item_at(&sought->stored_by_kernel, event->thread->index, bool) = true;
		return true;
	}
	return false;
}

/* What exec puts in memory is only how the program starts. A call's writes are on its SYSRET. */
static bool counts_as_store(const struct sought *sought, struct itrace_reader *reader,
			    const struct itrace_event *event)
{
	if (event->memory.cause != ITRACE_MEMORY_KERNEL)
		return event->memory.cause == ITRACE_MEMORY_SIGNAL;
	return event->thread != sought->exec_thread || itrace_position(reader) != sought->exec_position;
}

void sought_restart(struct sought *sought)
{
	free(sought->stored_by_kernel.items);
	sought->stored_by_kernel = (struct itrace_array){};
}

bool sought_add(struct sought *sought, struct itrace_reader *reader,
		const struct itrace_event *event)
{
	struct dweller *dweller = NULL;
	bool *stored, is_news;

	if (sought->names.count && event->thread)
		dweller = spaces_follow(&sought->spaces, event);
	switch (event->type) {
	case ITRACE_EVENT_INSN:
		if (dweller)
			dweller_learn(dweller, reader, event);
		return has_accessed(sought, reader, dweller, event);
	case ITRACE_EVENT_REGION:
		if (dweller)
			dweller_learn_region(dweller, reader, event);
		return false;
	case ITRACE_EVENT_EXEC:
		sought->exec_thread = event->thread;
		sought->exec_position = itrace_position(reader);
		return false;
	case ITRACE_EVENT_MEMORY:
		return counts_as_store(sought, reader, event) &&
		       has_written(sought, reader, event->pid, dweller, &event->memory);
	case ITRACE_EVENT_SYSRET:
		stored = item_at(&sought->stored_by_kernel, event->thread->index, bool);
		is_news = !*stored;
		*stored = false;
		return is_news && call_has_written(sought, reader, dweller, event);
	default:
		return false;
	}
}

const char *sought_unknown_name(struct sought *sought, struct itrace_reader *reader)
{
	for (size_t i = 0; sought->names.count && itrace_object_at(reader, i); i++)
		variables_in(sought, reader, itrace_object_at(reader, i));
	variables_in(sought, reader, NULL);
	return first_unfound(sought);
}

void sought_forget_names(struct sought *sought)
{
	for (size_t i = 0; i < sought->names.count; i++)
		typed_destroy(&((struct sought_name *)sought->names.items)[i].typed);
	sought->names.count = 0;
}

void sought_clear(struct sought *sought)
{
	forget_objects(sought);
	sought_forget_names(sought);
	for (size_t i = 0; i < sought->early.count; i++)
		free(((struct vector *)sought->early.items)[i].items);
	free(sought->early.items);
	free(sought->ranges.items);
	free(sought->names.items);
	free(sought->stored_by_kernel.items);
}
