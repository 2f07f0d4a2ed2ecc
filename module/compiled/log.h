/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads an area's log. Freestanding.
 *
 * The process may be writing to it meanwhile. So each word is read once, and
 * the only one that is acted on, an entry's head, is checked against its block.
 */
#ifndef ITRACE_LOG_H
#define ITRACE_LOG_H

#include "block/encode.h"
#include "block/executed.h"
#include "compiled/area.h"

/* Entries become runs and steps of at most so many times their size. */
#define ITRACE_LOG_GROWTH	2

/* One moment, on the clock that copies read and on that of the stamps. */
struct itrace_instant {
	u64 ticks, ns;
};

struct itrace_log {
	const struct itrace_area *area;
	const u8 *at, *end;
	struct itrace_block *block;	/* of the entry at @at; NULL at the end, or at nonsense */
	struct itrace_block *previous;	/* of the one before */
	u64 end_ip;			/* where the last entry led */

	/* For the caller to set, if the log has values: the thread's, at any time of the run. */
	const struct itrace_registers *registers;
	struct itrace_instant start;
	u64 ticks, rate;
};

void itrace_log_open(struct itrace_log *log, const struct itrace_area *area,
		     const struct itrace_stop *stop);

/* The run lay between these. Needed only for itrace_log_times(). */
void itrace_log_set_clock(struct itrace_log *log, struct itrace_instant start,
			  struct itrace_instant end);
/* When the next entry, whose block must be atomic, began and ended. Both are within the run. */
void itrace_log_times(const struct itrace_log *log, u64 *began, u64 *ended);
/* Returns whether the next or unfinished entry, which is @block's, tells how it began. */
bool itrace_log_registers(const struct itrace_log *log, const struct itrace_block *block,
			  struct itrace_registers *registers);

/* Where the thread was after the entries that have been taken. */
static inline u64 itrace_log_ip(const struct itrace_log *log)
{
	return log->block ? log->block->ip : log->end_ip;
}

/* Once there is no block: whether that is because the log makes no sense. */
static inline bool itrace_log_spoiled(const struct itrace_log *log)
{
	return log->at != log->end;
}

/*
 * These two take the next entry, which must be regular, and some after it whose blocks
 * have the same span and are not atomic. They return the tally. The first ignores spans
 * unless @by_span.
 */
u64 itrace_log_count(struct itrace_log *log, bool by_span);
/* @encoder must have room for the first entry before @limit. */
u64 itrace_log_encode(struct itrace_log *log, struct itrace_encoder *encoder, const u8 *limit);

/* Takes the next entry, which must be irregular. */
void itrace_log_step(struct itrace_log *log, struct itrace_executed *insn);

/* The data of the entry that the thread had not finished. */
static inline const u64 *itrace_log_partial(const struct itrace_log *log)
{
	return (const u64 *)(log->end + ITRACE_HEAD_SIZE);
}

/* Takes the last instruction back out of @stop, which has no partial entry, if it can. */
bool itrace_log_retract(const struct itrace_area *area, struct itrace_stop *stop);

#endif /* ITRACE_LOG_H */
