// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "formats/pprof_places.h"
#include "formats/print.h"
#include "formats/sorting.h"

enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_FILE_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED,
};

enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_START_LINE };

struct string {
	const char *text;
	uint64_t index;
};

/* pprof keeps the file with the function, so one whose lines are in two files is two. */
struct function {
	struct function_key {
		const struct itrace_function *function;
		const char *file;
	} key;
	uint64_t id;
};

/* It stands for the same part of the object in every process, at the first one's addresses. */
struct mapping {
	struct mapping_key {
		const struct itrace_object *object;
		uint64_t file_offset;
		uint64_t length;	/* 0 for code of no file, whose range is what ran */
	} key;
	uint64_t id;
	uint64_t start;
	uint64_t limit;
	bool has_lines;
};

struct location {
	struct location_key {
		const struct itrace_function *function;
		const struct mapping *mapping;
		const struct itrace_inlined *inlined;
		const struct itrace_line *line;
		uint64_t address;
		uint64_t outermost;
	} key;
	uint64_t id;
};

static void *get(struct pprof_places *places, struct itrace_table *table, const void *key,
		 size_t key_size, size_t entry_size)
{
	void *entry = itrace_table_get(table, key, key_size, entry_size);

	places->profile->failed |= !entry;
	return entry;
}

void pprof_places_begin(struct pprof_places *places, struct itrace_reader *reader,
			struct message *profile)
{
	*places = (struct pprof_places){ .reader = reader, .profile = profile, .string_count = 1 };
	message_bytes(profile, PROFILE_STRING, "", 0);
}

/* Adds @name as text, or else @object's build id. */
static uint64_t add_string(struct pprof_places *places, const char *name,
			   const struct itrace_object *object)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (out && name)
		print_name(out, name);
	else if (out)
		print_bytes(out, object->build_id, object->build_id_size);
	if (out && !fclose(out))
		message_bytes(places->profile, PROFILE_STRING, text, size);
	else
		places->profile->failed = true;
	free(text);
	return places->string_count++;
}

uint64_t pprof_string(struct pprof_places *places, const char *text)
{
	struct string *string;

	if (!text)
		return 0;
	string = get(places, &places->strings, &text, sizeof(text), sizeof(*string));
	if (string && !string->index)
		string->index = add_string(places, text, NULL);
	return string ? string->index : 0;
}

static uint64_t function_id(struct pprof_places *places, const struct itrace_function *of,
			    const char *file)
{
	struct function_key key = { of, file };
	struct function *function = get(places, &places->functions, &key, sizeof(key),
					sizeof(*function));
	struct message message = {};

	if (!function || function->id)
		return function ? function->id : 0;
	function->id = places->functions.count;
	message_number(&message, FUNCTION_ID, function->id);
	message_number(&message, FUNCTION_NAME, pprof_string(places, of->name));
	/* pprof would take two equal names for a mangled one, and cut out what is in brackets. */
	if (of->linkage_name && strcmp(of->linkage_name, of->name) != 0)
		message_number(&message, FUNCTION_SYSTEM_NAME, pprof_string(places, of->linkage_name));
	message_number(&message, FUNCTION_FILE, pprof_string(places, file));
	if (of->declared && of->declared->file == file)
		message_number(&message, FUNCTION_START_LINE, of->declared->number);
	message_nest(places->profile, PROFILE_FUNCTION, &message);
	free(message.bytes);
	return function->id;
}

/* Gives the mapping that holds @insn, or NULL; and the instruction's @address in the profile. */
static struct mapping *find_mapping(struct pprof_places *places, const struct itrace_insn *insn,
				    uint64_t *address)
{
	struct mapping_key key = { .object = itrace_locate(places->reader, insn)->object };
	const struct itrace_map *map = insn->map;
	struct mapping *mapping;

	*address = insn->ip;
	if (!key.object)
		return NULL;
	if (map && map->object == key.object) {
		key.file_offset = map->file_offset;
		key.length = map->length;
	}
	mapping = get(places, &places->mappings, &key, sizeof(key), sizeof(*mapping));
	if (!mapping)
		return NULL;
	if (!mapping->id) {
		mapping->id = places->mappings.count;
		mapping->start = key.length ? map->start : insn->ip;
		mapping->limit = mapping->start + key.length;
	}
	if (key.length)
		*address += mapping->start - map->start;
	else if (insn->ip < mapping->start)
		mapping->start = insn->ip;
	else if (insn->ip + insn->length > mapping->limit)
		mapping->limit = insn->ip + insn->length;
	return mapping;
}

static void add_line(struct pprof_places *places, struct message *location,
		     const struct itrace_function *function, const struct itrace_line *line)
{
	struct message message = {};

	message_number(&message, LINE_FUNCTION,
		       function_id(places, function, line ? line->file : NULL));
	message_number(&message, LINE_NUMBER, line ? line->number : 0);
	message_nest(location, LOCATION_LINE, &message);
	free(message.bytes);
}

uint64_t pprof_location(struct pprof_places *places, const struct itrace_function *function,
			const struct itrace_insn *insn, bool outermost)
{
	const struct itrace_inlined *inlined = insn ? itrace_inlined_of(places->reader, insn) : NULL;
	const struct itrace_line *line = insn ? itrace_line_of(places->reader, insn) : NULL;
	uint64_t address = 0;
	struct mapping *mapping = insn ? find_mapping(places, insn, &address) : NULL;
	struct location_key key = {
		function, mapping, inlined, line, places->by_line ? 0 : address, outermost
	};
	struct message message = {};
	struct location *location;

	location = get(places, &places->locations, &key, sizeof(key), sizeof(*location));
	if (!location || location->id)
		return location ? location->id : 0;
	location->id = places->locations.count;
	if (mapping && line)
		mapping->has_lines = true;

	message_number(&message, LOCATION_ID, location->id);
	message_number(&message, LOCATION_MAPPING, mapping ? mapping->id : 0);
	message_number(&message, LOCATION_ADDRESS, key.address);
	for (; inlined; inlined = inlined->caller) {
		if (!outermost)
			add_line(places, &message, inlined->function, line);
		line = inlined->line;
	}
	add_line(places, &message, function, line);
	message_nest(places->profile, PROFILE_LOCATION, &message);
	free(message.bytes);
	return location->id;
}

static bool is_program(const struct itrace_object *object)
{
	const char *suffix = strstr(basename(object->path), ".so");

	return object->path[0] == '/' && !(suffix && strchr(". ", suffix[strlen(".so")]));
}

/* pprof takes the first mapping for the program's. */
static int compare_mappings(const void *left, const void *right)
{
	const struct mapping *a = entry_at(left), *b = entry_at(right);

	return order(is_program(b->key.object), is_program(a->key.object)) ?: order(a->id, b->id);
}

void pprof_places_end(struct pprof_places *places)
{
	struct message message = {};

	sort_table(&places->mappings, compare_mappings);
	for (size_t i = 0; i < places->mappings.count; i++) {
		const struct mapping *mapping = places->mappings.entries[i];
		const struct itrace_object *object = mapping->key.object;

		message_number(&message, MAPPING_ID, mapping->id);
		message_number(&message, MAPPING_START, mapping->start);
		message_number(&message, MAPPING_LIMIT, mapping->limit);
		message_number(&message, MAPPING_FILE_OFFSET, mapping->key.file_offset);
		message_number(&message, MAPPING_FILE, pprof_string(places, object->path));
		if (object->build_id_size)
			message_number(&message, MAPPING_BUILD_ID, add_string(places, NULL, object));
		message_number(&message, MAPPING_HAS_FUNCTIONS, true);
		message_number(&message, MAPPING_HAS_FILES, mapping->has_lines);
		message_number(&message, MAPPING_HAS_LINES, mapping->has_lines);
		message_number(&message, MAPPING_HAS_INLINED, mapping->has_lines);
		message_nest(places->profile, PROFILE_MAPPING, &message);
	}
	free(message.bytes);
}

void pprof_places_release(struct pprof_places *places)
{
	itrace_table_clear(&places->strings);
	itrace_table_clear(&places->functions);
	itrace_table_clear(&places->mappings);
	itrace_table_clear(&places->locations);
}
