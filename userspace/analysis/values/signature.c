// SPDX-License-Identifier: GPL-2.0
#include "analysis/values/place.h"
#include "analysis/values/signature.h"
#include "support/list.h"

static void read_signature(struct inspector *inspector, struct signature *signature,
			   struct nest *nest, const struct itrace_inlined *inlined)
{
	const struct routine *routine = nest->routine;
	const struct block *block = nest->blocks[0];
	const struct whereabouts **next;
	const struct local *local;

	signature->entry = inlined ? inlined->entry : routine->entry;
	signature->settled = inlined || routine->is_optimised ? signature->entry : routine->body;
	signature->is_variadic = block->is_variadic;
	signature->places = new_items(const struct whereabouts *, block->locals.count);
	next = signature->places;
	nest->entry = signature->entry;
	nest->extent = (struct extent){ signature->settled, signature->settled + 1 };
	for_each_item(local, &block->locals) {
		if (local->kind == LOCAL_PARAMETER)
			*next++ = place_of_local(inspector, nest, local, signature->settled);
	}
	signature->parameter_count = next - signature->places;
	for_each_item(local, &block->locals) {
		if (local->kind == LOCAL_RESULT && !inlined)
			next[signature->result_count++] = place_of_result(inspector, local);
	}
}

const struct signature *signature_of(struct inspector *inspector, const struct itrace_insn *insn,
				     const struct itrace_inlined *inlined)
{
	struct signature *signature;
	struct nest nest;

	if (!nest_at(inspector, itrace_locate(inspector->reader, insn), inlined, &nest))
		return NULL;
	signature = entry_for(&inspector->signatures, &nest.blocks[0]->die.addr, struct signature);
	if (!signature->places)
		read_signature(inspector, signature, &nest, inlined);
	return signature;
}

void signatures_clear(struct inspector *inspector)
{
	for (size_t i = 0; i < inspector->signatures.count; i++)
		free(((struct signature *)inspector->signatures.entries[i])->places);
	itrace_table_clear(&inspector->signatures);
}
