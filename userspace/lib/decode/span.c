// SPDX-License-Identifier: LGPL-2.1
#include "lib/decode/span.h"

#define SPANS_MEMORY_MAX	(4096 * MIB)

struct span *span_of(struct spans *spans, const struct chunk *chunk)
{
	uint32_t key[] = { chunk->group, chunk->cpu };

	return table_get(&spans->by_cpu, key, sizeof(key), sizeof(struct span));
}

static size_t slot_memory(const struct block *block)
{
	return sizeof(struct slot) + block_state_size(block) * sizeof(uint64_t);
}

static void free_vectors(struct span *span)
{
	struct vector *vectors[] = { &span->maps, &span->slots, &span->states };

	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		free(vectors[i]->items);
		*vectors[i] = (struct vector){};
	}
}

static void span_forget(struct spans *spans, struct span *span)
{
	const struct slot *slots = span->slots.items;

	spans->memory -= span->slots.count * sizeof(*slots) + span->states.count * sizeof(uint64_t);
	for (size_t i = 0; i < span->slots.count; i++) {
		if (--slots[i].shape->users)
			continue;
		spans->memory -= slots[i].shape->key.size;
		table_remove(&spans->shapes, slots[i].shape);
	}
	free_vectors(span);
}

static void free_span(void *entry)
{
	free_vectors(entry);
	free(entry);
}

void spans_forget(struct spans *spans)
{
	table_clear(&spans->by_cpu, free_span);
	table_clear(&spans->shapes, free);
	spans->memory = 0;
}

void spans_destroy(struct spans *spans)
{
	spans_forget(spans);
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
		span_forget(spans, span);
		span->usable = true;
	}
	span->seen = true;
	span->machine = chunk->machine;
	span->number = chunk->span;
	span->next_index = chunk->span_index + 1;
	return follows && !(chunk->flags & ITRACE_CHUNK_OVERRUN);
}

int span_define_map(struct span *span, unsigned int slot, const struct itrace_map *map)
{
	if (slot >= span->maps.count &&
	    !vector_extend(&span->maps, slot + 1 - span->maps.count, sizeof(struct itrace_map *)))
		return out_of_memory();
	((const struct itrace_map **)span->maps.items)[slot] = map;
	return 0;
}

static int add_slot(struct spans *spans, struct span *span, struct slot *slot, struct bytes shape)
{
	const struct block *block = slot->block;
	uint64_t *state;

	slot->generation = spans->code.generation;
	slot->state = span->states.count;
	slot->shape = table_get(&spans->shapes, shape.data, shape.size, sizeof(*slot->shape));
	state = vector_extend(&span->states, block_state_size(block), sizeof(*state));
	if (!slot->shape || !state || vector_append(&span->slots, slot, 1, sizeof(*slot)))
		return out_of_memory();
	*state = insn_end(&block->insns[block->insn_count - 1]);

	spans->memory += slot_memory(block) + (slot->shape->users++ ? 0 : shape.size);
	if (spans->memory > SPANS_MEMORY_MAX)
		return fail(E2BIG, "the trace's blocks would take over %zu MB of memory",
			    SPANS_MEMORY_MAX / MIB);
	return 0;
}

int span_define_block(struct spans *spans, struct span *span, struct cursor *record)
{
	uint64_t id = get_at_most(record, ITRACE_SPAN_BLOCKS - 1);
	uint64_t map_slot = get_at_most(record, ITRACE_SPAN_MAPS - 1);
	struct slot slot = { .place.address = get_number(record) };
	const uint8_t *shape = record->at;

	if (map_slot && map_slot < span->maps.count)
		slot.place.map = ((const struct itrace_map **)span->maps.items)[map_slot];
	if (id != span->slots.count || (map_slot && !slot.place.map))
		cursor_reject(record);
	slot.block = code_expand(&spans->code, span->machine, &slot.place, record);
	if (!slot.block)
		return record->bad ? 0 : out_of_memory();
	return add_slot(spans, span, &slot, (struct bytes){ shape, record->at - shape });
}

struct block *span_expand_again(struct spans *spans, const struct span *span, struct slot *slot)
{
	struct cursor shape = cursor_over(slot->shape->key);

	slot->block = code_expand(&spans->code, span->machine, &slot->place, &shape);
	slot->generation = spans->code.generation;
	return slot->block;
}
