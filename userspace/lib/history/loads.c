// SPDX-License-Identifier: LGPL-2.1
#include "lib/history/loads.h"

struct loader {
	struct bytes key;
	uint32_t space;
	uint64_t code_changes;
	struct vector open;	/* of size_t: the loads that it has now, in order of address */
};

static bool is_code(const struct area *area)
{
	return area->public.object && area->public.flags & ITRACE_REGION_EXECUTE;
}

static bool is_load_of(const struct itrace_load *load, const struct area *area)
{
	return load->mapping.start == area->public.start &&
	       load->mapping.file_offset == area->public.file_offset &&
	       load->mapping.object == area->public.object;
}

/* Sets @index to that of @area's load: one of those from @next on, or else a new one. */
static int find_load(struct loads *loads, const struct loader *loader, size_t *next,
		     const struct area *area, const struct itrace_load *fresh, size_t *index)
{
	struct itrace_load *all = loads->all.items;
	const size_t *open = loader->open.items;

	while (*next < loader->open.count && all[open[*next]].mapping.start < area->public.start)
		++*next;
	if (*next < loader->open.count && is_load_of(&all[open[*next]], area)) {
		*index = open[*next];
		all[*index].to = ITRACE_NOWHERE;
		return 0;
	}
	*index = loads->all.count;
	return vector_append(&loads->all, fresh, 1, sizeof(*fresh));
}

static int update(struct loads *loads, struct loader *loader,
		  const struct tracked_process *process, uint64_t position)
{
	const struct space *space = process->space;
	bool is_new = loader->space != space->id;
	struct vector open = {};
	size_t next = 0, index;
	int err = 0;

	/* Events at this very position may still concern them. */
	for (size_t i = 0; i < loader->open.count; i++)
		((struct itrace_load *)loads->all.items)[((size_t *)loader->open.items)[i]].to =
			position + !is_new;
	if (is_new)
		loader->open.count = 0;
	for_each_area(area, &space->areas, 0, process->living ? UINT64_MAX : 0) {
		struct itrace_load fresh = {
			area->public, process->pid,
			is_new || area->notes & AREA_OLD ? process->since : position, ITRACE_NOWHERE,
		};

		if (is_code(area) && !err)
			err = find_load(loads, loader, &next, area, &fresh, &index) ?:
			      vector_append(&open, &index, 1, sizeof(index));
	}
	free(loader->open.items);
	loader->open = open;
	loader->space = space->id;
	loader->code_changes = space->code_changes;
	return err;
}

int loads_follow(struct loads *loads, const struct tracker *tracker)
{
	const struct tracked_process *process = tracker->resident->process;
	struct loader *loader = table_get(&loads->by_pid, &process->pid, sizeof(process->pid),
					  sizeof(*loader));
	int err;

	if (!loader)
		return out_of_memory();
	/* A list would otherwise take as many passes as it has entries. */
	if (process->living && loader->space == process->space->id &&
	    (loader->code_changes == process->space->code_changes || process->space->list_end))
		return 0;
	err = update(loads, loader, process, tracker->position);
	if (!process->living) {
		free(loader->open.items);
		table_remove(&loads->by_pid, loader);
	}
	return err;
}

static void free_loader(void *entry)
{
	free(((struct loader *)entry)->open.items);
	free(entry);
}

void loads_destroy(struct loads *loads)
{
	table_clear(&loads->by_pid, free_loader);
	free(loads->all.items);
}
