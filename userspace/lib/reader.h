/* SPDX-License-Identifier: LGPL-2.1 */
/* The reader's state, shared by the files that fill in its events. */
#ifndef LIB_READER_H
#define LIB_READER_H

#include "kernel.h"
#include "merge.h"
#include "span.h"
#include "thread.h"

/* Instructions that are decoded and wait to be given out one by one. */
struct run {
	const struct insn *next;
	const struct insn *end;
	unsigned int next_access;
	bool has_sites;		/* else all of @accesses belong to its only instruction */
	unsigned int access_count;
	bool accesses_unknown;
	bool taken;		/* by the last instruction */
	uint64_t target;
	enum itrace_event_type type;
	struct itrace_access accesses[ITRACE_BLOCK_SITES];
	uint64_t values[ITRACE_BLOCK_SITES];	/* little-endian, for the accesses' bytes */
};

struct itrace_reader {
	struct itrace_event event;
	struct run run;
	uint64_t flags;
	int error;

	/* The current chunk */
	struct chunk chunk;
	struct cursor records;
	struct span *span;
	struct group *group;
	struct strand *strand;	/* NULL if it belongs to no thread */
	uint64_t step_address;
	char *text;		/* that the event points to, as it may to the next */
	uint64_t marker_args[64];

	struct log log;
	struct input input;
	struct merge merge;
	struct spans spans;
	struct threads threads;
	struct objects objects;
	struct kernel kernel;
	size_t strands_finished;
	uint64_t cpu_gaps;
	struct itrace_counts totals;
};

/*
 * Each of these decodes one record. Those of instructions fill in the run, and
 * decode_event() returns 1 if it has filled in the event. Damage marks the
 * cursor and is not an error.
 */
int decode_run(struct itrace_reader *reader, enum itrace_form form, uint64_t id);
int decode_partial(struct itrace_reader *reader, struct cursor *record);
int decode_step(struct itrace_reader *reader, struct cursor *record);
int decode_event(struct itrace_reader *reader, uint64_t type, struct cursor *record);
/* WINDOW to VALUE, from just after the time */
int decode_scope(struct itrace_reader *reader, uint64_t type, struct cursor *record);

/* Reads a string, which lasts until the next. NULL if out of memory. */
char *get_text(struct itrace_reader *reader, struct cursor *record);

static inline int emit(struct itrace_reader *reader, const struct cursor *record,
		       enum itrace_event_type type)
{
	reader->event.type = type;
	return !record->bad;
}

/* Makes the event a LOST of @strand, or of the CPU if that is NULL. Returns 1. */
int emit_lost(struct itrace_reader *reader, struct strand *strand, uint32_t reason);

#endif
