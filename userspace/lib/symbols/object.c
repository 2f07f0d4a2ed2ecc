// SPDX-License-Identifier: LGPL-2.1
#include <fcntl.h>
#include <unistd.h>

#include "lib/symbols/debug_file.h"
#include "lib/symbols/elf_symbols.h"
#include "lib/symbols/jit_file.h"
#include "lib/symbols/object.h"

struct symbols {
	struct vector encoded;	/* holds the names */
	struct symtab functions;
	struct symtab data;	/* variables, and segments with their size in memory */
};

struct object {
	struct bytes key;	/* the encoded identity */
	struct itrace_object public;
	struct identity identity;
	char *path;
	const struct extent *embedded;
	bool loaded;
	struct symbols symbols;
};

struct map {
	struct bytes key;
	struct itrace_map public;
	struct jit *jit;	/* if a JIT compiler may have written its code */
};

static struct object *get_object(struct objects *objects, const struct identity *identity)
{
	return table_get(&objects->by_identity, identity->encoded.data, identity->encoded.size,
			 sizeof(struct object));
}

static struct object *object_at(const struct objects *objects, size_t index)
{
	return ((struct object **)objects->list.items)[index];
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

int objects_index_symbols(struct objects *objects)
{
	const struct input *input = objects->input;
	const struct extent *extents = input->symbols.items;
	int err = 0;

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

int objects_init(struct objects *objects, struct input *input, const char *sysroot)
{
	objects->input = input;
	objects->finder = (struct finder){
		.root = sysroot ? open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC) : OWN_ROOT,
		.asks_servers = true,
		.log = input->log,
	};
	if (sysroot && objects->finder.root < 0)
		return fail(errno, "%s: %m", sysroot);
	return objects_index_symbols(objects) ?: jits_init(&objects->jits, input);
}

static void symbols_destroy(struct symbols *symbols)
{
	symtab_destroy(&symbols->functions);
	symtab_destroy(&symbols->data);
	free(symbols->encoded.items);
	*symbols = (struct symbols){};
}

static void free_object(void *entry)
{
	struct object *object = entry;

	symbols_destroy(&object->symbols);
	free(object->path);
	free(object);
}

void objects_destroy(struct objects *objects)
{
	jits_destroy(&objects->jits);
	table_clear(&objects->by_identity, free_object);
	table_clear(&objects->maps, free);
	free(objects->list.items);
	finder_destroy(&objects->finder);
	if (objects->input && objects->finder.root >= 0)
		close(objects->finder.root);
}

const struct itrace_object *objects_get(struct objects *objects, const struct identity *identity)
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

		object = objects_get(objects, &identity);
	}
	/* Its symbols are kept elsewhere. */
	if (object)
		object_at(objects, object->index)->loaded = true;
	free(encoded.items);
	return object;
}

const struct itrace_map *objects_get_map(struct objects *objects, const struct map_record *record,
					 uint32_t pid)
{
	bool is_jit = identity_may_be_jit(&record->identity);
	struct vector key = {};
	struct map *map = NULL;

	if (!put_number(&key, is_jit ? pid : 0) && !put_string(&key, record->encoded))
		map = table_get(&objects->maps, key.items, key.count, sizeof(*map));
	free(key.items);
	if (!map || map->public.size)
		return map ? &map->public : NULL;
	map->jit = is_jit ? jits_get(&objects->jits, pid) : NULL;
	map->public = (struct itrace_map){
		.size = sizeof(map->public),
		.start = record->start,
		.length = record->length,
		.file_offset = record->file_offset,
	};
	if (record->identity.path.size) {
		map->public.object = objects_get(objects, &record->identity);
		if (!map->public.object)
			return NULL;
	}
	return &map->public;
}

const struct itrace_object *objects_at(const struct objects *objects, size_t index)
{
	return index < objects->list.count ? &object_at(objects, index)->public : NULL;
}

const struct identity *objects_identity(const struct objects *objects,
					const struct itrace_object *object)
{
	return &object_at(objects, object->index)->identity;
}

static int parse_table(struct symtab *symtab, struct cursor *cursor)
{
	int err = symtab_parse(symtab, cursor);

	return !err && cursor->bad ? fail(EBADMSG, "their table in the trace is damaged") : err;
}

static int parse_tables(struct symbols *symbols, struct cursor tables)
{
	return parse_table(&symbols->functions, &tables) ?: parse_table(&symbols->data, &tables);
}

static struct cursor encoded_tables(const struct symbols *symbols)
{
	return cursor_over((struct bytes){ symbols->encoded.items, symbols->encoded.count });
}

static int read_symbols(struct objects *objects, struct symbols *symbols,
			const struct identity *identity)
{
	return elf_symbols(&symbols->encoded, identity, &objects->finder) ?:
	       parse_tables(symbols, encoded_tables(symbols));
}

static int read_debug_symbols(struct objects *objects, struct symbols *symbols,
			      const struct object *object)
{
	struct elf_file debug = { .fd = -1 };
	int err;

	if (!debug_file_open(&objects->finder, &debug, NULL, object->path,
			     object->identity.build_id))
		return -ENOENT;
	symbols_destroy(symbols);
	err = symtab_encode_debug(&symbols->encoded, &object->symbols.functions, debug.elf, false) ?:
	      symtab_encode_debug(&symbols->encoded, &object->symbols.data, debug.elf, true) ?:
	      parse_tables(symbols, encoded_tables(symbols));
	elf_file_close(&debug);
	return err;
}

/* Debug files are often installed after the trace was made, or only where it is read. */
static void improve_symbols(struct objects *objects, struct object *object)
{
	struct symbols found = {}, embedded = object->symbols;

	if ((!read_symbols(objects, &found, &object->identity) ||
	     !read_debug_symbols(objects, &found, object)) &&
	    found.functions.symbols.count > embedded.functions.symbols.count) {
		object->symbols = found;
		found = embedded;
	}
	symbols_destroy(&found);
}

static int load_symbols(struct objects *objects, struct object *object)
{
	struct identity identity;
	struct cursor tables;
	int err;

	if (!object->embedded)
		return read_symbols(objects, &object->symbols, &object->identity);
	err = unpack(objects, object->embedded, &object->symbols.encoded, &identity, &tables) ?:
	      parse_tables(&object->symbols, tables);
	if (!err)
		improve_symbols(objects, object);
	return err;
}

const struct symtab *objects_symtab(struct objects *objects, const struct itrace_object *public)
{
	struct object *object = object_at(objects, public->index);

	if (!object->loaded && load_symbols(objects, object)) {
		log_warning(objects->input->log, "no symbols for %s: %s", object->path,
			    itrace_error());
		symbols_destroy(&object->symbols);
	}
	object->loaded = true;
	return &object->symbols.functions;
}

const struct symtab *objects_data(struct objects *objects, const struct itrace_object *object)
{
	return &object_at(objects, object->index)->symbols.data;
}

static const struct map *map_of(const struct itrace_map *public)
{
	return (const void *)((const char *)public - offsetof(struct map, public));
}

struct jit *map_jit(const struct itrace_map *map)
{
	return map_of(map)->jit;
}

struct bytes map_key(const struct itrace_map *map)
{
	return map_of(map)->key;
}

const struct itrace_map *objects_map_by_key(struct objects *objects, struct bytes key)
{
	struct cursor cursor = cursor_over(key);
	uint32_t pid = get_number(&cursor);
	struct map_record record;

	cursor = cursor_over(get_string(&cursor));
	mapping_parse(&cursor, &record);
	return cursor.bad ? NULL : objects_get_map(objects, &record, pid);
}

const struct itrace_object *objects_by_key(struct objects *objects, struct bytes key)
{
	struct cursor cursor = cursor_over(key);
	struct identity identity;

	identity_parse(&cursor, &identity);
	return cursor.bad ? NULL : objects_get(objects, &identity);
}

static bool locate_in_jit(struct objects *objects, struct jit *jit, uint64_t ip,
			  struct itrace_location *location)
{
	struct bytes path;

	location->symbol = jit ? jits_find(&objects->jits, jit, ip, &path) : NULL;
	if (!location->symbol)
		return false;
	location->object = objects_get_named(objects, path);
	location->offset = ip - location->symbol->address;
	location->address = ip;
	return true;
}

void objects_locate(struct objects *objects, const struct itrace_map *public, uint64_t ip,
		    struct itrace_location *location)
{
	const struct symtab *symtab;

	*location = (struct itrace_location){ .size = sizeof(*location), .offset = ip };
	if (!public || ip - public->start >= public->length)
		return;
	if (locate_in_jit(objects, map_jit(public), ip, location) || !public->object)
		return;

	symtab = objects_symtab(objects, public->object);
	location->object = public->object;
	location->offset = ip - public->start + public->file_offset;
	if (!symtab_address(symtab, location->offset, &location->address))
		return;
	location->symbol = symtab_find(symtab, location->address);
	if (location->symbol)
		location->offset = location->address - location->symbol->address;
}

const struct itrace_symbol *objects_symbol_after(struct objects *objects,
						 const struct itrace_location *location)
{
	if (!location->object)
		return NULL;
	return symtab_after(objects_symtab(objects, location->object), location->address);
}
