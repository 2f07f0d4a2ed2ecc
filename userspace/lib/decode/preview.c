// SPDX-License-Identifier: LGPL-2.1
#include "lib/decode/preview.h"
#include "lib/decode/seek.h"

#define SIGHTINGS_MAX	4096

struct sighting {
	const struct itrace_map *map;	/* the scout's */
	bool is_new;		/* a recorded call made it, so something else may have been there */
};

struct previewed {
	struct bytes key;
	struct vector sightings;	/* in order of time */
	bool listing;
	bool settled;		/* by a whole list or an exec */
	uint64_t settled_at;
};

/* The earliest */
static const struct sighting *sighting_at(const struct previewed *process, uint64_t ip)
{
	const struct sighting *all = process->sightings.items;

	for (size_t i = 0; i < process->sightings.count; i++) {
		if (ip - all[i].map->start < all[i].map->length)
			return &all[i];
	}
	return NULL;
}

static int add_sighting(struct previewed *process, const struct itrace_map *map, bool is_new)
{
	const struct sighting *earlier = map ? sighting_at(process, map->start) : NULL;

	if (!map || (earlier && earlier->map == map) || process->sightings.count == SIGHTINGS_MAX)
		return 0;
	return vector_append(&process->sightings, &(struct sighting){ map, is_new }, 1,
			     sizeof(struct sighting));
}

static int take_event(struct preview *preview)
{
	const struct itrace_event *event = &preview->scout->event;
	struct previewed *process = table_get(&preview->processes, &event->pid, sizeof(event->pid),
					      sizeof(*process));

	if (!process)
		return out_of_memory();
	if (process->settled)
		return 0;
	process->settled_at = event->time;
	switch (event->type) {
	case ITRACE_EVENT_MAP:
		return add_sighting(process, event->map, false);
	case ITRACE_EVENT_REGION:
		process->listing |= event->region.cause == ITRACE_REGION_FIRST;
		process->settled = process->listing && event->region.mapping.flags & ITRACE_REGION_LAST;
		return add_sighting(process, preview->scout->region_map,
				    event->region.cause == ITRACE_REGION_MAPPED);
	case ITRACE_EVENT_EXEC:
		process->settled = true;
		return 0;
	default:
		return 0;
	}
}

static int read_until_settled(struct preview *preview, const struct previewed *process)
{
	while (!process->settled && !preview->ended) {
		int result = decode_item(preview->scout);

		preview->ended = result <= 0;
		if (result == 1)
			result = take_event(preview);
		if (result < 0)
			return result;
	}
	return 0;
}

int preview_map_at(struct preview *preview, struct decoder *decoder, uint32_t pid, uint64_t ip,
		   const struct itrace_map **map)
{
	const struct sighting *sighting;
	struct previewed *process;
	int err;

	*map = NULL;
	if (!(decoder->chunk.flags & ITRACE_CHUNK_OVERWRITE))
		return 0;
	preview->scout = preview->scout ?: scout_create(&decoder->input);
	process = table_get(&preview->processes, &pid, sizeof(pid), sizeof(*process));
	if (!preview->scout || !process)
		return out_of_memory();
	preview->scout->gives_memory = true;
	preview->scout->finds_callers = true;
	err = read_until_settled(preview, process);
	if (err || (process->settled && decoder->event.time > process->settled_at))
		return err;
	sighting = sighting_at(process, ip);
	/* In a file, the unwinder can check that a call comes before the address. */
	if (sighting && !sighting->is_new && sighting->map->object)
		*map = objects_map_by_key(&decoder->objects, map_key(sighting->map));
	return 0;
}

static void free_process(void *entry)
{
	free(((struct previewed *)entry)->sightings.items);
	free(entry);
}

void preview_destroy(struct preview *preview)
{
	table_clear(&preview->processes, free_process);
	scout_destroy(preview->scout);
}
