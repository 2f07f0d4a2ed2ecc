// SPDX-License-Identifier: LGPL-2.1
/* The public containers, and the library's own table with keys of any length. */
#include <sys/auxv.h>

#include "lib/base/util.h"

#define SLOTS_MIN	8

struct table_slot {
	uint64_t hash;
	void *entry;
};

/* Open addressing, at most half full */
struct itrace_table_index {
	uint64_t seed;		/* random, so that no trace can choose keys that collide */
	size_t mask;
	size_t used;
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
	unsigned __int128 product = (unsigned __int128)hash * 0x9e3779b97f4a7c15;

	return product ^ product >> 64;
}

uint64_t hash_bytes(uint64_t seed, struct bytes key)
{
	uint64_t hash = mix(seed ^ key.size), word;

	for (; key.size >= sizeof(word); key.size -= sizeof(word), key.data += sizeof(word)) {
		memcpy(&word, key.data, sizeof(word));
		hash = mix(hash ^ word);
	}
	for (word = 0; key.size; key.size--)
		word = word << 8 | *key.data++;
	return mix(hash ^ word);
}

static uint64_t hash_of(const struct itrace_table_index *index, struct bytes key)
{
	return hash_bytes(index->seed, key);
}

/* An entry begins with its key if that is @in_place, and else with a struct bytes. */
static void *find_entry(const struct itrace_table_index *index, struct bytes key, bool in_place)
{
	uint64_t hash;

	if (!index)
		return NULL;
	hash = hash_of(index, key);
	for (size_t at = hash;; at++) {
		const struct table_slot *slot = &index->slots[at & index->mask];

		if (!slot->entry)
			return NULL;
		if (slot->hash == hash &&
		    bytes_equal(key, in_place ? (struct bytes){ slot->entry, key.size } :
						*(struct bytes *)slot->entry))
			return slot->entry;
	}
}

static void place(struct itrace_table_index *index, struct table_slot slot)
{
	size_t at = slot.hash & index->mask;

	while (index->slots[at].entry)
		at = (at + 1) & index->mask;
	index->slots[at] = slot;
	index->used++;
}

static bool add_entry(struct itrace_table_index **link, struct bytes key, void *entry)
{
	struct itrace_table_index *old = *link, *index = old;

	if (!old || 2 * old->used > old->mask) {
		size_t slots = old ? 2 * (old->mask + 1) : SLOTS_MIN;

		index = calloc(1, sizeof(*index) + slots * sizeof(index->slots[0]));
		if (!index)
			return false;
		memcpy(&index->seed, (const void *)getauxval(AT_RANDOM), sizeof(index->seed));
		index->mask = slots - 1;
		for (size_t i = 0; old && i <= old->mask; i++) {
			if (old->slots[i].entry)
				place(index, old->slots[i]);
		}
		free(old);
		*link = index;
	}
	place(index, (struct table_slot){ hash_of(index, key), entry });
	return true;
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
	return find_entry(table->index, (struct bytes){ key, key_size }, false);
}

void *table_add(struct table *table, const void *key, size_t key_size, size_t size)
{
	struct bytes *entry = calloc(1, size + key_size);

	if (!entry)
		return NULL;
	entry->data = memcpy((char *)entry + size, key, key_size);
	entry->size = key_size;
	if (add_entry(&table->index, *entry, entry))
		return entry;
	free(entry);
	return NULL;
}

void *table_get(struct table *table, const void *key, size_t key_size, size_t size)
{
	return table_find(table, key, key_size) ?: table_add(table, key, key_size, size);
}

void table_remove(struct table *table, void *entry)
{
	struct itrace_table_index *index = table->index;
	size_t at = hash_of(index, *(struct bytes *)entry) & index->mask;

	while (index->slots[at].entry != entry)
		at = (at + 1) & index->mask;
	/* Those that follow may have passed over its slot, so they are placed again. */
	for (; index->slots[at].entry; at = (at + 1) & index->mask) {
		struct table_slot slot = index->slots[at];

		index->slots[at].entry = NULL;
		index->used--;
		if (slot.entry != entry)
			place(index, slot);
	}
	free(entry);
}

void *table_next(const struct table *table, size_t *at)
{
	while (table->index && *at <= table->index->mask) {
		void *entry = table->index->slots[(*at)++].entry;

		if (entry)
			return entry;
	}
	return NULL;
}

void table_clear(struct table *table, void (*release)(void *entry))
{
	for (size_t i = 0; table->index && i <= table->index->mask; i++) {
		if (table->index->slots[i].entry)
			release(table->index->slots[i].entry);
	}
	free(table->index);
	table->index = NULL;
}

void *itrace_table_find(const struct itrace_table *table, const void *key, size_t key_size)
{
	return find_entry(table->index, (struct bytes){ key, key_size }, true);
}

void *itrace_table_get(struct itrace_table *table, const void *key, size_t key_size,
		       size_t entry_size)
{
	void *entry = itrace_table_find(table, key, key_size);
	void **entries = table->entries;

	if (entry)
		return entry;
	/* The list is full at each power of two. */
	if (!(table->count & (table->count - 1)))
		entries = reallocarray(entries, 2 * table->count + 1, sizeof(*entries));
	if (entries) {
		table->entries = entries;
		entry = calloc(1, entry_size);
	}
	if (!entry || !add_entry(&table->index, (struct bytes){ key, key_size }, entry)) {
		free(entry);
		out_of_memory();
		return NULL;
	}
	entries[table->count++] = entry;
	return memcpy(entry, key, key_size);
}

void itrace_table_clear(struct itrace_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->entries[i]);
	free(table->entries);
	free(table->index);
	*table = (struct itrace_table){};
}
