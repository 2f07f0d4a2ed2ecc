// SPDX-License-Identifier: LGPL-2.1
#include "lib/decode/generated.h"

/* Instructions keep their location, and new code may have the same bytes as the old. */
static void forget_locations(struct decoder *decoder)
{
	code_clear(&decoder->spans.code);
}

void generated_advance(struct decoder *decoder)
{
	struct jit_moment now = { decoder->event.time, decoder->chunk.tsc };

	if (jits_advance(&decoder->objects.jits, decoder->chunk.pid, now))
		forget_locations(decoder);
}

void generated_inherit(struct decoder *decoder, uint32_t parent)
{
	if (jits_set_parent(&decoder->objects.jits, decoder->chunk.pid, parent))
		forget_locations(decoder);
}

void generated_observe(struct decoder *decoder, const struct block *block)
{
	const struct itrace_insn *first = &block->insns[0].public;
	uint8_t code[ITRACE_BLOCK_INSNS * ITRACE_INSN_MAX], *end = code;
	struct jit *jit = first->map ? map_jit(first->map) : NULL;

	if (!jit)
		return;
	for (unsigned int i = 0; i < block->insn_count; i++)
		end = mempcpy(end, block->insns[i].public.bytes, block->insns[i].public.length);
	if (jits_observe(&decoder->objects.jits, jit, first->ip, (struct bytes){ code, end - code }))
		forget_locations(decoder);
}
