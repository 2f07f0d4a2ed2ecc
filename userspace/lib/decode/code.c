// SPDX-License-Identifier: LGPL-2.1
#include "lib/decode/code.h"

#define CODE_MEMORY_MAX		(48 * MIB)
/* What malloc, the table and an instruction's text add, roughly */
#define BLOCK_OVERHEAD		64
#define INSN_OVERHEAD		32
/* The longest definition, with every number in ten bytes */
#define DEFINITION_MAX		(10 * (3 + 3 * ITRACE_BLOCK_INSNS + ITRACE_BLOCK_SITES) + \
				 ITRACE_BLOCK_INSNS * ITRACE_INSN_MAX)

struct draft {
	unsigned int insn_count;
	unsigned int site_count;
	unsigned int store_count;
	unsigned int result_count;
	struct insn insns[ITRACE_BLOCK_INSNS];
	uint32_t sites[ITRACE_BLOCK_SITES];
};

struct block_key {
	uint64_t address;
	const struct itrace_map *map;
	uintptr_t machine;
	uint8_t definition[DEFINITION_MAX];
};

static bool is_result(uint32_t site)
{
	return site >= ITRACE_RESULT && site < ITRACE_RESULT + 2 * ITRACE_RESULT_FLAGS;
}

static void parse_insn(struct cursor *cursor, struct draft *draft, struct insn *insn)
{
	struct bytes bytes;
	size_t sites;

	insn->public.kind = get_at_most(cursor, UINT8_MAX);
	bytes = get_bytes(cursor, get_at_most(cursor, ITRACE_INSN_MAX));
	insn->public.length = bytes.size;
	memcpy(insn->public.bytes, bytes.data, bytes.size);
	insn->taken_kind = itrace_taken_kind(&insn->public);

	sites = get_at_most(cursor, ITRACE_BLOCK_SITES - draft->site_count - draft->result_count);
	while (sites--) {
		uint32_t site = get_at_most(cursor, UINT32_MAX);

		if (!sites && is_result(site)) {
			insn->result = site;
			draft->result_count++;
			break;
		}
		draft->sites[draft->site_count++] = site;
		draft->store_count += site & 1;
	}
	insn->site_end = draft->site_count;
	insn->store_end = draft->store_count;
}

static void parse_block(struct cursor *cursor, uint16_t machine, const struct place *place,
			struct draft *draft)
{
	uint64_t ip = place->address;
	uint16_t flags = get_number(cursor);

	draft->insn_count = get_at_most(cursor, ITRACE_BLOCK_INSNS);
	draft->site_count = 0;
	draft->store_count = 0;
	draft->result_count = 0;
	if (!draft->insn_count)
		cursor_reject(cursor);

	for (unsigned int i = 0; i < draft->insn_count; i++) {
		struct insn *insn = &draft->insns[i];

		*insn = (struct insn){ .public = {
			.size = sizeof(insn->public),
			.machine = machine,
			.flags = flags,
			.ip = ip,
			.map = place->map,
		} };
		parse_insn(cursor, draft, insn);
		ip = insn_end(insn);
	}
}

static struct block *add_block(struct code_cache *cache, const struct block_key *key,
			       size_t key_size, const struct draft *draft)
{
	size_t insns_size = draft->insn_count * sizeof(draft->insns[0]);
	size_t sites_size = draft->site_count * sizeof(draft->sites[0]);
	size_t size = sizeof(struct block) + insns_size + sites_size;
	struct block *block;

	if (cache->memory > CODE_MEMORY_MAX)
		code_clear(cache);
	block = table_add(&cache->blocks, key, key_size, size);
	if (!block)
		return NULL;
	cache->memory += size + key_size + BLOCK_OVERHEAD + draft->insn_count * INSN_OVERHEAD;

	block->insn_count = draft->insn_count;
	block->site_count = draft->site_count;
	block->result_count = draft->result_count;
	memcpy(block->insns, draft->insns, insns_size);
	block->sites = memcpy(block->insns + draft->insn_count, draft->sites, sites_size);
	return block;
}

struct block *code_expand(struct code_cache *cache, uint16_t machine, const struct place *place,
			  struct cursor *definition)
{
	const uint8_t *start = definition->at;
	struct block_key key;
	struct draft draft;
	size_t size;

	parse_block(definition, machine, place, &draft);
	if (definition->bad)
		return NULL;

	size = definition->at - start;
	key.address = place->address;
	key.map = place->map;
	key.machine = machine;
	memcpy(key.definition, start, size);
	size += offsetof(struct block_key, definition);
	return table_find(&cache->blocks, &key, size) ?: add_block(cache, &key, size, &draft);
}

static void free_block(void *entry)
{
	struct block *block = entry;

	for (unsigned int i = 0; i < block->insn_count; i++)
		free(block->insns[i].text);
	while (block->pieces) {
		struct piece *piece = block->pieces;

		block->pieces = piece->next;
		free(piece);
	}
	free(block->ops);
	free(block);
}

void code_clear(struct code_cache *cache)
{
	table_clear(&cache->blocks, free_block);
	cache->memory = 0;
	cache->generation++;
}
