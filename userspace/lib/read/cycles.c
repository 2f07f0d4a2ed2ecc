// SPDX-License-Identifier: LGPL-2.1
/* Shares out a hardware cycle count among the instructions that it covers. */
#include "lib/read/reader.h"

const uint64_t *itrace_cycles(struct itrace_reader *reader)
{
	const struct decoder *decoder = &reader->decoder;
	const struct run *run = &decoder->run;
	const struct cycle_count *measured;
	uint64_t index, each, spare, owed;
	size_t count = 1;

	if (decoder->event.type == ITRACE_EVENT_BLOCK) {
		index = reader->part.first;
		count = decoder->event.block.code->insn_count;
	} else if (decoder->event.type == ITRACE_EVENT_INSN) {
		index = run->next - 1 - run->block->insns;
	} else {
		return NULL;
	}
	measured = &decoder->strand->measured;
	index += thread_decoded(decoder->strand->thread) - run->count - measured->first;
	if (index >= measured->instructions || count > measured->instructions - index)
		return NULL;

	/* The remainder is spread evenly too, so that the shares add up to the count. */
	each = measured->cycles / measured->instructions;
	spare = measured->cycles % measured->instructions;
	owed = spare * index % measured->instructions;
	for (size_t i = 0; i < count; i++) {
		owed += spare;
		reader->cycles[i] = each + (owed >= measured->instructions);
		if (owed >= measured->instructions)
			owed -= measured->instructions;
	}
	return reader->cycles;
}
