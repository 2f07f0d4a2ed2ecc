// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "analysis/query/sites.h"

static struct site *site_of_call(struct sites *sites, const struct site *inner,
				 const struct itrace_inlined *call)
{
	struct site_key key = { inner->key.object, inner->key.symbol, (uintptr_t)call, {} };
	struct site *site = call ? entry_for(&sites->calls, &key, struct site) : NULL;

	if (site && !site->call) {
		site->call = call;
		site->function = inner->function;
		site->outer = site_of_call(sites, site, call->caller);
	}
	return site;
}

static void find_inlined(struct sites *sites, struct site *site)
{
	site->outer = site_of_call(sites, site, itrace_inlined_of(sites->reader, site->insn));
	for (const struct site *outer = site->outer; outer; outer = outer->outer)
		site->is_entry |= outer->call->entry == site->key.address;
}

struct site *site_of(struct sites *sites, const struct itrace_insn *insn,
		     const struct itrace_function *function)
{
	const struct itrace_location *location = itrace_locate(sites->reader, insn);
	struct site_key key = {
		.object = location->object,
		.symbol = location->symbol,
		.address = location->address ?: location->symbol ? insn->ip : location->offset,
	};
	struct site *site;

	memcpy(key.bytes, insn->bytes, insn->length);
	site = entry_for(&sites->all, &key, struct site);
	if (!site->insn) {
		site->index = sites->all.count - 1;
		site->insn = insn;
		site->function = function;
		if (sites->inlining)
			find_inlined(sites, site);
	}
	return site;
}

static struct site **look_up_block(struct sites *sites, const struct itrace_block *block)
{
	const struct itrace_frame *frame = host_of(itrace_stack(sites->reader));
	struct site **all = new_items(struct site *, block->insn_count);

	for (size_t i = 0; i < block->insn_count; i++)
		all[i] = site_of(sites, block->insns[i], frame ? frame->function : NULL);
	return all;
}

struct site *const *sites_of_block(struct sites *sites, const struct itrace_block *block)
{
	struct site ***known = item_at(&sites->by_block, block->index, struct site **);

	if (!*known)
		*known = look_up_block(sites, itrace_block_at(sites->reader, block->index));
	return *known;
}

static size_t object_rank(const struct site *site)
{
	return site->key.object ? site->key.object->index : SIZE_MAX;
}

static int compare_places(const void *left, const void *right)
{
	const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;

	return compare_numbers(object_rank(a), object_rank(b)) ?:
	       compare_numbers(a->key.address, b->key.address) ?:
	       compare_numbers(a->index, b->index);
}

struct site **sites_in_order(const struct sites *sites)
{
	struct site **order = new_items(struct site *, sites->all.count);

	for (size_t i = 0; i < sites->all.count; i++)
		order[i] = sites->all.entries[i];
	qsort(order, sites->all.count, sizeof(struct site *), compare_places);
	return order;
}

void sites_clear(struct sites *sites)
{
	for (size_t i = 0; i < sites->by_block.count; i++)
		free(((struct site ***)sites->by_block.items)[i]);
	free(sites->by_block.items);
	itrace_table_clear(&sites->all);
	itrace_table_clear(&sites->calls);
	*sites = (struct sites){ .reader = sites->reader };
}

static const struct itrace_symbol *symbol_starting_at(struct itrace_reader *reader,
						      const struct itrace_object *object,
						      uint64_t address)
{
	size_t low = 0, high = UINT32_MAX;

	while (object && low < high) {
		size_t middle = low + (high - low) / 2;
		const struct itrace_symbol *symbol = itrace_object_symbol(reader, object, middle);

		if (symbol && symbol->address == address)
			return symbol;
		if (symbol && symbol->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

char *site_disassembly(struct sites *sites, const struct site *site)
{
	struct itrace_description description = { .size = sizeof(description) };
	const struct itrace_symbol *callee;
	char label[24], text[256];
	uint64_t target;

	if (itrace_describe(site->insn, &description) || !description.direct)
		return text_of("%s", itrace_disassemble(sites->reader, site->insn) ?: "(bad)");
	target = description.target - site->insn->ip + site->key.address;
	snprintf(label, sizeof(label), "%#" PRIx64, target);
	itrace_assembly(site->insn, label, text, sizeof(text));
	callee = symbol_starting_at(sites->reader, site->key.object, target) ?:
		 symbol_starting_at(sites->reader, site->key.object,
				    target - itrace_local_entry(site->insn->machine));
	if (!callee)
		return text_of("%s", text);
	return text_of("%s <%s>", text, itrace_demangle(sites->reader, callee->name));
}

char *insn_place(struct itrace_reader *reader, const struct itrace_insn *insn)
{
	const struct itrace_location *location = itrace_locate(reader, insn);

	if (location->symbol)
		return text_of("%s+0x%" PRIx64, itrace_demangle(reader, location->symbol->name),
			       location->offset);
	if (location->object)
		return text_of("%s+0x%" PRIx64, basename(location->object->path), location->offset);
	return text_of("0x%" PRIx64, insn->ip);
}
