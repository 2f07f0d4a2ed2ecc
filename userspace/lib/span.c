// SPDX-License-Identifier: LGPL-2.1
#include "span.h"

#define SPANS_MEMORY_MAX	(1024 * MIB)

struct span *span_of(struct spans *spans, const struct chunk *chunk)
{
	uint32_t key[] = { chunk->group, chunk->cpu };

	return table_get(&spans->by_cpu, key, sizeof(key), sizeof(struct span));
}

static size_t span_memory(const struct span *span)
{
	return span->slots.count * sizeof(struct slot) + span->definitions.count +
	       span->states.count * sizeof(uint64_t);
}

static void span_forget(struct span *span)
{
	struct vector *vectors[] = { &span->maps, &span->slots, &span->definitions, &span->states };

	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		free(vectors[i]->items);
		*vectors[i] = (struct vector){};
	}
}

static void free_span(void *entry)
{
	span_forget(entry);
	free(entry);
}

void spans_destroy(struct spans *spans)
{
	table_clear(&spans->by_cpu, free_span);
	code_clear(&spans->code);
}

bool span_enter(struct spans *spans, struct span *span, const struct chunk *chunk)
{
	bool follows;

	if (chunk->span_index) {
		follows = span->seen && chunk->span == span->number &&
			  chunk->span_index == span->next_index && chunk->machine == span->machine;
		span->usable &= follows;
	} else {
		/* The count starts again when the module's buffers are made anew. */
		follows = !chunk->span || (span->seen && chunk->span == span->number + 1);
		spans->memory -= span_memory(span);
		span_forget(span);
		span->usable = true;
	}
	span->seen = true;
	span->machine = chunk->machine;
	span->number = chunk->span;
	span->next_index = chunk->span_index + 1;
	return follows;
}

int span_define_map(struct span *span, unsigned int slot, const struct itrace_map *map)
{
	if (slot >= span->maps.count &&
	    !vector_extend(&span->maps, slot + 1 - span->maps.count, sizeof(struct itrace_map *)))
		return out_of_memory();
	((const struct itrace_map **)span->maps.items)[slot] = map;
	return 0;
}

int span_define_block(struct spans *spans, struct span *span, struct cursor *record)
{
	uint64_t id = get_at_most(record, ITRACE_SPAN_BLOCKS - 1);
	uint64_t map_slot = get_at_most(record, ITRACE_SPAN_MAPS - 1);
	struct slot slot = { .definition = span->definitions.count, .state = span->states.count };
	const uint8_t *definition = record->at;
	size_t before = span_memory(span);
	uint64_t *state;
	int err;

	if (map_slot && map_slot < span->maps.count)
		slot.map = ((const struct itrace_map **)span->maps.items)[map_slot];
	if (id != span->slots.count || (map_slot && !slot.map))
		cursor_reject(record);
	slot.block = code_expand(&spans->code, span->machine, slot.map, record);
	if (!slot.block)
		return record->bad ? 0 : out_of_memory();
	slot.generation = spans->code.generation;

	state = vector_extend(&span->states, 1 + 2 * slot.block->site_count, sizeof(*state));
	if (!state)
		return out_of_memory();
	*state = insn_end(&slot.block->insns[slot.block->insn_count - 1]);
	err = vector_append(&span->definitions, definition, record->at - definition, 1) ?:
	      vector_append(&span->slots, &slot, 1, sizeof(slot));

	spans->memory += span_memory(span) - before;
	if (spans->memory > SPANS_MEMORY_MAX)
		return fail(E2BIG, "the trace's blocks would take over %zu MB of memory",
			    SPANS_MEMORY_MAX / MIB);
	return err;
}

struct block *span_expand_again(struct spans *spans, const struct span *span, struct slot *slot)
{
	const uint8_t *definitions = span->definitions.items;
	struct cursor definition = {
		.at = definitions + slot->definition,
		.end = definitions + span->definitions.count,
	};

	slot->block = code_expand(&spans->code, span->machine, slot->map, &definition);
	slot->generation = spans->code.generation;
	return slot->block;
}
