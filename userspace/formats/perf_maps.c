// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/perf_maps.h"

/* Bounds the search. A map that drops out is merely told again. */
#define RECENT_MAPS	128

struct process {
	uint32_t pid;
	size_t count;
	struct itrace_array maps;
};

bool perf_maps_has(const struct perf_maps *maps, uint32_t pid, const struct itrace_map *map)
{
	const struct process *process = itrace_table_find(&maps->processes, &pid, sizeof(pid));

	for (size_t i = 0; process && i < process->count; i++) {
		const struct itrace_map *told = (struct itrace_map *)process->maps.items + i;

		if (told->start == map->start && told->length == map->length &&
		    told->file_offset == map->file_offset && told->object == map->object)
			return true;
	}
	return false;
}

int perf_maps_add(struct perf_maps *maps, const struct perf_data *data, uint32_t pid,
		  const struct itrace_map *map)
{
	struct process *process = itrace_table_get(&maps->processes, &pid, sizeof(pid),
						   sizeof(*process));
	struct itrace_map *told;
	size_t kept = 0;

	if (!process || !itrace_array_at(&process->maps, process->count, sizeof(*told)))
		return -ENOMEM;
	told = process->maps.items;
	for (size_t i = process->count == RECENT_MAPS; i < process->count; i++)
		if (told[i].start - map->start >= map->length &&
		    map->start - told[i].start >= told[i].length)
			told[kept++] = told[i];
	told[kept] = *map;
	process->count = kept + 1;
	perf_data_map(data, pid, map, true);
	return 0;
}

void perf_maps_add_data(const struct perf_data *data, struct itrace_reader *reader, uint32_t pid,
			const struct itrace_insn *insn)
{
	const struct itrace_object *object = insn->map->object;
	const struct itrace_segment *segment;
	struct itrace_image image;

	if (!itrace_image_of(reader, insn, &image))
		return;
	for (size_t i = 0; (segment = itrace_object_segment(reader, object, i)); i++) {
		struct itrace_map map = {
			.start = segment->address + image.bias,
			.length = segment->length,
			.file_offset = segment->file_offset,
			.object = object,
		};

		/* The last one goes on through the bss. */
		if (!itrace_object_segment(reader, object, i + 1))
			map.length = image.start + image.length - map.start;
		if (map.length && insn->ip - map.start >= map.length)
			perf_data_map(data, pid, &map, false);
	}
}

static void add_core_kernel(const struct perf_data *data, struct itrace_reader *reader,
			    const struct itrace_object *object)
{
	const struct itrace_symbol *first = itrace_object_symbol(reader, object, 0), *last = first;

	for (size_t i = 1; itrace_object_symbol(reader, object, i); i++)
		last = itrace_object_symbol(reader, object, i);
	if (first)
		perf_data_kernel_map(data, first->address,
				     last->address + last->length - first->address);
}

int perf_maps_add_kernel(struct perf_maps *maps, const struct perf_data *data,
			 struct itrace_reader *reader, const struct itrace_insn *insn)
{
	const struct itrace_location *location = itrace_locate(reader, insn);
	bool whole = maps->kallsyms && location->object &&
		     !strcmp(location->object->path, "[kernel]");
	const void *key = whole ? (const void *)location->object : location->symbol;

	if (!key || itrace_table_find(&maps->kernel, &key, sizeof(key)))
		return 0;
	if (whole)
		add_core_kernel(data, reader, location->object);
	else
		perf_data_kernel_symbol(data, location->symbol);
	return itrace_table_get(&maps->kernel, &key, sizeof(key), sizeof(key)) ? 0 : -ENOMEM;
}

void perf_maps_forget(struct perf_maps *maps, uint32_t pid)
{
	struct process *process = itrace_table_find(&maps->processes, &pid, sizeof(pid));

	if (process) {
		free(process->maps.items);
		*process = (struct process){ .pid = pid };
	}
}

void perf_maps_release(struct perf_maps *maps)
{
	for (size_t i = 0; i < maps->processes.count; i++)
		free(((struct process *)maps->processes.entries[i])->maps.items);
	itrace_table_clear(&maps->processes);
	itrace_table_clear(&maps->kernel);
}
