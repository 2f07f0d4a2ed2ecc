// SPDX-License-Identifier: LGPL-2.1
#include <fnmatch.h>
#include <inttypes.h>

#include "lib/arch/arch.h"
#include "lib/decode/catalog.h"
#include "lib/symbols/demangle.h"

/* What malloc adds, roughly */
#define PIECE_OVERHEAD	16

struct known_key {
	struct function_key place;
	uint16_t machine;
	uint16_t flags;
	bool has_run;
	/* For each instruction its kind, length and bytes */
	uint8_t code[ITRACE_BLOCK_INSNS * (2 + ITRACE_INSN_MAX)];
};

static size_t make_key(struct known_key *key, const struct insn *insns, unsigned int count)
{
	const struct itrace_location *location = &insns[0].location;
	uint8_t *code = key->code;

	key->place = (struct function_key){
		location->object, location->symbol, location->offset, NULL
	};
	key->machine = insns[0].public.machine;
	key->flags = insns[0].public.flags;
	for (unsigned int i = 0; i < count; i++) {
		*code++ = insns[i].public.kind;
		*code++ = insns[i].public.length;
		code = mempcpy(code, insns[i].public.bytes, insns[i].public.length);
	}
	return code - (uint8_t *)key;
}

static bool is_entry(const struct insn *insn)
{
	const struct itrace_location *location = &insn->location;

	return location->symbol &&
	       (!location->offset || location->offset == itrace_local_entry(insn->public.machine));
}

uint64_t catalog_hash(const struct catalog *catalog, const struct known_block *block)
{
	const struct itrace_location *location = location_of(block);
	size_t skipped = offsetof(struct known_key, machine);
	uint64_t hash = hash_bytes(location->offset, (struct bytes){
		block->key.data + skipped, block->key.size - skipped
	});

	if (!location->object)
		return hash;
	return hash_bytes(hash, objects_identity(&catalog->decoder->objects,
						 location->object)->encoded);
}

static void teach(const struct catalog *catalog, struct known_block *block)
{
	const struct lesson *lesson = NULL;
	uint64_t hash;

	if (location_of(block)->symbol)
		return;
	if (catalog->lessons.count) {
		hash = catalog_hash(catalog, block);
		lesson = itrace_table_find(&catalog->lessons, &hash, sizeof(hash));
	}
	block->owner = lesson ? lesson->owner : NULL;
	block->is_entry = lesson && lesson->is_entry;
	block->returned_to = lesson && lesson->returned_to;
}

void catalog_relearn(struct catalog *catalog)
{
	struct known_block *block;

	for (size_t at = 0; (block = table_next(&catalog->by_code, &at));)
		teach(catalog, block);
}

static struct known_block *get_known(struct catalog *catalog, const struct insn *insns,
				     unsigned int count, bool has_run)
{
	size_t size = sizeof(struct known_block) + count * (sizeof(*insns) + sizeof(void *));
	const struct itrace_insn **pointers;
	struct known_block *known;
	struct known_key key;

	key.has_run = has_run;
	known = table_get(&catalog->by_code, &key, make_key(&key, insns, count), size);
	if (!known || known->public.size)
		return known;

	pointers = (const struct itrace_insn **)(known->insns + count);
	for (unsigned int i = 0; i < count; i++) {
		enum sp_source source = stack_pointer_source(&insns[i].public);

		if (source) {
			known->sp_source = source;
			known->sp_index = i;
		}
		known->insns[i] = (struct insn){
			.public = insns[i].public,
			.located = true,
			.location = insns[i].location,
		};
		pointers[i] = &known->insns[i].public;
	}
	known->public = (struct itrace_block){
		.size = sizeof(known->public),
		.index = catalog->blocks.count,
		.insn_count = count,
		.insns = pointers,
	};
	known->is_entry = is_entry(&insns[0]);
	teach(catalog, known);
	known->inlined = catalog_inlined_of(catalog, &insns[0].public);
	if (!has_run)
		return known;
	return vector_append(&catalog->blocks, &known, 1, sizeof(void *)) ? NULL : known;
}

struct known_block *catalog_place(struct catalog *catalog, const struct insn *insn)
{
	decoder_locate(catalog->decoder, &insn->public);
	return get_known(catalog, insn, 1, insn->public.length);
}

/* How many of @most instructions lie in the function of the first */
static unsigned int count_in_function(struct catalog *catalog, const struct insn *insns,
				      unsigned int most)
{
	struct decoder *decoder = catalog->decoder;
	const struct itrace_location *first = decoder_locate(decoder, &insns[0].public);
	const struct itrace_inlined *inlined = catalog_inlined_of(catalog, &insns[0].public);
	unsigned int count;

	for (count = 1; count < most; count++) {
		const struct itrace_location *next = decoder_locate(decoder, &insns[count].public);

		if (next->symbol != first->symbol || next->object != first->object ||
		    catalog_inlined_of(catalog, &insns[count].public) != inlined)
			break;
	}
	return count;
}

struct piece *catalog_add_piece(struct catalog *catalog, struct block *block,
				unsigned int first, unsigned int limit)
{
	const struct insn *insns = block->insns + first;
	unsigned int count = count_in_function(catalog, insns, limit - first);
	struct known_block *known = get_known(catalog, insns, count, true);
	size_t size = sizeof(struct piece) + count * sizeof(void *);
	struct piece *piece = known ? malloc(size) : NULL;

	if (!piece)
		return NULL;
	*piece = (struct piece){
		.public = known->public,
		.next = block->pieces,
		.known = known,
		.first = first,
		.limit = limit,
	};
	piece->public.insns = piece->insns;
	for (unsigned int i = 0; i < count; i++) {
		piece->insns[i] = &insns[i].public;
		piece->access_ends[i] = insns[i].site_end - (first ? insns[-1].site_end : 0);
	}
	block->pieces = piece;
	catalog->decoder->spans.code.memory += size + PIECE_OVERHEAD;
	return piece;
}

enum role symbol_role(const struct itrace_symbol *symbol)
{
	static const struct {
		const char *pattern;
		enum role role;
	} roles[] = {
		{ "*@plt", ROLE_STUB },
		{ "*_indirect_*thunk*", ROLE_STUB },
		{ "__llvm_retpoline_*", ROLE_STUB },
		{ "__llvm_*_thunk_*", ROLE_STUB },
		{ "runtime.retpoline*", ROLE_STUB },
		{ "*setjmp*", ROLE_SETJMP },
		{ "*getcontext", ROLE_SETJMP },
		{ "*longjmp*", ROLE_UNWINDER },
		{ "_Unwind_*", ROLE_UNWINDER },
		{ "runtime.mcall*", ROLE_SCHEDULER },
		{ "runtime.morestack", ROLE_SCHEDULER },
		{ "runtime.morestack.abi0", ROLE_SCHEDULER },
		{ "runtime.goexit1", ROLE_FINISHER },
		{ "__start_context", ROLE_FINISHER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (!fnmatch(roles[i].pattern, symbol->name, 0))
			return roles[i].role;
	}
	return ROLE_NONE;
}

const struct function *catalog_function(struct catalog *catalog,
					const struct itrace_location *location)
{
	const struct itrace_object *object = location->object;
	const struct itrace_symbol *symbol = location->symbol;
	struct function_key key = { object, symbol, symbol ? 0 : location->offset, NULL };
	struct itrace_table *functions = &catalog->functions;
	struct function *function;
	char *name;

	function = itrace_table_get(functions, &key, sizeof(key), sizeof(*function));
	if (!function || function->public.size)
		return function;
	function->public = (struct itrace_function){
		.size = sizeof(function->public),
		.index = functions->count - 1,
		.object = object,
		.symbol = symbol,
		.address = symbol ? symbol->address : location->address ?: location->offset,
	};
	if (symbol) {
		function->public.name = demangle_cached(&catalog->decoder->demangled, symbol->name);
		function->public.linkage_name = symbol->name;
		function->public.cold = strstr(symbol->name, ".cold");
		function->role = symbol_role(symbol);
		return function;
	}
	if (asprintf(&name, "%s%s0x%" PRIx64, object ? basename(object->path) : "",
		     object ? "+" : "", location->offset) < 0)
		return NULL;
	function->made_up_name = name;
	function->public.name = name;
	function->public.linkage_name = name;
	return function;
}

const struct function *catalog_inlined(struct catalog *catalog, const struct itrace_object *object,
				       const char *name, uint64_t address,
				       const struct itrace_line *declared)
{
	const struct bytes *kept = table_get(&catalog->inlined_names, name, strlen(name) + 1,
					     sizeof(*kept));
	/* Static functions of different files may have one name. */
	uint64_t place = declared && !looks_mangled(name) ? declared->index + 1 : 0;
	struct function_key key = { object, NULL, place, kept };
	struct itrace_table *functions = &catalog->functions;
	struct function *function;

	function = kept ? itrace_table_get(functions, &key, sizeof(key), sizeof(*function)) : NULL;
	if (!function || function->public.size)
		return function;
	name = (const char *)kept->data;
	function->public = (struct itrace_function){
		.size = sizeof(function->public),
		.index = functions->count - 1,
		.name = demangle_cached(&catalog->decoder->demangled, name),
		.object = object,
		.address = address,
		.linkage_name = name,
		.declared = declared,
		.inlined = true,
	};
	return function;
}

const struct function *catalog_other_stacks(struct catalog *catalog)
{
	static const struct itrace_symbol symbol = { .size = sizeof(symbol), .name = OTHER_STACKS };

	return catalog_function(catalog, &(struct itrace_location){ .symbol = &symbol });
}

static void free_known(void *entry)
{
	struct known_block *known = entry;

	for (size_t i = 0; i < known->public.insn_count; i++)
		free(known->insns[i].text);
	free(known);
}

void catalog_destroy(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->functions.count; i++)
		free(((struct function *)catalog->functions.entries[i])->made_up_name);
	itrace_table_clear(&catalog->functions);
	itrace_table_clear(&catalog->lessons);
	table_clear(&catalog->inlined_names, free);
	table_clear(&catalog->by_code, free_known);
	free(catalog->blocks.items);
}
