// SPDX-License-Identifier: GPL-2.0
#include "analysis/profile/allocation.h"
#include "analysis/profile/observer.h"
#include "lib/read/setting.h"
#include "support/message.h"

/* From instruction @index of a block on, a key has another value. */
struct change {
	size_t index;
	size_t key;
	struct key_value value;
};

struct allocation {
	struct heap_call call;
	const char *name;
};

static struct probe *probe_create(const struct key *key, struct state *state)
{
	struct probe *probe = need(calloc(1, key->probe->size));

	*probe = (struct probe){
		.type = key->probe,
		.name = key->argument,
		.state = state,
		.value = unknown_value(),
	};
	probe->type->init(probe);
	return probe;
}

static void probe_destroy(struct probe *probe)
{
	if (!probe)
		return;
	if (probe->type->clear)
		probe->type->clear(probe);
	free(probe->problem);
	free(probe);
}

struct observer *observer_create(struct itrace_reader *reader, const struct key *keys, size_t count,
				 struct names *names)
{
	uint64_t probe_flags = 0, heap_flags = 0;
	struct observer *observer;

	for (size_t i = 0; i < count; i++) {
		probe_flags |= keys[i].probe ? keys[i].probe->read_flags : 0;
		heap_flags |= keys[i].traits & KEY_NEEDS_HEAP ? HEAP_READ_FLAGS : 0;
	}
	if (!probe_flags && !heap_flags)
		return NULL;
	observer = new_items(struct observer, 1);
	observer->observed = reader;
	observer->key_count = count;
	observer->has_probes = probe_flags;
	if (reader_is_selective(reader))
		check(itrace_open_again(&reader, reader, ITRACE_READ_BLOCKS | ITRACE_READ_NO_INLINED));
	check(itrace_set_flags(reader, reader_flags(reader) | probe_flags | heap_flags));

	state_init(&observer->state, reader, names, probe_flags & ITRACE_READ_MEMORY);
	observer->heap = heap_flags ? heap_create(reader, false) : NULL;
	for (size_t i = 0; i < count; i++) {
		observer->probes[i] = keys[i].probe ? probe_create(&keys[i], &observer->state) : NULL;
		observer->values.of[i] = unknown_value();
	}
	return observer;
}

static bool has_own_reader(const struct observer *observer)
{
	return observer->state.reader != observer->observed;
}

void observer_destroy(struct observer *observer)
{
	if (!observer)
		return;
	for (size_t i = 0; i < observer->key_count; i++)
		probe_destroy(observer->probes[i]);
	if (observer->heap)
		heap_destroy(observer->heap);
	state_clear(&observer->state);
	if (has_own_reader(observer))
		itrace_close(observer->state.reader);
	itrace_table_clear(&observer->allocations);
	free(observer->changes.items);
	free(observer);
}

/* Returns whether there were any before instruction @end. */
static inline bool apply_changes(struct observer *observer, size_t end)
{
	const struct change *changes = observer->changes.items;
	size_t first = observer->next_change, next = first;

	for (; next < observer->changes.count && changes[next].index < end; next++)
		observer->values.of[changes[next].key] = changes[next].value;
	observer->next_change = next;
	return next != first;
}

static inline size_t advance(struct observer *observer, size_t key, size_t index)
{
	struct probe *probe = observer->probes[key];
	struct key_value before = probe->value;
	size_t end = probe->type->advance(probe, index);

	if (!values_are_same(&before, &probe->value))
		*append(&observer->changes, struct change) =
			(struct change){ index, key, probe->value };
	return end;
}

/* The probes share the state, which goes only forwards, so they go abreast. */
static void probe_block(struct observer *observer)
{
	size_t due[KEYS_MAX];

	apply_changes(observer, SIZE_MAX);
	observer->changes.count = 0;
	observer->next_change = 0;
	for (size_t index = 0, next; index < observer->size; index = next) {
		next = observer->size;
		for (size_t key = 0; key < observer->key_count; key++) {
			if (!observer->probes[key])
				continue;
			if (!index || due[key] == index)
				due[key] = advance(observer, key, index);
			next = MIN(next, due[key]);
		}
	}
}

static void tell_probes(struct observer *observer, const struct itrace_event *event)
{
	bool is_flow = event->type == ITRACE_EVENT_ENTER || event->type == ITRACE_EVENT_LEAVE;

	for (size_t key = 0; key < observer->key_count; key++) {
		struct probe *probe = observer->probes[key];

		if (!probe)
			continue;
		probe->footprint.is_stale |= !is_flow || event->thread != observer->thread;
		if (probe->type->follow && event->thread && event->type != ITRACE_EVENT_BLOCK)
			probe->type->follow(probe);
	}
	observer->thread = event->thread;
}

static inline bool returns(const struct itrace_block *block)
{
	return block->insns[block->insn_count - 1]->kind == ITRACE_INSN_RETURN;
}

static inline void take_event(struct observer *observer, const struct itrace_event *event)
{
	bool is_block = event->type == ITRACE_EVENT_BLOCK;

	if (is_block)
		observer->size = event->block.code->insn_count;
	if (observer->heap) {
		observer->leaves_allocator = is_block && returns(event->block.code) &&
					     heap_in_allocator(observer->heap, event->thread);
		heap_follow(observer->heap, event);
	}
	if (!observer->has_probes)
		return;
	state_begin(&observer->state, event);
	if (!is_block || event->thread != observer->thread)
		tell_probes(observer, event);
	if (is_block)
		probe_block(observer);
	state_end(&observer->state);
}

void observer_follow(struct observer *observer, const struct itrace_event *event)
{
	if (!has_own_reader(observer))
		take_event(observer, event);
}

/* Reads on to the block that holds @position. Returns whether it had to. */
static bool catch_up(struct observer *observer, uint64_t position)
{
	struct itrace_reader *reader = observer->state.reader;
	const struct itrace_event *event;
	bool has_moved = false;

	while (observer->position + observer->size <= position) {
		if (!check(itrace_next(reader, &event)))
			die("the trace changed while it was read");
		if (event->type == ITRACE_EVENT_BLOCK)
			observer->position = itrace_position(reader);
		take_event(observer, event);
		has_moved = true;
	}
	return has_moved;
}

bool observer_reach(struct observer *observer, const struct itrace_event *event, size_t index,
		    size_t *end)
{
	const struct change *changes;
	size_t own_index = index, own_end;
	bool has_changed = false;

	if (has_own_reader(observer)) {
		uint64_t position = itrace_position(observer->observed) + index;

		has_changed = catch_up(observer, position) && observer->has_probes;
		own_index = position - MIN(observer->position, position);
	}
	has_changed |= apply_changes(observer, own_index + 1);
	changes = observer->changes.items;
	own_end = observer->next_change < observer->changes.count ?
		  changes[observer->next_change].index : observer->size;
	*end = MIN(index + (own_end - own_index), event->block.code->insn_count);
	return has_changed;
}

const char *observer_name_allocation(struct observer *observer, const struct heap_block *block)
{
	const struct heap_call *site = allocation_site(observer->state.reader, block);
	struct allocation *known = entry_for(&observer->allocations, site, struct allocation);

	if (!known->name) {
		char *name = allocation_site_name(observer->state.reader, site);

		known->name = name_value(observer->state.names, name).name;
		free(name);
	}
	return known->name;
}
