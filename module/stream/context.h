/* SPDX-License-Identifier: GPL-2.0 */
/* What a reader needs beside a thread's instructions: stamps, and registers. Interrupts are off. */
#ifndef ITRACE_CONTEXT_H
#define ITRACE_CONTEXT_H

#include <linux/sizes.h>

#include "stream/stream.h"

/* Of stream between two lists of all registers, so that a replay that went wrong recovers. */
#define ITRACE_LIST_DISTANCE	SZ_1M

/* A time by which other processors can see what this one has stored. */
static inline u64 itrace_fenced_now(void)
{
	/* Pairs with nothing: it only puts the stores before the reading of the clock. */
	smp_mb();
	return itrace_now();
}

/* As itrace_put_stamp(), unless in count mode. */
void itrace_record_stamp(struct itrace_output *out, u64 time, u64 ended);

/* Whether the next step needs a stamp, though it is not atomic. */
static inline bool itrace_stamp_due(const struct itrace_output *out)
{
	const struct itrace_writer *writer = out->writer;

	return out->mode != ITRACE_MODE_COUNT &&
	       (writer->missed || writer->stamped_chunk != writer->sequence);
}

/* Whether all registers are to be listed, even if none has changed. */
static inline bool itrace_registers_due(const struct itrace_output *out)
{
	const struct itrace_writer *writer = out->writer;

	return !writer->registers.known || writer->listed_span != out->span ||
	       out->span_bytes - writer->listed_at > ITRACE_LIST_DISTANCE;
}

/* Tells the reader what it lacks of the registers, and with @all the rest too. */
void itrace_record_registers(struct itrace_output *out, const struct itrace_registers *now,
			     bool all);

/* The instructions that were just recorded have led to these, as replay will find. */
static inline void itrace_note_registers(struct itrace_writer *writer,
					 const struct itrace_registers *now)
{
	if (writer->registers.known)
		writer->registers = *now;
}

#endif /* ITRACE_CONTEXT_H */
