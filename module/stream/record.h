/* SPDX-License-Identifier: GPL-2.0 */
/* Records what a thread does, unless in count mode. Interrupts are off throughout. */
#ifndef ITRACE_RECORD_H
#define ITRACE_RECORD_H

#include "block/executed.h"
#include "mm/mappings.h"
#include "stream/context.h"

void itrace_record_step(struct itrace_output *out, struct itrace_mappings *mappings,
			const struct itrace_executed *insn);

/* The two halves of a MAP record's payload, as with itrace_put(). */
u8 *itrace_put_map_place(u8 *pos, unsigned int slot, const struct itrace_mapping *mapping);
u8 *itrace_put_map_identity(u8 *pos, const struct itrace_mapping *mapping);

/* Returns whether the event was recorded. Signed numbers go through itrace_zigzag(). */
bool itrace_record_event(struct itrace_output *out, enum itrace_record_type type,
			 const u64 *numbers, unsigned int count, const char *text);
void itrace_record_gap(struct itrace_output *out, enum itrace_lost_reason reason);
void itrace_record_tag(struct itrace_output *out, u64 tag);
/* Writes out what itrace_record_skip() has counted. */
void itrace_record_skipped(struct itrace_output *out);
/* Takes note of the thread's name, which may have changed. */
void itrace_record_name(struct itrace_output *out);

/* Tells the reader that the thread is at @ip, unless it knows. Marks a failure. */
bool itrace_record_resume(struct itrace_output *out, u64 ip);
/*
 * Brings the reader to @block, defines that, and makes room for @size bytes beside
 * ITRACE_CONTEXT_MAX. Marks a failure.
 */
bool itrace_record_prepare(struct itrace_output *out, const struct itrace_mapping *mapping,
			   struct itrace_block *block, size_t size);
/* The most that defining it can take. */
size_t itrace_definition_max(const struct itrace_mapping *mapping,
			     const struct itrace_block *block);

/*
 * To be asked before @block is interpreted: for how many instructions, from its
 * first on, is there room? If for none, nothing is lost, as the block has not run.
 */
size_t itrace_record_ready(struct itrace_output *out, struct itrace_mappings *mappings,
			   struct itrace_block *block);

static inline void itrace_record_journal(struct itrace_output *out,
					 const struct itrace_journal *journal)
{
	itrace_put_journal(&out->encoder, journal);
	out->writer->next_ip = journal->ip;
}

/* Takes note of instructions that ran and are not to be recorded. */
static inline void itrace_record_skip(struct itrace_output *out, unsigned int count)
{
	if (!count || out->mode == ITRACE_MODE_COUNT)
		return;
	out->writer->skipped += count;
	out->writer->next_ip = ITRACE_IP_UNKNOWN;
	itrace_writer_miss(out->writer, ITRACE_MISSED_SKIPPED);
}

#endif /* ITRACE_RECORD_H */
