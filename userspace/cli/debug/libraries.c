// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/debug/libraries.h"
#include "cli/debug/library_file.h"
#include "lib/read/reader.h"
#include "lib/symbols/kallsyms.h"

struct stay {
	const struct itrace_load *load;
	bool is_resolved;
	struct library *library;	/* NULL if it has nothing to give gdb */
};

struct placing {
	const struct itrace_object *object;
	uint64_t bias;
};

struct placed {
	struct placing place;
	struct library *library;
};

static struct library *add_library(struct libraries *libraries, const struct itrace_object *object,
				   struct itrace_image image)
{
	struct library *library = new_items(struct library, 1);

	library->object = object;
	library->image = image;
	*append(&libraries->all, struct library *) = library;
	library_find_file(library, libraries->debuggee, libraries->all.count);
	return library;
}

static struct library *library_of(struct libraries *libraries, struct stay *stay)
{
	struct itrace_reader *reader = libraries->debuggee->reader;
	struct itrace_mapping mapping = stay->load->mapping;
	struct itrace_image image;
	struct placed *placed;
	struct placing place;

	if (stay->is_resolved)
		return stay->library;
	stay->is_resolved = true;
	/* The trace has the vdso's build id and symbols only if it was run. */
	if (!mapping.object->build_id_size && !strcmp(mapping.object->path, VDSO_OBJECT))
		return NULL;
	/* Even without symbols it may be the program, without which gdb loads no library. */
	if (!itrace_image_in(reader, &mapping, &image))
		image = (struct itrace_image){ mapping.start, mapping.length,
					       mapping.start - mapping.file_offset };
	place = (struct placing){ mapping.object, image.bias };
	placed = entry_for(&libraries->by_place, &place, struct placed);
	placed->library = placed->library ?: add_library(libraries, mapping.object, image);
	stay->library = placed->library;
	return stay->library;
}

static void add_kernel(struct libraries *libraries)
{
	static const struct bytes name = { (const uint8_t *)KERNEL_OBJECT, sizeof(KERNEL_OBJECT) - 1 };
	struct itrace_reader *reader = libraries->debuggee->reader;
	const struct itrace_object *object;
	struct itrace_image image = {};

	if (!kernel_core(&reader->decoder.kernel))
		return;
	object = need((void *)objects_get_named(&reader->decoder.objects, name));
	sources_debug_info(reader, object, &image.bias);
	libraries->kernel = add_library(libraries, object, image);
	libraries->kernel->is_program = false;
}

void libraries_open(struct libraries *libraries, const struct debuggee *debuggee)
{
	const struct itrace_load *loads;
	size_t count;

	*libraries = (struct libraries){ .debuggee = debuggee };
	check(itrace_loads(debuggee->history, &loads, &count));
	for (size_t i = 0; i < count; i++) {
		if (loads[i].pid == debuggee->pid)
			append(&libraries->stays, struct stay)->load = &loads[i];
	}
	add_kernel(libraries);
}

void libraries_close(struct libraries *libraries)
{
	for_each_library(library, libraries) {
		free(library->path);
		free(library->interpreter);
		free(library);
	}
	free(libraries->all.items);
	free(libraries->stays.items);
	itrace_table_clear(&libraries->by_place);
}

static uint64_t distance_to(const struct stay *stay, uint64_t position)
{
	if (position < stay->load->from)
		return stay->load->from - position;
	return position < stay->load->to ? 0 : position + 1 - stay->load->to;
}

/* At the process's very end nothing is mapped any more. */
static uint64_t within_life(const struct libraries *libraries, uint64_t position)
{
	return MIN(position, libraries->debuggee->last.position);
}

/* The kernel puts it below the libraries, among which there may be another program. */
static struct stay *program_stay(struct libraries *libraries, uint64_t position)
{
	struct stay *stay, *lowest = NULL;

	for_each_item(stay, &libraries->stays) {
		if (!distance_to(stay, within_life(libraries, position)) &&
		    (!lowest || stay->load->mapping.start < lowest->load->mapping.start) &&
		    library_of(libraries, stay) && stay->library->is_program)
			lowest = stay;
	}
	return lowest;
}

struct library *libraries_program(struct libraries *libraries, uint64_t position)
{
	struct stay *stay = program_stay(libraries, position);

	return stay ? stay->library : NULL;
}

static int compare_distances(const void *left, const void *right)
{
	const struct library *const *a = left, *const *b = right;

	return compare_numbers((*a)->distance, (*b)->distance) ?:
	       compare_numbers((*a)->image.start, (*b)->image.start);
}

static bool has_room(const struct libraries *libraries, const struct itrace_image *image)
{
	for_each_library(other, libraries) {
		if (other->is_listed && (other->image.start - image->start < image->length ||
					 image->start - other->image.start < other->image.length))
			return false;
	}
	return true;
}

void libraries_choose(struct libraries *libraries, uint64_t position)
{
	const struct stay *program = program_stay(libraries, position);
	struct stay *stay;

	for_each_library(library, libraries) {
		library->is_listed = false;
		library->distance = library == libraries->kernel ? 0 : UINT64_MAX;
	}
	for_each_item(stay, &libraries->stays) {
		uint64_t distance = distance_to(stay, within_life(libraries, position));
		bool is_of_program = program && stay->load->from < program->load->to &&
				     stay->load->to > program->load->from;

		if ((!distance || is_of_program) && library_of(libraries, stay))
			stay->library->distance = MIN(stay->library->distance, distance);
	}
	vector_sort(&libraries->all, sizeof(struct library *), compare_distances);
	for_each_library(library, libraries)
		library->is_listed = !library->distance ||
				     (library->distance != UINT64_MAX && has_room(libraries, &library->image));
}

uint64_t libraries_first_untold(struct libraries *libraries, uint64_t from, uint64_t to)
{
	uint64_t nearest = UINT64_MAX, start = within_life(libraries, from), way;
	struct stay *stay;

	to = within_life(libraries, to);
	way = start < to ? to - start : start - to;
	for_each_item(stay, &libraries->stays) {
		uint64_t distance = distance_to(stay, start);

		if (distance > way || distance >= nearest ||
		    (distance && (start < to) != (start < stay->load->from)))
			continue;
		if (library_of(libraries, stay) && !stay->library->is_told)
			nearest = distance;
	}
	if (nearest == UINT64_MAX)
		return ITRACE_NOWHERE;
	if (!nearest)
		return from;
	return start < to ? start + nearest : start - nearest;
}

static bool is_loaded(const struct libraries *libraries, const struct library *library,
		      uint64_t position)
{
	const struct stay *stay;

	for_each_item(stay, &libraries->stays) {
		if (stay->library == library && !distance_to(stay, within_life(libraries, position)))
			return true;
	}
	return library == libraries->kernel;
}

size_t libraries_read_absent(struct libraries *libraries, uint64_t position, uint64_t address,
			     size_t size, uint8_t *bytes)
{
	for_each_library(library, libraries) {
		uint64_t offset = address - library->image.bias - library->code.p_vaddr;
		struct stat status;
		int fd, err;

		if (!library->is_told || !library->is_original || offset >= library->code.p_filesz ||
		    is_loaded(libraries, library, position))
			continue;
		fd = open_regular(OWN_ROOT, library->path, &status);
		if (fd < 0)
			return 0;
		size = MIN(size, library->code.p_filesz - offset);
		err = read_at(fd, bytes, size, library->code.p_offset + offset);
		close(fd);
		return err ? 0 : size;
	}
	return 0;
}
