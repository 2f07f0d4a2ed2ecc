/* SPDX-License-Identifier: LGPL-2.1 */
/* A trace's maps and objects, whose symbols are loaded when first asked for. */
#ifndef LIB_SYMBOLS_OBJECT_H
#define LIB_SYMBOLS_OBJECT_H

#include "lib/file/input.h"
#include "lib/symbols/finder.h"
#include "lib/symbols/jit.h"
#include "lib/symbols/symtab.h"

struct objects {
	struct input *input;
	struct finder finder;
	struct table by_identity;
	struct table maps;
	struct jits jits;
	struct vector list;	/* of struct object *: those that a map has named */
};

/* Files are looked for under the folder @sysroot first, unless that is NULL. */
int objects_init(struct objects *objects, struct input *input, const char *sysroot);
/* Again, once the input's list of SYMBOLS sections has changed */
int objects_index_symbols(struct objects *objects);
void objects_destroy(struct objects *objects);

/* Equal records give the same map, which lasts; a JIT's only in one process.  */
const struct itrace_map *objects_get_map(struct objects *objects, const struct map_record *record,
					 uint32_t pid);
/* The process, if a JIT compiler may have written the map's code; else NULL */
struct jit *map_jit(const struct itrace_map *map);
/* NULL if out of memory */
const struct itrace_object *objects_get(struct objects *objects, const struct identity *identity);
/* Bytes by which any reader finds a map again. An object's are its encoded identity. */
struct bytes map_key(const struct itrace_map *map);
/* Both give NULL also for bytes that are no key. */
const struct itrace_map *objects_map_by_key(struct objects *objects, struct bytes key);
const struct itrace_object *objects_by_key(struct objects *objects, struct bytes key);
/* An object that is no file. NULL if out of memory. */
const struct itrace_object *objects_get_named(struct objects *objects, struct bytes name);
const struct itrace_object *objects_at(const struct objects *objects, size_t index);
/* Empty until objects_locate() has met the object. */
const struct symtab *objects_data(struct objects *objects, const struct itrace_object *object);
void objects_locate(struct objects *objects, const struct itrace_map *map, uint64_t ip,
		    struct itrace_location *location);
/* The first symbol of the location's object that lies beyond it, or NULL */
const struct itrace_symbol *objects_symbol_after(struct objects *objects,
						 const struct itrace_location *location);

/* Loads the symbols if it has not been tried yet. */
const struct symtab *objects_symtab(struct objects *objects, const struct itrace_object *object);
const struct identity *objects_identity(const struct objects *objects,
					const struct itrace_object *object);

#endif
