// SPDX-License-Identifier: LGPL-2.1
#include "elf_file.h"
#include "object.h"
#include "symtab.h"

struct object {
	struct bytes key;	/* the encoded identity */
	struct itrace_object public;
	struct identity identity;
	char *path;
	const struct extent *embedded;
	bool loaded;
	struct vector encoded;	/* holds the symbols' names */
	struct symtab symtab;
	struct symtab data;	/* variables, and segments with their size in memory */
};

struct map {
	struct bytes key;
	struct itrace_map public;
};

static struct object *get_object(struct objects *objects, const struct identity *identity)
{
	return table_get(&objects->by_identity, identity->encoded.data, identity->encoded.size,
			 sizeof(struct object));
}

/* Unpacks a SYMBOLS section into @data, and leaves @table after its identity. */
static int unpack(struct objects *objects, const struct extent *extent, struct vector *data,
		  struct identity *identity, struct cursor *table)
{
	int err = input_unpack_whole(objects->input, extent, data);

	if (err)
		return err;
	*table = cursor_over((struct bytes){ data->items, data->count });
	identity_parse(table, identity);
	return 0;
}

int objects_init(struct objects *objects, struct input *input)
{
	const struct extent *extents = input->symbols.items;
	int err = 0;

	objects->input = input;
	for (size_t i = 0; i < input->symbols.count && !err; i++) {
		struct identity identity;
		struct vector data = {};
		struct cursor table;

		err = unpack(objects, &extents[i], &data, &identity, &table);
		if (!err && !table.bad) {
			struct object *object = get_object(objects, &identity);

			if (object)
				object->embedded = &extents[i];
			else
				err = out_of_memory();
		}
		free(data.items);
	}
	return err;
}

static void free_object(void *entry)
{
	struct object *object = entry;

	symtab_destroy(&object->symtab);
	symtab_destroy(&object->data);
	free(object->encoded.items);
	free(object->path);
	free(object);
}

void objects_destroy(struct objects *objects)
{
	table_clear(&objects->by_identity, free_object);
	table_clear(&objects->maps, free);
	free(objects->list.items);
}

static const struct itrace_object *publish(struct objects *objects, const struct identity *identity)
{
	struct object *object = get_object(objects, identity);
	struct cursor key;

	if (!object || object->public.size)
		return object ? &object->public : NULL;
	key = cursor_over(object->key);
	identity_parse(&key, &object->identity);
	object->path = strndup((const char *)identity->path.data, identity->path.size);
	object->public = (struct itrace_object){
		.size = sizeof(object->public),
		.index = objects->list.count,
		.path = object->path,
		.build_id = object->identity.build_id.data,
		.build_id_size = object->identity.build_id.size,
	};
	if (!object->path || vector_append(&objects->list, &object, 1, sizeof(struct object *)))
		return NULL;
	return &object->public;
}

const struct itrace_object *objects_get_named(struct objects *objects, struct bytes name)
{
	/* No size, time or build id */
	static const uint8_t nothing[3];
	const struct itrace_object *object = NULL;
	struct vector encoded = {};

	if (!vector_append(&encoded, nothing, sizeof(nothing), 1) && !put_string(&encoded, name)) {
		struct identity identity = {
			.encoded = { encoded.items, encoded.count },
			.path = name,
		};

		object = publish(objects, &identity);
	}
	free(encoded.items);
	return object;
}

const struct itrace_map *objects_get_map(struct objects *objects, const struct map_record *record)
{
	struct map *map = table_get(&objects->maps, record->encoded.data, record->encoded.size,
				    sizeof(*map));

	if (!map || map->public.size)
		return map ? &map->public : NULL;
	map->public = (struct itrace_map){
		.size = sizeof(map->public),
		.start = record->start,
		.length = record->length,
		.file_offset = record->file_offset,
	};
	if (record->identity.path.size) {
		map->public.object = publish(objects, &record->identity);
		if (!map->public.object)
			return NULL;
	}
	return &map->public;
}

static struct object *object_at(const struct objects *objects, size_t index)
{
	return ((struct object **)objects->list.items)[index];
}

const struct itrace_object *objects_at(const struct objects *objects, size_t index)
{
	return index < objects->list.count ? &object_at(objects, index)->public : NULL;
}

static int load_symbols(struct objects *objects, struct object *object)
{
	struct vector *encoded = &object->encoded;
	struct identity identity;
	struct cursor table;
	int err;

	if (object->embedded)
		err = unpack(objects, object->embedded, encoded, &identity, &table);
	else
		err = elf_symbols(encoded, &object->identity, OWN_ROOT);
	if (err)
		return err;
	if (!object->embedded)
		table = cursor_over((struct bytes){ encoded->items, encoded->count });
	err = symtab_parse(&object->symtab, &table);
	if (!err && table.at != table.end)
		err = symtab_parse(&object->data, &table);
	return !err && table.bad ? fail(EBADMSG, "their table in the trace is damaged") : err;
}

const struct symtab *objects_data(struct objects *objects, const struct itrace_object *object)
{
	return &object_at(objects, object->index)->data;
}

void objects_locate(struct objects *objects, const struct itrace_map *map, uint64_t ip,
		    struct itrace_location *location)
{
	struct object *object;

	*location = (struct itrace_location){ .size = sizeof(*location), .offset = ip };
	if (!map || !map->object || ip - map->start >= map->length)
		return;
	object = object_at(objects, map->object->index);
	if (!object->loaded && load_symbols(objects, object)) {
		log_warning(objects->input->log, "no symbols for %s: %s", object->path,
			    itrace_error());
		symtab_destroy(&object->symtab);
	}
	object->loaded = true;

	location->object = map->object;
	location->offset = ip - map->start + map->file_offset;
	if (!symtab_address(&object->symtab, location->offset, &location->address))
		return;
	location->symbol = symtab_find(&object->symtab, location->address);
	if (location->symbol)
		location->offset = location->address - location->symbol->address;
}
