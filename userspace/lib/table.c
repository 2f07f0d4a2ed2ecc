// SPDX-License-Identifier: LGPL-2.1
#include <sys/auxv.h>

#include "util.h"

#define SLOTS_MIN	16

struct table_slot {
	uint64_t hash;
	void *entry;
};

/* Open addressing, at most half full */
struct itrace_table_index {
	uint64_t seed;		/* random, so that no trace can choose keys that collide */
	size_t mask;
	struct table_slot slots[];
};

void *itrace_array_grow(struct itrace_array *array, size_t index, size_t item_size)
{
	struct vector vector = { array->items, array->count, array->count };

	if (index >= array->count &&
	    !vector_extend(&vector, MAX(index + 1 - array->count, array->count), item_size)) {
		out_of_memory();
		return NULL;
	}
	*array = (struct itrace_array){ vector.items, vector.count };
	return (char *)array->items + index * item_size;
}

static uint64_t mix(uint64_t hash)
{
	hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static uint64_t hash_of(uint64_t hash, const uint8_t *key, size_t size)
{
	uint64_t word;

	for (; size >= sizeof(word); size -= sizeof(word), key += sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash ^ word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *key++;
	return mix(hash ^ word);
}

/* The key's slot, or the free one where it belongs */
static struct table_slot *find_slot(struct itrace_table_index *index, uint64_t hash,
				    const void *key, size_t key_size)
{
	for (size_t at = hash;; at++) {
		struct table_slot *slot = &index->slots[at & index->mask];

		if (!slot->entry || (slot->hash == hash && !memcmp(slot->entry, key, key_size)))
			return slot;
	}
}

void *itrace_table_find(const struct itrace_table *table, const void *key, size_t key_size)
{
	struct itrace_table_index *index = table->index;

	if (!index)
		return NULL;
	return find_slot(index, hash_of(index->seed, key, key_size), key, key_size)->entry;
}

static bool make_room(struct itrace_table *table, size_t key_size)
{
	struct itrace_table_index *old = table->index, *index;
	size_t slots = old ? 2 * (old->mask + 1) : SLOTS_MIN;
	void **entries;

	if (old && 2 * table->count <= old->mask)
		return true;
	entries = reallocarray(table->entries, slots / 2, sizeof(*entries));
	if (!entries)
		return false;
	table->entries = entries;
	index = calloc(1, sizeof(*index) + slots * sizeof(index->slots[0]));
	if (!index)
		return false;
	memcpy(&index->seed, (const void *)getauxval(AT_RANDOM), sizeof(index->seed));
	index->mask = slots - 1;

	for (size_t i = 0; old && i <= old->mask; i++) {
		struct table_slot slot = old->slots[i];

		if (slot.entry)
			*find_slot(index, slot.hash, slot.entry, key_size) = slot;
	}
	free(old);
	table->index = index;
	return true;
}

void *itrace_table_get(struct itrace_table *table, const void *key, size_t key_size,
		       size_t entry_size)
{
	void *entry = itrace_table_find(table, key, key_size);
	uint64_t hash;

	if (entry)
		return entry;
	entry = make_room(table, key_size) ? calloc(1, entry_size) : NULL;
	if (!entry) {
		out_of_memory();
		return NULL;
	}
	memcpy(entry, key, key_size);
	hash = hash_of(table->index->seed, key, key_size);
	*find_slot(table->index, hash, key, key_size) = (struct table_slot){ hash, entry };
	table->entries[table->count++] = entry;
	return entry;
}

void itrace_table_clear(struct itrace_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->entries[i]);
	free(table->entries);
	free(table->index);
	*table = (struct itrace_table){};
}
