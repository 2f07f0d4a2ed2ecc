/* SPDX-License-Identifier: GPL-2.0 */
/* The cycles of an imported trace, for the formats that can hold them. */
#ifndef FORMATS_CYCLES_H
#define FORMATS_CYCLES_H

#include <errno.h>
#include <inttypes.h>

#include <itrace/plugin.h>

#define NO_CYCLES	"the trace has no cycles; 'itrace import' gets them from perf's recording of intel_pt/cyc/ or cs_etm/cycacc/"
#define CYCLES_GRAIN_MAX 160

static inline bool has_cycles(const struct itrace_event *event)
{
	return event->chunk_flags & ITRACE_CHUNK_CYCLES;
}

/* As itrace_cycles(), at no cost to other traces */
static inline const uint64_t *cycles_of(struct itrace_reader *reader, const struct itrace_event *event)
{
	return has_cycles(event) ? itrace_cycles(reader) : NULL;
}

static inline uint64_t block_cycles(struct itrace_reader *reader, const struct itrace_event *event)
{
	const uint64_t *shares = cycles_of(reader, event);
	uint64_t sum = 0;

	for (size_t i = 0; shares && i < event->block.code->insn_count; i++)
		sum += shares[i];
	return sum;
}

/* Says how finely the hardware counted, once all has been read. */
static inline const char *cycles_grain(struct itrace_reader *reader, char text[CYCLES_GRAIN_MAX])
{
	const struct itrace_counts *totals = itrace_totals(reader);

	snprintf(text, CYCLES_GRAIN_MAX,
		 "Cycles are measured in %" PRIu64 " counts, each shared evenly by %.1f instructions on average",
		 totals->cycle_counts, (double)totals->measured / (totals->cycle_counts ?: 1));
	return text;
}

#endif
